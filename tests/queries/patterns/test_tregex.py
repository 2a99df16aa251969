from dataclasses import replace
from random import Random

import pytest

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.nodes import CHAINS, STEPS, Nodes, TooLargeError
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.heads import HeadRules
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree
from tests.queries.patterns import reference

TAGGED = parse_tree(
    """(S (S (NP-SBJ (PRP$ My) (NN cat)) (VP (VBD sat) (PP-LOC-CLR (IN on) (NP (NNS mats)))))
    (, ,) (CC and)
    (S (NP-SBJ (PRP I)) (VP (VBD left) (NP-TMP (NN today))
        (SBAR-PRP (IN because) (S (NP-SBJ (PRP it)) (VP (MD can) (VP (VB purr))))))))""",
    keep_function_tags=True,
)
TREE = split_functions(TAGGED)


def found(pattern, tree=TREE):
    nodes = compile_tregex(pattern).matches(Nodes(tree))
    return [" ".join(tree.words[node.start : node.end][:2]) for node in nodes]


def test_random_patterns_match_what_brute_force_matches():
    random, with_matches = Random(0), 0
    for _ in range(1200):
        maker = reference.Patterns(random)
        text, ways = maker.node(random.randint(1, 3))
        tree = reference.random_tree(random, 5)
        maker.nodes = reference.nodes_of(tree)
        expected = {}
        for node in maker.nodes:
            for way in ways(node, {}):
                named = frozenset((name, each.constituent) for name, each in way.items())
                expected.setdefault(node.constituent, set()).add(named)
        pattern, nodes = compile_tregex(text), Nodes(tree)
        assert pattern.matches(nodes) == list(expected), (text, tree)
        named = pattern.named(nodes).items()
        assert {n: {frozenset(w.items()) for w in each} for n, each in named} == expected, text
        with_matches += bool(expected)
    assert with_matches > 400


def test_brute_force_knows_every_relation():
    assert {*STEPS, *CHAINS} - set(reference.RELATIONS) == {":", "<+", ">+", ".+", ",+"}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("ROOT !> __", ["My cat"]),
        ("_ROOT_ == TOP == /^ROOT$/", ["My cat"]),
        ("/^R/", []),
        ("S|SINV|SQ <# (VP <# MD|VBZ)", ["it can"]),
        ("S [> ROOT | $-- S !>> SBAR|VP]", ["My cat", "I left"]),
        ("S > ROOT | > SBAR & < PP", ["My cat"]),  # & binds tighter
        ("SBAR [<# WHNP|<#(IN < That|because)|<, S]&[$+ VP|> VP]", ["because it"]),
        ("VP < VB|MD", ["can purr", "purr"]),
        ("VP < (VB | MD)", ["can purr", "purr"]),
        ("VB | MD", ["can", "purr"]),
        ("S <+/VP/ VB", ["it can"]),
        ("S <+[VP] VB", ["it can"]),
        ("SBAR <+!/VP/ PRP", ["because it"]),
        ("SBAR <+!/VP/ VB", []),
        ("VP (< VB | < PP)", ["sat on", "purr"]),
        ("(VP < VBD) < PP", ["sat on"]),
        ("(NP < NNS) | (VP < VB)", ["mats", "purr"]),
        ("NP < NNS || VP < VB", ["mats", "purr"]),
        ("NP < PRP$", ["My cat"]),
        ('CC $- ","', ["and"]),
        ("VP <... { VBD ; PP < IN }", ["sat on"]),
        ("VP <... { VBD ; NP }", []),
        ("PP : SBAR : (VP < MD)", ["on mats"]),
        ("PP : SQ", []),
        ("NP=a : =a < NNS", ["mats"]),
        ("S < (NP=a) < (VP << NP=a)", []),
        ("/^(.)/#1%x !< __ . (/^(.)/#1%x !< __)", []),
        ("/(..)$/#1%x !< __ . (/(..)$/#1%x !< __)", ["cat"]),
        ("/^(?i:MY)$/", ["My"]),
    ],
)
def test_patterns(pattern, expected):
    assert found(pattern) == expected


@pytest.mark.parametrize(
    ("pattern", "beside", "within"),
    [
        ("NP", 5, 1),
        ("/^NP$/", 5, 1),
        ("@NP", 5, 5),
        ("!@/[^P]$|^[^N]/", 5, 5),
        ("NP-SBJ", 3, 3),
        ("PP-CLR", 1, 0),
        ("/-TMP/", 1, 1),
        ("/SBJ/", 3, 3),
        ("/^NP(?!-SBJ)/", 2, 2),
        ("/PRP/", 3, 4),
        ("/-PRP/", 1, 1),
    ],
)
def test_function_tags_beside_and_within_labels(pattern, beside, within):
    assert (len(found(pattern)), len(found(pattern, TAGGED))) == (beside, within)


def test_heads_follow_the_given_rules_and_a_treebanks_own_marks():
    tree, pattern = parse_tree("(NP (DT a) (NN b))"), compile_tregex("NP <# DT")
    assert not pattern.matches(Nodes(tree))
    assert pattern.matches(Nodes(tree, HeadRules.from_lines(["NP left"], "rules")))
    assert pattern.matches(Nodes(replace(tree, heads=(0,))))


def test_round_brackets_are_spelled_as_in_a_treebank():
    assert found("X <-LRB- <<< -LRB-", Tree.flat(["("], ["-LRB-"])) == ["("]


def test_a_word_without_a_tag_is_its_phrases_child():
    assert found("X <- b", Tree.flat("ab", ["", ""])) == ["a b"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("", "character 1, found the end, but expected a label"),
        ("NP VP", "character 4, found 'VP', but expected a relation"),
        ("NP < ,", "character 6, found ',', but expected a label"),
        ("(NP < PP", "character 9, found the end, but expected ')'"),
        ("NP <<<< PP", "character 4, the relation '<<<<' is not supported"),
        ("NP <0 PP", "character 4, '<0' counts from 0"),
        ("NP < *", "character 6, TGrep2's * is not supported"),
        ("NP < /[/", "character 6, /[/ is not a regular expression"),
        ("/[a-z&&[^b]]/", "Java's &&"),
        ("/((a{999}){999}){999}/", "too many counted repeats"),
        ("/(?R)/", "calls itself"),
        ("NP < =a", "character 7, no node before this is named a"),
        ("NP [< A=a | < ~a]", "no node before this is named a"),
        ("NP !< PP=a", "character 9, a node under !"),
        ("/a/#1%x", "has no group 1"),
        ("NP#0%x", "needs one regular expression"),
        ("@NP-SBJ", "Leave out the @"),
        ("S : NP < PP", "character 8, after ':' it is unclear"),
        ("(S) | (NP) < PP", "it is unclear"),
        ("S < NP | VP < PP", "character 8, this | is unclear"),
        ("NP < NN | NNS", "character 9, this | is unclear"),
        ("S < (NP < NN |NNS)", "this | is unclear"),
        ("NP | PP < NN", "character 4, this | is unclear"),
        ("NP @< PP", "Write ! in its place"),
        ("S <+ VP VB", "as in <+(VP)"),
        ("S < (NP) | (PP)", "character 10"),
        ("(" * 2000, "nested over"),
        ("A " + "!" * 2000, "nested over"),
        ("A " + "<... {A " * 2000, "nested over"),
        ("A" + " : =a" * 2000, "named a"),
        ("A" + " < A" * 2000, "over 500 relations"),
        (["NP"], "Give a string"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_answered_is_refused_by_name_and_position(pattern, message):
    with pytest.raises(NpcError, match="not a valid Tregex pattern") as error:
        compile_tregex(pattern)
    assert message in str(error.value)


def test_long_and_deep_patterns_without_back_references_do_not_explode():
    tree = Tree.flat(["w"] * 200)
    assert found("__" + " .. (__=a%d" * 38 % tuple(range(38)) + " .. Z" + ")" * 38, tree) == []
    assert found("X" + "".join(f" << w=a{n}" for n in range(400)) + " << =a0", tree) == ["w w"]


def test_patterns_that_explode_are_stopped(monkeypatch):
    monkeypatch.setattr("spacy_npc.queries.patterns.tregex.MAX_STEPS", 20_000)
    monkeypatch.setattr("spacy_npc.queries.patterns.nodes._SECONDS", 0.01)
    with pytest.raises(NpcError, match="stopped after 20,000 steps on the tree of 'My cat"):
        found("S << __=a << __=b << __=c << (__=d << (=a << (=b << (=c << =d))))")
    with pytest.raises(NpcError, match=r"stopped after 0\.01 s"):
        found("/^(a|aa)+$/", Tree.flat(["a" * 80 + "b"]))


def test_a_deep_tree_is_searched_and_a_huge_one_refused():
    deep = Tree(("w",) * 3000, ("T",) * 3000, tuple(("S", i, 3000) for i in range(3000)))
    assert len(found("S >> S << S <# S", deep)) == 2998
    with pytest.raises(TooLargeError, match="20,001 words, tags and phrases"):
        Nodes(Tree.flat(["w"] * 10_000))

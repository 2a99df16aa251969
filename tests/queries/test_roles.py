"""Function tags, clauses, roles and conjuncts, as users see them."""

from dataclasses import replace

import pytest
from hypothesis import given
from spacy.matcher import Matcher

from spacy_npc.doc.building import doc_from_trees
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.reading import parse_tree
from tests.helpers import BLANK, gold_doc
from tests.strategies import trees

SENT = (
    "(TOP (S (NP-SBJ (PRP She)) (VP (VBZ has) (VP (VBN sent) (NP (PRP us)) (NP (NNS reports)) "
    "(NP-TMP (NN today))))))"
)


def beside(text):
    return doc_from_trees(BLANK.vocab, [split_functions(parse_tree(text, keep_function_tags=True))])


def roles(node):
    subject, verb = node.subject and node.subject.span.text, node.verb and node.verb.text
    return subject, verb, [each.span.text for each in node.objects]


def test_a_phrase_whose_label_holds_tags_is_found_by_its_category():
    parse = gold_doc(SENT)._.parse
    assert len(parse.find("NP")) == len(parse.to_spans("NP")) == 4
    assert parse.find("NP")[0].label == "NP-SBJ"


def test_tags_beside_labels_change_neither_label_nor_str():
    tree = beside(SENT)._.parse[0]
    (subject,) = tree.find("NP-SBJ")
    assert (subject.label, subject.functions) == ("NP", ("SBJ",))
    assert (str(subject), subject.brackets(functions=True)) == (
        "(NP (PRP She))",
        "(NP-SBJ (PRP She))",
    )
    assert tree.to_nltk(functions=True).pformat(margin=999) == SENT
    assert [node["functions"] for node in subject.to_json()["nodes"]] == [["SBJ"], []]
    assert (len(tree.find("NP")), len(tree.find("NP-SBJ", "NP-TMP")), tree.functions) == (4, 2, ())


def test_an_assigned_tree_keeps_its_labels_as_written():
    tree = gold_doc(SENT.replace("SBJ", "TTL-SBJ-1"))._.parse[0]
    (subject,) = tree.find("NP-SBJ")
    assert (subject.label, subject.functions) == ("NP-TTL-SBJ-1", ("TTL", "SBJ"))
    assert tree.brackets(functions=True) == str(tree)


def test_spans_by_label_serve_the_matcher():
    doc = beside(SENT)
    spans = doc._.parse.to_spans("NP-SBJ", "NP")
    assert [span.label_ for span in spans] == ["NP-SBJ", "NP", "NP", "NP"]
    matcher = Matcher(doc.vocab)
    matcher.add("pronoun", [[{"TAG": "PRP"}]])
    assert [span.text for span in spans if matcher(span)] == ["She", "us"]


@pytest.mark.parametrize("make", [beside, gold_doc])
@pytest.mark.parametrize(
    "text, expected",
    [
        (SENT, [("She", "sent", ["us", "reports"])]),
        (
            "(SQ (VBD Did) (NP-SBJ (PRP he)) (VP (VB eat) (NP (PRP it))) (. ?))",
            [("he", "eat", ["it"])],
        ),
        ("(SQ (VBZ Is) (NP-SBJ (PRP he)) (NP-PRD (DT a) (NN vet)))", [("he", "Is", [])]),
        (
            "(SBARQ (WHNP (WP What)) (SQ (VBD did) (NP-SBJ (PRP he)) (VP (VB eat))))",
            [("he", "eat", ["What"])],
        ),
        ("(SBARQ (WHNP (WP Who)) (SQ (VP (VBD left))) (. ?))", [("Who", "left", [])]),
        (
            "(S (NP-SBJ (PRP It)) (VP (VBD was) (VP (VBN eaten) (PP (IN by) (NP-LGS (PRP us))))))",
            [("It", "eaten", [])],
        ),
        ("(S-IMP (NP-VOC (NNP Al)) (VP (VB eat) (NP (PRP it))))", [(None, "eat", ["it"])]),
        (
            "(S (NP-SBJ (PRP I)) (VP (VBP want) (S (VP (TO to) (VP (VB see) (NP (PRP it)))))))",
            [("I", "want", []), (None, "see", ["it"])],
        ),
        (
            "(S (NP-SBJ (PRP I)) (VP (VBP find) (S (NP-SBJ (PRP it)) (ADJP-PRD (JJ odd)))))",
            [("I", "find", []), ("it", None, [])],
        ),
        (
            "(S (S (NP-SBJ (PRP I)) (VP (VBD came))) (CC and) (S (NP-SBJ (NN Al)) (VP (VB go))))",
            [("I", "came", []), ("Al", "go", [])],
        ),
        (
            "(S (NP-SBJ (PRP I)) (VP (VB buy) (CC and) (VB sell) (NP (NNS cars))))",
            [("I", "buy", ["cars"])],
        ),
        (
            "(S (NP-SBJ (PRP I)) (VP (VP (VB buy)) (CC and) (VP (VB sell)) (NP (NNS cars))))",
            [("I", "buy", ["cars"])],
        ),
        (
            "(S (S-NOM-SBJ (VP (VBG Running))) (VP (VBZ helps) (NP (PRP me))))",
            [("Running", "helps", ["me"]), (None, "Running", [])],
        ),
        ("(S (NP (PRP I)) (NP-TMP (NN today)) (VP (VBD left)))", [("I", "left", [])]),
        ("(NP-HLN (NNS Owls))", []),
    ],
)
def test_each_clause_has_its_roles(make, text, expected):
    assert [roles(clause) for clause in make(text)._.parse.clauses] == expected


def test_coordinated_verb_phrases_share_their_subject():
    tree = beside(
        "(S (NP-SBJ (PRP I)) (VP (VP (VBD cut) (NP (NN ham))) (CC and) "
        "(VP (VBD ate) (NP (PRP it)))))"
    )._.parse[0]
    assert [roles(clause) for clause in tree.clauses] == [("I", "cut", ["ham"])]
    assert [roles(span._.parse) for span in tree.find("VP")[0].conjuncts] == [
        ("I", "cut", ["ham"]),
        ("I", "ate", ["it"]),
    ]


@pytest.mark.parametrize(
    "rest, expected",
    [
        ("(VBD sent) (NP (PRP us)) (NP (NNS reports)) (NP (NN today))", ["us", "reports"]),
        ("(VBD ran) (NP (CD three) (NNS miles)) (NP (NN yesterday))", ["three miles"]),
        ("(VBD left) (NP (JJ last) (NN night))", []),
        ("(VBD read) (NP (PRP it)) (NP (CD two) (NNS times))", ["it"]),
        ("(VBD spent) (NP (JJ last) (NN night))", ["last night"]),
        ("(VBD gave) (NP (PRP us)) (NP (CD two) (NNS days))", ["us", "two days"]),
        ("(VBD read) (NP (DT this) (NNP Bible))", ["this Bible"]),
    ],
)
def test_without_function_tags_a_time_phrase_is_still_no_object(rest, expected):
    assert roles(gold_doc(f"(S (NP (PRP She)) (VP {rest}))")._.parse.clauses[0])[2] == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("(NP (NN milk) (, ,) (NNS eggs) (CC and) (NN bread))", ["milk", "eggs", "bread"]),
        ("(NP (NN milk) (, ,) (NNS eggs) (, ,) (CC and) (NN bread))", ["milk", "eggs", "bread"]),
        ("(NP (DT the) (NNS cats) (CC and) (NN guide) (NNS dogs))", ["cats", "guide dogs"]),
        ("(NP (DT both) (NN tea) (CC and) (DT a) (NN bun))", ["tea", "a bun"]),
        ("(NP (DT a) (JJ red) (CC and) (JJ green) (NN ball))", ["red", "green"]),
        ("(NP (CC both) (NP (DT the) (NN cat)) (CC and) (NP (PRP I)))", ["the cat", "I"]),
        ("(NP (NP (NN tea)) (CONJP (RB rather) (IN than)) (NP (NN rum)))", ["tea", "rum"]),
        ("(VP (VB buy) (CC or) (VB sell) (NP (NNS cars)))", ["buy", "sell"]),
        ("(VP (VP (VB sit)) (CC and) (ADVP (RB then)) (VP (VB eat)))", ["sit", "eat"]),
        ("(UCP (ADJP (JJ rich)) (CC and) (NP (DT a) (NN vet)))", ["rich", "a vet"]),
        ("(S (S (VB Come)) (: ;) (S (VB see)) (. .))", ["Come", "see"]),
        (
            "(S (S (VB Say) (NP (DT a) (`` \") (NN word) (, ,) ('' \"))) (S (VB go)))",
            ['Say a " word , "', "go"],
        ),
        ("(S (S-ADV (VBG Smiling)) (, ,) (S (VB a)) (CC and) (S (VB b)) (. .))", ["a", "b"]),
        ("(NP (NN car) (CC and) (NN truck) (NNS engines))", ["car", "truck"]),
        ("(NP (NN car) (CC and) (NN truck) (NN engine) (NN oil))", ["car", "truck"]),
        ("(NP (NNP Ford) (CC and) (NNP Fiat) (NNS engines))", ["Ford", "Fiat"]),
        ("(NP (NNP Peru) (CC and) (NNP New) (NNP Zealand))", ["Peru", "New Zealand"]),
        ("(NP (NN ice) (NN cream) (CC and) (NN apple) (NNS pies))", ["ice cream", "apple pies"]),
        (
            "(NP (DT the) (JJ pre-) (CC and) (AFX post) (HYPH -) (NN war) (NNS years))",
            ["pre-", "post - war"],
        ),
        (
            "(VP (VP (VB buy)) (CC but) (, ,) (ADVP (RB sadly)) (, ,) (VP (VB lose)))",
            ["buy", "lose"],
        ),
        ("(ADJP (JJ cheap) (CC but) (RB not) (JJ good))", ["cheap", "not good"]),
        ("(ADJP (ADJP (JJ cheap)) (CC but) (RB not) (ADJP (JJ good)))", ["cheap", "not good"]),
        ("(ADJP (ADJP (JJ cheap)) (CONJP (CC but) (RB not)) (JJ good))", ["cheap", "not good"]),
        ("(S (CC But) (NP (PRP I)) (, ,) (VP (VBD left)))", []),
        ("(NP (NP (NNP Al)) (, ,) (NP (DT a) (NN vet)))", []),
    ],
)
def test_conjuncts(text, expected):
    assert [span.text for span in beside(text)._.parse[0].children[0].conjuncts] == expected


@given(trees())
def test_any_node_of_any_tree_answers(tree):
    tree = replace(tree, tags=tuple("CC" if tag == "DT" else tag for tag in tree.tags))
    root = doc_from_trees(BLANK.vocab, [tree])._.parse[0]
    for node in root.walk():
        parts = node.conjuncts
        assert all(node.span.start <= span.start < span.end <= node.span.end for span in parts)
        assert node.verb is None or node.verb in node.span
        for role in filter(None, [node.subject, *node.objects]):
            assert role in root.walk()
            assert node.verb is None or node.verb not in role.span

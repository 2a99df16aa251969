from collections import Counter
from functools import partial
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.corpora.repairs import RULES, format_counts, repair
from spacy_npc.corpora.repairs.punctuation import repair_chinese
from spacy_npc.trees import reading
from spacy_npc.trees.paired_marks import paired_marks
from spacy_npc.trees.tree import format_tree

parse_tree = partial(reading.parse_tree, keep_function_tags=True)
OPEN, CLOSE = "(-LRB- -LRB-)", "(-RRB- -RRB-)"
# Each rule, a tree with its fault, and the tree as repaired.
CASES = [
    ("apostrophes", "(NP (NNP Ann) (POS RSQUOs))", "(NP (NNP Ann) (POS 's))"),
    ("number_tags", "(PP (IN in) (NP (NN 2019)))", "(PP (IN in) (NP (CD 2019)))"),
    ("punctuation_tags", "(NP (NN tea) (, ;) (NN milk))", "(NP (NN tea) (: ;) (NN milk))"),
    ("word_tags", "(WHNP (WP which))", "(WHNP (WDT which))"),
    ("word_tags", "(NP (CD 10) (FW a.m.))", "(NP (CD 10) (NN a.m.))"),
    ("word_tags", "(ADVP (RB at) (RB least))", "(ADVP (IN at) (JJS least))"),
    (
        "doubled_phrases",
        "(S (NP (NP-SBJ (PRP It))) (VP (VBZ rains)))",
        "(S (NP-SBJ (PRP It)) (VP (VBZ rains)))",
    ),
    ("foreign_labels", "(NP (DT the) (NX (NN end)))", "(NP (DT the) (NN end))"),
    ("foreign_labels", "(CIT (NNP Smith) (CD 1984))", "(NP (NNP Smith) (CD 1984))"),
    (
        "joined_clauses",
        "(UCP (S (VP (VB Go))) (, ,) (SQ (MD will) (NP (PRP you))))",
        "(S (S (VP (VB Go))) (, ,) (SQ (MD will) (NP (PRP you))))",
    ),
    (
        "trailing_links",
        "(S (NP (PRP We)) (VP (VBD won) (NP (DT the) (NN final) (NN #proud))))",
        "(S (NP (PRP We)) (VP (VBD won) (NP (DT the) (NN final))) (NP (ADD #proud)))",
    ),
    (
        "punctuation_places",
        "(S (VP (VB Sell) (`` ``) (NP (JJ free) ('' '') (NNS eggs))))",
        "(S (VP (VB Sell) (NP (`` ``) (JJ free) ('' '') (NNS eggs))))",
    ),
    (
        "punctuation_places",
        f"(S (VP (VB Buy) (NP (NP (NNS eggs)) {OPEN} (ADJP (JJ free)))) {CLOSE})",
        f"(S (VP (VB Buy) (NP (NP (NNS eggs)) (PRN {OPEN} (ADJP (JJ free)) {CLOSE}))))",
    ),
    (
        "wh_phrases",
        "(SBAR (PP (IN in) (NP (WDT which))) (S (NP (PRP we)) (VP (VBP live))))",
        "(SBAR (WHPP (IN in) (WHNP (WDT which))) (S (NP (PRP we)) (VP (VBP live))))",
    ),
    (
        "subject_questions",
        "(SBARQ (WHNP (WP Who)) (SQ (VBD broke) (NP (PRP it))) (. ?))",
        "(SBARQ (WHNP (WP Who)) (SQ (VP (VBD broke) (NP (PRP it)))) (. ?))",
    ),
    (
        "make_sure",
        "(S (VP (VB Make) (SINV (ADJP (JJ sure)) (SBAR-SBJ (S (NP (PRP it)) (VP (VBZ fits)))))))",
        "(S (VP (VB Make) (ADJP (JJ sure)) (SBAR (S (NP (PRP it)) (VP (VBZ fits))))))",
    ),
    (
        "partitives",
        "(NP (QP (CD one) (IN of)) (DT the) (NNS doors))",
        "(NP (NP (CD one)) (PP (IN of) (NP (DT the) (NNS doors))))",
    ),
    ("flat_phrases", "(NP (QP ($ $) (CD 1,200)))", "(NP ($ $) (CD 1,200))"),
    (
        "flat_phrases",
        "(NP (NP (NNP May) (CD 3)) (, ,) (NP (CD 1999)))",
        "(NP (NNP May) (CD 3) (, ,) (CD 1999))",
    ),
    ("flat_phrases", "(ADJP (ADVP (RB very)) (JJ old))", "(ADJP (RB very) (JJ old))"),
    ("of_course", "(ADVP (IN of) (NN course))", "(PP (IN of) (NP (NN course)))"),
    (
        "complements",
        "(ADJP (ADJP (JJ worried)) (PP (IN about) (NP (PRP it))))",
        "(ADJP (JJ worried) (PP (IN about) (NP (PRP it))))",
    ),
    (
        "complements",
        "(NP (NP (DT a) (NN chance)) (S (VP (TO to) (VP (VB learn)))))",
        "(NP (DT a) (NN chance) (S (VP (TO to) (VP (VB learn)))))",
    ),
    (
        "quoted_nouns",
        "(NP (NP (DT a) (`` ``) (NN loss)) (PP (IN for) (NP (DT all))) ('' ''))",
        "(NP (DT a) (`` ``) (NP (NP (NN loss)) (PP (IN for) (NP (DT all)))) ('' ''))",
    ),
    (
        "nouns_in_brackets",
        f"(NP (NP (NNP Smith)) (PRN {OPEN} (CD 1984) {CLOSE}))",
        f"(NP (NP (NNP Smith)) (PRN {OPEN} (NP (CD 1984)) {CLOSE}))",
    ),
    (
        "asides_after_nouns",
        f"(S (NP (NNP Smith) {OPEN} (CD 1984)) {CLOSE} (VP (VBD agreed)))",
        f"(S (NP (NP (NNP Smith)) (PRN {OPEN} (NP (CD 1984)) {CLOSE})) (VP (VBD agreed)))",
    ),
]
ALREADY_RIGHT = [
    "(ADJP (ADJP (RB as) (JJ big)) (PP (IN as) (NP (PRP me))))",
    "(SBARQ (WHNP (WP Who)) (SQ (VBZ is) (NP (PRP she))) (. ?))",
    "(SBARQ (WHNP (WP What)) (SQ (VBD did) (NP (PRP she)) (VP (VB eat))) (. ?))",
    "(NP (NP (DT the) (NN cake)) (SBAR (WHNP (WDT that)) (S (VP (VBD fell)))))",
    "(NP (QP (IN about) (CD ten)) (NNS days))",
    "(S (VP (VB Go) (PP (TO to) (NP (NN www.example.org)))))",
    f"(S (LST {OPEN} (LS a) {CLOSE}) (VP (VB Stir)))",
]


@pytest.mark.parametrize(("rule", "faulty", "right"), CASES)
def test_a_rule_repairs_its_fault_and_is_counted(rule, faulty, right):
    counts = Counter()
    assert format_tree(repair(parse_tree(faulty), counts), root=None) == right
    assert counts[rule] == 1
    assert f"1  {rule.replace('_', ' ')}" in format_counts(counts)


def test_every_rule_has_a_case():
    assert {rule for rule, _, _ in CASES} == {rule.__name__ for rule in RULES}


@pytest.mark.parametrize("text", [*ALREADY_RIGHT, *(right for _, _, right in CASES)])
def test_a_tree_in_penn_style_is_left_alone(text):
    assert format_tree(repair(parse_tree(text)), root=None) == text


def faults(tree):
    """Phrases that are doubled, or that have one of a pair of brackets."""
    bare = [(label.split("-")[0], start, end) for label, start, end in tree.brackets]
    pairs = [pair for pair in paired_marks(tree.tags) if tree.tags[pair[0]] == "-LRB-"]
    halves = [b for b in bare for pair in pairs if sum(b[1] <= at < b[2] for at in pair) == 1]
    return halves + [first for first, second in pairwise(bare) if first == second]


LEAVES = st.sampled_from([OPEN, CLOSE, "(`` ``)", "('' '')", "(, ,)", "(NN cat)", "(VBD sat)"])
LABELS = st.sampled_from(["NP", "VP", "S", "PRN", "ADJP", "QP"])


def phrases_of(children):
    parts = st.lists(children, min_size=1, max_size=4).map(" ".join)
    return st.builds("({} {})".format, LABELS, parts)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(phrases_of(st.recursive(LEAVES, phrases_of, max_leaves=10)))
def test_any_tree_keeps_its_words_and_comes_out_whole(text):
    tree = repair(parse_tree(text))
    assert tree.words == parse_tree(text).words
    assert parse_tree(format_tree(tree)) == tree
    assert faults(tree) == []


def test_the_everyday_trees_come_out_whole(shared):
    trees = reading.read_trees(shared / "treebanks/reference/everyday-dev.trees")
    assert sum(bool(faults(tree)) for tree in trees) > 50
    assert [format_tree(tree) for tree in map(repair, trees) if faults(tree)] == []


def test_chinese_brackets_become_punctuation_under_one_prn():
    gold = "(NP (NP (NN 血压) (SKIP (IC -LRB-))) (NP (NN 图) (CD 2) (NN -RRB-)) (PU 。))"
    expected = "(NP (NP (NN 血压)) (PRN (PU -LRB-) (NP (NN 图) (CD 2)) (PU -RRB-)) (PU 。))"
    assert repair_chinese(parse_tree(gold)) == parse_tree(expected)

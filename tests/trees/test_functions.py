import pytest

from spacy_npc.trees.analysis import join_trees
from spacy_npc.trees.functions import (
    functions_of,
    join_functions,
    label_matches,
    split_functions,
    split_label,
    with_functions_of,
)
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import ROOT_INDEX, format_tree

TEXT = "(TOP (S (NP-SBJ (PRP We)) (VP (VBP are) (ADVP-LOC-PRD (RB here)))))"
WRITTEN = parse_tree(TEXT, keep_function_tags=True)
BARE = parse_tree(TEXT)
TAGS = ((), ("SBJ",), (), ("LOC", "PRD"))


@pytest.mark.parametrize(
    "label, expected",
    [
        ("NP", ("NP", ())),
        ("NP-SBJ-1", ("NP", ("SBJ",))),
        ("PP-LOC=2-PRD-LOC", ("PP", ("LOC", "PRD"))),
        ("NP-", ("NP", ())),
        ("-LRB-", ("-LRB-", ())),
        ("=", ("=", ())),
    ],
)
def test_a_label_splits_into_its_category_and_tags(label, expected):
    assert split_label(label) == expected


def test_tags_move_out_of_labels_and_back():
    split = split_functions(WRITTEN)
    assert (split.brackets, split.functions) == (BARE.brackets, TAGS)
    assert functions_of(WRITTEN) == functions_of(split) == TAGS
    assert format_tree(join_functions(split)) == format_tree(join_functions(WRITTEN)) == TEXT


def test_tags_follow_cutting_splicing_and_joining():
    split = split_functions(WRITTEN)
    verb_phrase = split.children()[split.children()[ROOT_INDEX][0].bracket][1]
    assert split.subtree(verb_phrase).functions == TAGS[2:]
    assert split.relabelled(lambda label: None if label == "S" else label).functions == TAGS[1:]
    assert join_trees([BARE, split]).functions == ((),) * 4 + TAGS
    assert join_trees([BARE, BARE]).functions is None


@pytest.mark.parametrize(
    "wanted, matches",
    [
        ("PP", True),
        ("PP-PRD", True),
        ("PP-PRD-LOC", True),
        ("PP-TMP", False),
        ("NP-LOC", False),
        ("PP-1", False),
        ("PP-LOC-1", False),
    ],
)
def test_a_wanted_label_may_name_some_tags(wanted, matches):
    assert label_matches(wanted, "PP", ("LOC", "PRD")) == matches


def test_a_tree_takes_the_tags_of_others_on_the_phrases_that_they_share():
    other = parse_tree("(S (NP-TMP (X We)) (VP-TTL (X are) (X here)))", keep_function_tags=True)
    assert with_functions_of(BARE, [BARE, WRITTEN, other]).functions == (
        (),
        ("SBJ",),
        ("TTL",),
        ("LOC", "PRD"),
    )
    assert with_functions_of(BARE, [BARE]) is BARE

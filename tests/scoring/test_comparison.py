import re
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.render.comparison_page import comparison_page
from spacy_npc.render.comparison_tables import format_comparison
from spacy_npc.scoring.brackets import Counts
from spacy_npc.scoring.comparison import compare_systems, selection_oracle
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree
from tests.strategies import trees

GOLD = parse_tree("(S (NP (D a) (N b)) (VP (V c) (NP (N d))))")
NO_OBJECT = parse_tree("(S (NP (D a) (N b)) (VP (V c) (N d)))")
CROSSED = parse_tree("(S (D a) (NP (N b) (V c)) (N d))")


def compared(gold, members, combinations):
    return compare_systems(gold, members, combinations, resamples=100)


@pytest.fixture(scope="module")
def report():
    members = {"first": [NO_OBJECT, None], "second": [CROSSED, NO_OBJECT]}
    return compared([GOLD, GOLD], members, {"both": [GOLD, CROSSED]})


def test_scores_count_a_failed_parse_against_recall(report):
    first = report["scores"]["first"]
    assert (first["precision"], first["recall"], first["failed"]) == (100, 37.5, 1)
    assert report["oracle"]["f1"] == pytest.approx(100 * 12 / 14)


def test_wins_ties_and_losses_go_by_sentence(report):
    keys = ("system", "against", "wins", "ties", "losses")
    assert [[each[key] for key in keys] for each in report["comparisons"]] == [
        ["both", "first", 2, 0, 0],
        ["both", "second", 1, 0, 1],
    ]
    assert report["sentence_f1"]["both"] == [100, 33.33]


def test_constituents_that_no_member_proposed(report):
    assert report["missing"] == {
        "brackets": 2,
        "percent_of_gold": 25,
        "recovered": {"both": {"brackets": 1, "percent": 50}},
    }


def test_copying_a_member_does_not_recover_the_second_of_a_repeated_bracket():
    twice, once = parse_tree("(NP (NP (N a)))"), parse_tree("(NP (N a))")
    missing = compared([twice], {"m": [once]}, {"copy": [once], "right": [twice]})["missing"]
    assert [each["brackets"] for each in missing["recovered"].values()] == [0, 1]


def test_precision_by_label(report):
    assert [each["label"] for each in report["by_label"]] == ["NP", "S", "VP"]
    expected = {"predicted": 2, "matched": 1, "precision": 50, "recall": 25}
    assert report["by_label"][0]["systems"]["second"] == expected


def test_length_bands_hold_ten_words_and_the_last_is_open():
    gold = [Tree.flat(["w"] * length) for length in (1, 10, 11, 61, 700)]
    bands = compared(gold, {"m": [*gold[:2], None, *gold[3:]]}, {})["by_length"]
    assert [(b["shortest"], b["longest"], b["sentences"], b["f1"]["m"]) for b in bands] == [
        (1, 10, 2, 100),
        (11, 20, 1, 0),
        (61, None, 2, 100),
    ]


def test_combinations_meet_members_and_each_other_and_lone_members_meet():
    def pairs(combinations):
        found = compared([GOLD], {"a": [GOLD], "b": [GOLD]}, dict.fromkeys(combinations, (GOLD,)))
        return [each["system"] + each["against"] for each in found["comparisons"]]

    assert pairs("xy") == ["xa", "xb", "ya", "yb", "yx"]
    assert pairs("") == ["ba"]


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=2, max_size=2),
        min_size=1,
        max_size=5,
    )
)
def test_the_oracle_is_the_best_of_all_selections(sentences):
    rows = [
        [Counts(matched=right, gold=9, predicted=right + wrong) for right, wrong in row]
        for row in sentences
    ]
    best = max(sum(choice, Counts()).f1 for choice in product(*rows))
    assert selection_oracle(list(zip(*rows))).f1 == pytest.approx(best)


@given(st.lists(trees(words=list("abcd")), min_size=3, max_size=3))
def test_any_trees_give_a_table_and_well_formed_plots(three):
    gold, member, combined = three
    found = compared([gold], {"<b>&": [member]}, {"c": [combined]})
    assert "<b>&" in format_comparison(found)
    page = comparison_page(found)
    assert "<b>&" not in page
    plots = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page)]
    assert len(plots) == 2 + bool(found["by_label"])
    for plot in plots:
        _, _, width, height = map(float, plot.get("viewBox").split())
        for dot in plot.iter("circle"):
            assert 0 < float(dot.get("cx")) < width
            assert 0 < float(dot.get("cy")) < height

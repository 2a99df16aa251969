import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.combiner.members import check_threshold, check_weights
from spacy_npc.combiner.voting import vote
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree, format_tree, is_well_formed
from tests.strategies import trees

LEFT = "(S (NP (A a) (B b)) (C c))"
RIGHT = "(S (A a) (VP (B b) (C c)))"
FLAT = "(S (A a) (B b) (C c))"
WORDS = list("abcdefg")


def voted(texts, weights=None, **options):
    analyses = [Analysis.from_tree(parse_tree(text)) for text in texts]
    return vote(analyses, weights or [1] * len(texts), **options)


def text(tree):
    return format_tree(tree, root=None)


@settings(max_examples=200)
@given(trees(), st.lists(st.floats(0.1, 9), min_size=1, max_size=3), st.floats(0, 1))
def test_identical_members_give_themselves_back(tree, weights, threshold):
    result = vote([Analysis.from_tree(tree)] * len(weights), weights, threshold=threshold)
    assert (result.tags, result.brackets) == (tree.tags, tree.brackets)
    assert result.confidences == pytest.approx([1] * len(tree.brackets))


@settings(max_examples=200)
@given(st.lists(trees(WORDS), min_size=1, max_size=4), st.floats(0, 1))
def test_any_members_give_a_tree(members, threshold):
    fused = Analysis.from_nbest((tree, rank + 1) for rank, tree in enumerate(members))
    analyses = [*map(Analysis.from_tree, members), fused]
    result = vote(analyses, [1] * len(analyses), threshold=threshold)
    assert is_well_formed(result)
    assert len(result.confidences) == len(result.brackets)
    assert all(0 < confidence <= 1 for confidence in result.confidences)


def test_the_majority_wins_with_its_share_as_confidence():
    result = voted([LEFT, RIGHT, RIGHT])
    assert text(result) == RIGHT
    assert result.confidences == pytest.approx([1, 2 / 3])


@pytest.mark.parametrize(
    ("members", "weights", "expected"),
    [
        ([LEFT, RIGHT], [1, 1], LEFT),
        ([RIGHT, LEFT], [1, 1], RIGHT),
        ([FLAT, LEFT], [1, 1], FLAT),
        ([LEFT, LEFT, RIGHT], [1, 2, 3], RIGHT),
        ([LEFT, RIGHT], [0, 0], LEFT),
        ([LEFT, RIGHT], [1e308, 1.5e308], RIGHT),
    ],
)
def test_ties_go_to_the_heavier_then_the_earlier_member(members, weights, expected):
    assert text(voted(members, weights)) == expected


def test_the_threshold_trades_precision_for_recall():
    assert text(voted([LEFT, RIGHT], [2, 3], threshold=0.7)) == FLAT
    assert text(voted([LEFT, RIGHT, FLAT], [2, 3, 4], threshold=0.1)) == RIGHT


def test_a_sure_member_outvotes_a_heavier_one_in_doubt():
    unsure = Analysis.from_spans(parse_tree(LEFT), [(("NP", 0, 2), 0.55), (("VP", 1, 3), 0.45)])
    result = vote([unsure, Analysis.from_tree(parse_tree(RIGHT))], [2, 1])
    assert text(result) == RIGHT
    assert result.confidences[1] == pytest.approx((2 * 0.45 + 1) / 3)


def test_one_member_fuses_its_nbest_with_their_tags():
    nbest = [(LEFT, 4), (RIGHT.replace("(C", "(D"), 3), (RIGHT.replace("(C", "(D"), 3)]
    fused = vote([Analysis.from_nbest((parse_tree(t), p) for t, p in nbest)], [1])
    assert text(fused) == "(S (A a) (VP (B b) (D c)))"


def test_a_member_without_tags_abstains_on_them():
    assert voted(["(S (XX a))", "(S (NN a))"], [5, 1]).tags == ("NN",)


def test_chain_order_is_voted():
    members = ["(S (VP (V go)))", "(VP (S (V go)))", "(VP (S (V go)))"]
    assert text(voted(members)) == members[1]
    assert text(voted(members, [3, 1, 1])) == members[0]


def test_a_chain_that_no_member_has_takes_the_usual_order():
    assert text(voted(["(VP (V go))", "(S (V go))"], threshold=0.3)) == "(S (VP (V go)))"


def test_the_top_phrase_survives_disagreement_on_its_label():
    result = voted([f"({label} (A a) (. .))" for label in ("S", "FRAG", "NP")], [2, 3, 2])
    assert text(result) == "(FRAG (A a) (. .))"
    assert result.confidences == pytest.approx([3 / 7])


def test_punctuation_does_not_split_a_vote():
    members = [
        "(S (A a) (, ,) (B b) (, ,) (C c))",
        "(S (A a) (PRN (, ,) (B b) (, ,)) (C c))",
        "(S (A a) (, ,) (PRN (B b)) (, ,) (C c))",
    ]
    result = voted(members)
    assert text(result) == members[1]
    assert result.confidences[1] == pytest.approx(2 / 3)


def test_a_tree_3000_deep():
    def branching(label):
        brackets = tuple((label, start, 3000) for start in range(3000))
        return Analysis.from_tree(Tree(("w",) * 3000, ("T",) * 3000, brackets))

    assert vote([branching("A"), branching("B")], [1, 2]).brackets == branching("B").brackets


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, -1], "-1 cannot be a weight"),
        ([1, float("nan")], "nan cannot"),
        ([1, float("inf")], "inf cannot"),
        ([1, "2"], "'2' cannot"),
        ([0, 0], "No member has any weight"),
    ],
)
def test_bad_weights(weights, cause):
    with pytest.raises(NpcError, match=cause):
        check_weights(weights)


@pytest.mark.parametrize("threshold", [-0.1, 50, "0.5", float("nan")])
def test_bad_threshold(threshold):
    with pytest.raises(NpcError, match="from 0 to 1"):
        check_threshold(threshold)

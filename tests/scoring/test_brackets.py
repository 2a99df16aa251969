import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.errors import NpcError
from spacy_npc.scoring.brackets import Counts, compare, count_crossing, score_trees
from spacy_npc.trees.parallel import read_parallel
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree
from tests.strategies import trees

GOLD = parse_tree("(S (NP (NN a)) (VP (VB b) (NP (DT c) (NN d))) (. .))")


def test_every_measure():
    predicted = parse_tree("(S (NP (NN a) (NN b)) (NP (DT c) (NN d)) (. .))")
    counts = score_trees([GOLD, GOLD], [predicted, GOLD])
    assert (counts.matched, counts.gold, counts.predicted) == (6, 8, 7)
    assert (counts.precision, counts.recall, counts.f1) == pytest.approx((600 / 7, 75, 80))
    assert (counts.exact_match, counts.average_crossing, counts.no_crossing) == (50, 0.5, 50)
    assert (counts.two_or_less_crossing, counts.tag_accuracy) == (100, 87.5)


def test_gold_tags_decide_what_is_punctuation():
    counts = compare(GOLD, parse_tree("(S (NP (, a)) (VP (VB b) (NP (DT c) (NN d) (X (NN .)))))"))
    assert (counts.f1, counts.tag_accuracy) == (100, 75)


def test_particles_are_adverb_phrases_and_function_tags_do_not_count():
    gold = parse_tree("(VP (VB go) (ADVP-DIR (RB up)))", keep_function_tags=True)
    assert compare(gold, parse_tree("(VP (VB go) (PRT (RB up)))")).f1 == 100


def test_a_repeated_bracket_matches_as_often_as_both_have_it():
    twice, thrice = parse_tree("(NP (NP (NN a)))"), parse_tree("(NP (NP (NP (NN a))))")
    assert compare(twice, thrice).matched == compare(thrice, twice).matched == 2


def test_a_failed_parse_loses_its_recall_and_earns_nothing():
    counts = score_trees([GOLD, GOLD], [GOLD, Tree.flat([])])
    assert (counts.precision, counts.recall, counts.failed_sentences) == (100, 50, 1)
    assert counts.exact_match == counts.no_crossing == counts.tag_accuracy == 50


def test_nothing_scores_zero():
    assert Counts() + compare(GOLD, GOLD) == compare(GOLD, GOLD)
    assert Counts().f1 == Counts().average_crossing == 0


def test_trees_must_pair_up():
    with pytest.raises(NpcError, match="has 5 words and the predicted one 1"):
        compare(GOLD, parse_tree("(NN a)"))
    with pytest.raises(ValueError, match="shorter"):
        score_trees([GOLD, GOLD], [GOLD])


@given(st.data())
def test_crossing_equals_the_definition(data):
    gold = data.draw(trees(max_words=10))
    predicted = data.draw(trees(words=gold.words))
    expected = sum(
        any(a < c < b < d or c < a < d < b for _, a, b in gold.brackets)
        for _, c, d in predicted.brackets
    )
    assert count_crossing(gold.brackets, predicted.brackets, len(gold)) == expected


def test_very_deep_trees():
    right = parse_tree("(S (NN a) " * 3000 + "(NN a)" + ")" * 3000)
    left = parse_tree("(S " * 3000 + "(NN a)" + " (NN a))" * 3000)
    counts = compare(right, left)
    assert (counts.matched, counts.crossing) == (1, 2999)


@pytest.mark.parametrize(
    ("parser", "split", "f1"),
    [
        ("berkeley", "dev", 79.99),
        ("berkeley", "test", 83.42),
        ("zpar", "dev", 76.01),
        ("zpar", "test", 81.31),
    ],
)
def test_other_parsers_get_their_known_scores(shared, parser, split, f1):
    folders = [shared / "treebanks/reference", shared / "peers" / parser]
    rows = [
        row
        for treebank in ("masc", "craft")
        for row in read_parallel([folder / f"{split}.{treebank}.trees" for folder in folders])
    ]
    assert round(score_trees(*zip(*rows)).f1, 2) == f1

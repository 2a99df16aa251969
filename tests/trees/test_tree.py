import pytest
from hypothesis import given

from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Child, Tree, is_well_formed, numbered
from tests.strategies import trees

NP, S = ("NP", 0, 1), ("S", 0, 2)


def two_words(*brackets, **fields):
    return Tree(("a", "b"), ("DT", "NN"), brackets, **fields)


def test_children_come_in_order_and_the_roots_last():
    assert two_words(S, NP).children() == [
        [Child("NP", 0, 1, 1), Child("NN", 1, 2, None)],
        [Child("DT", 0, 1, None)],
        [Child("S", 0, 2, 0)],
    ]


def test_splicing_keeps_confidences_and_heads_in_step():
    tree = two_words(S, NP, confidences=(0.9, 0.4), heads=(1, 0))
    spliced = tree.relabelled({"NP": "X"}.get)
    assert spliced == two_words(("X", 0, 1), confidences=(0.4,), heads=(0,))


@given(trees())
def test_generated_trees_are_well_formed(tree):
    assert is_well_formed(tree)


@pytest.mark.parametrize(
    "brackets",
    [[("A", 0, 2), ("B", 1, 3)], [NP, S], [("A", 1, 1)], [("A", 2, 4)]],
    ids=["crossing", "inside-out", "empty", "too-long"],
)
def test_ill_formed_trees(brackets):
    assert not is_well_formed(Tree(("a",) * 3, ("NN",) * 3, tuple(brackets)))


def test_repeats_are_numbered():
    assert numbered([S, NP, NP]) == [(S, 0), (NP, 0), (NP, 1)]


@given(trees())
def test_an_analysis_gives_its_tree_back(tree):
    assert Analysis.from_tree(tree).best == tree


def test_nbest_weights_become_confidences():
    once, twice = parse_tree("(NP (NN a))"), parse_tree("(NP (NP (NN a)))")
    analysis = Analysis.from_nbest([(once, 1.0), (twice, 3.0)])
    assert analysis.best.confidences == (1.0, 0.75)
    assert analysis.tree(1).brackets == once.brackets


def test_span_probabilities_may_lie_outside_the_tree():
    analysis = Analysis.from_spans(two_words(S, NP), [(("VP", 1, 2), 0.3), (NP, 0.6)])
    assert analysis.best.confidences == (1.0, 0.6)
    assert dict(zip(analysis.brackets, analysis.probabilities))["VP", 1, 2] == 0.3

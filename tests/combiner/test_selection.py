import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.combiner.voting import select
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Tree
from tests.strategies import trees


def tree(*brackets):
    return Tree(tuple("abcd"), tuple("ABCD"), (("S", 0, 4), *brackets))


LEFT, BOTH, RIGHT = tree(("NP", 0, 2)), tree(("NP", 0, 2), ("VP", 2, 4)), tree(("VP", 2, 4))


def test_picks_the_tree_between_the_others():
    result = select([Analysis.from_tree(each) for each in (LEFT, RIGHT, BOTH)], [1, 1, 1])
    assert result.brackets == BOTH.brackets
    assert result.confidences == pytest.approx([1, 2 / 3, 2 / 3])


def test_picks_from_below_the_top_of_an_nbest_list():
    nbest = Analysis.from_nbest([(LEFT, 0.6), (RIGHT, 0.4)])
    other = Analysis.from_tree(tree(("VP", 2, 4), ("NP", 3, 4)))
    assert select([nbest, other], [2, 1]).brackets == RIGHT.brackets


@pytest.mark.parametrize(("weights", "expected"), [([1, 1], LEFT), ([1, 2], RIGHT)])
def test_of_two_trees_the_heavier_or_earlier_wins(weights, expected):
    analyses = [Analysis.from_tree(LEFT), Analysis.from_tree(RIGHT)]
    assert select(analyses, weights).brackets == expected.brackets


@given(st.lists(trees(list("abcde")), min_size=1, max_size=4))
def test_the_result_is_a_members_tree(members):
    result = select([Analysis.from_tree(member) for member in members], [1] * len(members))
    assert Tree(result.words, result.tags, result.brackets) in members

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.combiner.chart.augmenting import damaged, informed, mended, varied_ensemble
from spacy_npc.combiner.members import Ensemble, check_weights
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import is_well_formed
from tests.strategies import trees

TREES = trees(list("abcdef"))
RANDOM = st.integers(0, 999).map(Random)


@given(TREES, TREES, RANDOM)
def test_mending_runs_from_the_parsers_tree_to_the_gold_one(tree, gold, random):
    assert sorted(mended(tree, gold, [], 1, random).brackets) == sorted(tree.brackets)
    assert mended(tree, gold, [], 0, random) == gold
    assert is_well_formed(mended(tree, gold, [tree], 0.5, random))


@given(TREES, RANDOM)
def test_damage_leaves_a_tree(tree, random):
    assert damaged(tree, 0, random) == tree
    assert is_well_formed(damaged(tree, 0.7, random))


@given(TREES, TREES, RANDOM)
def test_enough_evidence_reveals_the_gold_tree(tree, gold, random):
    sure = informed(Analysis.from_nbest([(tree, 1)]), gold, 100, random)
    assert sorted(sure.best.brackets) == sorted(gold.brackets)
    assert sure.best.confidences == pytest.approx([1] * len(gold.brackets))


@given(TREES, TREES, TREES, RANDOM)
def test_varied_ensembles_are_usable(first, second, gold, random):
    real = [Analysis.from_tree(first), Analysis.from_nbest([(first, 1), (second, 2)])]
    ensembles = [varied_ensemble(Ensemble(real, [0, 2]), gold, random) for _ in range(12)]
    for ensemble in ensembles:
        check_weights(ensemble.weights)
        assert all(is_well_formed(analysis.best) for analysis in ensemble.analyses)
    assert len({tuple(ensemble.weights) for ensemble in ensembles}) > 1

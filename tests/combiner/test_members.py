from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.combiner.members import Member, make_ensembles, map_labels, weigh
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from tests.strategies import trees

MAPPING = {"PP": None, "VP": "NP"}


def mapped(tree):
    return tree.relabelled(lambda label: MAPPING.get(label, label))


@given(trees())
def test_a_bare_tree_keeps_its_heads(tree):
    tree = replace(tree, heads=tuple(start for _, start, _ in tree.brackets))
    assert map_labels(Analysis.from_tree(tree), MAPPING).best == mapped(tree)


@given(st.lists(trees(list("abcd")), min_size=1, max_size=3))
def test_every_candidate_is_mapped(nbest):
    result = map_labels(Analysis.from_nbest((tree, 1) for tree in nbest), MAPPING)
    assert [result.tree(rank).brackets for rank in range(len(nbest))] == [
        mapped(tree).brackets for tree in nbest
    ]


def test_rivals_that_become_alike_pool_their_probability():
    spans = [(("NP", 0, 1), 0.5), (("VP", 0, 1), 0.3), (("PP", 0, 1), 0.1)]
    result = map_labels(Analysis.from_spans(parse_tree("(NP (N a))"), spans), MAPPING)
    assert result.brackets == (("NP", 0, 1),)
    assert result.probabilities == pytest.approx([0.8])


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([{}, {}], [None, None]),
        ([{}, {"strength": 0.9}], [None, None]),
        ([{"strength": 0.8}, {"strength": 0.9}, {}], [0.125, 1, None]),
        ([{"weight": 3}, {"strength": 0.9}, {}], [3, 1, 1]),
        ([{"weight": 0, "strength": 0.9}, {"strength": 0.8}], [0, 0.125]),
    ],
)
def test_only_what_is_known_sets_a_weight(members, expected):
    assert weigh([Member("", **each) for each in members]) == expected


def test_a_weightless_member_is_heard_only_where_the_rest_failed():
    a, b = (Analysis.from_tree(parse_tree(f"({label} (A a))")) for label in ("NP", "VP"))
    members = [Member("a", weight=0), Member("b", is_ours=True)]
    both, last = make_ensembles([[a, b], [a, None]], members)
    assert (both.analyses, both.reference) == ([b], 0)
    assert (last.analyses, last.weights, last.reference) == ([a], [1], None)

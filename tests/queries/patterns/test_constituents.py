"""Patterns and drawings as a Doc's trees offer them."""

import pytest
from spacy.vocab import Vocab

from spacy_npc.doc.building import doc_from_trees
from spacy_npc.errors import NpcError
from tests.queries.patterns.test_tregex import TREE


@pytest.fixture(scope="module")
def trees():
    return doc_from_trees(Vocab(), [TREE, TREE])._.parse


def test_tregex_gives_what_search_gives_from_any_node_down(trees):
    assert trees.tregex("NP-SBJ") == trees.search("NP-SBJ") == trees.find("NP-SBJ") != []
    for node in trees[0].walk():
        assert node.tregex("__") == list(node.walk())


def test_named_nodes(trees):
    ways = trees.tregex_named("VP <# __=verb < /P$/=other ?< SBAR=why")
    assert [{name: node.label for name, node in way.items()} for way in ways] == [
        {"verb": "VBD", "other": "PP"},
        {"verb": "VBD", "other": "NP", "why": "SBAR"},
        {"verb": "MD", "other": "VP"},
    ] * 2
    assert trees[0].find("PP")[0].tregex_named("VP=a") == []


def test_a_bad_pattern_is_an_error_without_trees(trees):
    with pytest.raises(NpcError, match="not a valid Tregex pattern"):
        type(trees)().tregex("NP <")


@pytest.mark.parametrize("method", ["pretty", "to_svg", "to_latex"])
def test_drawing_options(trees, method):
    draw = getattr(trees[0], method)
    plain, changed = draw(), draw(root=False, tags=False, functions=True)
    assert [text in plain for text in ("TOP", "VBD", "NP-SBJ")] == [True, True, False]
    assert [text in changed for text in ("TOP", "VBD", "NP-SBJ")] == [False, False, True]

import pytest
import spacy
from hypothesis import given

from spacy_npc import NpcError, NpcWarning
from spacy_npc.doc.building import doc_from_trees
from spacy_npc.queries.complexity import COUNTS
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree
from tests.helpers import gold_doc
from tests.strategies import trees

COOK = (
    "(S (NP (PRP She)) (VP (VBD was) (NP (NP (DT a) (NN cook)) "
    "(PP (IN in) (NP (DT a) (NN school) (NN cafeteria))))) (. .))"
)
LEFT = "(S (NP-SBJ (PRP we)) (VP (VBD left)))"
SAID = f"(S (NP (PRP I)) (VP (VBD said) (SBAR (IN that) {LEFT})))"


@pytest.mark.parametrize(
    ("tree", "expected"),
    [  # W S VP C T DC CT CP CN
        (COOK, "8 1 1 1 1 0 0 0 1"),
        (SAID, "5 1 2 2 1 1 1 0 1"),
        (f"(S {LEFT} (, ,) (CC and) {SAID})", "8 1 3 3 2 1 2 0 1"),
        (
            f"(S (NP (PRP I)) (VP (VBD said) (SBAR (S {LEFT} (CC and) {LEFT}))))",
            "7 1 3 3 1 0 0 0 1",
        ),
        ("(FRAG (NP (JJ Hot) (NN tea) (CC &) (NN jam)) (. !))", "4 1 0 1 1 0 0 1 1"),
        ("(FRAG (RB Not) (VP (VBG going)))", "2 1 0 1 1 0 0 0 0"),
        ("(S (S (VP (VBG Eating))) (VP (VBZ helps)))", "2 1 2 1 1 0 0 0 1"),
        ("(NP (NP (NNP Bo)) (, ,) (NP (DT a) (NN poet)))", "3 1 0 0 0 0 0 0 1"),
        ("(NP (NP (NNP Bo)) (CC and) (NP (NNP Al)))", "3 1 0 0 0 0 0 1 0"),
        ("(S (VP (VB Go)))", "1 1 1 1 1 0 0 0 0"),
        ("(S (NP (PRP I)) (VP (VP (VBD ran)) (CC and) (VP (VBD hid))))", "4 1 1 1 1 0 0 1 0"),
        ("(SQ (VBD Did) (NP (PRP she)) (VP (VB go)))", "3 1 1 1 1 0 0 0 0"),
        ("(SQ (VBZ Is) (NP (PRP she)) (ADVP (RB here)))", "3 1 1 1 1 0 0 0 0"),
        ("(SINV (ADVP (RB Never)) (VBP have) (NP (PRP I)) (VP (VBN won)))", "4 1 1 1 1 0 0 0 0"),
        (f"(FRAG (SBAR (IN Because) {LEFT}))", "3 1 1 1 1 1 0 0 0"),
        ("(NP (-LRB- -LRB-) (NN tea) (NN -RSB-) (NFP 12))", "1 1 0 0 0 0 0 0 0"),
        ("(FRAG (. ...))", "0 0 0 0 0 0 0 0 0"),
    ],
)
def test_the_counts(tree, expected):
    cells = gold_doc(tree)._.parse.complexity()
    assert " ".join(str(cells[name]) for name in COUNTS) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [  # VP C DC
        ("Close the window.", (1, 1, 0)),
        ("Did the parcel arrive?", (1, 1, 0)),
        ("She locked the door and went to bed.", (1, 1, 0)),
        ("Never have I seen such a mess.", (1, 1, 0)),
        ("I was sad because my dog ran away and never came back.", (2, 2, 1)),
    ],
)
def test_the_counts_from_text(english, text, expected):
    cells = english(text)._.parse.complexity()
    assert (cells["VP"], cells["C"], cells["DC"]) == expected


def test_ratios_and_means_are_over_the_whole_text():
    parse = gold_doc(COOK, SAID)._.parse
    cells = parse.complexity()
    assert len(cells) == 9 + 14 + 6
    assert (cells["MLS"], cells["MLC"], cells["C/T"], cells["DC/C"]) == (6.5, 13 / 3, 1.5, 1 / 3)
    assert (cells["depth_mean"], cells["depth_max"]) == (5, 5)
    assert (cells["yngve_mean"], cells["yngve_max"]) == (13 / 13, 2)
    assert (cells["frazier_mean"], cells["frazier_max"]) == (16 / 13, 2.5)
    assert parse.complexity("sentence") == [root.complexity() for root in parse]
    assert parse.find("SBAR")[0].complexity()["W"] == 3


def test_a_ratio_with_nothing_to_divide_by_is_none():
    cells = gold_doc("(NP (NN Tea))")._.parse.complexity()
    assert (cells["MLS"], cells["C/S"], cells["MLC"], cells["C/T"]) == (1, 0, None, None)


def test_the_scores_of_each_word():
    rows = gold_doc(COOK)._.parse.complexity("word")
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    assert [token.i for token in columns["word"]] == columns["position"] == list(range(8))
    assert columns["yngve"] == [1, 1, 2, 1, 1, 2, 1, 0]
    assert columns["frazier"] == [2.5, 1, 2, 0, 1, 1, 0, 0]
    assert columns["opened"] == [2, 1, 2, 0, 1, 1, 0, 0]
    assert columns["closed"] == [1, 0, 0, 1, 0, 0, 0, 5]
    with pytest.raises(NpcError, match="'file'"):
        gold_doc(COOK)._.parse.complexity("file")


@given(trees())
def test_depth_and_yngve_agree_with_a_walk_up_from_each_word(tree):
    root = gold_doc(format_tree(tree))._.parse[0]
    for leaf, row in zip(root.leaves, root.complexity("word"), strict=True):
        path = [leaf, *leaf.ancestors[:-1]]
        assert row["depth"] == len(path) - 1
        assert row["yngve"] == sum(node.parent.children[::-1].index(node) for node in path)


def test_the_columns_for_english_are_left_out_by_name_for_another_language():
    tree = parse_tree("(S (NP (PRN Saya)) (VP (VBI tidur)) (PUN .))")
    with pytest.warns(NpcWarning, match="VP, C, T, .*CN/C"):
        cells = doc_from_trees(spacy.blank("id").vocab, [tree])._.parse.complexity()
    assert list(cells)[:4] == ["W", "S", "MLS", "depth_mean"]
    assert (cells["W"], cells["frazier_max"]) == (2, 2.5)


def test_a_tree_too_large_for_patterns_gives_no_partial_counts(monkeypatch):
    monkeypatch.setattr("spacy_npc.queries.patterns.nodes.MAX_NODES", 10)
    with pytest.raises(NpcError, match="She was"):
        gold_doc(COOK, LEFT)._.parse.complexity()

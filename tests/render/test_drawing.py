from xml.etree import ElementTree

import pytest
from hypothesis import given
from rich.cells import cell_len

from spacy_npc.errors import NpcError
from spacy_npc.render.drawing import (
    MAX_DEPTH,
    MAX_NODES,
    Mark,
    to_picture,
    to_svg,
    to_text,
)
from spacy_npc.trees.functions import as_shown
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree
from tests.strategies import trees

BIRDS = parse_tree("(S (NP (NNS Birds)) (VP (VBP sing)))")


def texts(svg):
    """Each text of the picture, with its x and y."""
    elements = ElementTree.fromstring(svg).findall(".//{*}text")
    return [(each.text, int(each.get("x")), int(each.get("y"))) for each in elements]


def right_branching(depth):
    return Tree(("w",) * depth, ("T",) * depth, tuple(("S", i, depth) for i in range(depth)))


def test_text_is_a_tree_of_lines():
    assert to_text(BIRDS, root=False).splitlines() == [
        "       S",
        "  ┌────┴───┐",
        "  NP       VP",
        "  │        │",
        " NNS      VBP",
        "  │        │",
        "Birds     sing",
    ]


@pytest.mark.parametrize("draw", [to_svg, to_text])
def test_the_root_is_left_out_only_over_one_top_node(draw):
    assert "TOP" in draw(BIRDS)
    assert "TOP" not in draw(BIRDS, root=False)
    assert "TOP" not in draw(parse_tree("(NN word)"), root=False)
    assert "TOP" in draw(parse_tree("(TOP (NP (NN a)) (. .))"), root=False)


@given(trees())
def test_every_node_is_drawn_once_with_the_words_in_one_row(tree):
    expected = sorted(["TOP", *tree.words, *tree.tags, *(b[0] for b in tree.brackets)])
    drawn = texts(to_svg(tree))
    assert sorted(text for text, _, _ in drawn) == expected
    lowest = max(y for _, _, y in drawn)
    row = sorted((x, text) for text, x, y in drawn if y == lowest)
    assert tuple(text for _, text in row) == tree.words
    lines = str.maketrans("┌┐─│┬┴┼", " " * 7)
    assert sorted(to_text(tree).translate(lines).split()) == expected


def test_words_are_shown_as_they_are():
    words = ["<b>", "&", "(", "New York", "\\", "a-very-long-word-that-is-not-wrapped"]
    tree = Tree.flat([*words, "\x1b\0\n"])
    assert {*words, "\ufffd" * 3} <= {text for text, _, _ in texts(to_svg(tree))}
    assert all(word in to_text(tree) for word in [*words, "\ufffd" * 3])


def test_wide_characters_get_their_room():
    tree = Tree.flat(["中华人民共和国", "x"], ["NR", "T"])
    lines = to_text(tree).splitlines()
    assert cell_len(lines[-1][: lines[-1].index("x")]) == lines[-2].rindex("│")
    assert to_picture(tree).width > 7 * 14


def test_marks_follow_the_label():
    marks = [Mark(), Mark(disputed=True), Mark(disputed=True, unsure=0.5)]
    assert to_text(BIRDS, root=False, marks=marks).splitlines()[2].split() == ["NP*", "VP*", "0.50"]
    drawn = {text for text, _, _ in texts(to_picture(BIRDS, marks=marks).svg())}
    assert {"TOP", "S", "NP*", "VP* 0.50"} <= drawn


@pytest.mark.parametrize("draw", [to_svg, to_text])
def test_limits(draw):
    assert draw(right_branching(MAX_DEPTH)).count("S") == MAX_DEPTH
    for tree, message in [
        (right_branching(MAX_DEPTH + 1), "101 deep"),
        (right_branching(3000), "6000 nodes"),
        (Tree.flat(["w"] * MAX_NODES), "2001 nodes"),
        (Tree.flat([]), "without words"),
    ]:
        with pytest.raises(NpcError, match=message):
            draw(tree)


@given(trees())
def test_without_tags_the_words_keep_their_order(tree):
    bare = as_shown(tree, tags=False)
    assert tuple(to_text(bare).splitlines()[-1].split()) == tree.words
    drawn = texts(to_svg(bare))
    assert len(drawn) == 1 + len(tree) + len(tree.brackets)
    assert (
        tuple(text for text, _, _ in sorted(drawn, key=lambda t: t[1]) if text[0] == "w")
        == tree.words
    )

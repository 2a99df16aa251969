"""Draw one tree: as SVG laid out by svgling, as PNG by resvg, or as text by NLTK."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from math import isqrt
from typing import Any, NamedTuple

from rich.cells import cell_len

from spacy_npc.errors import NpcError, warn
from spacy_npc.render.pages import markup, printable
from spacy_npc.trees.tree import ROOT_LABEL, Child, Tree

# Both libraries recurse, and NLTK's time grows faster than the tree.
MAX_DEPTH = 100
MAX_NODES = 2000

FONTS, FONT_SIZE = "Arial, Helvetica, sans-serif", 14
DISPUTED_COLOUR, UNSURE_COLOUR = "#b3261e", "#ffe9a8"
_TEXT_COLOUR, _TAG_COLOUR, _LINE_COLOUR = "#1f2328", "#59636e", "#8c959f"
_LEVEL_HEIGHT, _LINE_HEIGHT, _MARGIN = 36, 17, 8
_SHARP = 'shape-rendering="crispEdges"'
# Stands for the second column of a wide character while NLTK, which counts characters, aligns.
_FILLER = "\0"

MAX_PIXELS = 60_000_000

_ZOOM = 3  # about 300 dots an inch
# resvg knows no default font, so Linux's usual ones are named too.
_PNG_FONTS = f"Liberation Sans, DejaVu Sans, Noto Sans, FreeSans, {FONTS}"
_IN_NO_FONT = "\U0010fffd"


class Mark(NamedTuple):
    """What a picture points out about a phrase: that parsers dispute it, or a low confidence."""

    disputed: bool = False
    unsure: float | None = None

    def on(self, label: str) -> str:
        return label + "*" * self.disputed + ("" if self.unsure is None else f" {self.unsure:.2f}")


class Picture(NamedTuple):
    """SVG elements, with the width and height that they take in pixels."""

    elements: str
    width: int
    height: int

    def svg(self, fonts: str = FONTS) -> str:
        # It brings its own background, so that it reads in a dark notebook as in a light one.
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" font-family="{fonts}" '
            f'font-size="{FONT_SIZE}" text-anchor="middle" fill="{_TEXT_COLOUR}">'
            f'<rect width="100%" height="100%" rx="6" fill="#fff"/>{self.elements}</svg>'
        )


def to_svg(tree: Tree, *, root: bool = True) -> str:
    """Draw a tree as an SVG document. `root=False` leaves out `TOP` above a single node."""
    return to_picture(tree, root=root).svg()


def to_text(tree: Tree, *, root: bool = True, marks: Sequence[Mark] = ()) -> str:
    """Draw a tree in text, without a final newline. `marks` has one entry for each bracket."""
    from nltk.tree import Tree as NltkTree
    from nltk.tree import TreePrettyPrinter

    def node(child: Child, label: str, below: list[Any]) -> NltkTree | int:
        if not below and not label:
            return child.start
        return NltkTree(_in_columns(label), below or [child.start])

    words = [_in_columns(word) for word in tree.words]
    printer = TreePrettyPrinter(nest(tree, root, marks, node), words)
    # 0 turns wrapping off in every NLTK; before 3.10.4, None raises.
    lines = printer.text(unicodelines=True, maxwidth=0).replace(_FILLER, "").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def to_picture(tree: Tree, *, root: bool = True, marks: Sequence[Mark] = ()) -> Picture:
    """Draw a tree with its words in one row at the foot, where they read as a sentence."""
    from svgling.core import NodePos, TreeLayout

    nodes: dict[NodePos, tuple[Child, str]] = {}

    def node(child: Child, label: str, below: list[Any]) -> list[Any]:
        texts = [label] if below else [label, tree.words[child.start]]
        place = NodePos(None, width=max(map(text_width, texts)) / FONT_SIZE + 0.8, height=1)
        nodes[place] = child, label
        return [place, *below]

    layout = TreeLayout(nest(tree, root, marks, node))
    # svgling's own SVG nests a viewport in each node, which clips wide text and has black edges.
    width = layout.em_width() * FONT_SIZE
    tag_line = _baseline(layout.depth)
    word_line = tag_line + _LINE_HEIGHT * any(tree.tags)
    edges, texts = [], []
    pending = [(layout.sublayout(()), float(_MARGIN), width)]
    while pending:
        (place, *below), left, extent = pending.pop()
        (child, label), x, y = nodes[place], round(left + extent / 2), _baseline(place.depth)
        if not below:
            if label:
                texts.append(_text(label, x, tag_line, f' fill="{_TAG_COLOUR}" font-size="12"'))
            texts.append(_text(tree.words[child.start], x, word_line))
            continue
        texts.append(_phrase(label, _mark_of(child, marks), x, y))
        for branch in reversed(below):
            start, share = left + extent * branch[0].x / 100, extent * branch[0].width / 100
            leaf_line = tag_line if nodes[branch[0]][1] else word_line
            foot = (leaf_line if len(branch) == 1 else y + _LEVEL_HEIGHT) - FONT_SIZE
            # Square, since in a long sentence slanted edges run into one another.
            edges.append(f"M{x} {y + 5}v8H{round(start + share / 2)}V{foot}")
            pending.append((branch, start, share))
    lines = f'<path d="{"".join(edges)}" fill="none" stroke="{_LINE_COLOUR}" {_SHARP}/>'
    height = word_line + 4 + _MARGIN
    return Picture(lines + "".join(texts), round(width) + 2 * _MARGIN, height)


def text_width(text: str) -> float:
    """Estimate a text's width in pixels, generously, since the viewer's font is not known."""
    narrow = sum(char in "fijlrtI.,:;'!|()[] " for char in text)
    broad = sum(char in "mwMW@%—" for char in text)
    capitals = sum(char.isupper() for char in text)
    return FONT_SIZE * (0.58 * cell_len(text) + 0.3 * broad + 0.16 * capitals - 0.22 * narrow)


def _require_drawable(tree: Tree) -> None:
    """Refuse to draw a tree that is empty, too large or too deep, and say what to do."""
    if not tree.words:
        raise NpcError("A tree without words cannot be drawn. Leave out failed parses.")
    place = f"The tree of {' '.join(tree.words[:6])[:60]!r}"
    remedy = "Draw one of its phrases, or print it as brackets."
    if (size := len(tree) + len(tree.brackets)) > MAX_NODES:
        raise NpcError(f"{place} has {size} nodes, and at most {MAX_NODES} are drawn. {remedy}")
    if (depth := tree.depth()) > MAX_DEPTH:
        raise NpcError(f"{place} is {depth} deep, and at most {MAX_DEPTH} is drawn. {remedy}")


def nest(
    tree: Tree, root: bool, marks: Sequence[Mark], node: Callable[[Child, str, list[Any]], Any]
) -> Any:
    """Build a library's nested tree from the bottom up, calling `node(child, label, children)`."""
    _require_drawable(tree)
    families = tree.children()
    built: dict[int, Any] = {}

    def nodes_of(family: list[Child]) -> list[Any]:
        return [node(c, c.label, []) if c.bracket is None else built[c.bracket] for c in family]

    for index in reversed(range(len(tree.brackets))):
        phrase = Child(*tree.brackets[index], index)
        label = _mark_of(phrase, marks).on(phrase.label)
        built[index] = node(phrase, label, nodes_of(families[index]))
    top = nodes_of(families[-1])
    if len(top) == 1 and not root and (tree.brackets or tree.tags[0]):
        return top[0]
    return node(Child(ROOT_LABEL, 0, len(tree), None), ROOT_LABEL, top)


def _mark_of(phrase: Child, marks: Sequence[Mark]) -> Mark:
    return marks[phrase.bracket] if marks and phrase.bracket is not None else Mark()


def _in_columns(text: str) -> str:
    text = unicodedata.normalize("NFC", printable(text))
    return text + _FILLER * (cell_len(text) - len(text))


def _baseline(depth: int) -> int:
    return _MARGIN + FONT_SIZE + depth * _LEVEL_HEIGHT


def _text(text: str, x: int, y: int, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}"{attributes}>{markup(text)}</text>'


def _phrase(label: str, mark: Mark, x: int, y: int) -> str:
    style = f' fill="{DISPUTED_COLOUR}" font-weight="bold"' if mark.disputed else ""
    text = _text(label, x, y, style)
    if mark.unsure is None:
        return text
    half = round(text_width(label) / 2) + 4
    return (
        f'<rect x="{x - half}" y="{y - FONT_SIZE}" width="{2 * half}" height="{FONT_SIZE + 4}" '
        f'rx="4" fill="{UNSURE_COLOUR}"/>{text}'
    )


def to_png(picture: Picture) -> bytes:
    """Paint a picture, refusing one that is too large and warning of characters without a font."""
    zoom = min(_ZOOM, isqrt(MAX_PIXELS // (picture.width * picture.height)))
    if not zoom:
        raise NpcError(
            f"The picture is {picture.width:,} by {picture.height:,} pixels, and a PNG may have "
            f"{MAX_PIXELS:,}. Draw fewer sentences, or use SVG."
        )
    if _painted("x") == _painted(""):
        raise NpcError("A PNG needs a font. Install DejaVu Sans or Liberation Sans, or use SVG.")
    # One character stands for each block of Unicode, since each try reads the list of fonts.
    samples = {ord(char) >> 8: char for char in re.findall(r"[^\s -ÿ]", picture.elements)}
    for char in list(samples.values())[:20]:
        if _painted(char) == _painted(_IN_NO_FONT):
            warn(f"No installed font has {char!r}, so the PNG shows a box. Add one, or use SVG.")
            break
    return _paint(picture, zoom=zoom, background="#fff")


@cache
def _painted(text: str) -> bytes:
    return _paint(Picture(f'<text x="12" y="18">{text}</text>', 24, 24))


def _paint(picture: Picture, **options: Any) -> bytes:
    from resvg_py import svg_to_bytes

    return svg_to_bytes(picture.svg(_PNG_FONTS), **options)

"""Lay out many sentences, each with its trees side by side and their differences marked."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from rich.cells import cell_len

from spacy_npc.errors import NpcError, warn
from spacy_npc.render import drawing, latex
from spacy_npc.render.drawing import Mark, Picture
from spacy_npc.render.pages import PAGE_FOOT, markup, page_head, printable
from spacy_npc.trees.tree import Tree, format_tree

_Drawn = TypeVar("_Drawn")

_FAILED = "no parse"
_GAP_COLUMNS = 4
_SVG_WIDTH, _SVG_LINE, _SVG_MARGIN, _SVG_COLUMNS = 1200, 20, 8, 110
_STYLE = f"""\
section {{ border-top: 1px solid #d8dee4; margin-top: 1.5rem; }}
h2 {{ margin-top: .75rem; }}
.trees {{ display: flex; flex-wrap: wrap; gap: .75rem; overflow-x: auto; }}
figure {{ margin: 0; border: 1px solid #d8dee4; border-radius: 6px; flex: none;
  display: flex; flex-direction: column; justify-content: space-between; }}
figcaption {{ padding: .25rem .5rem; color: #59636e; font-weight: 600;
  position: sticky; left: 0; align-self: flex-start; }}
pre {{ margin: .5rem; max-width: 85vw; max-height: 20rem; overflow-y: auto;
  white-space: pre-wrap; overflow-wrap: anywhere; }}
.disputed {{ color: {drawing.DISPUTED_COLOUR}; font-weight: bold; }}
.unsure {{ background: {drawing.UNSURE_COLOUR}; border-radius: 4px; padding: 0 4px; }}
"""
_KEY = (
    ("disputed", "NP*", "a phrase that not every tree of the sentence has"),
    ("unsure", "NP 0.50", "a phrase of low confidence"),
)


class Figure(NamedTuple):
    """One tree of a sentence, or None where its parser failed."""

    name: str
    tree: Tree | None
    marks: Sequence[Mark] = ()
    root: bool = True


class Section(NamedTuple):
    """One sentence's trees."""

    number: int
    words: Sequence[str]
    figures: Sequence[Figure]

    @property
    def title(self) -> str:
        return f"Sentence {self.number}"


def as_text(sections: Iterable[Section], columns: int) -> Iterator[str]:
    """Yield the drawings as text, with as many trees side by side as fit in `columns`."""
    for index, section in enumerate(sections):
        blocks = []
        for figure in section.figures:
            lines = _draw(section, figure, drawing.to_text).split("\n")
            blocks.append([printable(figure.name), *lines] if figure.name else lines)
        yield "\n" * bool(index) + f"{section.title}\n"
        for row in _rows(blocks, _block_width, columns + _GAP_COLUMNS):
            yield "\n" * (len(blocks) > 1) + _beside(row)


def as_page(sections: Sequence[Section]) -> Iterator[str]:
    """Yield the parts of an HTML page with the drawings, and a key to their marks."""
    yield page_head("Trees", _STYLE)
    marks = [mark for section in sections for each in section.figures for mark in each.marks]
    in_use = any(m.disputed for m in marks), any(m.unsure is not None for m in marks)
    for (kind, sample, meaning), used in zip(_KEY, in_use):
        if used:
            yield f'<p class="note"><span class="{kind}">{sample}</span> is {meaning}.</p>\n'
    for section in sections:
        yield (
            f'<section id="s{section.number}">\n<h2>{section.title}</h2>\n'
            f'<p dir="auto">{markup(_excerpt(section.words))}</p>\n<div class="trees">\n'
        )
        for figure in section.figures:
            drawn = _draw(section, figure, drawing.to_picture)
            body = f"<pre>{markup(drawn)}</pre>" if isinstance(drawn, str) else drawn.svg()
            caption = figure.name and f"<figcaption>{markup(figure.name)}</figcaption>"
            yield f"<figure>{caption}{body}</figure>\n"
        yield "</div>\n</section>\n"
    yield PAGE_FOOT


def as_picture(sections: Sequence[Section]) -> Picture:
    rows: list[Picture] = []
    for section in sections:
        if len(sections) > 1:
            rows.append(_svg_text(section.title, "bold"))
        pictures = []
        for figure in section.figures:
            drawn = _draw(section, figure, drawing.to_picture)
            picture = _svg_text(drawn) if isinstance(drawn, str) else drawn
            pictures.append(_joined([_svg_text(figure.name), picture], across=False))
        lines = _rows(pictures, lambda picture: picture.width, _SVG_WIDTH)
        rows += map(partial(_joined, across=True), lines)
    return _joined(rows, across=False)


def as_latex(sections: Sequence[Section], package: latex.Package) -> str:
    """Write a LaTeX document with a page for each tree, cropped to its size."""
    pages = []
    for section in sections:
        for figure in section.figures:
            drawn = _draw(section, figure, partial(latex.to_latex, package=package), latex.as_text)
            caption = latex.as_text(figure.name) + "\\quad\n" if figure.name else ""
            pages.append(f"% {section.title}\n{caption}{drawn}")
    return latex.document(pages, package)


def _draw(
    section: Section,
    figure: Figure,
    draw: Callable[..., _Drawn],
    spell: Callable[[str], str] = printable,
) -> _Drawn | str:
    """Draw a figure, or give text in its place if the parse failed or the tree is too large."""
    if figure.tree is None:
        return _FAILED
    try:
        return draw(figure.tree, root=figure.root, marks=figure.marks)
    except NpcError as error:
        warn(f"{section.title} is shown as brackets. {error}")
        return spell(format_tree(figure.tree))


def _excerpt(words: Sequence[str], longest: int = 200) -> str:
    return " ".join(words[:longest]) + " …" * (len(words) > longest)


def _rows(items: list[_Drawn], width: Callable[[_Drawn], int], room: int) -> list[list[_Drawn]]:
    """Group items into rows, with as many in each as fit."""
    rows: list[list[_Drawn]] = []
    for item in items:
        if not rows or sum(map(width, rows[-1])) + width(item) > room:
            rows.append([])
        rows[-1].append(item)
    return rows


def _block_width(lines: list[str]) -> int:
    return max(map(cell_len, lines)) + _GAP_COLUMNS


def _beside(blocks: list[list[str]]) -> str:
    widths = [_block_width(block) for block in blocks]
    return "".join(
        "".join(c + " " * (w - cell_len(c)) for c, w in zip(cells, widths)).rstrip() + "\n"
        for cells in zip_longest(*blocks, fillvalue="")
    )


def _svg_text(text: str, weight: str = "normal") -> Picture:
    lines = textwrap.wrap(text, _SVG_COLUMNS, break_on_hyphens=False)
    elements = "".join(
        f'<text x="{_SVG_MARGIN}" y="{number * _SVG_LINE}" text-anchor="start" '
        f'font-weight="{weight}">{markup(line)}</text>'
        for number, line in enumerate(lines, 1)
    )
    width = round(max(map(drawing.text_width, lines), default=0)) + 2 * _SVG_MARGIN
    return Picture(elements, width, len(lines) * _SVG_LINE + _SVG_MARGIN * bool(lines))


def _joined(pictures: Sequence[Picture], *, across: bool) -> Picture:
    groups, width, height = [], 0, 0
    for picture in pictures:
        x, y = (width, 0) if across else (0, height)
        if picture.elements:
            groups.append(f'<g transform="translate({x} {y})">{picture.elements}</g>')
            width, height = max(width, x + picture.width), max(height, y + picture.height)
    return Picture("".join(groups), width, height)


class ParsedSentence(NamedTuple):
    """A sentence's tree, and the members' trees that it came from: None where one failed."""

    number: int
    tree: Tree
    members: Sequence[tuple[str, Tree | None]] = ()
    name: str = "combined"


def marked(sentence: ParsedSentence, unsure_below: float) -> Section:
    """Mark each phrase that not every tree has, or whose confidence is below `unsure_below`.

    Phrases are compared as in voting, without the punctuation at their edges.
    """
    from spacy_npc.combiner.cores import Cores  # slow to import

    named = [*sentence.members, (sentence.name if sentence.members else "", sentence.tree)]
    trees = [tree for _, tree in named if tree]
    cores = Cores(trees)
    agreed = set.intersection(*(set(cores.proposals(tree.brackets)) for tree in trees))

    def marks(tree: Tree) -> list[Mark]:
        known = tree.confidences or [1.0] * len(tree.brackets)
        return [
            Mark(proposal not in agreed, confidence if confidence < unsure_below else None)
            for proposal, confidence in zip(cores.proposals(tree.brackets), known)
        ]

    figures = [Figure(name, tree, marks(tree) if tree else ()) for name, tree in named]
    return Section(sentence.number, sentence.tree.words, figures)


def has_disagreement(section: Section) -> bool:
    return any(
        each.tree is None or any(mark.disputed for mark in each.marks) for each in section.figures
    )

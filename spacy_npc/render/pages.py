"""Tables for a terminal or a page, and HTML pages that need no other file, network or script."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import rich.table
from rich.console import Console, JustifyMethod
from rich.text import Text

# What XML forbids. A browser refuses a whole SVG file over one of these.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_STYLE = """\
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff; margin: 1.5rem; }
h1 { font-size: 1.5rem; margin: 0 0 .5rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 .25rem; }
p { margin: .25rem 0 .75rem; max-width: 60rem; overflow-wrap: anywhere; }
.note { color: #59636e; }
.scroll { overflow-x: auto; }
"""

_NEVER_WRAPPED = 100_000


def printable(text: str) -> str:
    """Replace each control character with U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", text)


def markup(text: str) -> str:
    """Escape text so that it stays text inside an HTML or SVG element or attribute."""
    return escape(printable(text))


def page_head(title: str, style: str) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{markup(title)}</title>\n<style>\n{_STYLE}{style}</style>\n</head>\n"
        f"<body>\n<h1>{markup(title)}</h1>\n"
    )


PAGE_FOOT = "</body>\n</html>\n"


def _shown(cell: Any) -> str:
    if isinstance(cell, int | float):
        return f"{cell:.2f}" if isinstance(cell, float) else f"{cell:,}"
    return "-" if cell is None else cell


class Table(NamedTuple):
    """A titled table of text and figures. The first `name_columns` are aligned left."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    name_columns: int = 1

    def text(self) -> str:
        grid = rich.table.Table(box=None, padding=(0, 0, 0, 2))
        for column, name in enumerate(self.header):
            side: JustifyMethod = "left" if column < self.name_columns else "right"
            grid.add_column(Text(printable(name)), justify=side)
        for row in self.rows:
            grid.add_row(*(Text(printable(_shown(cell))) for cell in row))
        drawn = Console(width=_NEVER_WRAPPED).render_lines(grid, pad=False)
        lines = ("".join(part.text for part in line).rstrip() for line in drawn)
        return "\n".join([self.title, *lines, *([f"  {self.note}"] if self.note else [])]) + "\n"

    def html(self, figure: str = "") -> str:
        """Write the table as HTML. `figure` is markup to go between the title and the table."""

        def row(cells: Sequence[Any], tag: str) -> str:
            openings = [f'<{tag} class="name">'] * self.name_columns + [f"<{tag}>"] * len(cells)
            shown = map(markup, map(_shown, cells))
            inside = "".join(f"{start}{cell}</{tag}>" for start, cell in zip(openings, shown))
            return f"<tr>{inside}</tr>\n"

        note = f'<p class="note">{markup(self.note)}</p>\n' if self.note else ""
        body = row(self.header, "th") + "".join(row(cells, "td") for cells in self.rows)
        table = f'<div class="scroll"><table>\n{body}</table></div>\n'
        return f"<h2>{markup(self.title)}</h2>\n{figure}{note}{table}"

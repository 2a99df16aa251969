"""Read the rows of a CSV or TSV file, as a spreadsheet or a script saved it."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spacy_npc.errors import NpcError
from spacy_npc.files import MAX_LINE_LENGTH
from spacy_npc.formats import HEAD_LINES, MAX_RECORD_LINES

_ROWS_ABOVE_HEADER = 20
_COLUMNS_SHOWN = 20
_NO_DELIMITER = "\x1f"
_QUOTED = re.compile(r'"[^"]*"')


class Header(NamedTuple):
    """A table's header: its index among the lines, and what divides and names the columns."""

    line: int
    delimiter: str
    names: list[str]


class Table:
    """A table that is read a row at a time. Iterating gives each row's first line and its cells.

    `wanted` has the columns to know the header by. None says that there is no header, and then the
    columns are named 1, 2, 3. `names` has the columns' names, made distinct.
    """

    def __init__(
        self,
        lines: Iterator[str],
        source: str,
        wanted: Sequence[str] | None,
        skip: Callable[[str], None],
    ) -> None:
        self._source, self._skip, self._has_header = source, skip, wanted is not None
        head = list(islice(lines, HEAD_LINES))
        header = _numbered_header(head) if wanted is None else _find_header(head, wanted)
        first, self._delimiter, self._header = header or (len(head), ",", [])
        self._lines = islice(enumerate(chain(head, lines), 1), first, None)
        self._unread: deque[tuple[int, str]] = deque()
        self._open_until = 0  # a quote that is open at the end of an earlier line never closes
        if header and self._has_header:
            self._header = [cell.strip() for cell in next(self._rows(), (0, "", []))[2]]
        self._first_row = next(filter(any, (_cells(e, self._delimiter) for e in head[first:])), [])
        self.names = distinct(self._header)

    def column(self, wanted: Sequence[str], option: str) -> str:
        """Find the first of these columns that the header has, in any letter case."""
        for name in wanted:
            found = [each for each in self._header if each.casefold() == name.casefold()]
            if len(found) == 1 or found.count(name) == 1:
                return name if name in found else found[0]
            if found:
                raise NpcError(
                    f"{self._source} has {len(found)} columns named {name!r}. Rename all but one."
                )
        raise NpcError(f"{self._source} has no column {wanted[0]!r}. {self.choices(option)}")

    def choices(self, option: str) -> str:
        """Say how to name a column with `option`, by the header or by its number."""
        cells = [repr(cell[:40]) for cell in self._first_row[:_COLUMNS_SHOWN]]
        if not self._has_header:
            shown = ", ".join(f"{number} for {cell}" for number, cell in enumerate(cells, 1))
            return f"Give {option} a column's number ({shown})."
        return (
            f"If its header is {', '.join(cells)}, name one of those with {option}. If it has no "
            f"header, give --no-header and {option} with a column's number, from 1. At most "
            f"{_ROWS_ABOVE_HEADER} rows may stand above a header."
        )

    def require_real_header(self, text_column: str) -> None:
        """Refuse a header that looks like a row of data, which would be lost."""
        numbers = [name.isdecimal() for name in self._header]
        is_data = numbers[0] or (any(numbers) and not text_column.isidentifier())
        if is_data or text_column.endswith((".", "!", "。", "！")):
            raise NpcError(
                f"{self._source}: the row with {text_column[:40]!r} looks like data. If it is, "
                "give --no-header and --field a column's number. If not, give --header."
            )

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        width = len(self.names)
        for line, text, cells in self._rows():
            # An empty cell past the last column is padding, unless a sentence's comma put it there.
            is_shifted = cells[width:] and _tight(text.rstrip(), self._delimiter) == width - 1
            if any(cells[width:]) or (is_shifted and self._delimiter != "\t"):
                self._skip(
                    f"{self._source}, line {line}: the row has {len(cells)} cells and the table "
                    f"{width}. Put double quotes round a cell that holds {self._delimiter!r}."
                )
            elif self._has_header and cells == self._header:
                continue  # joined files repeat it
            elif any(map(str.strip, cells)):
                triples = zip(self.names, self._header, chain(cells, [""] * width))
                yield line, {name: cell for name, given, cell in triples if given or cell}

    def _rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """Give each row's line number, text and cells. An unclosed quote costs only its row."""
        while True:
            taken: list[tuple[int, str]] = []
            cells, fault = self._next_row(taken)
            if not taken:
                return
            number, text = taken[0]
            # Scripts write tabs without quoting, so there a quote may be the text's own.
            are_rows = all(each.count("\t") + 1 == len(self._header) for _, each in taken)
            is_literal = self._delimiter == "\t" and (fault or (are_rows and len(taken) > 1))
            if fault or is_literal:
                self._unread.extendleft(reversed(taken[1:]))
                self._open_until = max(self._open_until, taken[-1][0])
            if is_literal or (fault and len(self._header) == 1):
                yield number, text, text.split(self._delimiter)
            elif fault:
                self._skip(
                    f"{self._source}, line {number}: a quote is not closed as CSV needs ({fault}). "
                    'Put quotes round the whole cell, and write "" for one within it.'
                )
            else:
                yield number, "\n".join(each for _, each in taken), cells

    def _next_row(self, taken: list[tuple[int, str]]) -> tuple[list[str], str | None]:
        """Read one row's cells, or else CSV's fault. The lines used are added to `taken`."""

        def lines() -> Iterator[str]:
            while each := self._unread.popleft() if self._unread else next(self._lines, None):
                taken.append(each)
                yield f"{each[1]}\n"
                if each[0] < self._open_until or len(taken) >= MAX_RECORD_LINES:
                    return

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        usual_limit = csv.field_size_limit(MAX_LINE_LENGTH)  # which is the whole process's
        try:
            return next(reader, []), None
        except csv.Error as error:
            return [], str(error)
        finally:
            csv.field_size_limit(usual_limit)


def distinct(header: Sequence[str]) -> list[str]:
    """Add its number to each column's name that is empty or repeated."""
    counts = Counter(header)
    return [
        name if name and counts[name] == 1 else f"{name or 'column'} {number}"
        for number, name in enumerate(header, 1)
    ]


def has_column(head: Sequence[str], wanted: Sequence[str], *, may_be_alone: bool) -> bool:
    """Tell whether a file that is not named as a table has a header with a wanted column."""
    header = _find_header(head, wanted)
    if header is None or not _names_any(header, wanted):
        return False
    return may_be_alone or _tight(head[header.line], header.delimiter) > 0


def _find_header(head: Sequence[str], wanted: Sequence[str]) -> Header | None:
    """Find the row that names a wanted column, in any letter case, below any titles.

    Failing that, take the first row of several columns that is no title, or else the first row.
    """
    rows = [_widest(at, line) for at, line in enumerate(head) if line.strip(' \t,;|"')]
    rows = [row for row in rows[: _ROWS_ABOVE_HEADER + 1] if head[row.line][:4] != "sep="]
    widest, found = 0, None
    for row in rows:
        width = sum(map(bool, row.names))
        if width > widest and _names_any(row, wanted):
            if width > 1:
                return row
            found = found or row  # unless it proves to be a title
        is_title = width == 1 or f"{row.delimiter} " in head[row.line]
        widest = max(widest, 0 if is_title else width)
    several = [row for row in rows if sum(map(bool, row.names)) > 1]
    filled = {row.line for row in rows}
    if len(several) > 2 and several[0].line + 1 not in filled and not several[0].names[-1]:
        several.pop(0)  # a title, padded to the table's width
    return found or next(chain(several, rows), None)


def _names_any(header: Header, wanted: Sequence[str]) -> bool:
    return not set(map(str.casefold, wanted)).isdisjoint(map(str.casefold, header.names))


def _widest(at: int, line: str) -> Header:
    """Split a line at the delimiter that gives it the most cells, and the most tight ones."""
    splits = [Header(at, mark, _cells(line, mark)) for mark in (_NO_DELIMITER, *"\t;,|")]
    return max(
        splits, key=lambda e: (min(_tight(line, e.delimiter) + 1, len(e.names)), len(e.names))
    )


def _numbered_header(head: Sequence[str]) -> Header | None:
    """Name the columns of a table without a header 1, 2, 3, and find what divides them.

    The delimiter is the one that gives most rows the same number of cells, and by choice a tab.
    """
    first = int(bool(head) and head[0].startswith("sep="))
    if not (rows := [line for line in head[first:] if line.strip()]):
        return None
    choices = [(0.5, False, False, 1, _NO_DELIMITER)]
    for mark in ",;|\t":
        # Within a sentence the mark has a space after it, and does not count.
        is_tight = _tight(rows[0], mark) > 0
        lines = [row.replace(f"{mark} ", " ") if is_tight else row for row in rows]
        try:
            widths = list(map(len, csv.reader(lines, delimiter=mark, skipinitialspace=True)))
        except csv.Error:
            continue
        [(width, count)] = Counter(widths).most_common(1)
        if mark in ",;" and all(row.rstrip().endswith((*".!?",)) for row in rows):
            # Sentences end the rows, so the wider rows are so by their sentences' own marks.
            width = min((w for w in widths if w > 1 and 10 * widths.count(w) > count), default=1)
        choices.append((count / len(widths) * (width > 1), is_tight, mark == "\t", width, mark))
    *_, width, delimiter = max(choices)
    return Header(first, delimiter, [str(number) for number in range(1, width + 1)])


def _tight(line: str, mark: str) -> int:
    """Count the marks outside quotes that have no space after them, unlike a sentence's."""
    line = _QUOTED.sub("", line)
    return line.count(mark) - line.count(f"{mark} ")


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[:2000]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]

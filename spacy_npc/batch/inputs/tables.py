"""Read the rows of a CSV or TSV file, as a spreadsheet or a script saved it."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from spacy_npc.errors import NpcError, warn
from spacy_npc.files import MAX_LINE_LENGTH
from spacy_npc.formats import (
    HEAD_LINES,
    MAX_RECORD_LINES,
    ROWS_ABOVE_HEADER,
    find_header,
    numbered_header,
)

_COLUMNS_SHOWN = 20
_NUMBER = re.compile(r"\d+")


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
        header = numbered_header(head) if wanted is None else find_header(head, wanted)
        self.is_empty = header is None
        first, self._delimiter = (header.line, header.delimiter) if header else (0, ",")
        self._lines = islice(enumerate(chain(head, lines), 1), first, None)
        self._unread: deque[tuple[int, str]] = deque()
        self._open_until = 0  # a quote that is open at the end of an earlier line never closes
        self._header: list[str] = []
        if header and wanted is None:
            self._header = header.names
            self._first_row = next(
                filter(any, csv.reader(head[first:], delimiter=self._delimiter)), []
            )
        else:
            self._header = [cell.strip() for cell in next(self._rows(), (0, []))[1]]
            self._first_row = self._header
        self.names = _distinct(self._header)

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
            f"{ROWS_ABOVE_HEADER} rows may stand above a header."
        )

    def warn_if_header_is_data(self, text_column: str) -> None:
        """Warn that a first row with a number or a sentence in it is not parsed."""
        has_number = any(map(_NUMBER.fullmatch, self._header))
        if self._has_header and (has_number or text_column.endswith((".", "!"))):
            warn(
                f"{self._source}: the row with {text_column[:40]!r} is taken for the header, and "
                "is not parsed. If there is none, give --no-header and --field a column's number."
            )

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        width = len(self.names)
        for line, cells in self._rows():
            if any(cells[width:]):
                self._skip(
                    f"{self._source}, line {line}: the row has {len(cells)} cells and the table "
                    f"{width}. Put double quotes round a cell that holds {self._delimiter!r}."
                )
            elif self._has_header and cells == self._header:
                continue  # joined files repeat it
            elif any(map(str.strip, cells)):
                triples = zip(self.names, self._header, chain(cells, [""] * width))
                yield line, {name: cell for name, given, cell in triples if given or cell}

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Give each row's first line and cells. A quote that never closes costs only its row."""
        while True:
            taken: list[tuple[int, str]] = []
            cells, fault = self._next_row(taken)
            if not taken:
                return
            number, text = taken[0]
            # Scripts write tabs without quoting, so there a quote may be the text's own.
            is_literal = self._delimiter == "\t" and (fault or self._are_rows(taken))
            if fault or is_literal:
                self._unread.extendleft(reversed(taken[1:]))
                self._open_until = max(self._open_until, taken[-1][0])
            if is_literal or (fault and len(self._header) == 1):
                yield number, text.split(self._delimiter)
            elif fault:
                self._skip(
                    f"{self._source}, line {number}: a quote is not closed as CSV needs ({fault}). "
                    'Put quotes round the whole cell, and write "" for one within it.'
                )
            else:
                yield number, cells

    def _are_rows(self, taken: list[tuple[int, str]]) -> bool:
        """Tell whether lines that a quote joined are each a whole row of tabs."""
        return len(taken) > 1 and all(t.count("\t") + 1 == len(self._header) for _, t in taken)

    def _require_rows(self, taken: list[tuple[int, str]]) -> None:
        """Refuse a cell that is too long. The lines of a stray quote look like rows, and pass."""
        rows = sum(text.count(self._delimiter) + 1 >= len(self._header) for _, text in taken[1:])
        if 2 * rows < len(taken):
            raise NpcError(
                f"{self._source}, line {taken[0][0]}: the row is over {MAX_RECORD_LINES:,} lines "
                f"or {MAX_LINE_LENGTH:,} characters, so the rest is not read. Divide its text."
            )

    def _next_row(self, taken: list[tuple[int, str]]) -> tuple[list[str], str | None]:
        """Read one row's cells, or else CSV's fault. The lines used are added to `taken`."""

        def lines() -> Iterator[str]:
            size = 0
            while each := self._unread.popleft() if self._unread else next(self._lines, None):
                taken.append(each)
                size += len(each[1])
                if size > MAX_LINE_LENGTH or len(taken) > MAX_RECORD_LINES:
                    self._require_rows(taken)
                    return
                yield f"{each[1]}\n"
                if each[0] < self._open_until:
                    return

        reader = csv.reader(lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        usual_limit = csv.field_size_limit(MAX_LINE_LENGTH)  # which is the whole process's
        try:
            return next(reader, []), None
        except csv.Error as error:
            return [], str(error)
        finally:
            csv.field_size_limit(usual_limit)


def _distinct(header: list[str]) -> list[str]:
    """Add its number to each column's name that is empty or repeated."""
    counts = Counter(header)
    return [
        name if name and counts[name] == 1 else f"{name or 'column'} {number}"
        for number, name in enumerate(header, 1)
    ]

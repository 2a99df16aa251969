"""What the commands write as they go: lines, tables, and a tally of what was done and skipped."""

import csv
import io
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import typer

from spacy_npc.batch.job import Outcome
from spacy_npc.batch.records import Record, json_line
from spacy_npc.errors import NpcError
from spacy_npc.files import is_standard, is_stream, open_binary_output

SKIPPED_STATUS = 3

Row = Sequence[Any]
TableFormat = Literal["csv", "tsv", "jsonl"]

# Where a spreadsheet would start a formula: at a cell's start, or after what its locale may take
# for a cell's end. Quotes do not help there, since it then does not see them at the cell's start.
_FORMULA = re.compile(r"""(?:\A|(?<=[;\t\r\n]))(?=[ "\xa0]*[-=+@＝＋－＠])""")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?")
_QUOTED_FOR = ";\r\n"  # the csv module quotes a cell that holds any part of its line ending


class Tally:
    """A command's progress, as a context manager. If anything was skipped, it exits with 3."""

    def __init__(self, output: Path | None, *, prints_as_it_goes: bool = True) -> None:
        from tqdm import tqdm

        # Results on the terminal are progress enough, and a bar would garble them.
        shows_results = prints_as_it_goes and is_standard(output) and sys.stdout.isatty()
        self._bar = tqdm(
            unit=" records", leave=False, disable=shows_results or not sys.stderr.isatty()
        )
        self.done = self.skipped = 0

    def __enter__(self) -> "Tally":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._bar.close()
        if failure is None and self.skipped:
            self.note(
                f"error: {self.skipped:,} skipped, as listed above. The results for the rest were "
                "written."
            )
            raise typer.Exit(SKIPPED_STATUS)

    def note(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def skip(self, message: str) -> None:
        self.skipped += 1
        self.note(f"skipped: {message}")

    def advance(self, records: int, place: str) -> None:
        self.done += records
        self._bar.set_postfix_str(place, refresh=False)
        self._bar.update(records)

    def counted(self, results: Iterable[tuple[Record, Outcome]]) -> Iterator[tuple[Record, Any]]:
        """Give the records that have a result, each with it, and report the others."""
        for record, outcome in results:
            if outcome.error is None:
                self.advance(1, record.place)
                yield record, outcome.value
            else:
                self.skip(f"{record.place}: {outcome.error}")
        self.require_results()

    def require_results(self) -> None:
        """Fail if everything was skipped. Call it before the output replaces an older file."""
        if self.skipped and not self.done:
            raise NpcError("All of the input was skipped, for the reasons above.")


def write_lines(lines: Iterable[str | bytes], output: Path | None) -> None:
    """Write lines to a file, or to a stream as they come, since its reader may be waiting."""
    is_live = is_stream(output)
    with open_binary_output(output) as stream:
        for line in lines:
            stream.write(line.encode() if isinstance(line, str) else line)
            if is_live:
                stream.flush()


def table_lines(rows: Iterable[Row], to: TableFormat, output: Path | None) -> Iterator[str]:
    """Turn rows, the header first, into the lines of a table.

    In CSV and TSV, None is an empty cell, and text that a spreadsheet would run as a formula gets
    the `'` that keeps it text. A named file starts with a byte-order mark, without which Excel
    garbles accents. A stream has none, since a program is likely to read it.
    """
    if to == "jsonl":
        header = next(rows := iter(rows))
        yield from (json_line(dict(zip(header, row))) for row in rows)
        return
    start = "" if is_stream(output) else "\ufeff"
    delimiter = "\t" if to == "tsv" else ","
    for row in rows:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, lineterminator=_QUOTED_FOR).writerow(map(_cell, row))
        yield f"{start}{line.getvalue().removesuffix(_QUOTED_FOR)}\n"
        start = ""


def _cell(value: Any) -> Any:
    if isinstance(value, (list, dict)):
        value = json.dumps(value, ensure_ascii=False)
    is_text = isinstance(value, str) and not _NEGATIVE_NUMBER.fullmatch(value)
    return _FORMULA.sub("'", value) if is_text else value


def with_fields(header: Row, rows: Iterable[tuple[Row, Mapping[str, Any]]]) -> Iterator[Row]:
    """Give a header and rows, each followed by its record's other fields, such as a grade.

    Any record may have a new field, so the rows wait in a temporary file until all are known.
    """
    names: dict[str, None] = {}
    with tempfile.TemporaryFile("w+") as waiting:
        for row, fields in rows:
            names.update(dict.fromkeys(fields))
            print(json.dumps([row, fields]), file=waiting)
        yield [*header, *(f"input {name}" if name in header else name for name in names)]
        waiting.seek(0)
        for row, fields in map(json.loads, waiting):
            yield [*row, *map(fields.get, names)]

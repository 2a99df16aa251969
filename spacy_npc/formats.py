"""Tell what a file holds from its name and its first lines. Every command asks here."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, display_name, must_wait_for_input
from spacy_npc.io.prose import check_prose

TEXT_FIELDS = ("text", "tokens", "words")

_CONVERT = "Convert it to plain text, as with pandoc, or a treebank to bracketed trees"
_GIVE_TREES = "Give bracketed trees, one for each sentence"


class Kind(Enum):
    """A kind of file, with its name in messages and, if `parse` does not read it, the remedy."""

    TEXT = "plain text", ""
    TREES = "bracketed trees", ""
    JSONL = "JSONL", ""
    SPACY = "a spaCy DocBin", ""
    TABLE = "a CSV or TSV table", ""
    CONLLU = "CoNLL-U", ""
    CORENLP_XML = "CoreNLP's XML output", ""
    MARKDOWN = "Markdown", ""
    NBEST = "an n-best list, as BLLIP writes", _GIVE_TREES
    JSON = "JSON, not JSONL", "Write one object a line: jq -c '.[]'"
    MARKUP = "markup, such as HTML, XML, RTF, LaTeX or subtitles", _CONVERT

    def __init__(self, description: str, remedy: str) -> None:
        self.description, self.remedy = description, remedy

    def refusal(self, source: str | Path) -> NpcError:
        """Make the error for a file of this kind where it cannot be used."""
        return NpcError(
            f"{display_name(source)} is {self.description}. {self.remedy or _GIVE_TREES}."
        )


class Header(NamedTuple):
    """A table's header: its index among the lines, and what divides and names the columns."""

    line: int
    delimiter: str
    names: list[str]


HEAD_LINES = 200
ROWS_ABOVE_HEADER = 20
MAX_RECORD_LINES = 100_000  # in a table's row or a CoNLL-U sentence
_HEAD_WIDTH = 2000
_NO_DELIMITER = "\x1f"

_SUFFIXES = {
    suffix: kind
    for kind, suffixes in {
        Kind.JSONL: ".jsonl .ndjson .json",
        Kind.TREES: ".trees .tree .mrg",
        Kind.SPACY: ".spacy",
        Kind.TABLE: ".csv .tsv",
        Kind.CONLLU: ".conllu",
        Kind.MARKDOWN: ".md .markdown",
        Kind.MARKUP: ".html .htm .xhtml .mht .mhtml .xml .rtf .srt .vtt",
    }.items()
    for suffix in suffixes.split()
}
_SCORE = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
# Each is matched at the first thing in the file, and outweighs the file's name.
_SIGNS = {
    Kind.CONLLU: r"(?:#.*\n+)*1(?:-\d+)?(?:\t[^\t\n]+){9}\t*$|# global\.columns",
    Kind.CORENLP_XML: r"(?:<\?[^<>]*>\s*)*<root>\s*<document>",
    Kind.NBEST: rf"(?:\d+[ \t]+\S+\n(?:{_SCORE}[ \t]*){{1,2}}\n|-\d+\.\d+\s+)\(\S* ?\(",
    Kind.JSON: r'\{[ \t]*\n\s*"|\[\s*[{[]\s*"|\[[ \t]*\n\s*[{"[]|\[ ?"(?:[^"\\]|\\.)*", ?"',
}
# A document that opens with a declaration or nested tags, however much prose it goes on to hold.
_DECLARATION = re.compile(r"<[?!][\w-]|<\w[^<>]*>\s*<\w|<html|\{\\rtf|\\documentclass")
_JSON_OBJECT = re.compile(r'\{\s*"[^"\n]*"\s*:')
_LABEL = r"(?:[A-Z][A-Z\d]*(?:[-=#+][^\s()]*)?\s*)?"
_TREE = re.compile(
    rf"\(\s*{_LABEL}\(\s*(?:\)|[A-Z$.,:`'-]+[^\s()]*\s*[\s(])|(?:\([a-z][^\s()]* ){{3}}"
)
_TREE_OPENING = re.compile(r"\(\s*(?:[A-Z][^\s()]*\s*)?(?:\(|$)", re.MULTILINE)
_TREEBANK_HEADER = re.compile(r"(?:\s|/\*(?s:.*?)\*/|(?:#|;|%|//|\*x\*).*|<[^<>\n]*>[^<(\n]*)*")
_COLUMN_NAME = re.compile(r"(?:[^\W\d][\w.#/()-]*(?: [\w#/()-]+){0,2}(?<!\.))?")


def suffix_of(path: str | Path | None) -> str:
    """Give a name's suffix in lower case, looking past `.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def kind_by_name(source: str | Path) -> Kind | None:
    """Give the kind of file that a name promises, if any."""
    return _SUFFIXES.get(suffix_of(source))


def identify(
    source: str | Path,
    lines: Iterator[str],
    *,
    by_line: bool = False,
    expects_trees: bool = False,
    field: str | None = None,
    if_not_prose: str | None = None,
) -> tuple[Kind, Iterator[str]]:
    """Tell a file's kind from its name and first lines, and return it with all the lines.

    `by_line` says that any text has a sentence on each line, and `field` names a wanted column.
    With `if_not_prose`, the remedy to offer, plain text must also pass `check_prose`.
    """
    head = _head(lines, str(source) == STANDARD_STREAM, by_line, expects_trees)
    shown = [line[:_HEAD_WIDTH] for line in head]
    kind = _kind_of(source, shown, by_line, expects_trees, field)
    if kind is Kind.TEXT and if_not_prose:
        check_prose(display_name(source), shown, if_not_prose, by_line=by_line)
    return kind, chain(head, lines)


def _head(lines: Iterator[str], is_piped: bool, by_line: bool, expects_trees: bool) -> list[str]:
    """Read enough lines to tell the file's kind.

    A pipe is not waited for past its first record, as its writer may be waiting in turn.
    """
    head: list[str] = []
    size, has_content = 0, False
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += len(line)
        start = line.lstrip()[:_HEAD_WIDTH]
        is_record = not has_content and (_JSON_OBJECT.match(start) or _TREE.match(start))
        if size > HEAD_LINES * _HEAD_WIDTH or is_record:
            break
        ends_record = is_piped and (by_line or sys.stdin.isatty() or (has_content and not start))
        if ends_record and must_wait_for_input() is not False:
            break
        has_content |= bool(_after_header(start) if expects_trees else start)
    return head


def _after_header(text: str) -> str:
    header = _TREEBANK_HEADER.match(text)
    return text[header.end() if header else 0 :]


def _kind_of(
    source: str | Path, head: list[str], by_line: bool, expects_trees: bool, field: str | None
) -> Kind:
    text = "\n".join([*head, ""]).lstrip()
    named = kind_by_name(source)
    for kind, sign in _SIGNS.items():
        if re.match(sign, text, re.MULTILINE):
            return kind
    if _JSON_OBJECT.match(text):
        return Kind.JSONL
    opening = _TREE_OPENING if expects_trees and not by_line else _TREE
    if named not in (Kind.TABLE, Kind.JSONL) and opening.match(_after_header(text)):
        return Kind.TREES
    if named:
        return named
    if _DECLARATION.match(text):
        return Kind.MARKUP
    return Kind.TABLE if _is_table(head, field, by_line) else Kind.TEXT


def find_header(head: Sequence[str], wanted: Sequence[str]) -> Header | None:
    """Find the row that names a wanted column, in any letter case, below any titles.

    Failing that, take the first row of several columns that is no title, or else the first row.
    """
    names = {name.casefold() for name in wanted}
    rows = [_widest(at, line) for at, line in enumerate(head) if line.strip(' \t,;|"')]
    rows = [row for row in rows[: ROWS_ABOVE_HEADER + 1] if head[row.line][:4] != "sep="]
    widest, found = 0, None
    for row in rows:
        width = sum(map(bool, row.names))
        if width > widest and names.intersection(map(str.casefold, row.names)):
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


def numbered_header(head: Sequence[str]) -> Header | None:
    """Name the columns of a table without a header 1, 2, 3, and find what divides them.

    The delimiter is the one that gives most rows the same number of cells. Text has such marks too,
    so among equals prefer one without a space after it, then a tab, then the most cells.
    """
    first = int(bool(head) and head[0].startswith("sep="))
    if not (rows := [line for line in head[first:] if line.strip()]):
        return None
    choices = [(0.5, False, False, 1, _NO_DELIMITER)]
    for delimiter in ",;|\t":
        widths = _widths(rows, delimiter) or [1]
        [(width, count)] = Counter(widths).most_common(1)
        is_tight = rows[0].count(delimiter) > rows[0].count(f"{delimiter} ")
        share = count / len(widths) if width > 1 else 0
        choices.append((share, is_tight, delimiter == "\t", width, delimiter))
    *_, width, delimiter = max(choices)
    return Header(first, delimiter, [str(number) for number in range(1, width + 1)])


def _widest(at: int, line: str) -> Header:
    """Split a line at the delimiter that gives it the most cells."""
    splits = [Header(at, mark, _cells(line, mark)) for mark in (_NO_DELIMITER, *"\t;,|")]

    def rank(split: Header) -> tuple[int, int]:
        # A comma before a space is more likely to be within a name.
        tight = line.count(split.delimiter) - line.count(f"{split.delimiter} ")
        return min(tight + 1, len(split.names)), len(split.names)

    return max(splits, key=rank)


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[:_HEAD_WIDTH]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _is_table(head: list[str], field: str | None, by_line: bool) -> bool:
    """Tell a table from prose, whose commas have spaces after them and vary from line to line."""
    wanted = [field] if field else TEXT_FIELDS
    header = find_header(head, wanted)
    if header is None or sum(map(bool, header.names)) < 2:
        return bool(field and header and header.names[0].casefold() == field.casefold())
    if not all(map(_COLUMN_NAME.fullmatch, header.names)) and field not in header.names:
        return False
    below = [line for line in head[header.line + 1 :] if line.strip()]
    counts = _widths(below, header.delimiter)
    is_spaced = f"{header.delimiter} " in head[header.line]
    if {name.casefold() for name in wanted}.intersection(map(str.casefold, header.names)):
        return len(header.names) in counts[:1] or not (is_spaced or by_line)
    is_regular = set(counts) == {len(header.names)} and header.delimiter != "|"  # as in bus|NN
    is_plain = len(header.names) > 2 and len(counts) > 1  # enough to outweigh a title
    return is_regular and not is_spaced and (is_plain or not (by_line or any(head[: header.line])))


def _widths(lines: list[str], delimiter: str) -> list[int]:
    """Count the cells in each row. The last of many is left out, as it may have been cut short."""
    try:
        widths = list(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    except csv.Error:
        return []
    return widths[:-1] if len(widths) > 10 else widths


Format = TypeVar("Format")

# Other programs open a file by these names, so each is a promise about what the file holds.
_PROMISING_SUFFIXES = frozenset(
    f".{name}"
    for names in (
        "csv tsv xls xlsx ods parquet arrow db sqlite pkl pickle",
        "json jsonl ndjson yaml yml xml conll conllu spacy",
        "html htm tex pdf doc docx odt rtf",
        "svg png jpg jpeg gif webp tif tiff bmp eps",
        "zip tar tgz bz2 xz zst 7z",
    )
    for name in names.split()
)
_FORMULA = tuple("=+-@＝＋－＠")
_BYTE_ORDER_MARK = "\ufeff"


def format_by_name(
    output: Path | None, suffixes: Mapping[str, Format], default: Format, *, option: str = "--to"
) -> Format:
    """Choose the format that an output's name asks for, and refuse one that is not written.

    `suffixes` maps suffixes such as ".csv" to the command's formats. A name that promises no
    format, such as `out.txt`, gets `default`. `option` is the flag that overrides the name, if any.
    """
    suffix = suffix_of(output)
    if suffix in suffixes or suffix not in _PROMISING_SUFFIXES:
        return suffixes.get(suffix, default)
    override = f", or choose the format with {option}" * bool(option)
    raise NpcError(
        f"{output}: this command does not write {suffix} files. End the name in one of "
        f"{', '.join(suffixes)}{override}."
    )


def wants_json(output: Path | None, as_json: bool) -> bool:
    """Tell whether to write a report as JSON, because of `--json` or the output's name."""
    return as_json or format_by_name(output, {".txt": False, ".json": True}, False, option="--json")


def csv_lines(
    rows: Iterable[Sequence[object]], output: Path | None, *, tabs: bool = False
) -> Iterator[str]:
    """Turn rows, the header first, into the lines of a CSV file, or with `tabs` a TSV file.

    A named file starts with a byte-order mark, without which Excel garbles accents. Standard output
    has none, since a program is likely to read it. None is an empty cell, and text that a
    spreadsheet would run as a formula gets the `'` that keeps it text.
    """
    is_stream = output is None or str(output) == STANDARD_STREAM or output.is_char_device()
    start = "" if is_stream else _BYTE_ORDER_MARK
    for row in rows:
        line = io.StringIO()
        csv.writer(line, delimiter="\t" if tabs else ",").writerow(
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell
            for cell in row
        )
        yield start + line.getvalue().removesuffix("\r\n") + "\n"
        start = ""

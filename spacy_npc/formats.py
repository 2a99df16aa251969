"""Which format a file is in, and which format an output's name asks for.

The suffix decides. Treebanks and pipes often have none, so then the file's opening is looked at.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from spacy_npc.errors import NpcError
from spacy_npc.files import display_name, is_standard, must_wait_for_input

HEAD_LINES = 200
MAX_RECORD_LINES = 100_000  # in a table's row or a CoNLL-U sentence
_HEAD_WIDTH = 2000
_GIVE_TREES = "Give bracketed trees, one for each sentence"

Format = TypeVar("Format", bound=str)


class Kind(Enum):
    """A kind of file: its name in messages, its suffixes and, if it is not read, the remedy."""

    TEXT = "plain text", ""
    MARKDOWN = "Markdown", "md markdown"
    TREES = "bracketed trees", "trees tree mrg"
    JSONL = "JSONL", "jsonl ndjson json"
    SPACY = "a spaCy DocBin", "spacy"
    TABLE = CSV = TSV = "a CSV or TSV table", "csv tsv"
    CONLLU = "CoNLL-U", "conllu"
    CORENLP_XML = "CoreNLP's XML output", ""
    NBEST = "an n-best list, as BLLIP writes", "", _GIVE_TREES
    JSON = "JSON, not JSONL", "", "Write one object a line: jq -c '.[]'"
    MARKUP = (
        "markup, such as HTML, XML, RTF, LaTeX or subtitles",
        "html htm xhtml mht mhtml rtf tex srt vtt",
        "Convert it to plain text, as with pandoc, or a treebank to bracketed trees",
    )
    DOCUMENT = (
        "an office document",
        "doc docx docm gdoc odt pages wpd ppt pptx epub",
        "Save it as plain text, or convert it with pandoc -t plain",
    )
    PDF = "a PDF", "pdf", "Extract its text, as with pdftotext"
    WORKBOOK = "a workbook or database", "xls xlsx ods numbers parquet db sqlite", "Save it as CSV"
    PICTURE = "a picture", "png jpg jpeg gif svg webp tif tiff bmp", "Extract any text with OCR"
    ARCHIVE = "an archive", "zip tar tgz 7z rar", "Unpack it"
    CHAT = "a CHAT transcript", "cha cex", "Export its utterances as text, as with CLAN's FLO"

    def __init__(self, description: str, suffixes: str, remedy: str = "") -> None:
        self.description, self.remedy = description, remedy
        self.suffixes = [f".{each}" for each in suffixes.split()]

    def refusal(self, source: str | Path) -> NpcError:
        """Make the error for a file of this kind where it cannot be used."""
        return NpcError(
            f"{display_name(source)} is {self.description}. {self.remedy or _GIVE_TREES}."
        )


_SUFFIXES = {suffix: kind for kind in Kind for suffix in kind.suffixes}
_PACKING = re.compile(r"\.(?:bz2|xz|zst)$", re.IGNORECASE)
# Other programs open a file by its suffix, so an output's is a promise about what it holds.
_PROMISING_SUFFIXES = {
    *(suffix for suffix, kind in _SUFFIXES.items() if kind not in (Kind.MARKDOWN, Kind.TREES)),
    *(".arrow", ".pkl", ".pickle", ".yaml", ".yml", ".xml", ".conll", ".eps"),
    *(".bz2", ".xz", ".zst"),
}
_USUAL_SUFFIXES = {".ndjson": ".jsonl", ".htm": ".html"}

_SCORE = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_JSON_OBJECT = r'\{\s*"[^"\n]*"\s*:'
_OPENINGS = {
    Kind.CONLLU: r"(?:#.*\n+)*1(?:-\d+)?(?:\t[^\t\n]+){9}\t*$|# global\.columns",
    Kind.CORENLP_XML: r"(?:<\?[^<>]*>\s*)*<root>\s*<document>",
    Kind.NBEST: rf"(?:\d+[ \t]+\S+\n(?:{_SCORE}[ \t]*){{1,2}}\n|-\d+\.\d+\s+)\(\S* ?\(",
    Kind.JSONL: _JSON_OBJECT,
    Kind.JSON: r'\[\s*[{[]\s*"',
    Kind.CHAT: r"(?:@.*\n)*@Begin$",
    Kind.PDF: r"%PDF-\d",
}
_MARKUP = re.compile(r"<[?!][\w-]|<\w[^<>]*>\s*<\w|<html|\{\\rtf|\\documentclass")
_LABEL = r"(?:[A-Z][A-Z\d]*(?:[-=#+][^\s()]*)?\s*)?"
_TREE = re.compile(
    rf"\(\s*{_LABEL}\(\s*(?:\)|[A-Z$.,:`'-]+[^\s()]*\s*[\s(])|(?:\([a-z][^\s()]* ){{3}}"
)
# Where trees are expected, less will do.
_TREE_OPENING = re.compile(r"\(\s*(?:[A-Z][^\s()]*\s*)?(?:\(|$)", re.MULTILINE)
_TREEBANK_HEADER = re.compile(r"(?:\s|/\*(?s:.*?)\*/|(?:#|;|%|//|\*x\*).*|<[^<>\n]*>[^<(\n]*)*")


def suffix_of(path: str | Path | None) -> str:
    """Give a name's suffix in lower case, looking past `.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def kind_by_name(source: str | Path) -> Kind | None:
    """Give the kind of file that a name promises, if any."""
    return _SUFFIXES.get(suffix_of(_PACKING.sub("", str(source))))


def identify(
    source: str | Path, lines: Iterator[str], *, by_line: bool = False, expects_trees: bool = False
) -> tuple[Kind, Iterator[str]]:
    """Tell a file's kind, and return it with all the lines.

    `by_line` says that any text has a sentence on each line.
    """
    named = kind_by_name(source)
    if named and named is not Kind.TREES:  # parsers write other formats under a tree file's name
        return named, lines
    head, lines = peek(source, lines, by_line=by_line, expects_trees=expects_trees)
    text = "\n".join([*head, ""]).lstrip()
    for kind, opening in _OPENINGS.items():
        if re.match(opening, text, re.MULTILINE):
            return kind, lines
    tree = _TREE_OPENING if expects_trees and not by_line else _TREE
    if named or tree.match(_after_header(text)):
        return Kind.TREES, lines
    return Kind.MARKUP if _MARKUP.match(text) else Kind.TEXT, lines


def peek(
    source: str | Path, lines: Iterator[str], *, by_line: bool = False, expects_trees: bool = False
) -> tuple[Sequence[str], Iterator[str]]:
    """Return the beginnings of a file's first lines, and all its lines.

    A pipe is not waited for past its first record, as its writer may be waiting in turn.
    """
    head: list[str] = []
    size, has_content = 0, False
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += len(line)
        start = line.lstrip()[:_HEAD_WIDTH]
        is_record = not has_content and (re.match(_JSON_OBJECT, start) or _TREE.match(start))
        if size > HEAD_LINES * _HEAD_WIDTH or is_record:
            break
        ends_record = by_line or (has_content and not start)
        is_piped = is_standard(source) and (ends_record or sys.stdin.isatty())
        if is_piped and must_wait_for_input() is not False:
            break
        has_content |= bool(_after_header(start) if expects_trees else start)
    return [line[:_HEAD_WIDTH] for line in head], chain(head, lines)


def _after_header(text: str) -> str:
    return _TREEBANK_HEADER.sub("", text, count=1)


def format_by_name(
    output: Path | None, formats: Sequence[Format], *, option: str = "--to"
) -> Format:
    """Choose the format that an output's name asks for, and refuse one that is not written.

    The command's `formats` are named as their suffixes are. A name that promises no format, such as
    `out.txt`, gets the first. `option` is the flag that overrides the name, if any.
    """
    suffix = suffix_of(output)
    asked = [each for each in formats if f".{each}" == _USUAL_SUFFIXES.get(suffix, suffix)]
    if asked or suffix not in _PROMISING_SUFFIXES:
        return (asked or formats)[0]
    override = f", or choose the format with {option}" * bool(option)
    raise NpcError(
        f"{output}: this command does not write {suffix} files. End the name in one of "
        f".{', .'.join(formats)}{override}."
    )


def wants_json(output: Path | None, as_json: bool) -> bool:
    """Tell whether to write a report as JSON, because of `--json` or the output's name."""
    return as_json or format_by_name(output, ("txt", "json"), option="--json") == "json"

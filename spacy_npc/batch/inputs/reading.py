"""Read the files that a user names as records, in any of the input formats."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

from spacy_npc.batch.inputs import splitting
from spacy_npc.batch.inputs.conll import conll_sentences
from spacy_npc.batch.inputs.doc_bins import read_docs
from spacy_npc.batch.inputs.hints import has_a_sentence_a_line
from spacy_npc.batch.inputs.jsonl import JsonlReader, fields_of, listed
from spacy_npc.batch.inputs.records import USER_DATA_KEY, Origin, Record, without_surrogates
from spacy_npc.batch.inputs.tables import Table
from spacy_npc.batch.inputs.textbook import scan_textbook, starts_textbook_tree
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import (
    STANDARD_STREAM,
    FileKind,
    display_name,
    find_files,
    is_output,
    joined_lines,
    must_wait_for_input,
    read_lines,
    require_apart,
)
from spacy_npc.formats import HEAD_LINES, TEXT_FIELDS, Kind, identify, kind_by_name
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import scan_trees, tree_lines, tree_runs
from spacy_npc.trees.tree import Tree

DEFAULT_ID_FIELD = "id"
RECORDS_TO_FIND_AN_ID_IN = 1000


class InputFormat(str, Enum):
    """The formats that `--from` can name."""

    TEXT = "text"
    MARKDOWN = "markdown"
    JSONL = "jsonl"
    SPACY = "spacy"
    TREES = "trees"
    CSV = "csv"
    TSV = "tsv"
    CONLLU = "conllu"

    @property
    def kind(self) -> Kind:
        return Kind.TABLE if self in (self.CSV, self.TSV) else Kind[self.name]


_INPUT_FILES = FileKind(
    "text or tree files",
    re.compile(
        r"(?:readme|licen[cs]e|copying)(?:\.\w+)?|thumbs\.db|desktop\.ini|.*~"
        r"|.*\.(?:pdf|rtf|odt|docx?|xlsx?|pptx?|html?|xml|dtd|ya?ml|py|sh|ipynb"
        r"|png|jpe?g|gif|svg|zip|tar|tgz|tar\.gz)",
        re.IGNORECASE,
    ),
)
_COUNT_OR_LIST = re.compile(r"[\d.]+|\[['\"].*\]")  # in a column named `words` or `tokens`
_LINES_OF_A_LIST = 10  # fewer, among other paragraphs, may be an address or a verse
_IF_NOT_PROSE = (
    "Remove its tags or markup. For columns, give --no-header and --field with a number. If it is "
    "prose, give --from text."
)


def input_files(paths: Sequence[str] | None, output: Path | None) -> list[Path]:
    """List the files that paths, folders and globs name, and refuse the output among them.

    An empty output is only left out, since the shell may have just put it in an input folder.
    """
    files = []
    for file in find_files(paths or [STANDARD_STREAM], _INPUT_FILES):
        if file not in map(Path, paths or ()) and is_output(file, output) and _is_empty(file):
            warn(f"{file} is not read, as it is the output.")
        else:
            files.append(file)
    require_apart(files, output)
    return files


def _is_empty(file: Path) -> bool:
    return str(file) != STANDARD_STREAM and not file.stat().st_size


@dataclass
class Inputs:
    """Files with the options for reading them. Iterating gives their records in order.

    What cannot be read is reported to `skip`, and reading goes on. With `look_for_trees`, a file's
    own trees are given in place of its words wherever it has them.
    """

    files: list[Path]
    skip: Callable[[str], None]
    format: InputFormat | None = None
    lines: bool = False
    tokenized: bool = False
    field: str | None = None
    id_field: str = DEFAULT_ID_FIELD
    encoding: str | None = None
    look_for_trees: bool = False
    keep_function_tags: bool = False
    keep_traces: bool = False
    no_header: bool = False
    takes_any_text: bool = False  # as earlier releases did, so that their unfinished jobs resume

    def __post_init__(self) -> None:
        self._one_sentence = self.lines or self.tokenized
        self._jsonl = JsonlReader(self.field, self.id_field, self._one_sentence, self.tokenized)
        self._on_stdin = self._has_hinted = False

    @property
    def is_live(self) -> bool:
        """Tell whether a person or a program may be waiting for each result."""
        return self._on_stdin

    def __iter__(self) -> Iterator[Record]:
        for file in self.files:
            self._on_stdin = str(file) == STANDARD_STREAM
            try:
                yield from self._read(file, without_surrogates(display_name(file)))
            except NpcError as error:
                self.skip(str(error))
        self._on_stdin = False

    def must_wait(self) -> bool:
        """Tell whether the next record may be long in coming, so that a batch should end now."""
        return self._on_stdin and bool(must_wait_for_input())

    def _read(self, file: Path, source: str) -> Iterator[Record]:
        """Choose the reader for a file's format, and start it."""
        kind = self.format.kind if self.format else kind_by_name(file)
        if kind is Kind.SPACY:
            return self._docs(file, source)
        lines = self._lines(file)
        if self.format is None and self.no_header and kind in (None, Kind.TABLE):
            kind = Kind.TABLE
        elif self.format is None:
            kind, lines = identify(
                file,
                lines,
                by_line=self._one_sentence,
                expects_trees=self.look_for_trees,
                field=self.field,
                if_not_prose=None if self.takes_any_text else _IF_NOT_PROSE,
            )
            if kind is Kind.MARKDOWN and (self.takes_any_text or self.tokenized):
                kind = Kind.TEXT
            if kind is Kind.TREES and not self.look_for_trees and kind_by_name(file) is not kind:
                warn(
                    f"{source} is read as trees, whose words are parsed afresh. Give --from trees "
                    "to say so, or --from text."
                )
        assert kind is not None
        if kind is Kind.TREES or (kind is Kind.TEXT and self.look_for_trees and not self.format):
            first, lines = self._first_filled(lines)
            if starts_textbook_tree(first) and (kind is Kind.TREES or not self._one_sentence):
                return self._textbook_trees(lines, source)
        readers: dict[Kind, Callable[[Iterator[str], str], Iterator[Record]]] = {
            Kind.TEXT: self._texts,
            Kind.MARKDOWN: partial(self._texts, is_markdown=True),
            Kind.JSONL: self._json_records,
            Kind.TABLE: self._rows,
            Kind.CONLLU: self._conll_sentences,
        }
        if kind in readers:
            return readers[kind](lines, source)
        if kind.remedy and kind_by_name(file) is None:
            raise NpcError(f"{kind.refusal(source)} If it is prose, give --from text.")
        return self._trees(tree_lines(source, kind, lines), source)

    @property
    def _is_typed(self) -> bool:
        return self._on_stdin and sys.stdin.isatty()

    @staticmethod
    def _first_filled(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
        seen = []
        for line in lines:
            seen.append(line)
            if line.strip() or len(seen) == HEAD_LINES:
                break
        return "".join(seen[-1:]), chain(seen, lines)

    def _lines(self, file: Path) -> Iterator[str]:
        if self._is_typed:
            print("Type a line at a time. Ctrl-D (Ctrl-Z on Windows) ends.", file=sys.stderr)
        lines_read = 0
        try:
            for line in read_lines(file, encoding=self.encoding):
                lines_read += 1
                yield line
        except NpcError as error:
            self.skip(f"{error} Only {lines_read:,} lines were read." if lines_read else str(error))

    def _texts(
        self, lines: Iterator[str], source: str, is_markdown: bool = False
    ) -> Iterator[Record]:
        if self.field or self.id_field != DEFAULT_ID_FIELD:
            warn(f"{source} is read as plain text, which has no fields. If wrong, give --from.")
        by_line = self._one_sentence or self._is_typed
        if is_markdown:
            passages = splitting.markdown_blocks(joined_lines(source, lines), by_line)
        else:
            passages = (
                splitting.single_lines(lines) if by_line else splitting.paragraphs(lines, source)
            )
        number, text = 0, ""
        for number, (text, line, offset) in enumerate(passages, 1):
            if number == 1 and text.count("\n") >= _LINES_OF_A_LIST:
                self._hint_at_lines(text, source)
            content = [splitting.tokens_of(text)] if self.tokenized else text
            origin = Origin(source, number, line, None if self.tokenized else offset)
            place = f"{source}, line {line}"
            yield Record(content, origin, place, number, len(text), self._one_sentence)
        if number == 1:
            self._hint_at_lines(text, source)

    def _hint_at_lines(self, paragraph: str, source: str) -> None:
        if not self._has_hinted and has_a_sentence_a_line(paragraph):
            self._has_hinted = True
            warn(f"{source}: lines without stops are joined. If each is a sentence, give --lines.")

    def _json_records(self, lines: Iterator[str], source: str) -> Iterator[Record]:
        filled: Iterator[tuple[int, str]] = (
            pair for pair in enumerate(lines, 1) if pair[1].strip()
        )
        if self.id_field != DEFAULT_ID_FIELD:
            filled = self._requiring_ids(filled, source)
        for number, (line, text) in enumerate(filled, 1):
            if number == 1 and (text.strip() == "{" or text.lstrip().startswith("[")):
                raise Kind.JSON.refusal(source)
            try:
                yield self._jsonl.read(text, source, line, number)
            except NpcError as error:
                self.skip(f"{source}, line {line}: {error}")

    def _requiring_ids(
        self, lines: Iterator[tuple[int, str]], source: str
    ) -> Iterator[tuple[int, str]]:
        seen = []
        names: dict[str, None] = {}
        for pair in islice(lines, RECORDS_TO_FIND_AN_ID_IN):
            seen.append(pair)
            names.update(dict.fromkeys(fields_of(pair[1])))
            if self.id_field in names or {"version", "source", "id", "fields"} <= names.keys():
                break  # what `parse` wrote keeps its ids
        else:
            if names:
                raise self._no_ids(source, names)
        return chain(seen, lines)

    def _no_ids(self, source: str, fields: Iterable[str]) -> NpcError:
        return NpcError(
            f"{source}: its records have no field {self.id_field!r}. Name one of their fields "
            f"({listed(fields)}) with --id-field."
        )

    def _rows(self, lines: Iterator[str], source: str) -> Iterator[Record]:
        wanted = self._jsonl.content_fields
        table = Table(lines, source, None if self.no_header else wanted, self.skip)
        if table.is_empty:
            return
        try:
            is_only_column = self.no_header and not self.field and len(table.names) == 1
            text_column = table.column(table.names if is_only_column else wanted, "--field")
        except NpcError as error:
            if self.field or self.format or self.no_header or not self._has_other_kinds():
                raise
            warn(f"Not read: {error}")  # a corpus's folder often holds a table that describes it
            return
        if self.field:
            table.warn_if_header_is_data(text_column)
        has_ids = self.id_field != DEFAULT_ID_FIELD or "id" in map(str.casefold, table.names)
        id_column = table.column([self.id_field], "--id-field") if has_ids else ""
        for number, (line, cells) in enumerate(table, 1):
            text, own_id = cells[text_column], cells.get(id_column)
            is_guessed = (
                number == 1 and not self.field and text_column.casefold() in TEXT_FIELDS[1:]
            )
            if is_guessed and _COUNT_OR_LIST.fullmatch(text):
                raise NpcError(
                    f"{source}: the column {text_column!r} holds {text[:30]!r}, which is not "
                    f"text. {table.choices('--field')}"
                )
            fields = {k: v for k, v in cells.items() if k not in (text_column, id_column)}
            origin = Origin(source, own_id or number, line, fields=fields)
            content = [splitting.tokens_of(text)] if self.tokenized else text
            place = f"{source}, line {line}"
            yield Record(content, origin, place, number, len(text), self._one_sentence)

    def _has_other_kinds(self) -> bool:
        return len(self.files) > 1 and any(kind_by_name(f) is not Kind.TABLE for f in self.files)

    def _conll_sentences(self, lines: Iterator[str], source: str) -> Iterator[Record]:
        id_field = "sent_id" if self.id_field == DEFAULT_ID_FIELD else self.id_field
        for number, (line, words, text, fields, tree) in enumerate(
            conll_sentences(lines, source, self.skip), 1
        ):
            if number == 1 and id_field != "sent_id" and id_field not in fields:
                raise self._no_ids(source, fields)
            origin = Origin(source, fields.pop(id_field, number), line, fields=fields)
            if not (tree and self.look_for_trees):
                place = f"{source}, line {line}"
                yield Record([words], origin, place, number, sum(map(len, words)), True, text)
                continue
            for found in scan_trees(tree[1], source, on_broken=self._skip_tree, first_line=tree[0]):
                yield from self._tree_record(found.tree, origin, number, text)

    def _skip_tree(self, error: NpcError) -> None:
        self.skip(str(error))

    def _trees(self, lines: Iterator[str], source: str) -> Iterator[Record]:
        def scan(on_broken: Callable[[NpcError], None]) -> Iterator[tuple[Tree, int]]:
            for first_line, text in tree_runs(lines):
                found = scan_trees(text, source, on_broken=on_broken, first_line=first_line)
                yield from ((each.tree, each.line) for each in found)

        return self._numbered_trees(scan, source)

    def _textbook_trees(self, lines: Iterator[str], source: str) -> Iterator[Record]:
        return self._numbered_trees(partial(scan_textbook, lines, source), source)

    def _numbered_trees(
        self, scan: Callable[[Callable[[NpcError], None]], Iterator[tuple[Tree, int]]], source: str
    ) -> Iterator[Record]:
        numbers = count(1)

        def skip_broken(error: NpcError) -> None:
            next(numbers)
            self._skip_tree(error)

        for tree, line in scan(skip_broken):
            number = next(numbers)
            yield from self._tree_record(tree, Origin(source, number, line), number)

    def _tree_record(
        self, tree: Tree, origin: Origin, number: int, text: str | None = None
    ) -> Iterator[Record]:
        tree = clean(tree, keep_function_tags=self.keep_function_tags, keep_traces=self.keep_traces)
        if tree.words:
            place = f"{origin.source}, line {origin.line}"
            text = text if text and splitting.word_offsets(tree.words, text) else None
            yield Record(tree, origin, place, number, sum(map(len, tree.words)), True, text)

    def _docs(self, file: Path, source: str) -> Iterator[Record]:
        for number, doc in enumerate(read_docs(file), 1):
            place = f"{source}, Doc {number}"
            try:
                origin = Origin.from_json(doc.user_data.get(USER_DATA_KEY))
            except NpcError as error:
                self.skip(f"{place}: {error}")
                continue
            origin = origin or Origin(source, number)
            yield Record(doc.to_bytes(), origin, place, number, len(doc.text))

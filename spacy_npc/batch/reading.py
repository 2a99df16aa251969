"""Read the files that a user names as records, in any of the input formats."""

import json
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, Literal

from spacy_npc.batch import text as plain
from spacy_npc.batch.conll import conll_sentences
from spacy_npc.batch.markdown import markdown_prose
from spacy_npc.batch.records import ORIGIN_KEY, Origin, Record, json_object, read_docs
from spacy_npc.batch.tables import Table, has_column
from spacy_npc.errors import NpcError
from spacy_npc.files import (
    STANDARD_STREAM,
    FileKind,
    display_name,
    find_files,
    is_output,
    is_standard,
    joined_lines,
    read_lines,
    require_apart,
)
from spacy_npc.formats import Kind, identify, kind_by_name, peek
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import scan_trees, tree_lines, tree_runs
from spacy_npc.trees.textbook import scan_textbook, starts_textbook_tree
from spacy_npc.trees.tree import Tree

DEFAULT_ID_FIELD = "id"
_TEXT_FIELDS = ("text", "tokens", "words")
_RECORDS_TO_FIND_AN_ID_IN = 1000
_COUNT_OR_LIST = re.compile(r"[\d.]+|\[['\"].*\]")  # in a column named `words` or `tokens`
# What a folder holds beside its texts. Any other file that cannot be read is reported as skipped.
_INPUT_FILES = FileKind(
    "text or tree files",
    re.compile(
        r"(?:readme|licen[cs]e|copying)(?:\.\w+)?|thumbs\.db|desktop\.ini|.*~|~\$.*"
        r"|.*\.(?:dtd|ya?ml|py|sh|ipynb)",
        re.IGNORECASE,
    ),
)


InputFormat = Literal["text", "markdown", "jsonl", "spacy", "trees", "csv", "tsv", "conllu"]


def input_files(
    paths: Sequence[str] | None, output: Path | None, *, beside: Path | None = None
) -> list[Path]:
    """List the files that paths, folders and globs name, and refuse the output among them.

    An empty output is only left out, since the shell may have just put it in an input folder. So is
    the file `beside`, which the command reads for another purpose.
    """
    named = set(map(Path, paths or [STANDARD_STREAM]))
    files = [
        file
        for file in find_files(paths or [STANDARD_STREAM], _INPUT_FILES)
        if (file in named or not is_output(file, output) or file.stat().st_size)
        and not (beside and file.resolve() == beside.resolve())
    ]
    require_apart([*files, beside], output)
    return files


@dataclass
class Inputs:
    """Files with the options for reading them. Iterating gives their records in order.

    What cannot be read is reported to `skip`, its file is added to `incomplete`, and reading goes
    on. With `look_for_trees`, a file's own trees are given in place of its words.
    """

    files: list[Path]
    skip: Callable[[str], None]
    format: InputFormat | None = None
    lines: bool = False
    tokenized: bool = False
    field: str | None = None
    id_field: str = DEFAULT_ID_FIELD
    header: bool | None = None
    encoding: str | None = None
    line_is_paragraph: bool = False
    look_for_trees: bool = False
    keep_function_tags: bool = False
    keep_traces: bool = False

    def __post_init__(self) -> None:
        self.incomplete: set[str] = set()
        self._one_sentence = self.lines or self.tokenized
        usual = (*_TEXT_FIELDS[1:], _TEXT_FIELDS[0]) if self.tokenized else _TEXT_FIELDS
        self._content_fields = (self.field,) if self.field else usual

    def __iter__(self) -> Iterator[Record]:
        for file in self.files:
            self._name = display_name(file)
            try:
                yield from self._read(file)
            except NpcError as error:
                if is_standard(file) or not file.is_file():  # it could not be checked beforehand
                    raise
                self._skip(error)

    def _skip(self, cause: str | NpcError) -> None:
        self.incomplete.add(self._name)
        self.skip(str(cause))

    def _read(self, file: Path) -> Iterator[Record]:
        """Choose the reader for a file's format, and start it."""
        kind = Kind[self.format.upper()] if self.format else kind_by_name(file)
        if kind is Kind.SPACY:
            return self._docs(file)
        if kind and kind.remedy:
            raise kind.refusal(file)
        if not is_standard(file) and file.is_file():
            deque(read_lines(file, encoding=self.encoding), 0)  # so that it is refused whole
        if is_typed := is_standard(file) and sys.stdin.isatty():
            print("Type a line at a time. Ctrl-D (Ctrl-Z on Windows) ends.", file=sys.stderr)
        lines = read_lines(file, encoding=self.encoding)
        if kind is None and self.header is not None:
            kind = Kind.TABLE
        elif not self.format:
            kind, lines = identify(
                file, lines, by_line=self._one_sentence, expects_trees=self.look_for_trees
            )
        is_guess = kind is Kind.TEXT and not self.format
        head, lines = peek(file, lines, by_line=self._one_sentence or not is_guess)
        by_line = self._one_sentence or self.line_is_paragraph or is_typed
        may_be_trees = is_guess and self.look_for_trees and not self._one_sentence
        if (kind is Kind.TREES or may_be_trees) and starts_textbook_tree(_first_filled(head)):
            return self._trees(lambda on_broken: scan_textbook(lines, self._name, on_broken))
        if is_guess and has_column(head, self._content_fields, may_be_alone=bool(self.field)):
            kind = Kind.TABLE
        match kind:
            case Kind.MARKDOWN if self.format or not self.tokenized:
                return self._texts(self._markdown(lines, self._one_sentence))
            case Kind.TEXT | Kind.MARKDOWN:
                has_speakers = is_guess and not self.tokenized and plain.is_transcript(head)
                if is_guess:
                    said = [plain.split_speaker(e)[1] for e in head] if has_speakers else head
                    plain.require_prose(self._name, said, by_line=self._one_sentence)
                paragraphs = plain.paragraphs(lines, has_speakers=has_speakers)
                return self._texts(
                    plain.single_lines(lines) if by_line else paragraphs, has_speakers
                )
            case Kind.JSONL:
                return self._json_records(lines)
            case Kind.TABLE:
                return self._rows(lines)
            case Kind.CONLLU:
                return self._conll_sentences(lines)
        assert kind is not None
        if kind.remedy:
            raise NpcError(f"{kind.refusal(file)} If it is prose, give --from text.")
        runs = tree_runs(tree_lines(file, kind, lines))
        return self._trees(lambda on_broken: self._scan(runs, on_broken))

    def _record(self, content: Any, origin: Origin, line: int, number: int) -> Record:
        if isinstance(content, str) and self.tokenized:
            content = [plain.tokens_of(content)]
        return Record(content, origin, self._name, line, number, self._one_sentence)

    def _texts(
        self, passages: Iterable[plain.Passage], has_speakers: bool = False
    ) -> Iterator[Record]:
        for number, (whole, line, start) in enumerate(passages, 1):
            speaker, text = plain.split_speaker(whole) if has_speakers else (None, whole)
            offset = None if self.tokenized else start + len(whole) - len(text)
            fields = {"speaker": speaker} if speaker else {}
            yield self._record(text, Origin(self._name, number, line, offset, fields), line, number)

    def _markdown(self, lines: Iterator[str], by_line: bool) -> Iterator[plain.Passage]:
        """Give each block, or each line, with spaces in place of its markup."""
        text, blocks = markdown_prose(joined_lines(self._name, lines), self._name, by_line=by_line)
        if by_line:
            yield from plain.single_lines(text.split("\n")[:-1])
            return
        line, counted = 1, 0
        for start, end in blocks:
            line, counted = line + text.count("\n", counted, start), start
            yield plain.Passage(text[start:end], line, start)

    def _json_records(self, lines: Iterator[str]) -> Iterator[Record]:
        filled: Iterator[tuple[int, str]] = (e for e in enumerate(lines, 1) if e[1].strip())
        if self.id_field != DEFAULT_ID_FIELD:
            filled = self._requiring_ids(filled)
        for number, (line, text) in enumerate(filled, 1):
            if number == 1 and (text.strip() == "{" or text.lstrip().startswith("[")):
                raise Kind.JSON.refusal(self._name)
            try:
                data = json_object(text)
                content = self._pop_content(data)
                origin = Origin.from_json(data) or Origin(
                    self._name, data.pop(self.id_field, number), line, fields=data
                )
                yield self._record(content, origin, line, number)
            except NpcError as error:
                self._skip(f"{self._name}, line {line}: {error}")

    def _pop_content(self, data: dict[str, Any]) -> str | list[list[str]]:
        """Take the text or the tokens out of a JSON object."""
        name = next((name for name in self._content_fields if name in data), None)
        if name is None:
            raise NpcError(_no_field(self._content_fields[0], data, "--field"))
        value = data.pop(name)
        if isinstance(value, str):
            return value
        for sentences in ([value], value):
            if isinstance(sentences, list) and all(map(_is_sentence, sentences)):
                return sentences
        raise NpcError(
            f"the field {name!r} holds {json.dumps(value)[:40]}. Give a string, a list of tokens "
            "or a list of such lists, with no empty token."
        )

    def _requiring_ids(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        """Refuse an `--id-field` that none of the first records has, which must be mistyped."""
        seen = []
        names: dict[str, Any] = {}
        for pair in islice(lines, _RECORDS_TO_FIND_AN_ID_IN):
            seen.append(pair)
            with suppress(NpcError):
                names |= json_object(pair[1])
            if self.id_field in names or Origin.from_json(names):
                break
        else:
            if names:
                raise NpcError(f"{self._name}: {_no_field(self.id_field, names, '--id-field')}")
        return chain(seen, lines)

    def _rows(self, lines: Iterator[str]) -> Iterator[Record]:
        is_numbered, wanted = self.header is False, self._content_fields
        table = Table(lines, self._name, None if is_numbered else wanted, self._skip)
        if not table.names:
            return
        is_only_column = is_numbered and not self.field and len(table.names) == 1
        text_column = table.column(table.names if is_only_column else wanted, "--field")
        if self.field and self.header is None:
            table.require_real_header(text_column)
        has_ids = self.id_field != DEFAULT_ID_FIELD or "id" in map(str.casefold, table.names)
        id_column = table.column([self.id_field], "--id-field") if has_ids else ""
        may_be_count = not self.field and text_column.casefold() in _TEXT_FIELDS[1:]
        for number, (line, cells) in enumerate(table, 1):
            text, own_id = cells[text_column], cells.get(id_column)
            if number == 1 and may_be_count and _COUNT_OR_LIST.fullmatch(text):
                raise NpcError(
                    f"{self._name}: the column {text_column!r} holds {text[:30]!r}, which is not "
                    f"text. {table.choices('--field')}"
                )
            fields = {k: v for k, v in cells.items() if k not in (text_column, id_column)}
            origin = Origin(self._name, own_id or number, line, fields=fields)
            yield self._record(text, origin, line, number)

    def _conll_sentences(self, lines: Iterator[str]) -> Iterator[Record]:
        id_field = "sent_id" if self.id_field == DEFAULT_ID_FIELD else self.id_field
        sentences = conll_sentences(lines, self._name, self._skip)
        for number, (line, words, text, fields, tree) in enumerate(sentences, 1):
            if number == 1 and id_field != "sent_id" and id_field not in fields:
                raise NpcError(f"{self._name}: {_no_field(id_field, fields, '--id-field')}")
            origin = Origin(self._name, fields.pop(id_field, number), line, fields=fields)
            if tree and self.look_for_trees:
                for found, _ in self._scan([tree], self._skip):
                    yield from self._tree_record(found, origin, number, text)
            else:
                yield Record([words], origin, self._name, line, number, True, text)

    def _scan(
        self, runs: Iterable[tuple[int, str]], on_broken: Callable[[NpcError], None]
    ) -> Iterator[tuple[Tree, int]]:
        for line, text in runs:
            for each in scan_trees(text, self._name, on_broken=on_broken, first_line=line):
                yield each.tree, each.line

    def _trees(self, scan: Callable[..., Iterator[tuple[Tree, int]]]) -> Iterator[Record]:
        numbers = count(1)

        def skip_broken(error: NpcError) -> None:
            next(numbers)  # it keeps its number
            self._skip(error)

        for (tree, line), number in zip(scan(skip_broken), numbers):
            yield from self._tree_record(tree, Origin(self._name, number, line), number)

    def _tree_record(
        self, tree: Tree, origin: Origin, number: int, text: str | None = None
    ) -> Iterator[Record]:
        tree = clean(tree, keep_function_tags=self.keep_function_tags, keep_traces=self.keep_traces)
        if tree.words:
            text = text if text and plain.word_offsets(tree.words, text) else None
            yield Record(tree, origin, self._name, origin.line, number, True, text)

    def _docs(self, file: Path) -> Iterator[Record]:
        for number, doc in enumerate(read_docs(file), 1):
            try:
                origin = Origin.from_json(doc.user_data.get(ORIGIN_KEY))
            except NpcError as error:
                self._skip(f"{self._name}, Doc {number}: {error}")
                continue
            origin = origin or Origin(self._name, number)
            yield Record(doc.to_bytes(), origin, self._name, None, number, text=doc.text)


def _first_filled(lines: Sequence[str]) -> str:
    return next(filter(str.strip, lines), "")


def _is_sentence(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(token, str) and token for token in value)


def _no_field(name: str, fields: Iterable[str], option: str) -> str:
    listed = ", ".join(map(repr, islice(fields, 20))) or "none"
    return f"there is no field {name!r}. Name one of the fields ({listed}) with {option}."

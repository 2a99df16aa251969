"""Unlabelled text, a paragraph a line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy_npc.batch.markdown import markdown_prose
from spacy_npc.errors import NpcError
from spacy_npc.files import FileKind, find_files, joined_lines, read_lines
from spacy_npc.formats import Kind, identify

_NOT_TEXT = re.compile(r"(?:readme|licen[cs]e)\b.*|.*\.(?:md|pdf|docx?|jsonl?|zip|spacy)", re.I)
_LONGEST_LINE = 100_000
_REMEDY = "Give plain text, a paragraph a line."


def text_files(paths: Sequence[str]) -> list[Path]:
    files = find_files(filter(None, paths), FileKind("text files", _NOT_TEXT))
    if streams := [file for file in files if not file.is_file()]:
        raise NpcError(f"{streams[0]} is not a regular file. Save the text, and name that file.")
    return files


def read_paragraphs(files: Sequence[Path], encoding: str | None = None) -> Iterator[str]:
    """A line beyond what spaCy takes is cut at a space."""
    for file in files:
        kind, lines = identify(file, read_lines(file, encoding=encoding))
        if kind is Kind.MARKDOWN:
            text, blocks = markdown_prose(joined_lines(file, lines))
            lines = iter([" ".join(text[start:end].split()) for start, end in blocks])
        elif kind not in (Kind.TEXT, Kind.TREES):
            raise NpcError(f"{file} is {kind.description}. {_REMEDY}")
        for line in lines:
            start = 0
            while len(line) - start > _LONGEST_LINE:
                space = line.rfind(" ", start + 1, start + _LONGEST_LINE)
                end = space if space > 0 else start + _LONGEST_LINE
                yield line[start:end]
                start = end
            if rest := line[start:].strip():
                yield rest

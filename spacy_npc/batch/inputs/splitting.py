"""Divide a stream of lines into paragraphs, tokens and runs of whole trees."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from spacy_npc.errors import warn
from spacy_npc.io.markdown import markdown_prose
from spacy_npc.trees.tree import unescape

MAX_CHARACTERS = 100_000

_TOKEN = re.compile(r"[^ \t\r\n\f\v]+")
# From the best place to cut to the worst. Each matches up to the last such place.
_CUTS = [
    re.compile(rf".*{place}", re.DOTALL)
    for place in (r"\n[^\S\n]*\n", r"(?:[.!?][\"')\]”’]*\s|[。！？])", r"\n", r"\s")
]


class Passage(NamedTuple):
    text: str
    line: int
    offset: int


def tokens_of(line: str) -> list[str]:
    """Split a tokenised line into its tokens."""
    # A no-break space may be part of a token, unless such spaces are all that divides the line.
    if line.count("\xa0") > 1 and len(_TOKEN.findall(line)) == 1:
        line = line.replace("\xa0", " ")
    return [unescape(token) for token in _TOKEN.findall(line) if not token.isspace()]


def cut(text: str, limit: int) -> list[str]:
    """Cut a text into pieces of at most `limit` characters, between sentences if it can."""
    pieces, start = [], 0
    while len(text) - start > limit:
        found = (place.match(text, start + limit // 2, start + limit) for place in _CUTS)
        end = next((match.end() for match in found if match), start + limit)
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]]


def single_lines(lines: Iterable[str]) -> Iterator[Passage]:
    offset = 0
    for number, line in enumerate(lines, 1):
        yield Passage(line, number, offset)
        offset += len(line) + 1


def paragraphs(lines: Iterable[str], source: str, limit: int = MAX_CHARACTERS) -> Iterator[Passage]:
    """Group lines into paragraphs at blank lines. A long one comes in pieces, never held whole."""
    held: list[str] = []
    first_line = start = 0
    for text, number, offset in single_lines(chain(lines, [""])):
        ended = not text.strip()
        if not ended:
            if not held:
                first_line, start = number, offset
            held.append(text)
        if held and (ended or offset + len(text) - start > limit):
            pieces = cut("\n".join(held), limit)
            if len(pieces) > 1:
                warn(
                    f"{source}: a paragraph of over {limit:,} characters is cut into several. If "
                    "each line is a sentence, use --lines."
                )
            held = [] if ended else [pieces.pop()]
            for piece in pieces:
                yield Passage(piece, first_line, start)
                first_line += piece.count("\n")
                start += len(piece)


def markdown_blocks(source: str, by_line: bool) -> Iterator[Passage]:
    """Give each block of a Markdown file, or each line, with spaces in place of its markup."""
    text, blocks = markdown_prose(source)
    if by_line:
        yield from single_lines(text.split("\n")[:-1])
        return
    line, counted = 1, 0
    for start, end in blocks:
        line, counted = line + text.count("\n", counted, start), start
        yield Passage(text[start:end], line, start)


def word_offsets(words: Sequence[str], text: str) -> list[int] | None:
    """Find where each word starts in a text. Give None unless the text is just these words."""
    offsets, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            return None
        offsets.append(start)
        end = start + len(word)
    return None if text[end:].strip() else offsets

"""Plain text: its paragraphs, speakers and tokens, and whether it is prose at all."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import unescape

MAX_CHARACTERS = 100_000

_TOKEN = re.compile(r"[^ \t\r\n\f\v]+")
# From the best place to cut to the worst. Each matches up to the last such place.
_CUTS = [
    re.compile(rf".*{place}", re.DOTALL)
    for place in (r"\n[^\S\n]*\n", r"(?:[.!?][\"')\]”’]*\s|[。！？])", r"\n", r"\s")
]
# The bullet or number with which a line starts a list's item, and the end of a list's lead-in.
ITEM = re.compile(r"[ \t>]*([-*+–•◦▪●]|\(?(?:\d{1,3}|[A-Za-z]|[ivx]{2,4})[.)]|\d+(?:\.\d+)+\.?)\s")
LEAD_IN = re.compile(r"[:：—]\s*$")
_LIST_MARK = r"(?:[^\w\t]+|\(?[\w.]{1,5}[.)]|o)\t"
# A transcript's line, up to what was said: a name of at most four words, and the line's only tabs.
# What follows may not be a tree.
_SPEAKER = re.compile(
    rf"(?!{_LIST_MARK})(\S{{1,30}}(?: \S{{1,30}}){{0,3}}) ?\t+(?!\(\S* ?\()(?=[^\t\n]+$)", re.M
)
_SPEECH = re.compile(r"\S \S|[^\W\d][.!?]|[\u2e80-\u9fff]")  # unlike a tag or a class's name
_LINK = re.compile(r"\S*(?:://|www\.)[^\s<>|\"]*|\{\w+\}")  # and a template's {name}
# Marks in places where the writer of a sentence does not put them.
_NOTATION = re.compile(
    r"""\w[|=\\{}]|[=\\{]\w|\w\([\w*]{2}|\*\)|\w\S?\){3}|":  # Owls|NNS, \emph{, f(xy, "key":
    | <[/?!]\w|<\w+>\w|^<[a-z]+$|/>|-->                      # markup
    | (?<=[^\WA-Z]|[.,])[/_][A-Z.,$]+$|^:(?:\w\w+|[a-z])$       # cat/NN, :Subj
    | \d[,;]"?[A-Za-z]{2}|[a-z][,;][\d"]\w                   # 7,Great""",
    re.VERBOSE,
)
_CODE = re.compile(r"[!-`{-~]+(?<![.!?,:;\"'])")  # ASCII without small letters, as B-NP is
_WIDEST_LINE = 120
# As long as a wrapped line, and without a stop. A heading may be so too, but it seldom ends in a
# comma, a hyphen or a word as short as "the".
_OPEN_LINE = re.compile(rf"(?!.*[.!?。！？][\"'”’)*]*\s*$).{{40,{_WIDEST_LINE}}}\S\s*")
_UNFINISHED = re.compile(r"(?: [a-z]{1,3}|[,‐-])\s*$")
_LINES_TO_BE_SURE = 3
_WIDEST_GAP = 3  # blank lines within a list


class Passage(NamedTuple):
    """A stretch of a file, with its first line and the offset of its first character."""

    text: str
    line: int
    offset: int


def single_lines(lines: Iterable[str]) -> Iterator[Passage]:
    """Give each line as a passage."""
    offset = 0
    for number, line in enumerate(lines, 1):
        yield Passage(line, number, offset)
        offset += len(line) + 1


def paragraphs(
    lines: Iterable[str], limit: int = MAX_CHARACTERS, *, has_speakers: bool = False
) -> Iterator[Passage]:
    """Group lines into paragraphs, which end at a blank line or before a new speaker.

    A list stays with its lead-in across blank lines, since its items may complete that sentence.
    So does a sentence that goes on after one blank line, as in double-spaced text.
    A paragraph of over `limit` characters comes in pieces, and is never held whole.
    """
    held: list[str] = []
    gap: list[str] = []  # blank lines, after which an item may come
    first_line = start = 0
    expects_item = is_double_spaced = False
    for text, number, offset in single_lines(chain(lines, [""] * (_WIDEST_GAP + 1))):
        is_blank = not text.strip()
        if is_blank and held and (expects_item or LEAD_IN.search(held[-1])):
            expects_item = True
            if len(gap) < _WIDEST_GAP:
                gap.append(text)
                continue
        is_open = bool(held and _OPEN_LINE.fullmatch(held[-1]))
        is_open = is_open and (is_double_spaced or not held[0].islower())  # unlike chat
        if is_blank and is_open and not gap:
            gap.append(text)
            continue
        if (held and not is_blank and not gap) or len(text) > _WIDEST_LINE:
            is_double_spaced = False
        is_double_spaced |= is_open and bool(gap) and text.lstrip()[:1].islower()
        is_wrapped = is_open and (is_double_spaced or _UNFINISHED.search(held[-1]))
        goes_on = is_wrapped or (expects_item and ITEM.match(text))
        is_new_turn = has_speakers and _SPEAKER.match(text)
        if has_ended := is_blank or is_new_turn or (gap and not goes_on):
            gap, expects_item = [], False
        elif held and ITEM.match(text) and LEAD_IN.search(held[-1]):
            expects_item = True
        held += gap
        gap = []
        if held and (has_ended or offset - start > limit):
            pieces = cut("\n".join(held), limit)
            held = [] if has_ended else [pieces.pop()]
            for piece in pieces:
                yield Passage(piece, first_line, start)
                first_line += piece.count("\n")
                start += len(piece)
        if not is_blank:
            if not held:
                first_line, start = number, offset
            held.append(text)


def cut(text: str, limit: int = MAX_CHARACTERS) -> list[str]:
    """Cut a text into pieces of at most `limit` characters, between sentences if it can."""
    pieces, start = [], 0
    while len(text) - start > limit:
        found = (place.match(text, start + limit // 2, start + limit) for place in _CUTS)
        end = next((match.end() for match in found if match), start + limit)
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]]


def tokens_of(line: str) -> list[str]:
    """Split a tokenised line into its tokens."""
    # A no-break space may be part of a token, unless such spaces are all that divides the line.
    if line.count("\xa0") > 1 and len(_TOKEN.findall(line)) == 1:
        line = line.replace("\xa0", " ")
    return [unescape(token) for token in _TOKEN.findall(line) if not token.isspace()]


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


def split_speaker(text: str) -> tuple[str | None, str]:
    """Divide a transcript's paragraph into its speaker, if it names one, and what was said."""
    found = _SPEAKER.match(text)
    return (found[1].rstrip(":"), text[found.end() :]) if found else (None, text)


def is_transcript(head: Sequence[str]) -> bool:
    """Tell whether half of a file's first lines are a speaker, a tab, and what was said."""
    lines = [split_speaker(line) for line in head if line.strip()]
    turns = [said for speaker, said in lines if speaker]
    spoken = sum(bool(_SPEECH.search(said)) for said in turns)
    return bool(spoken) and 2 * len(turns) >= len(lines) and 3 * spoken >= len(turns)


def require_prose(name: str, head: Sequence[str], *, by_line: bool = False) -> None:
    """Refuse tagged words, columns, markup and code, whose trees would mean nothing.

    A file is refused if half of its first lines are such, or a quarter and at least three.
    `by_line` says that each line is a sentence, whose tokens may stand between tabs.
    """
    # A comment, a heading or a page number says nothing about the rest.
    telling = [
        (number, line)
        for number, line in enumerate(map(str.strip, head), 1)
        if line and not line.startswith("# ") and not line.isdigit()
    ]
    signs = [(n, line, _count_signs(line, by_line, len(telling))) for n, line in telling]
    odd = [each for each in signs if each[2]]
    one_in = 4 if len(odd) >= _LINES_TO_BE_SURE else 2
    if sum(count for *_, count in odd) > 1 and one_in * len(odd) >= len(telling):
        number, line, _ = odd[0]
        raise NpcError(
            f"{name} does not look like prose: line {number} has {line[:60]!r}. Remove its tags or "
            "markup. For columns, name one with --field, by number after --no-header. If it is "
            "prose, give --from text."
        )


def _count_signs(line: str, by_line: bool, lines: int) -> int:
    """Count a line's signs of notation. Give 0 if it has no more of them than a sentence may."""
    has_columns = "\t" in line and not re.match(rf"{_LIST_MARK}|[^\t]*:\t", line)
    if has_columns and (" " in line or not by_line):
        return 1
    if lines > _LINES_TO_BE_SURE and _is_word_with_codes(line):
        return 1
    counts = [len(_NOTATION.findall(item)) for item in _LINK.sub("", line).split()]
    is_notation = any(counts[:1]) or 3 * sum(map(bool, counts)) >= len(counts)
    return sum(counts) if is_notation else 0


def _is_word_with_codes(line: str) -> bool:
    """Tell whether a line is a row such as `Owls NNS B-NP`."""
    items = line.split()
    codes = list(filter(_CODE.fullmatch, items[1:]))
    are_most = codes[-1:] == items[-1:] and 2 * len(codes) >= len(items)
    return are_most and any(map(str.isupper, codes)) and not line.isupper()

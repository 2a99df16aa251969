"""Lining up several parsers' trees of the same sentences.

An empty line may be spacing or a failed parse, and only the whole files show which. So each is
read through first, into a temporary file, and memory holds only where each tree lies there.
"""

import marshal
import unicodedata
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import repeat
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from spacy_npc.errors import NpcError, warn
from spacy_npc.files import display_name, require_one_stream
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import read_tree_lines, scan_trees, tree_runs
from spacy_npc.trees.spelling import is_garbled, plain_spelling, same_word
from spacy_npc.trees.tree import Tree

_FAILED = -1
_MEMORY_BYTES = 2**20
_RUN_CHARACTERS = 50_000
# Trees are of the same sentence if this share of their characters match.
_LEAST_SIMILARITY = 0.8
# So many sentences in a row that differ show that the files are out of step.
_MOST_STRAYS_IN_A_ROW = 10


class ParserOutput:
    """One parser's analyses. `readings` has the ways to count its failures, the likeliest first."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.readings: list[_Reading] = []
        self._file = SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115 (it lives as long as this)
        weakref.finalize(self, self._file.close)

    @classmethod
    def of_analyses(cls, name: str, analyses: Iterable[Analysis | None]) -> "ParserOutput":
        """Take an analysis, or None, for each sentence."""
        output = cls(name)
        places = (output._put(f"sentence {n}", each) for n, each in enumerate(analyses, 1))
        output.readings = [_Reading(output, array("q", places))]
        return output

    @classmethod
    def of_file(
        cls, path: str | Path, encoding: str | None, keep_function_tags: bool
    ) -> "ParserOutput":
        """Read a file of trees."""
        lines = read_tree_lines(path, encoding=encoding)
        return cls.of_lines(display_name(path), lines, keep_function_tags)

    @classmethod
    def of_lines(cls, name: str, lines: Iterable[str], keep_function_tags: bool) -> "ParserOutput":
        """Take bracket text, in which `(())` is a failure, and an empty line may be one."""
        output, compact, literal = cls(name), array("q"), array("q")
        last_line, least_gap, is_one_a_line, spare = 0, 0, True, 0
        for first_line, text in tree_runs(lines, _RUN_CHARACTERS):
            empty = [n for n, line in enumerate(text.split("\n"), first_line) if not line.strip()]
            empty.reverse()
            for found in scan_trees(text, name, first_line=first_line):
                tree = clean(found.tree, keep_function_tags=keep_function_tags)
                while empty and empty[-1] < found.line:
                    empty.pop()
                    spare += 1
                gap, last_line = found.line - last_line, found.line
                least_gap = min(gap, least_gap or gap) if compact else 0
                is_one_a_line &= gap > 0 and found.line == found.last_line
                compact.append(output._put(f"line {found.line}", Analysis.from_tree(tree)))
                literal.extend([*repeat(_FAILED, spare), compact[-1]])
                spare = 0
            spare += len(empty)
        output.readings = [
            _Reading(output, compact),
            _Reading(output, array("q", (place for place in compact if place != _FAILED))),
        ]
        if is_one_a_line:  # empty lines are spacing at first sight only if all trees have them
            output.readings.insert(int(least_gap > 1), _Reading(output, literal, spare))
        return output

    def _put(self, place: str, analysis: Analysis | None) -> int:
        if not analysis:
            return _FAILED
        fields = analysis.words, analysis.brackets, analysis.probabilities, analysis.heads
        data = marshal.dumps((place, *fields, list(map(tuple, analysis.nbest))))
        offset = self._file.tell()
        self._file.write(len(data).to_bytes(4, "little") + data)
        return offset

    def get(self, offset: int) -> "_Entry":
        """Read back the analysis at an offset of the temporary file."""
        self._file.seek(offset)
        size = int.from_bytes(self._file.read(4), "little")
        place, words, brackets, known, heads, trees = marshal.loads(self._file.read(size))
        analysis = Analysis(words, brackets, known, tuple(map(RankedTree._make, trees)), heads)
        return _Entry(f"{self.name}, {place}", analysis)


class _Entry(NamedTuple):
    place: str
    analysis: Analysis


@dataclass(frozen=True)
class _Reading:
    """One way to take a file. Its `spare` trailing empty lines are failures only if needed."""

    output: ParserOutput
    offsets: array
    spare: int = 0

    def __len__(self) -> int:
        return len(self.offsets)

    def entry(self, row: int) -> _Entry | None:
        is_there = row < len(self) and self.offsets[row] != _FAILED
        return self.output.get(self.offsets[row]) if is_there else None


class _Verdict(NamedTuple):
    """How well some readings line up. `message` describes the first row in which they do not."""

    is_usable: bool
    agreeing_rows: int
    message: str = ""


def read_parallel(
    paths: Sequence[str | Path], *, encoding: str | None = None
) -> list[tuple[Tree | None, ...]]:
    """Read each sentence's cleaned trees, one from each file, or None where its parser failed."""
    require_one_stream(paths)
    outputs = [ParserOutput.of_file(path, encoding, False) for path in paths]
    return [tuple(each.best if each else None for each in row) for row in parallel_rows(outputs)]


def parallel_rows(
    outputs: Sequence[ParserOutput], *, any_tokens: bool = False
) -> Iterator[list[Analysis | None]]:
    """Check that the outputs are of the same sentences, and then yield each sentence's analyses.

    Those of the same tokens get the spelling of the first. With `any_tokens`, an analysis may
    divide the sentence into other tokens, and a stray one of another sentence counts as a failure.
    """
    tried = []
    for readings, length in _alignments([output.readings for output in outputs]):
        tried.append((_judge(readings, length, any_tokens), readings, length))
        if not tried[-1][0].message:
            break
    verdict, readings, length = max(tried, key=lambda each: (not each[0].message, *each[0][:2]))
    if not verdict.is_usable:
        raise NpcError(verdict.message)
    return _rows(readings, length, has_strays=bool(verdict.message))


def with_gold(rows: Iterable[Sequence[Any]], gold: str) -> list[Sequence[Any]]:
    """Keep the rows that start with a tree of the file `gold`, and warn of what that leaves out."""
    rows = list(rows)
    if not (kept := [row for row in rows if row[0]]):
        raise NpcError(f"{gold} holds no trees. Give a file or a list of bracketed trees.")
    if lost := [number for number, row in enumerate(rows, 1) if any(row) and not row[0]]:
        warn(
            f"{gold}: sentences without a gold tree are left out: {len(lost)}, the first number "
            f"{lost[0]}. The gold trees come first."
        )
    return kept


def _alignments(files: list[list[_Reading]]) -> list[tuple[list[_Reading], int]]:
    """List a reading of each file and a number of rows, for each number that some file suggests."""
    lengths = dict.fromkeys(len(each) for rank in zip(*files) for each in rank)
    lengths.update(dict.fromkeys(len(each) for file in files for each in file))
    alignments = [
        ([next((r for r in file if len(r) <= n <= len(r) + r.spare), file[0]) for file in files], n)
        for n in lengths
    ]
    # Where nothing fits, these find the first tree that truly differs.
    for readings in ([file[0] for file in files], [file[-1] for file in files]):
        alignments.append((readings, max(map(len, readings), default=0)))
    return [
        (each, length) for each, length in alignments if max(map(len, each), default=0) <= length
    ]


def _judge(readings: list[_Reading], length: int, any_tokens: bool) -> _Verdict:
    message, agreeing, strays_in_a_row = "", 0, 0
    for row in range(length):
        entries = [entry for each in readings if (entry := each.entry(row))]
        if ended := [each for each in readings if row >= len(each) + each.spare]:
            short, longest = ended[0], max(readings, key=len)
            first = f" ({entries[0].place}: {_excerpt(entries[0].analysis, 0)})" if entries else ""
            message = message or (
                f"{short.output.name} has {len(short)} trees and {longest.output.name} has "
                f"{len(longest)}: tree {row + 1}{first} has no counterpart. Give every file one "
                "tree for each sentence, with (()) for a failed parse."
            )
            return _Verdict(False, agreeing, message)
        for other in entries[1:]:
            difference = _difference(entries[0], other)
            if difference and not (any_tokens and _is_same_sentence(entries[0], other)):
                message = message or (
                    f"Tree {row + 1} differs: {difference}. Give trees of the same sentences, in "
                    "the same order and with the same tokens."
                )
                strays_in_a_row += 1
                break
        else:
            agreeing, strays_in_a_row = agreeing + 1, 0
        if strays_in_a_row > (_MOST_STRAYS_IN_A_ROW if any_tokens else 0):
            return _Verdict(False, agreeing, message)
    return _Verdict(not message or 2 * agreeing >= length, agreeing, message)


def _difference(first: _Entry, second: _Entry) -> str | None:
    """Describe where two analyses' tokens differ by more than their spelling, if they do."""
    one, other = first.analysis, second.analysis
    if one.words == other.words:
        return None
    pairs = enumerate(zip(one.words, other.words))
    unlike = (at for at, pair in pairs if not (same_word(*pair) or any(map(is_garbled, pair))))
    at = next(unlike, min(len(one), len(other)))
    if at == len(one) == len(other):
        return None
    return (
        f"{first.place} has {len(one)} words ({_excerpt(one, at)}) and {second.place} has "
        f"{len(other)} ({_excerpt(other, at)}); they part at word {at + 1}"
    )


def comparable_spelling(text: str) -> str:
    """Spell text so that parsers' variants match: `½` as `1/2`, and `-LRB-` as `(`."""
    plain = unicodedata.normalize("NFKC", plain_spelling(text))
    return plain.replace("\N{FRACTION SLASH}", "/").replace("_", "")


def _is_same_sentence(first: _Entry, second: _Entry) -> bool:
    if not _difference(first, second):
        return True
    # Spelled again once joined, since a parser may have cut an escape such as -LRB- into tokens.
    texts = ("".join(map(comparable_spelling, each.analysis.words)) for each in (first, second))
    one, other = map(comparable_spelling, texts)
    return one == other or SequenceMatcher(None, one, other, False).ratio() >= _LEAST_SIMILARITY


def _excerpt(analysis: Analysis, position: int) -> str:
    return repr(" ".join(analysis.words[max(position - 3, 0) : position + 4]))


def _rows(
    readings: list[_Reading], length: int, *, has_strays: bool
) -> Iterator[list[Analysis | None]]:
    respelled, example = 0, ""
    for row in range(length):
        entries = [each.entry(row) for each in readings]
        if has_strays:
            entries = _without_strays(entries)
        analyses = [entry.analysis if entry else None for entry in entries]
        first = next(filter(None, entries), None)
        for index, entry in enumerate(entries):
            if not first or not entry or (words := first.analysis.words) == entry.analysis.words:
                continue
            if not _difference(first, entry):
                pairs = [(a, b) for a, b in zip(entry.analysis.words, words) if a != b]
                respelled += len(pairs)
                example = example or "{!r} for {!r} ({})".format(*pairs[0], entry.place)
                analyses[index] = replace(entry.analysis, words=words)
        yield analyses
    if respelled:
        warn(
            "Words that are spelled differently in the files are taken as the same: "
            f"{respelled}, the first {example}."
        )


def _without_strays(entries: list[_Entry | None]) -> list[_Entry | None]:
    """Keep the entries of the sentence that most of them have. The earliest wins a tie."""
    groups = [
        [each if each and _is_same_sentence(entry, each) else None for each in entries]
        for entry in entries
        if entry
    ]
    return min(groups, key=lambda group: group.count(None), default=entries)

"""Reading the n-best lists that BLLIP and the Berkeley parser write."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import scan_trees

_NUMBER = r"-?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"
_HEADER = re.compile(r"\d+\s+[^\s(]+")
_SCORES = re.compile(rf"(?P<first>{_NUMBER})(?P<more>(?:[\s,]+(?:[A-Za-z]+ )?{_NUMBER})*)[\s,]*")
# Berkeley's lists have no scores unless asked. Each tree is then half as likely as the one before.
_STEP = -math.log(2)
_LOWEST = -1e300
_WORD = re.compile(r"([^\s()]+)\)")
_BLOCKS_TO_TELL = 50


class Ranked(NamedTuple):
    """A tree's text, its log score, and its line from 1."""

    text: str
    score: float
    line: int


def read_nbest(
    lines: Iterable[str], source: str, keep_function_tags: bool
) -> Iterator[Analysis | None]:
    """Yield an analysis for each sentence, or None where the parser failed."""
    lists = (_read_list(block, source) for block in _blocks(lines))
    return (_analysis(ranked, source, keep_function_tags) for ranked in lists)


def _analysis(ranked: Sequence[Ranked], source: str, keep_function_tags: bool) -> Analysis | None:
    """Pool one list. Its first tree stays the best, as a parser may rank by more than scores."""
    scored = [
        (clean(found.tree, keep_function_tags=keep_function_tags), each)
        for each in ranked
        for found in scan_trees(each.text, source, first_line=each.line)
    ]
    if not scored or not scored[0][0].words:
        return None
    first, top = scored[0][0], max(scored[0][1].score, _LOWEST)
    for tree, each in scored:
        if tree.words and tree.words != first.words:
            raise NpcError(
                f"{source}, line {each.line}: this tree has other words than the first of its "
                "list. Put an empty line after each sentence's trees."
            )
    shares = [math.exp(min(max(each.score, _LOWEST) - top, 0)) for _, each in scored]
    return Analysis.from_nbest((t, share) for (t, _), share in zip(scored, shares) if t.words)


def are_nbest_lists(lines: Sequence[str]) -> bool:
    """Tell whether a file's first lines are n-best lists, though they start with no score.

    BLLIP's do so after a failure. Berkeley's may be runs of one sentence's trees without scores.
    """
    blocks = list(islice(_blocks(lines), _BLOCKS_TO_TELL))
    if blocks and len(blocks[0]) == 1 and re.fullmatch(r"0\s+[^\s(]+", blocks[0][0][1]):
        return True
    if not all(
        line.startswith("(") and line.count("(") == line.count(")")
        for block in blocks
        for _, line in block
    ):
        return False
    sentences = [{tuple(_WORD.findall(line)) for _, line in block} for block in blocks]
    is_one_each = all(len(each) == 1 for each in sentences)
    return is_one_each and len(set().union(*sentences)) > 1 and max(map(len, blocks)) > 1


def _blocks(lines: Iterable[str]) -> Iterator[list[tuple[int, str]]]:
    """Yield each list's numbered lines. An empty line or BLLIP's next header ends a list."""
    block: list[tuple[int, str]] = []
    for number, line in enumerate(chain(map(str.strip, lines), [""]), 1):
        is_header = bool(block) and _HEADER.fullmatch(line) and _HEADER.fullmatch(block[0][1])
        is_complete = is_header and len(block) > 2 * int(block[0][1].split()[0])
        if block and (not line or is_complete):
            yield block
            block = []
        if line:
            block.append((number, line))


def _read_list(block: list[tuple[int, str]], source: str) -> list[Ranked]:
    has_header = _HEADER.fullmatch(block[0][1]) is not None
    ranked: list[Ranked] = []
    score = None
    for number, line in block[has_header:]:
        if found := _SCORES.match(line):
            line, score = line[found.end() :], float(found["first"])
            # BLLIP's parser gives bits; its reranker, whose score comes first, and Berkeley nats.
            score *= math.log(2) if not line and not found["more"] else 1
        if line.startswith("("):
            ranked.append(Ranked(line, len(ranked) * _STEP if score is None else score, number))
            score = None
        elif line:
            raise NpcError(
                f"{source}, line {number}: {line[:30]!r} is neither a score nor a tree. Give an "
                "n-best list with each tree on one line, and an empty line after each sentence."
            )
    if has_header and len(ranked) != (stated := int(block[0][1].split()[0])):
        raise NpcError(
            f"{source}, line {block[0][0]}: this list should have {stated} trees and has "
            f"{len(ranked)}. Parse the sentence again, or correct the count."
        )
    return ranked

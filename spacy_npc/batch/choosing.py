"""Choose the trees of a corpus that are most worth correcting by hand."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import Tree

Item = TypeVar("Item")

SHORTEST, LONGEST = 5, 40
_BAND_WIDTH = 9
_SHARED_WORDS = 0.6  # of all their words, for two sentences to be near repeats
_DIGITS = re.compile(r"\d+")


class _Entry(NamedTuple):
    doubt: float
    earliness: int
    words: frozenset[str]
    item: Any


def least_sure(
    items: Iterable[Item], count: int, tree_of: Callable[[Item], Tree] | None = None
) -> list[Item]:
    """Choose the `count` trees of lowest mean confidence, the lowest first, without near repeats.

    Each band of lengths gets its share of the corpus, or fragments would fill the list. Junk and
    sentences too short or long to correct only make up the number. Memory grows with `count` alone.
    """
    pools: dict[int | None, _Pool] = defaultdict(lambda: _Pool(count))
    sizes: Counter[int | None] = Counter()
    for number, item in enumerate(items):
        tree: Any = tree_of(item) if tree_of else item
        if tree.brackets and tree.confidences is None:
            raise NpcError(
                "The trees have no confidences, so none is the least sure. Parse with a pipeline "
                "that ends in npc_parser or npc_combiner."
            )
        band = _band(tree)
        sizes[band] += 1
        pools[band].offer(1 - fmean(tree.confidences or [1.0]), -number, tree.words, item)

    queue = [
        (band is None, (rank + 0.5) / sizes[band], -entry.doubt, -entry.earliness, entry)
        for band, pool in pools.items()
        for rank, entry in enumerate(pool.ranked())
    ]
    chosen = _Pool(count)
    for *_, entry in sorted(queue):
        if len(chosen.entries) < count and not chosen.repeats_of(entry.words):
            chosen.add(entry)
    return [entry.item for entry in chosen.ranked()]


def _band(tree: Tree) -> int | None:
    """Give a tree's band of lengths, or None if it is too short, too long, or mostly not words."""
    wordlike = sum(word.isalpha() and len(word) < 25 for word in tree.words)
    is_prose = wordlike >= 0.6 * len(tree) and len(set(tree.words)) > len(tree) / 2
    fits = SHORTEST <= len(tree) <= LONGEST
    return (len(tree) - SHORTEST) // _BAND_WIDTH if is_prose and fits else None


class _Pool:
    """The most doubtful entries so far, no two of them near repeats."""

    def __init__(self, size: int) -> None:
        self.entries: dict[int, _Entry] = {}
        self._size = size
        self._surest_first: list[tuple[float, int]] = []
        self._by_word: dict[str, set[int]] = {}

    def ranked(self) -> list[_Entry]:
        return sorted(self.entries.values(), reverse=True)

    def offer(self, doubt: float, earliness: int, words: Iterable[str], item: Any) -> None:
        """Keep an entry if it is less sure than its near repeats, or else than the surest."""
        if len(self.entries) == self._size and doubt <= self._surest().doubt:
            return
        plain = frozenset(_DIGITS.sub("0", word.lower()) for word in words)
        plain = frozenset(word for word in plain if any(map(str.isalnum, word))) or plain
        repeats = self.repeats_of(plain)
        if any(each.doubt >= doubt for each in repeats):
            return
        for each in repeats or ([self._surest()] if len(self.entries) == self._size else []):
            self._remove(each)
        self.add(_Entry(doubt, earliness, plain, item))

    def repeats_of(self, words: frozenset[str]) -> list[_Entry]:
        keys = {key for word in _telling(words) for key in self._by_word.get(word, ())}
        return [
            each
            for each in map(self.entries.__getitem__, keys)
            if len(words & each.words) >= _SHARED_WORDS * len(words | each.words)
        ]

    def add(self, entry: _Entry) -> None:
        self.entries[entry.earliness] = entry
        for word in _telling(entry.words):
            self._by_word.setdefault(word, set()).add(entry.earliness)
        heapq.heappush(self._surest_first, entry[:2])
        if len(self._surest_first) > 2 * self._size:  # most are of entries that have gone
            self._surest_first = sorted(each[:2] for each in self.entries.values())

    def _remove(self, entry: _Entry) -> None:
        del self.entries[entry.earliness]
        for word in _telling(entry.words):
            self._by_word[word].remove(entry.earliness)
            if not self._by_word[word]:
                del self._by_word[word]

    def _surest(self) -> _Entry:
        while self._surest_first[0][1] not in self.entries:
            heapq.heappop(self._surest_first)
        return self.entries[self._surest_first[0][1]]


def _telling(words: frozenset[str]) -> list[str]:
    """Pick enough of the longest words that any two near repeats have one of them in common."""
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return longest_first[: int(len(words) * (1 - _SHARED_WORDS)) + 2]

"""Wang, Mi and Xue's (2015) own network: frozen word vectors, one-hot units, one hidden layer."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_npc.kernels.layers import Dropout, KeepsPacked, Linear
from spacy_npc.kernels.products import Packed, pack
from spacy_npc.parser.action_scorer import STEPS, ScoreTables, sum_rows, to_fixed_point
from spacy_npc.parser.transitions import MAJOR_SLOTS, MINOR_SLOTS, SYMBOL_SLOTS
from spacy_npc.trees.spelling import plain_spelling

_LENGTHS = (1, 2, 3, 4)
_CUTTERS = {
    "^": itemgetter(*(slice(length) for length in _LENGTHS)),
    "$": itemgetter(*(slice(-length, None) for length in _LENGTHS)),
}

# Types computed at once: few enough for the result to stay in the processor's cache.
_CHUNK = 192

_WORD_SLOTS = MINOR_SLOTS + MAJOR_SLOTS
_NEXT_WORD = MINOR_SLOTS
_KEPT_TYPES = 24_000  # 200 MB at the paper's width
# The slots of each group of units; see `transitions.read_slots`.
_WORD_GROUPS = {
    "stack_words": [0, 1, 12, 13],
    "child_words": [2, 3, 4, 5, 6, 7],
    "queue_words": [8, 9, 10, 11],
}
_SYMBOL_GROUPS = {"tags": [0, 2, 4, 6], "labels": [1, 3, 5, 7, 8, 9, 10, 11, 12, 13]}
UNIT_GROUPS = (*_WORD_GROUPS, *_SYMBOL_GROUPS, "affixes")


def commonest_affixes(words: Iterable[str], most: int) -> list[str]:
    """List the commonest prefixes and suffixes of 1 to 4 characters, as `^pre` and `$suf`."""
    counts = Counter(
        mark + affix
        for word in map(plain_spelling, dict.fromkeys(words))
        for pair in zip(*(cut(word) for cut in _CUTTERS.values()))
        for mark, affix in zip(_CUTTERS, pair)
    )
    return [affix for affix, _ in counts.most_common(most)]


class AffixNumbers:
    """Numbers the known affixes from 1. Any other is 0."""

    def __init__(self, affixes: Sequence[str]) -> None:
        self._numbers: dict[str, dict[str, int]] = {mark: {} for mark in _CUTTERS}
        for number, affix in enumerate(affixes, 1):
            self._numbers[affix[0]][affix[1:]] = number

    def of(self, words: Sequence[str]) -> np.ndarray:
        """Give the numbers of each word's prefix and suffix of each length, in shape (words, 8)."""
        plain, sides = list(map(plain_spelling, words)), []
        for mark, cut in _CUTTERS.items():
            found = map(self._numbers[mark].get, chain.from_iterable(map(cut, plain)), repeat(0))
            sides.append(np.fromiter(found, np.int64))
        return np.stack(sides, axis=1).reshape(len(words), 2 * len(_LENGTHS))


class TypeTable:
    """Holds a row for each word type, after row 0 for no word, and starts again when full.

    A row never changes once written, so one thread may read the table while another adds to it.
    """

    def __init__(self, no_word: np.ndarray, capacity: int) -> None:
        self._rows, self._capacity = no_word[None], capacity
        self._numbers: dict[str, int] = {}
        self._lock = Lock()

    def look_up(
        self, words: Sequence[str], rows_of: Callable[[Sequence[str]], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the table, and the indices of row 0 and of each word. `rows_of` makes new rows."""
        types = dict.fromkeys(words)
        with self._lock:
            new = [word for word in types if word not in self._numbers]
            if len(self._numbers) + len(new) >= len(self._rows):
                new = list(types)
                self._start_again(max(self._capacity, len(new)))
            for start in range(0, len(new), _CHUNK):
                chunk, first = new[start : start + _CHUNK], len(self._numbers) + 1
                self._rows[first : first + len(chunk)] = rows_of(chunk)
                self._numbers.update(zip(chunk, range(first, first + len(chunk))))
            return self._rows, np.array([0, *map(self._numbers.get, words)])

    def _start_again(self, capacity: int) -> None:
        rows = np.empty((capacity + 1, *self._rows.shape[1:]), dtype=self._rows.dtype)
        rows[0] = self._rows[0]
        self._rows, self._numbers = rows, {}


class _Kept(NamedTuple):
    """What prediction keeps from batch to batch."""

    stamp: object
    types: TypeTable
    symbols: np.ndarray
    sigmoids: np.ndarray
    output: Packed


class FeedForwardScorer(KeepsPacked):
    """Scores actions from word vectors that ignore context, so each word type is projected once.

    `test_scale` stands for the paper's dropout, which it applies only in testing.
    """

    word_mask: Tensor
    symbol_mask: Tensor

    def __init__(
        self,
        *,
        input_width: int,
        symbol_count: int,
        action_count: int,
        affixes: Sequence[str],
        hidden_width: int,
        dropout: float,
        test_scale: float,
        without: Collection[str],
    ) -> None:
        super().__init__()
        self.input_width, self.test_scale = input_width, test_scale
        known = () if "affixes" in without else affixes
        self._affix_numbers = AffixNumbers(known) if known else None
        self.affixes = nn.EmbeddingBag(len(known) + 1, hidden_width, mode="sum")
        self.words = Linear(input_width, _WORD_SLOTS * hidden_width, bias=False)
        self.no_word = nn.Parameter(torch.zeros(1, _WORD_SLOTS, hidden_width))
        self.symbols = nn.Parameter(0.1 * torch.randn(symbol_count, SYMBOL_SLOTS, hidden_width))
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(hidden_width, action_count)
        nn.init.zeros_(self.affixes.weight)
        for name, groups, slots in (
            ("word_mask", _WORD_GROUPS, _WORD_SLOTS),
            ("symbol_mask", _SYMBOL_GROUPS, SYMBOL_SLOTS),
        ):
            mask = torch.ones(slots, 1)
            mask[[slot for group in without for slot in groups.get(group, ())]] = 0
            self.register_buffer(name, None if mask.all() else mask, persistent=False)

    def forward(
        self, types: Sequence[str], vectors: Tensor, tokens: Tensor, symbols: Tensor
    ) -> Tensor:
        """Score every action in each state. `tokens` index `types` and `vectors`, from 1."""
        no_word, symbol_rows = self._fixed_rows()
        words = torch.cat([no_word, self._project(types, vectors)])
        hidden = sum_rows(words, tokens) + sum_rows(symbol_rows, symbols)
        # Centred, which only shifts the output's bias, and learns faster.
        return self.output(self.dropout(hidden.sigmoid() - 0.5))

    @torch.no_grad()
    def tables(
        self,
        words: Sequence[str],
        vectors_of: Callable[[Sequence[str]], Tensor],
        version: object = None,
    ) -> ScoreTables:
        """Compute the search's tables, reusing words' rows until the vectors' `version` changes."""
        kept, stamp = self.packed, (version, os.getpid())  # a fork may inherit a held lock
        if not kept or kept.stamp != stamp:
            kept = self.packed = self._pack(stamp)

        def rows_of(types: Sequence[str]) -> np.ndarray:
            return to_fixed_point(self._project(types, vectors_of(types)))

        table, rows = kept.types.look_up(words, rows_of)
        tables = table[:, :MINOR_SLOTS], table[:, MINOR_SLOTS:], kept.symbols
        return ScoreTables(*tables, kept.output, rows, kept.sigmoids)

    def _pack(self, stamp: object) -> _Kept:
        no_word, symbols = map(to_fixed_point, self._fixed_rows())
        weight = self.test_scale * self.output.weight
        output = pack(weight, self.output.bias - 0.5 * weight.sum(1))
        types = TypeTable(no_word[0], _KEPT_TYPES)
        inputs = np.arange(2**16, dtype=np.uint16).view(np.int16) / STEPS  # by their unsigned bits
        sigmoids = np.rint(output.limit / (1 + np.exp(-inputs))).astype(np.int16)
        return _Kept(stamp, types, symbols, sigmoids, output)

    def _fixed_rows(self) -> tuple[Tensor, Tensor]:
        return _masked(self.no_word, self.word_mask), _masked(self.symbols, self.symbol_mask)

    def _project(self, types: Sequence[str], vectors: Tensor) -> Tensor:
        words = _masked(self.words(vectors).unflatten(1, (_WORD_SLOTS, -1)), self.word_mask)
        if self._affix_numbers:
            affixes = torch.from_numpy(self._affix_numbers.of(types)).to(vectors.device)
            words[:, _NEXT_WORD].add_(self.affixes(affixes))
        return words


def _masked(rows: Tensor, mask: Tensor | None) -> Tensor:
    return rows if mask is None else rows * mask

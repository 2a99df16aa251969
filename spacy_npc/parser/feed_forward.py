"""Wang, Mi and Xue's (2015) own network: frozen word vectors, one-hot units, one hidden layer."""

import os
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_npc.kernels.fixed_point import sigmoid_table, to_fixed_point
from spacy_npc.kernels.layers import KeepsPacked, Linear
from spacy_npc.kernels.products import Packed, pack
from spacy_npc.models.dropout import Dropout
from spacy_npc.parser.action_scorer import ScoreTables, padded, sum_rows
from spacy_npc.parser.affixes import AffixNumbers
from spacy_npc.parser.transitions import MAJOR_SLOTS, MINOR_SLOTS, SYMBOL_SLOTS
from spacy_npc.parser.type_table import TypeTable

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

        def fill(types: Sequence[str], rows: np.ndarray) -> None:
            to_fixed_point(padded(self._project(types, vectors_of(types))), rows)

        table, rows = kept.types.look_up(words, fill)
        tables = table[:, :MINOR_SLOTS], table[:, MINOR_SLOTS:], kept.symbols
        return ScoreTables(*tables, kept.output, rows, kept.sigmoids)

    def _pack(self, stamp: object) -> _Kept:
        no_word, symbols = map(to_fixed_point, map(padded, self._fixed_rows()))
        weight = self.test_scale * self.output.weight
        output = pack(weight, self.output.bias - 0.5 * weight.sum(1))
        types = TypeTable(no_word[0], _KEPT_TYPES)
        return _Kept(stamp, types, symbols, sigmoid_table(output.limit), output)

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

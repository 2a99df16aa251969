"""The feed-forward network that scores the actions of a parser state."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.kernels.layers import Dropout, KeepsPacked, Linear
from spacy_npc.kernels.precision import kernels_suit
from spacy_npc.kernels.products import (
    ByteLayer,
    Packed,
    bytes_suit,
    pack,
    pack_bytes,
    project_bytes,
)
from spacy_npc.parser.span_scorer import SpanScorer, SpanTables
from spacy_npc.parser.transitions import EDGE_SLOTS, MAJOR_SLOTS, MINOR_SLOTS, SYMBOL_SLOTS

_NO_SIGMOIDS = np.empty(0, dtype=np.int16)
UNITS_AT_ONCE = 64
# Rows in fixed point are 16-bit counts of 1 / STEPS. They are exact to 0.001, and stop at ±64: far
# beyond where a sigmoid flattens, and ten times what a trained ReLU unit reaches.
STEPS = 512
_Layers = tuple[np.ndarray, np.ndarray, np.ndarray, Packed | ByteLayer]


class ScoreTables(NamedTuple):
    """What the compiled search needs of the network, computed for one batch of words.

    A state's hidden layer is the sum of one row for each of its slots. Words count from 1, and 0 is
    an empty slot. The rows are in fixed point if the layer is a sigmoid or `output` is in bytes.
    """

    minor: np.ndarray  # (rows, minor slots, hidden)
    major: np.ndarray  # (rows, major and edge slots, hidden)
    symbols: np.ndarray  # (symbols, symbol slots, hidden)
    output: Packed | ByteLayer
    rows: np.ndarray  # (words + 1,)
    sigmoids: np.ndarray = _NO_SIGMOIDS  # of each fixed-point value; empty for ReLU
    spans: SpanTables | None = None


def padded(table: Tensor) -> Tensor:
    """Pad a table's rows to whole blocks of units, as the search reads them."""
    spare = -table.shape[-1] % UNITS_AT_ONCE
    return functional.pad(table, (0, spare)) if spare else table


def to_fixed_point(table: Tensor) -> np.ndarray:
    """Pad a table's rows, and round them to fixed point."""
    counts = (STEPS * padded(table).detach().float()).nan_to_num_().clamp_(1 - 2**15, 2**15 - 1)
    return counts.round_().short().cpu().numpy()


class ActionScorer(KeepsPacked):
    """Scores actions with one hidden layer over a state's slots (see `transitions.py`).

    Each word is projected once for each slot, so a state's hidden layer is a sum of rows. Minor
    slots read the word through a bottleneck of `minor_width`, which spares most of that work.
    """

    def __init__(
        self,
        *,
        input_width: int,
        symbol_count: int,
        action_count: int,
        hidden_width: int,
        minor_width: int | None,
        span_edges: bool,
        dropout: float,
        span_width: int = 0,
    ) -> None:
        super().__init__()
        self.hidden_width = hidden_width
        major_slots = MAJOR_SLOTS + (EDGE_SLOTS if span_edges else 0)
        self.no_word = nn.Parameter(torch.zeros(1, input_width))
        self.bottleneck = Linear(input_width, minor_width) if minor_width else nn.Identity()
        self.minor = Linear(minor_width or input_width, MINOR_SLOTS * hidden_width, bias=False)
        self.major = Linear(input_width, major_slots * hidden_width, bias=False)
        # The hidden layer needs no bias: every state adds a row of this table.
        self.symbols = nn.Parameter(0.05 * torch.randn(symbol_count, SYMBOL_SLOTS, hidden_width))
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(hidden_width, action_count)
        self.spans = None
        if span_width:
            self.spans = SpanScorer(
                input_width=input_width, hidden_width=span_width, symbol_count=symbol_count
            )

    def forward(self, vectors: Tensor, tokens: Tensor, symbols: Tensor) -> Tensor:
        """Score every action in each state, from the words' vectors and the states' slots.

        Shapes: (words, input_width), (states, slots), (states, slots) -> (states, actions).
        """
        minor, major = self._project(vectors)
        hidden = (
            sum_rows(minor, tokens)
            + sum_rows(major, tokens[:, MINOR_SLOTS:])
            + sum_rows(self.symbols, symbols)
        )
        return self.output(self.dropout(hidden.relu()))

    @torch.no_grad()
    def tables(self, vectors: Tensor) -> ScoreTables:
        """Compute the search's tables for a batch of words, in integers where that is faster."""
        weights = self.minor.weight, self.major.weight
        is_large = all(map(bytes_suit, weights)) and not self.hidden_width % UNITS_AT_ONCE
        make = self._in_bytes if is_large and kernels_suit(self, vectors) else self._in_floats
        self.packed = self.packed or {}
        spans = self.spans.tables(vectors) if self.spans else None
        return ScoreTables(*make(vectors), np.arange(len(vectors) + 1), spans=spans)

    def _in_floats(self, vectors: Tensor) -> _Layers:
        if "floats" not in self.packed:
            self.packed["floats"] = pack(self.output.weight, self.output.bias)
        tensors = (*self._project(vectors), self.symbols)
        minor, major, symbols = (padded(each.detach().float().cpu()).numpy() for each in tensors)
        return minor, major, symbols, self.packed["floats"]

    def _in_bytes(self, vectors: Tensor) -> _Layers:
        if "bytes" not in self.packed:
            self.packed["bytes"] = (
                [pack_bytes(STEPS * each.weight) for each in (self.minor, self.major)],
                to_fixed_point(self.symbols),
                pack_bytes(self.output.weight, self.output.bias, rotate=False),
            )
        layers, symbols, output = self.packed["bytes"]
        vectors = torch.cat([self.no_word, vectors])
        minor, major = (
            project_bytes(inputs.numpy(), layer, np.int16)[: len(vectors)]
            for inputs, layer in zip((self.bottleneck(vectors), vectors), layers)
        )
        shape = (len(vectors), -1, self.hidden_width)
        return minor.reshape(shape), major.reshape(shape), symbols, output

    def _project(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        vectors = torch.cat([self.no_word, vectors])
        shape = (len(vectors), -1, self.hidden_width)
        minor, major = self.minor(self.bottleneck(vectors)), self.major(vectors)
        return minor.reshape(shape), major.reshape(shape)


def sum_rows(table: Tensor, choices: Tensor) -> Tensor:
    """Sum `table[choices[state, slot], slot]` over the table's slots, for each state."""
    slots = table.shape[1]
    rows = choices[:, :slots] * slots + torch.arange(slots, device=table.device)
    return functional.embedding_bag(rows, table.flatten(0, 1), mode="sum")

"""BERT and RoBERTa in plain torch, with optional adapters.

Windows lie end to end, so only attention sees padding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from spacy_npc.kernels.bert_layers import ByteLayers, shape_suits
from spacy_npc.kernels.layers import Dropout, KeepsPacked
from spacy_npc.kernels.precision import kernels_suit
from spacy_npc.models.adapters import AdaptedLinear

# The windows of arbitrary pieces from which the kernels learn each layer's typical input.
_SAMPLE = (32, 32)

# On a CPU, torch compiles and keeps code for each size of product. So training pads a batch to a
# multiple of this many pieces, which saves time and gigabytes.
_ROW_STEP = 16

# Not cuDNN's, which plans anew for every shape of batch.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class BertShape(NamedTuple):
    """The sizes of a BERT."""

    pieces: int
    positions: int
    width: int
    inner_width: int
    heads: int
    layers: int
    norm_epsilon: float


class _Grid(NamedTuple):
    """Where the pieces lie among padded windows."""

    rows: Tensor  # (pieces,): each piece's place
    pieces: Tensor  # (places,): each place's piece. Padding repeats the one before it.
    is_piece: Tensor  # (windows, 1, 1, longest)

    @classmethod
    def of(cls, lengths: Sequence[int], device: torch.device) -> "_Grid":
        is_piece = np.arange(max(lengths)) < np.array(lengths)[:, None]
        arrays = (
            np.flatnonzero(is_piece),
            is_piece.cumsum(dtype=np.int64) - 1,
            is_piece[:, None, None],
        )
        return cls(*(torch.from_numpy(each).to(device) for each in arrays))


class BertLayer(nn.Module):
    """One layer: self-attention, and then a feed-forward network."""

    def __init__(self, shape: BertShape, *, rank: int, dropout: float) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query_key_value = AdaptedLinear(shape.width, 3 * shape.width, rank)
        self.attended = AdaptedLinear(shape.width, shape.width, rank)
        self.attention_norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.widen = AdaptedLinear(shape.width, shape.inner_width, rank)
        self.narrow = AdaptedLinear(shape.inner_width, shape.width, rank)
        self.output_norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, grid: _Grid) -> Tensor:
        states = self.attention_norm(states + self.dropout(self._attend(states, grid)))
        change = self.narrow(functional.gelu(self.widen(states)))
        return self.output_norm(states + self.dropout(change))

    def _attend(self, states: Tensor, grid: _Grid) -> Tensor:
        windows, _, _, longest = grid.is_piece.shape
        padded = self.query_key_value(states).index_select(0, grid.pieces)
        query, key, value = padded.view(windows, longest, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, grid.is_piece)
        rows = mixed.transpose(1, 2).reshape(windows * longest, -1)
        return self.attended(rows.index_select(0, grid.rows))


class Bert(KeepsPacked):
    """The encoder's embeddings and layers.

    `marks` counts the learned vectors for what the pieces do not show, such as a word's case.
    """

    def __init__(self, shape: BertShape, *, marks: int, rank: int, dropout: float) -> None:
        super().__init__()
        self.shape = shape
        self.pieces = nn.Parameter(torch.empty(shape.pieces, shape.width))
        self.positions = nn.Parameter(torch.empty(shape.positions, shape.width), False)
        self.marks = nn.Parameter(torch.zeros(marks, shape.width))
        self.norm = nn.LayerNorm(shape.width, shape.norm_epsilon)
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(
            BertLayer(shape, rank=rank, dropout=dropout) for _ in range(shape.layers)
        )

    def forward(self, pieces: Tensor, marks: Tensor, lengths: Sequence[int]) -> Tensor:
        """Encode (pieces,) with their marks, in windows of these lengths, as (pieces, width)."""
        return self.transform(self.embed(pieces, marks, lengths), lengths, slice(None))

    def transform(self, states: Tensor, lengths: Sequence[int], layers: slice) -> Tensor:
        """Pass (pieces, width) states through some of the layers. It may overwrite `states`."""
        _, _, width, inner_width, heads, _, _ = self.shape
        if kernels_suit(self, states) and shape_suits(width, inner_width, heads):
            self.packed = self.packed or self._pack()
            return self.packed(states, lengths, layers)
        count, trains_on_cpu = len(states), self.training and states.is_cpu
        if trains_on_cpu and (spare := -count % _ROW_STEP):
            states, lengths = functional.pad(states, (0, 0, 0, spare)), [*lengths, spare]
        grid = _Grid.of(lengths, states.device)
        # On a CPU, the fused kernel's backward pass takes a fifth of training.
        with sdpa_kernel(SDPBackend.MATH if trains_on_cpu else _ATTENTION_KERNELS):
            for layer in list(self.layers)[layers]:
                states = layer(states, grid)
        return states[:count]

    def embed(self, pieces: Tensor, marks: Tensor, lengths: Sequence[int]) -> Tensor:
        """Return the first layer's input: (pieces, width)."""
        positions = np.arange(len(pieces)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        embedded = (
            functional.embedding(pieces, self.pieces)
            + functional.embedding(marks, self.marks)
            + functional.embedding(torch.from_numpy(positions).to(pieces.device), self.positions)
        )
        return self.dropout(self.norm(embedded))

    def _pack(self) -> ByteLayers:
        lengths = [min(length, self.shape.positions) for length in _SAMPLE]
        # Vocabularies begin with unused pieces or punctuation, and go on to common words.
        pieces = (1000 + 61 * torch.arange(sum(lengths))) % self.shape.pieces
        marks = torch.ones_like(pieces) % len(self.marks)
        return ByteLayers(self.layers, self.embed(pieces, marks, lengths), lengths)

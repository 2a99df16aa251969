"""The parts of the network."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from spacy_npc.kernels.layers import LSTM

# Finite, so that a row of padding, where nothing is allowed, gives no NaN.
FORBIDDEN = -1e9


class SequenceDropout(nn.Dropout):
    """Apply dropout with one mask for a whole sequence, as a mask for each step is slow."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        return input * super().forward(input.new_ones(input.shape[0], 1, input.shape[2]))


class FeatureSum(nn.Module):
    """The sum of one embedding for each column of the input; `sizes` counts their values."""

    offsets: Tensor

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(sum(sizes), width, mode="sum")
        nn.init.normal_(self.table.weight, std=0.5 * len(sizes) ** -0.5)
        self.register_buffer("offsets", torch.tensor([0, *accumulate(sizes[:-1])]), False)

    def forward(self, features: Tensor) -> Tensor:
        summed = self.table((features + self.offsets).flatten(0, -2))
        return summed.unflatten(0, features.shape[:-1])


def pick(rows: Tensor, places: Tensor) -> Tensor:
    """Pick rows: (sentences, rows, width) and (sentences, picks) give (sentences, picks, width)."""
    firsts = torch.arange(len(rows), device=rows.device)[:, None] * rows.shape[1]
    return (
        rows.flatten(0, 1).index_select(0, (places + firsts).flatten()).unflatten(0, places.shape)
    )


class BiLSTM(nn.Module):
    """A two-way LSTM. It reverses by hand, as packed sequences miss torch's fused CPU kernel."""

    def __init__(self, inputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        sizes = [inputs] + [2 * width] * (depth - 1)
        self.forwards = nn.ModuleList(LSTM(size, width, batch_first=True) for size in sizes)
        self.backwards = nn.ModuleList(LSTM(size, width, batch_first=True) for size in sizes)
        self.dropout = SequenceDropout(dropout)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """Encode (sentences, steps, inputs) as (sentences, steps, 2 * width)."""
        steps = torch.arange(rows.shape[1], device=rows.device)
        mirror = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
        for ahead, back in zip(self.forwards, self.backwards):
            both = [ahead(rows)[0], pick(back(pick(rows, mirror))[0], mirror)]
            rows = self.dropout(torch.cat(both, -1))
        return rows


class Attention(nn.Module):
    """Bilinear attention over several candidates.

    Local attention is normalised within each candidate and then averaged, and global attention
    over them all. With a `window`, only symbols within that many words of the decoder's position
    are attended to, and each offset has a learned bias.
    """

    def __init__(
        self, queries: int, width: int, candidates: int, *, local: bool, window: int | None
    ) -> None:
        super().__init__()
        self.local, self.window = local, window
        self.alignment = nn.Linear(queries, width, bias=False)
        if window is not None:
            nearness = -torch.arange(-window, window + 1).abs().float()
            self.offset_bias = nn.Parameter(nearness.repeat(candidates, 1))

    def biases(self, positions: Tensor, lengths: Tensor, member: int, words: int) -> Tensor:
        """Compute what is added to the scores at each position: (sentences, words + 1, symbols)."""
        device = positions.device
        padding = torch.arange(positions.shape[1], device=device) >= lengths[:, None]
        bias = (padding * FORBIDDEN)[:, None].expand(-1, words + 1, -1)
        if self.window is None:
            return bias.contiguous()
        offsets = positions[:, None] - torch.arange(words + 1, device=device)[:, None]
        table = nn.functional.pad(self.offset_bias[member], (1, 1), value=FORBIDDEN)
        places = (offsets + self.window + 1).clamp(0, len(table) - 1)
        return bias + table.gather(0, places.flatten()).view_as(places)

    def weights(
        self, states: Tensor, position: Tensor, annotations: list[Tensor], biases: list[Tensor]
    ) -> list[Tensor]:
        """Compute each candidate's (sentences, states, symbols) of attention, one in all."""
        queries = self.alignment(states) * annotations[0].shape[-1] ** -0.5
        scores = [
            torch.baddbmm(pick(bias, position), queries, keys.transpose(1, 2))
            for keys, bias in zip(annotations, biases)
        ]
        if self.local:
            return [each.softmax(-1) / len(scores) for each in scores]
        return list(torch.cat(scores, -1).softmax(-1).split([s.shape[-1] for s in scores], -1))

    def forward(
        self, states: Tensor, position: Tensor, annotations: list[Tensor], biases: list[Tensor]
    ) -> Tensor:
        weights = self.weights(states, position, annotations, biases)
        first, *rest = (weight @ values for weight, values in zip(weights, annotations))
        return sum(rest, first)

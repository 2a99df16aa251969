"""What all our networks are built from: layers that are quick on a CPU, and even batches."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from spacy_npc.kernels.precision import kernels_suit
from spacy_npc.kernels.products import pack, project

_LEVELS = 256  # of a random byte


class KeepsPacked(nn.Module):
    """A module that keeps a packed copy of its weights, which it makes at first use.

    Whoever changes the weights must call `forget_packed`.
    """

    packed: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "packed": None}


def forget_packed(network: nn.Module) -> None:
    """Drop the packed copies of a network's weights, which have changed."""
    for module in network.modules():
        if isinstance(module, KeepsPacked) and module.packed is not None:
            module.packed = None


class Linear(KeepsPacked, nn.Linear):
    """torch's linear layer, which predicts in 16-bit integers where the kernels suit."""

    def forward(self, input: Tensor) -> Tensor:
        if not kernels_suit(self, input):
            return super().forward(input)
        self.packed = self.packed or pack(self.weight, self.bias)
        return project(input, self.packed)


class _LargeLinear(Linear):
    """A linear layer that uses the kernels only if torch has one thread, as they do."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.get_num_threads() > 1 or not kernels_suit(self, input):
            return nn.Linear.forward(self, input)
        return super().forward(input.flatten(0, -2)).unflatten(0, input.shape[:-1])


def predict_through_kernels(network: nn.Module) -> None:
    """Convert another library's linear layers in place, keeping their weights and names."""
    for layer in network.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = _LargeLinear


class Dropout(nn.Dropout):
    """Dropout that is quick on a CPU, where torch's own takes a tenth of the training time.

    It draws one random byte for each unit, so the rate is rounded to a multiple of 1/256.
    """

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * _LEVELS)
        if not (self.training and input.is_cpu and 0 < dropped < _LEVELS):
            return super().forward(input)
        bits = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.uint8)[: input.numel()].view(input.shape) >= dropped
        return input * kept.view(torch.uint8).to(input.dtype).mul_(_LEVELS / (_LEVELS - dropped))


class LSTM(nn.LSTM):
    """An LSTM that stays in float32 under mixed precision.

    Asked for bfloat16, cuDNN's may use float16, in which our unscaled gradients would underflow.
    """

    def forward(self, input: Any, hx: tuple[Tensor, Tensor] | None = None) -> Any:
        # Mixed precision is for CUDA and the CPU alone, and older torch refuses other devices here.
        with torch.autocast("cuda" if input.is_cuda else "cpu", enabled=False):
            return super().forward(input.float(), hx)


def batches_by_length(lengths: Iterable[int] | Mapping[int, int], words: int) -> list[list[int]]:
    """Group indices or keys into batches, shortest first, that pad to at most `words` words.

    A sentence longer than that is a batch of its own.
    """
    sizes = lengths if isinstance(lengths, Mapping) else dict(enumerate(lengths))
    batches: list[list[int]] = []
    for key in sorted(sizes, key=sizes.__getitem__):
        if not batches or (len(batches[-1]) + 1) * sizes[key] > words:
            batches.append([])
        batches[-1].append(key)
    return batches

"""torch layers that predict through the kernels where those suit."""

from typing import Any

import torch
from torch import Tensor, nn

from spacy_npc.kernels.products import kernels_suit, pack, project


class KeepsPacked(nn.Module):
    """A module that keeps a packed copy of its weights, which it makes at first use.

    Whoever changes the weights or the precision must call `train()`, which drops the copy.
    """

    packed: Any = None

    def train(self, mode: bool = True) -> Any:
        if mode:
            self.packed = None
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "packed": None}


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

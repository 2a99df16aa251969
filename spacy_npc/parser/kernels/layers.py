"""torch layers that predict through the kernels where those suit."""

from typing import Any

from torch import Tensor, nn

from spacy_npc.parser.kernels.products import kernels_suit, pack, project


class KeepsPacked(nn.Module):
    """Weights are packed at first use. Whoever changes them calls `train()` to drop the copy."""

    packed: Any = None

    def train(self, mode: bool = True) -> Any:
        if mode:
            self.packed = None
        return super().train(mode)


class Linear(KeepsPacked, nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not kernels_suit(self, input):
            return super().forward(input)
        self.packed = self.packed or pack(self.weight, self.bias)
        return project(input, self.packed)

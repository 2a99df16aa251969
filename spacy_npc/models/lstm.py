"""The LSTM that all our networks use."""

from typing import Any

import torch
from torch import Tensor, nn


class LSTM(nn.LSTM):
    """An LSTM that stays in float32 under mixed precision.

    Asked for bfloat16, cuDNN's may use float16, in which our unscaled gradients would underflow.
    """

    def forward(self, input: Any, hx: tuple[Tensor, Tensor] | None = None) -> Any:
        # Mixed precision is for CUDA and the CPU alone, and older torch refuses other devices here.
        with torch.autocast("cuda" if input.is_cuda else "cpu", enabled=False):
            return super().forward(input.float(), hx)

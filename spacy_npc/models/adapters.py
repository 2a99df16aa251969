"""Low-rank adapters (Hu et al. 2021): small trained matrices that are added to frozen ones.

The frozen weights never change, so for training on a CPU they are converted once: to bfloat16 where
the processor has Intel's matrix instructions (AMX), and otherwise to 8-bit integers.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.kernels.precision import integers_suit
from spacy_npc.kernels.products import (
    ByteLayer,
    as_floats,
    bytes_suit,
    pack_bytes,
    project_bytes,
)

Product = Callable[..., Tensor]  # of inputs and, by keyword, a `bias`

# The gain over torch has been measured with no more threads than this.
_MOST_THREADS = 2


class AdaptedLinear(nn.Module):
    """A linear layer whose `weight`, given a `rank`, is frozen and has `up @ down` added to it.

    The weight and the bias start unset, since they always come from a file.
    """

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self._frozen: Product | None = None
        self.weight = nn.Parameter(torch.empty(outputs, inputs), requires_grad=not rank)
        self.bias = nn.Parameter(torch.empty(outputs))
        if rank:
            self.down = nn.Parameter(torch.randn(rank, inputs) / (3 * inputs) ** 0.5)
            self.up = nn.Parameter(torch.zeros(outputs, rank))

    def merged_weight(self) -> Tensor:
        return self.weight.addmm(self.up, self.down) if self.rank else self.weight

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.rank:
            return functional.linear(inputs, self.weight, self.bias)
        lowered = functional.linear(inputs, self.down)
        is_mixed = lowered.dtype == torch.bfloat16
        if self.training and inputs.is_cpu:
            self._frozen = self._frozen or product_with(self.weight, is_mixed=is_mixed)
            outputs = self._frozen(inputs, bias=self.bias)
        else:
            outputs = functional.linear(inputs, self.weight, self.bias)
        return outputs.addmm(lowered, self.up.T)


def product_with(weight: Tensor, *, is_mixed: bool) -> Product:
    """Return the fastest stand-in for `functional.linear` with this frozen weight matrix.

    `is_mixed` says that training is in mixed precision.
    """
    has_amx = getattr(torch.cpu, "_is_amx_tile_supported", bool)()  # torch has no public way to ask
    if has_amx and is_mixed:
        weight = weight.bfloat16()  # autocast would convert it again at every step
    elif FrozenProduct.suits(weight):
        return FrozenProduct(weight)
    return partial(functional.linear, weight=weight)


class FrozenProduct:
    """Stands in for `functional.linear` with one frozen weight matrix, in 8-bit integers."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = as_floats(weight)
        self.forward, self.backward = pack_bytes(weight), pack_bytes(weight.T)

    @staticmethod
    def suits(weight: Tensor) -> bool:
        """Return whether it beats torch here."""
        is_faster = integers_suit() and weight.is_cpu and torch.get_num_threads() <= _MOST_THREADS
        return is_faster and bytes_suit(weight) and bytes_suit(weight.T)

    def __call__(self, inputs: Tensor, bias: Tensor) -> Tensor:
        return _Product.apply(inputs, bias, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, bias: Tensor, product: FrozenProduct) -> Tensor:
        context.product, values = product, as_floats(inputs)
        # The mean input is large and the same for all rows, so its share is worked out exactly.
        centre, offsets = values.mean(0), np.zeros_like(product.forward.bias)
        offsets[: len(bias)] = product.weight @ centre + as_floats(bias)
        return _project(values, product.forward._replace(centre=centre, bias=offsets))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return _project(as_floats(gradient), context.product.backward), gradient.sum(0), None


def _project(values: np.ndarray, layer: ByteLayer) -> Tensor:
    def project(rows: np.ndarray) -> Tensor:
        return torch.from_numpy(project_bytes(rows, layer)[: len(rows), : layer.width])

    first, *others = np.array_split(values, torch.get_num_threads())
    if not others:
        return project(first)
    with ThreadPoolExecutor(len(others)) as pool:
        later = pool.map(project, others)
        return torch.cat([project(first), *later])

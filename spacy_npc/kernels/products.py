"""Linear layers in 16-bit integers, which are about as precise as the half-precision weights."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.precision import current_precision
from spacy_npc.kernels.processor import HAS_AVX2
from spacy_npc.kernels.tile import COLUMNS, ROWS, Packed, multiply_tile
from spacy_npc.kernels.vectors import F32, I16, LANES, Array, Code, Value, Variable

__all__ = ["Packed"]

_HAS_WIDE_INTEGERS = HAS_AVX2
_ROWS_IN_CACHE = 32 * ROWS
_CACHE_LINE = 64


def kernels_suit(module: torch.nn.Module, inputs: Tensor) -> bool:
    """Tell whether a module should run through the kernels and not through torch.

    That takes prediction on a CPU with AVX2, in a precision that allows integers. Elsewhere torch's
    own products are the faster, or gradients are wanted.
    """
    predicting = not module.training and not torch.is_grad_enabled()
    allowed = _HAS_WIDE_INTEGERS and current_precision() != "float32"
    return allowed and predicting and inputs.is_cpu and inputs.dtype == torch.float32


def aligned_empty(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """Allocate an array that starts on a cache line, so that no vector lies across two."""
    # NumPy asks for huge pages, which spares a large table most of its page faults.
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


def whole(count: int, size: int) -> int:
    """Round `count` up to a multiple of `size`."""
    return count + -count % size


def as_panels(integers: np.ndarray) -> np.ndarray:
    """Rearrange (outputs, inputs), already padded to whole panels and cells, into panels."""
    cells = integers.view(np.int32).reshape(len(integers) // COLUMNS, COLUMNS, -1).swapaxes(1, 2)
    panels = aligned_empty(cells.shape, np.int32)
    panels[:] = cells
    return panels[..., None].view(integers.dtype)


def pack(weight: Tensor, bias: Tensor | None = None) -> Packed:
    """Pack a linear layer, whose `weight` is (outputs, inputs), as 16-bit integers.

    Weights are scaled by row to at most `limit`, as inputs are, so that no sum passes 32 bits.
    """
    values = weight.detach().float().cpu().nan_to_num(0, 0, 0).numpy()
    width, depth = values.shape
    limit = min(math.isqrt((2**31 - 1) // (depth + 1)), 2**15 - 1)
    values = np.pad(values, [(0, -width % COLUMNS), (0, -depth % LANES)])
    scales = np.maximum(np.abs(values).max(axis=1), np.float32(1e-30)) / np.float32(limit)
    integers = np.rint(values / scales[:, None]).astype(np.int16, order="C")
    offsets = np.zeros_like(scales)
    offsets[:width] = 0 if bias is None else bias.detach().cpu().numpy()
    return Packed(as_panels(integers), scales, offsets, limit, width)


def project(values: Tensor, layer: Packed) -> Tensor:
    """Apply a packed layer to a tensor of (rows, inputs), and return (rows, outputs)."""
    return torch.from_numpy(multiply(values.numpy(), layer)[: len(values), : layer.width])


def multiply(values: np.ndarray, layer: Packed, spare_rows: int = 0) -> np.ndarray:
    """Apply a packed layer to an array. The result has spare rows and columns, for whole tiles."""
    if spare := -values.shape[1] % LANES:
        values = np.pad(values, [(0, 0), (0, spare)])
    output = aligned_empty((whole(len(values) + spare_rows, ROWS), len(layer.scales)))
    cells = np.empty((_ROWS_IN_CACHE, layer.panels.shape[1]), np.int32)
    scales = np.zeros(_ROWS_IN_CACHE, np.float32)
    _multiply(np.ascontiguousarray(values), layer, cells, scales, output)
    return output


@vector_kernel
def _multiply(
    code: Code, values: Array, layer: Any, cells: Array, scales: Array, output: Array
) -> None:
    rows, depth = values.shape
    for block in code.range(0, rows, _ROWS_IN_CACHE):
        count = (rows - block).at_most(_ROWS_IN_CACHE)
        for row in code.range(0, count):
            top = Variable(code.constant(1e-30))
            for at in code.range(0, depth, LANES):
                top.value = abs(values.load(block + row, at)).at_least(top.value)
            factor = layer.limit.to(F32) / top.value.reduced(Value.at_least)
            scales.store(1 / factor, row)
            for at in code.range(0, depth, LANES):
                cells.store((values.load(block + row, at) * factor).rounded().to(I16), row, at // 2)
        for panel in code.range(0, layer.panels.shape[0]):
            for row in code.range(0, count, ROWS):
                multiply_tile(code, cells, scales, layer, output.from_row(block), row, panel)

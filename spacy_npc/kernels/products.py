"""Linear layers in integers: small ones in 16 bits, and large ones in 8.

16 bits are about as precise as half-precision weights. Results in 8 bits are off by about 2%.
A few of a BERT's features are tens of times larger than the rest, and would leave them only a few
of a byte's 256 levels. So inputs are centred, and they and the weights are rotated by a Hadamard
matrix, which spreads each feature over 128 (Ashkboos et al. 2024) and changes no product.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.tile import COLUMNS, ROWS, Packed, multiply_tile
from spacy_npc.kernels.vectors import F32, I8, I16, I32, LANES, Array, Code, Value, Variable, gelu

_ROWS_IN_CACHE = 32 * ROWS
_CACHE_LINE = 64

BLOCK = 128
ZERO = 128  # inputs are unsigned
# Without VNNI, eight products are summed in 16 bits, which is a third faster than widening each
# pair. They fit if the weights of either sign add up to at most 128, and rounding can add 4.
_MOST_IN_EIGHT = 124
# A smaller layer gains too little time, and has too few inputs for their errors to cancel.
_LEAST_WEIGHTS = 100_000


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


class ByteLayer(NamedTuple):
    """A linear layer's weights, packed as 8-bit integers."""

    panels: np.ndarray  # as in `Packed`
    scales: np.ndarray
    bias: np.ndarray
    starts: np.ndarray  # (padded outputs,): what cancels the inputs' offset
    centre: np.ndarray  # (inputs,)
    block: int  # how many inputs are rotated together: `BLOCK`, or 1 for none
    width: int


class Scratch(NamedTuple):
    """Working memory for `multiply_bytes`: the rounded inputs, and each row's scale."""

    cells: np.ndarray  # (rows in whole tiles, inputs / 4)
    scales: np.ndarray
    rotated: np.ndarray  # (inputs,)

    @classmethod
    def of(cls, rows: int, depth: int) -> "Scratch":
        rows = whole(rows, ROWS)
        # The spare cache line keeps a tile's rows out of one another's sets.
        cells = np.empty((rows, depth // 4 + 16), np.int32)
        return cls(cells, np.zeros(rows, np.float32), aligned_empty((depth,)))


def bytes_suit(weight: Tensor) -> bool:
    """Tell whether a layer is large enough to gain from 8 bits."""
    return weight.numel() >= _LEAST_WEIGHTS and not weight.shape[1] % LANES


def as_floats(values: Tensor) -> np.ndarray:
    """Return a tensor's values as a contiguous float32 array on the CPU."""
    return values.detach().float().cpu().contiguous().numpy()


def pack_bytes(
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    centre: np.ndarray | None = None,
    rotate: bool = True,
) -> ByteLayer:
    """Pack a linear layer, whose `weight` is (outputs, inputs), for `project_bytes`.

    `centre` is a typical input, whose share of the product stays exact. Turn `rotate` off where the
    caller rounds the inputs itself.
    """
    (width, depth), padded = weight.shape, whole(len(weight), COLUMNS)
    integers, starts = np.zeros((padded, depth), np.int8), np.zeros(padded, np.int32)
    scales, offsets = np.zeros((2, padded), np.float32)
    offsets[:width] = 0 if bias is None else as_floats(bias)
    centre = np.zeros(depth, np.float32) if centre is None else centre
    block = BLOCK if rotate and not depth % BLOCK else 1
    layer = ByteLayer(integers, scales, offsets, starts, centre, block, width)
    _round_weights(as_floats(weight), layer, aligned_empty((depth,)))
    return layer._replace(panels=as_panels(integers))


def project_bytes(values: np.ndarray, layer: ByteLayer, kind: type = np.float32) -> np.ndarray:
    """Apply a packed layer to (rows, inputs), and return an array with spare rows and columns.

    Where `kind` is `np.int16`, the results are rounded, and clipped to that type's range.
    """
    output = aligned_empty((whole(len(values) + 1, ROWS), len(layer.scales)), kind)
    inputs, scratch = np.ascontiguousarray(values), Scratch.of(*values.shape)
    multiply_bytes(inputs, len(values), layer, scratch, output, 0)
    return output


def _rotate(code: Code, row: Array, size: Value) -> None:
    """Multiply each block of a row, in place, by the Hadamard matrix of ones and minus ones."""
    with code.when(size > 1):
        for block in code.range(0, row.shape[0], BLOCK):
            places = [block + at for at in range(0, BLOCK, LANES)]
            vectors = [row.load(at) for at in places]
            for distance in (1, 2, 4, 8):
                signs = code.constant([-1 if lane & distance else 1 for lane in range(LANES)])
                vectors = [each.times_plus(signs, each.swapped(distance)) for each in vectors]
            for distance in (1, 2, 4):
                vectors = [
                    vectors[at ^ distance] - each
                    if at & distance
                    else vectors[at ^ distance] + each
                    for at, each in enumerate(vectors)
                ]
            for at, vector in zip(places, vectors):
                row.store(vector, at)


@vector_kernel
def _round_weights(code: Code, weight: Array, layer: Any, rotated: Array) -> None:
    """Rotate, scale and round the weights into `layer`, whose panels are still plain rows."""
    rows, depth = weight.shape
    for row in code.range(0, rows):
        top, exact = Variable(code.constant(1e-30)), Variable(code.constant(0))
        for at in code.range(0, depth, LANES):
            exact.value = weight.load(row, at).times_plus(layer.centre.load(at), exact.value)
            rotated.store(weight.load(row, at), at)
        _rotate(code, rotated, layer.block)
        for at in code.range(0, depth, LANES):
            for side in (rotated.load(at).at_least(0), (0 - rotated.load(at)).at_least(0)):
                for distance in (1, 4, 8):  # the lanes that `tile.add_products` sums
                    side += side.swapped(distance)
                top.value = side.at_least(top.value)
        scale = top.value.reduced(Value.at_least) / _MOST_IN_EIGHT
        factor, total = 1 / scale, Variable(code.constant(0, I32))
        for at in code.range(0, depth, LANES):
            rounded = (rotated.load(at) * factor).rounded()
            layer.panels.store(rounded.to(I8), row, at)
            total.value += rounded
        layer.scales.store(scale / layer.block.to(F32), row)
        layer.bias.store(layer.bias.item(row) + exact.value.reduced(Value.__add__), row)
        layer.starts.store(total.value.reduced(Value.__add__) * -ZERO, row)


def as_bytes(values: Value, factor: Any, offset: int = ZERO) -> Value:
    """Scale floats and round them to bytes. Adding 2**23 leaves the integer in the last bits."""
    return values.times_plus(factor, 2**23 + offset).bits_as(I32, LANES).to(I8)


@vector_kernel
def multiply_bytes(
    code: Code,
    values: Array,
    rows: Value,
    layer: Any,
    scratch: Sequence[Array],
    output: Array,
    through_gelu: Value,
) -> None:
    """Apply a packed layer to the first `rows` of `values`, and then GELU if that is asked for.

    `output` needs rows for whole tiles.
    """
    cells, scales, rotated = scratch
    depth = values.shape[1]
    rotated = rotated.columns(0, depth)
    for row in code.range(0, rows):
        for at in code.range(0, depth, LANES):
            rotated.store(values.load(row, at) - layer.centre.load(at), at)
        _rotate(code, rotated, layer.block)
        top = Variable(code.constant(0, I32))
        for at in code.range(0, depth, LANES):  # sizes compare as their bits do, and sooner
            top.value = (rotated.load(at).bits_as(I32, LANES) & 0x7FFFFFFF).at_least(top.value)
        scale = top.value.reduced(Value.at_least).bits_as(F32, 1).at_least(1e-30) / (ZERO - 1)
        scales.store(scale, row)
        factor = 1 / scale
        for at in code.range(0, depth, LANES):
            cells.viewed_as(I8).store(as_bytes(rotated.load(at), factor), row, at)
    for panel in code.range(0, layer.panels.shape[0]):
        for first in code.range(0, rows, ROWS):
            multiply_tile(code, cells, scales, layer, output, first, panel)
            if output.element == F32:
                with code.when(through_gelu > 0):
                    _through_gelu(code, output.from_row(first), panel * COLUMNS)


def _through_gelu(code: Code, tile: Array, column: Value) -> None:
    for row in code.range(0, ROWS, 3):  # several at once, since each is one long chain
        for place in [
            (row + at, column + to) for at in range(3) for to in range(0, COLUMNS, LANES)
        ]:
            tile.store(gelu(tile.load(*place)), *place)

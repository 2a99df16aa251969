"""Linear layers in 8-bit integers, whose results are off by about 2%.

A few of a BERT's features are tens of times larger than the rest, and would leave them only a few
of the 256 levels. So inputs are centred, and they and the weights are rotated by a Hadamard
matrix, which spreads each feature over 128 (Ashkboos et al. 2024) and changes no product.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.exponentials import gelu
from spacy_npc.kernels.precision import current_precision
from spacy_npc.kernels.products import aligned_empty, as_panels, whole
from spacy_npc.kernels.tile import COLUMNS, ROWS, multiply_tile
from spacy_npc.kernels.vectors import F32, I8, I32, LANES, Array, Code, Value, Variable

BLOCK = 128
ZERO = 128  # inputs are unsigned
# Without VNNI, eight products are summed in 16 bits, which is a third faster than widening each
# pair. They fit if the weights of either sign add up to at most 128, and rounding can add 4.
_MOST_IN_EIGHT = 124
# A smaller layer gains too little time, and has too few inputs for their errors to cancel.
_LEAST_WEIGHTS = 100_000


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
    """Tell whether a layer is large enough to gain from 8 bits, and the precision allows it."""
    is_large = weight.numel() >= _LEAST_WEIGHTS and not weight.shape[1] % LANES
    return is_large and current_precision() == "int8"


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

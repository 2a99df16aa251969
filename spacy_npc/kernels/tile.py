"""The innermost block of an integer matrix product, in 16 bits or in 8.

The sums are exact, so the processor's instructions and the width of its vectors change no result.
"""

from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from spacy_npc.kernels.precision import HAS_AVX2, HAS_AVX512, HAS_VNNI
from spacy_npc.kernels.vectors import F32, I8, I16, I32, Array, Code, Value, Variable, vector_of

_LANES = 16 if HAS_AVX512 else 8
# Twelve sums and their operands fill the sixteen vector registers of AVX2.
ROWS, COLUMNS = 6, 2 * _LANES
# A cell is 32 bits of neighbouring inputs, or of their weights. A step takes so many cells.
STEP_CELLS = 4
_PAIRS_OF_SHORTS = "x86.avx512.pmaddw.d.512" if HAS_AVX512 else "x86.avx2.pmadd.wd"
_PAIRS_OF_BYTES = "x86.avx512.pmaddubs.w.512" if HAS_AVX512 else "x86.avx2.pmadd.ub.sw"


class Packed(NamedTuple):
    """A linear layer's weights, packed as 16-bit integers of at most `limit` in size."""

    panels: np.ndarray  # (outputs / COLUMNS, cells, COLUMNS, weights in a cell), padded with zeros
    scales: np.ndarray  # (padded outputs,)
    bias: np.ndarray  # (padded outputs,)
    limit: int
    width: int


def _add_pairs(code: Code, first: Value, second: Value) -> Value:
    """Multiply 16-bit lanes, and add each pair of neighbouring products into 32 bits."""
    first, second = (each.bits_as(I16, 2 * _LANES) for each in (first, second))
    if HAS_AVX2:
        return code.instruction(_PAIRS_OF_SHORTS, vector_of(I32, _LANES), first, second)
    products = first.to(I32) * second.to(I32)
    return reduce(add, (products.shuffled(range(at, 2 * _LANES, 2)) for at in (0, 1)))


def add_products(
    code: Code, total: Value, cells: list[Value], weights: list[Value], *, fused: bool = HAS_VNNI
) -> Value:
    """Add the products of some cells of one input row with their weights to `total`.

    Bytes are unsigned in `cells` and signed in `weights`.
    """
    are_bytes = weights[0].element == I8
    if fused:
        # The saturating forms, since LLVM splits the others in two. No sum reaches the limit.
        name = f"x86.avx512.vpdp{'bus' if are_bytes else 'wss'}ds.{32 * _LANES}"
        for cell, weight in zip(cells, weights):
            operands = total, cell.spread(_LANES), weight.bits_as(I32, _LANES)
            total = code.instruction(name, total.llvm.type, *operands)
        return total
    spread = [cell.spread(_LANES) for cell in cells]
    if not are_bytes:
        return reduce(add, (_add_pairs(code, *each) for each in zip(spread, weights)), total)
    # Weights are scaled so that these eight products fit in 16 bits: see `products.py`.
    shorts = vector_of(I16, 2 * _LANES)
    pairs = (
        code.instruction(_PAIRS_OF_BYTES, shorts, cell.bits_as(I8, 4 * _LANES), weight)
        for cell, weight in zip(spread, weights)
    )
    return total + _add_pairs(code, reduce(add, pairs), code.constant(1, I16, 2 * _LANES))


def load_weights(panels: Array, panel: Value, cell: Value, half: int) -> Value:
    """Load the weights that one cell of inputs has in one half of a panel's columns."""
    in_cell = 32 // panels.element.width
    return panels.load(
        panel, cell * (COLUMNS * in_cell) + half * _LANES * in_cell, lanes=in_cell * _LANES
    )


def new_sums(code: Code) -> list[Variable]:
    """Make the zeroed sums for one row of a panel."""
    return [Variable(code.constant(0, I32, _LANES)) for _ in range(COLUMNS // _LANES)]


def store_sums(
    sums: list[Variable], scale: Value, layer: Any, panel: Value, output: Array, row: Any
) -> None:
    """Scale one row's integer sums back to floats, add the bias, and store them."""
    for half, total in enumerate(sums):
        column = panel * COLUMNS + half * _LANES
        own_scale, bias = (each.load(column, lanes=_LANES) for each in (layer.scales, layer.bias))
        value = total.value.to(F32).times_plus(scale * own_scale, bias)
        if output.element == I16:
            value = value.at_least(-(2**15)).at_most(2**15 - 1).rounded().to(I16)
        output.store(value, row, column)


def multiply_tile(
    code: Code,
    cells: Array,
    scales: Array,
    layer: Any,
    output: Array,
    first_row: Value,
    panel: Value,
) -> None:
    """Fill `ROWS` rows of one panel's columns."""
    panels, sums = layer.panels, [new_sums(code) for _ in range(ROWS)]
    if panels.element == I8:
        for totals in sums:
            for half, total in enumerate(totals):
                total.value = layer.starts.load(panel * COLUMNS + half * _LANES, lanes=_LANES)
    # Each tile asks for a share of the next panel, which may be as far away as main memory.
    share = ((first_row // ROWS) & (STEP_CELLS * COLUMNS // 16 - 1)) * (512 // panels.element.width)
    for cell in code.range(0, panels.shape[1], STEP_CELLS):
        panels.prefetch(panel + 1, cell * (COLUMNS * 32 // panels.element.width) + share)
        steps = [cell + step for step in range(STEP_CELLS)]
        weights = [[load_weights(panels, panel, at, half) for at in steps] for half in (0, 1)]
        for row, totals in enumerate(sums):
            inputs = [cells.item(first_row + row, at) for at in steps]
            for total, own in zip(totals, weights):
                total.value = add_products(code, total.value, inputs, own)
    for row, totals in enumerate(sums):
        store_sums(totals, scales.item(first_row + row), layer, panel, output, first_row + row)

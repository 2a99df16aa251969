"""A weighted sum of scattered rows, which is all that scoring one state takes.

Numba's own loops would store and reload the sums for every row. These stay in registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from spacy_npc.parser.kernels.tile import FLOATS, LANES, spread

_BLOCK = 8 * LANES


def _sum_block(lanes: int, vectors: int) -> Any:
    """Code that fills `vectors` times `lanes` columns from a given one. Nothing is checked."""
    kind = FLOATS if lanes > 1 else ir.FloatType()

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses, weights, output = (
            context.make_array(array)(context, builder, value).data
            for array, value in zip(signature.args[:3], arguments)
        )
        count, first = arguments[3:]

        def places(row: Any) -> list[Any]:
            start = builder.bitcast(builder.gep(row, [first]), kind.as_pointer())
            return [builder.gep(start, [first.type(each)]) for each in range(vectors)]

        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(vectors)]
        with cgutils.for_range(builder, count) as loop:
            address, weight = (
                builder.load(builder.gep(each, [loop.index])) for each in (addresses, weights)
            )
            weight = spread(builder, weight) if lanes > 1 else weight
            for total, place in zip(sums, places(builder.inttoptr(address, output.type))):
                step = builder.fmul(builder.load(place, align=4), weight, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), step, flags=["contract"]), total)
        for total, place in zip(sums, places(output)):
            builder.store(builder.load(total), place, align=4)
        return context.get_dummy_value()

    @intrinsic
    def block(_: Any, addresses: Any, weights: Any, output: Any, count: Any, first: Any) -> Any:
        return types.void(addresses, weights, output, types.intp, types.intp), emit

    return block


_sum_columns, _sum_column = _sum_block(LANES, _BLOCK // LANES), _sum_block(1, 1)


@njit(inline="always")
def sum_weighted(
    addresses: np.ndarray, weights: np.ndarray, count: int, output: np.ndarray
) -> None:
    """Of the first `count` rows, each given by the address of as many floats as `output` has."""
    width = len(output)
    if width < _BLOCK:
        for column in range(width):
            _sum_column(addresses, weights, output, count, column)
    else:
        for column in range(0, width, _BLOCK):  # the last block overlaps the one before
            _sum_columns(addresses, weights, output, count, min(column, width - _BLOCK))


@njit(inline="always")
def address_of(table: np.ndarray, row: int, slot: int) -> int:
    return np.int64(table.ctypes.data) + row * table.strides[0] + slot * table.strides[1]

"""The sum of scattered rows, which is a state's hidden layer.

Numba's own loops would store and reload the sums for every row. These stay in registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

_LANES, _VECTORS = 8, 8
_BLOCK = _LANES * _VECTORS


def _block_adder(kind: Any, count: int) -> Any:
    """Code that fills `count` values of this kind, from a given column. Nothing is checked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses, output = (
            context.make_array(array)(context, builder, value)
            for array, value in zip(signature.args[:2], arguments)
        )
        column = arguments[2]

        def places(row: Any) -> list[Any]:
            start = builder.bitcast(builder.gep(row, [column]), kind.as_pointer())
            return [builder.gep(start, [column.type(each)]) for each in range(count)]

        sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(count)]
        with cgutils.for_range(builder, addresses.nitems) as loop:
            address = builder.load(builder.gep(addresses.data, [loop.index]))
            for total, place in zip(sums, places(builder.inttoptr(address, output.data.type))):
                builder.store(
                    builder.fadd(builder.load(total), builder.load(place, align=4)), total
                )
        for total, place in zip(sums, places(output.data)):
            builder.store(builder.load(total), place, align=4)
        return context.get_dummy_value()

    @intrinsic
    def add_block(_: Any, addresses: Any, output: Any, column: Any) -> Any:
        return types.void(addresses, output, types.intp), emit

    return add_block


_add_columns = _block_adder(ir.VectorType(ir.FloatType(), _LANES), _VECTORS)
_add_column = _block_adder(ir.FloatType(), 1)


@njit(inline="always")
def add_rows(addresses: np.ndarray, output: np.ndarray) -> None:
    """Each row is given by the address of as many floats as `output` has."""
    width = len(output)
    if width < _BLOCK:
        for column in range(width):
            _add_column(addresses, output, column)
    else:
        for column in range(0, width, _BLOCK):  # the last block overlaps the one before
            _add_columns(addresses, output, min(column, width - _BLOCK))


@njit(inline="always")
def address_of(table: np.ndarray, row: int, slot: int) -> np.int64:
    return np.int64(table.ctypes.data) + row * table.strides[0] + slot * table.strides[1]

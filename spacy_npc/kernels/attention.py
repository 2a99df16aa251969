"""Self-attention over windows (sentences, or parts of long ones) that lie end to end.

Sixteen queries share a vector, so that the softmax needs no sum across lanes.
"""

import math

import numpy as np

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.exponentials import LOG2_E, power_of_two
from spacy_npc.kernels.processor import HAS_AVX512
from spacy_npc.kernels.products import aligned_zeros
from spacy_npc.kernels.vectors import LANES, Array, Code, Value, Variable

# Enough sums to keep the multipliers busy, and few enough for the registers.
_SUMS = 8 if HAS_AVX512 else 4
HEAD_MULTIPLE = 2 * LANES


class Attention:
    """Attends within each window. `bounds` has the windows' first rows, and the last's end."""

    def __init__(self, bounds: np.ndarray, head_width: int) -> None:
        self._bounds = bounds.astype(np.int64)
        self._factor = np.float32(LOG2_E / math.sqrt(head_width))
        self._queries = aligned_zeros((head_width, LANES))
        self._weights = aligned_zeros((int(np.diff(bounds).max()) + _SUMS, LANES))

    def __call__(self, packed: np.ndarray, output: np.ndarray) -> None:
        """Fill `output` from `packed`, each row of which has a query, a key and a value.

        Both arrays need 16 spare rows.
        """
        _attend(packed, self._bounds, self._factor, self._queries, self._weights, output)


def _new_sums(code: Code, count: int) -> list[Variable]:
    return [Variable(code.constant(0)) for _ in range(count)]


@vector_kernel
def _attend(
    code: Code,
    packed: Array,
    bounds: Array,
    factor: Value,
    queries: Array,
    weights: Array,
    output: Array,
) -> None:
    width, head_width = output.shape[1], queries.shape[0]
    for window in code.range(0, bounds.shape[0] - 1):
        start = bounds.item(window)
        length, own = bounds.item(window + 1) - start, packed.from_row(start)
        for head in code.range(0, width, head_width):
            for first in code.range(0, length, LANES):
                count = (length - first).at_most(LANES)
                _gather_queries(code, own.from_row(first), count, head, width, queries)
                _score(code, own, length, width + head, queries, weights)
                _soften(code, length, factor, weights)
                mixed = output.from_row(start + first).columns(head, head_width)
                _mix(code, own.columns(2 * width + head, head_width), length, weights, count, mixed)


def _gather_queries(
    code: Code, packed: Array, count: Value, head: Value, width: Value, queries: Array
) -> None:
    """Copy one head's queries into columns, and prefetch these rows' part of the next head."""
    head_width = queries.shape[0]
    for row in code.range(0, count):
        for block in code.range(0, head_width, LANES):
            for part in range(3):
                packed.prefetch(row, part * width + head + head_width + block)
            for at in (block + each for each in range(LANES)):
                queries.store(packed.item(row, head + at), at * LANES + row)


def _score(
    code: Code, packed: Array, length: Value, column: Value, queries: Array, weights: Array
) -> None:
    """Fill each row of `weights` with one key's products with the sixteen queries."""
    for key in code.range(0, length, _SUMS):
        sums = _new_sums(code, _SUMS)
        for block in code.range(0, queries.shape[0], 8):
            for at in (block + each for each in range(8)):
                query = queries.load(at * LANES)
                for row, total in enumerate(sums):
                    total.value = query.times_plus(packed.item(key + row, column + at), total.value)
        for row, total in enumerate(sums):
            weights.store(total.value, (key + row) * LANES)


def _soften(code: Code, length: Value, factor: Value, weights: Array) -> None:
    """Turn the scores into a softmax's numerators, and store 1 / their sum in the next row."""
    top, total = Variable(weights.load(0)), Variable(code.constant(0))
    for at in code.range(0, length * LANES, LANES):
        top.value = weights.load(at).at_least(top.value)
    for at in code.range(0, length * LANES, LANES):
        weight = power_of_two((weights.load(at) - top.value) * factor)
        weights.store(weight, at)
        total.value += weight
    weights.store(1 / total.value, length * LANES)  # which `_mix` applies


def _mix(
    code: Code, values: Array, length: Value, weights: Array, count: Value, output: Array
) -> None:
    """Write each query's weighted sum of the values.

    Rows past `count` are written too. Each belongs to a later window, or is spare.
    """
    rows = _SUMS // 2
    for first in code.range(0, count, rows):
        for at in code.range(0, output.shape[1], HEAD_MULTIPLE):
            sums = [_new_sums(code, 2) for _ in range(rows)]
            for key in code.range(0, length):
                halves = [values.load(key, at + half) for half in (0, LANES)]
                for row, totals in enumerate(sums):
                    weight = weights.item(key * LANES + first + row)
                    for total, value in zip(totals, halves):
                        total.value = value.times_plus(weight, total.value)
            for row, totals in enumerate(sums):
                share = weights.item(length * LANES + first + row)
                for total, half in zip(totals, (0, LANES)):
                    output.store(total.value * share, first + row, at + half)

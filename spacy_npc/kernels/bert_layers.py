"""A BERT's layers in 8 bits, over windows (sentences, or parts of long ones) end to end."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.precision import HAS_AVX512
from spacy_npc.kernels.products import (
    BLOCK,
    ByteLayer,
    Scratch,
    aligned_empty,
    aligned_zeros,
    as_floats,
    multiply_bytes,
    pack_bytes,
)
from spacy_npc.kernels.vectors import F32, LANES, LOG2_E, Array, Code, Value, Variable, power_of_two

# Few enough for their activations to stay in the processor's cache.
_PIECES_AT_ONCE = 200

# Enough sums to keep the multipliers busy, and few enough for the registers.
_SUMS = 8 if HAS_AVX512 else 4
HEAD_MULTIPLE = 2 * LANES


class Norm(NamedTuple):
    """The parameters of a layer normalisation."""

    gain: np.ndarray
    shift: np.ndarray
    epsilon: np.float32


class _Layer(NamedTuple):
    linears: list[ByteLayer]  # query, key and value; attended; widen; narrow
    norms: list[Norm]


def shape_suits(width: int, inner_width: int, heads: int) -> bool:
    """Tell whether a BERT of these sizes can run in 8 bits."""
    return not (width % BLOCK or inner_width % BLOCK or width % (heads * HEAD_MULTIPLE))


class ByteLayers:
    """A packed copy of the layers of `models.bert`, which runs them in 8 bits.

    Each product's typical input is measured on `sample`, a fixed set of embedded pieces in windows
    of `lengths`, so the same weights always give the same integers.
    """

    def __init__(self, layers: Iterable[Any], sample: Tensor, lengths: Sequence[int]) -> None:
        self._layers: list[_Layer] = []
        states, bounds = as_floats(sample).copy(), np.cumsum([0, *lengths])
        for layer in layers:
            self._heads, self._inner_width = layer.heads, len(layer.widen.bias)
            norms = [
                Norm(as_floats(norm.weight), as_floats(norm.bias), np.float32(norm.eps))
                for norm in (layer.attention_norm, layer.output_norm)
            ]
            packed, unpacked = _Layer([], norms), [layer.query_key_value, layer.attended]
            unpacked += layer.widen, layer.narrow
            self._run([packed], states, bounds, unpacked)
            self._layers.append(packed)

    def __call__(
        self, states: Tensor, lengths: Sequence[int], layers: slice = slice(None)
    ) -> Tensor:
        """Run the layers on `states`, which is (pieces, width) and is changed in place."""
        rows, chosen = states.numpy(), self._layers[layers]
        for bounds in _runs(lengths):
            self._run(chosen, rows[bounds[0] : bounds[-1]], np.array(bounds) - bounds[0])
        return states

    def _run(
        self, layers: list[_Layer], states: np.ndarray, bounds: np.ndarray, unpacked: Sequence = ()
    ) -> None:
        """Run the layers on some windows. Any `unpacked` ones are packed as their inputs arrive."""
        rows, width = states.shape
        # The spare cache line keeps a window's keys out of one another's sets.
        widths = 3 * width + LANES, width, self._inner_width, width
        packed, mixed, inner, change = (aligned_empty((rows + LANES, each)) for each in widths)
        packed[rows:] = 0
        scratch = Scratch.of(rows, max(width, self._inner_width))
        attend = Attention(bounds, width // self._heads)

        def linear(number: int, inputs: np.ndarray, output: np.ndarray, gelu: int = 0) -> None:
            if unpacked:
                weight, bias = unpacked[number].merged_weight(), unpacked[number].bias
                linears.append(pack_bytes(weight, bias, centre=inputs[:rows].mean(0)))
            multiply_bytes(inputs, rows, linears[number], scratch, output, gelu)

        for linears, norms in layers:  # noqa: B007
            linear(0, states, packed)
            attend(packed, mixed)
            linear(1, mixed, change)
            _add_and_normalise(states, change, norms[0])
            linear(2, states, inner, gelu=1)
            linear(3, inner, change)
            _add_and_normalise(states, change, norms[1])


def _runs(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Split the windows into runs of about equal size, and yield each run's bounds."""
    bounds = [0, *accumulate(lengths)]
    count = min(max(round(bounds[-1] / _PIECES_AT_ONCE), 1), len(lengths))
    for first, last in pairwise(len(lengths) * run // count for run in range(count + 1)):
        yield bounds[first : last + 1]


@vector_kernel
def _add_and_normalise(code: Code, states: Array, change: Array, norm: Any) -> None:
    """Add `change` to `states`, and apply layer normalisation to the sum, in place."""
    rows, width = states.shape
    for row in code.range(0, rows):
        total, squares = Variable(code.constant(0)), Variable(code.constant(0))
        for at in code.range(0, width, LANES):
            value = states.load(row, at) + change.load(row, at)
            states.store(value, row, at)
            total.value += value
            squares.value = value.times_plus(value, squares.value)
        mean, square = (
            each.value.reduced(Value.__add__) / width.to(F32) for each in (total, squares)
        )
        factor = 1 / code.call("sqrt", (square - mean * mean).at_least(0) + norm.epsilon)
        for at in code.range(0, width, LANES):
            value = (states.load(row, at) - mean) * factor
            states.store(value.times_plus(norm.gain.load(at), norm.shift.load(at)), row, at)


class Attention:
    """Attends within each window. `bounds` has the windows' first rows, and the last's end.

    Sixteen queries share a vector, so that the softmax needs no sum across lanes.
    """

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

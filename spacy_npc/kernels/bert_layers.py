"""A BERT's layers in 8 bits, over windows that lie end to end."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from spacy_npc.kernels.attention import HEAD_MULTIPLE, Attention
from spacy_npc.kernels.byte_products import (
    BLOCK,
    ByteLayer,
    Scratch,
    as_floats,
    multiply_bytes,
    pack_bytes,
)
from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.precision import current_precision
from spacy_npc.kernels.products import aligned_empty
from spacy_npc.kernels.vectors import F32, LANES, Array, Code, Value, Variable

# Few enough for their activations to stay in the processor's cache.
_PIECES_AT_ONCE = 200


class Norm(NamedTuple):
    """The parameters of a layer normalisation."""

    gain: np.ndarray
    shift: np.ndarray
    epsilon: np.float32


class _Layer(NamedTuple):
    linears: list[ByteLayer]  # query, key and value; attended; widen; narrow
    norms: list[Norm]


def shape_suits(width: int, inner_width: int, heads: int) -> bool:
    """Tell whether a BERT of these sizes can run in 8 bits, and the precision allows it."""
    fits = not (width % BLOCK or inner_width % BLOCK or width % (heads * HEAD_MULTIPLE))
    return fits and current_precision() == "int8"


class ByteLayers:
    """A packed copy of the layers of `nn.bert`, which runs them in 8 bits.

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

"""An LSTM over sentences of any lengths, without padding."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from torch import Tensor

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.products import (
    ZERO,
    ByteLayer,
    Packed,
    aligned_empty,
    aligned_zeros,
    as_bytes,
    bytes_suit,
    multiply,
    pack,
    pack_bytes,
    project_bytes,
    whole,
)
from spacy_npc.kernels.tile import ROWS, multiply_tile
from spacy_npc.kernels.vectors import F32, I8, I16, LANES, Array, Code, Value, sigmoid, tanh


class Timetable(NamedTuple):
    """The order in which an LSTM steps through a batch of sentences.

    The longest come first, so that those which reach a position are always the first few.
    """

    starts: np.ndarray
    lengths: np.ndarray
    reaching: np.ndarray  # (positions,): how many sentences

    @classmethod
    def of(cls, lengths: Sequence[int]) -> "Timetable":
        sizes = np.array(lengths, dtype=np.int64)
        order = np.argsort(-sizes)
        reaching = len(sizes) - np.bincount(sizes).cumsum()[:-1]
        return cls((sizes.cumsum() - sizes)[order], sizes[order], reaching)


Layer = Packed | ByteLayer


def pack_lstm(
    from_input: Tensor, from_state: Tensor, bias: Tensor, more_bias: Tensor
) -> tuple[Layer, Layer]:
    """Pack the parameters of one direction of torch's LSTM, in 8 bits if those suit."""
    if bytes_suit(from_input) and bytes_suit(from_state):
        return pack_bytes(from_input, bias + more_bias), pack_bytes(from_state, rotate=False)
    return pack(from_input, bias + more_bias), pack(from_state)


def run_lstm(
    vectors: np.ndarray,
    timetable: Timetable,
    from_input: Layer,
    from_state: Layer,
    backwards: bool,
    output: np.ndarray,
) -> None:
    """Run one direction, into the first half of each row of `output`, or backwards the second."""
    width, rows = output.shape[1] // 2, whole(len(timetable.starts), ROWS)
    # Where the width is not whole vectors, the spare lanes read on into the next gate, and for the
    # last gate into the next row. What they make meets weights of zero.
    padded = whole(width, LANES)
    states = np.zeros((rows, from_state.panels.shape[1]), np.int32)
    if isinstance(from_input, ByteLayer):
        fresh, limit = project_bytes(vectors, from_input), ZERO - 1
        states.view(np.uint8)[:] = ZERO
    else:
        fresh, limit = multiply(vectors, from_input, spare_rows=1), cast(Packed, from_state).limit
    gates, memories = (
        aligned_zeros((rows + 1, len(from_state.scales))),
        aligned_zeros((rows, padded)),
    )
    room = gates, states, np.full(rows, 1 / limit, np.float32), memories
    if padded == width:
        _recur(fresh, timetable, from_state, int(backwards), room, output, width * backwards)
    else:
        found = aligned_empty((len(vectors), padded))
        _recur(fresh, timetable, from_state, int(backwards), room, found, 0)
        output[:, width * backwards :][:, :width] = found[:, :width]


@vector_kernel
def _recur(
    code: Code,
    fresh: Array,
    timetable: Sequence[Array],
    layer: Any,
    backwards: Value,
    room: Sequence[Array],
    output: Array,
    column: Value,
) -> None:
    (starts, lengths, reaching), (gates, states, scales, memories) = timetable, room
    width = layer.width // 4
    for time in code.range(0, reaching.shape[0]):
        active = reaching.item(time)
        for panel in code.range(0, layer.panels.shape[0]):
            for row in code.range(0, active, ROWS):
                multiply_tile(code, states, scales, layer, gates, row, panel)
        for row in code.range(0, active):
            word = starts.item(row) + code.where(backwards > 0, lengths.item(row) - 1 - time, time)
            for at in code.range(0, width, LANES):
                taken, kept, candidate, shown = (  # in torch's order
                    gates.load(row, width * gate + at) + fresh.load(word, width * gate + at)
                    for gate in range(4)
                )
                memory = sigmoid(kept) * memories.load(row, at) + sigmoid(taken) * tanh(candidate)
                state = sigmoid(shown) * tanh(memory)
                memories.store(memory, row, at)
                output.store(state, word, column + at)
                if layer.panels.element == I8:
                    states.store(as_bytes(state, ZERO - 1), row, at // 4)
                else:
                    states.store((state * layer.limit.to(F32)).rounded().to(I16), row, at // 2)

"""Score one state's actions, in vector code that is inlined into the beam search."""

from typing import Any

from numba import types

from spacy_npc.kernels import tile
from spacy_npc.kernels.products import as_bytes
from spacy_npc.kernels.vectors import (
    F32,
    I8,
    I16,
    I64,
    LANES,
    LOG2_E,
    Array,
    Code,
    Value,
    Variable,
    inlined,
    power_of_two,
)
from spacy_npc.parser import actions as act
from spacy_npc.parser import transitions as system
from spacy_npc.parser.action_scorer import STEPS, UNITS_AT_ONCE

ILLEGAL = -1e30
NEGLIGIBLE = 14.0


def _score_actions(code: Code, work: Any, first_row: Value, legal: Value) -> Value:
    """Score the actions of the state whose slots are in `work`, the search's `Workspace`.

    Each action's score minus the best one's, or `ILLEGAL`, is left in `scores`. Returns the sums of
    their exponentials, for all actions and for the shifts.
    """
    count = _find_rows(code, work, first_row)
    if work.output.panels.element == I8:
        scale = Variable(_relu_in_bytes(code, work, count))
    else:
        scale = Variable(1 / work.output.limit.to(F32))
        with code.when(work.sigmoids.shape[0] > 0):
            _sigmoid_layer(code, work, count)
        with code.when(work.sigmoids.shape[0] < 1):
            scale.value = _relu_layer(code, work, count)
    _output_layer(code, work, scale.value, legal)
    return _masses(code, work, legal)


def _find_rows(code: Code, work: Any, first_row: Value) -> Value:
    """Store the address of each slot's row, and return their number."""
    slots = work.word_rows.shape[1]
    for slot in code.range(0, slots):
        token = work.tokens.item(slot)
        word = code.where(token > system.NO_TOKEN, first_row + token, 0)
        work.addresses.store(work.word_rows.item(word, slot), slot)
    for slot in code.range(0, system.SYMBOL_SLOTS):
        address = work.symbol_rows.item(work.symbols.item(slot), slot)
        work.addresses.store(address, slots + slot)
    return slots + system.SYMBOL_SLOTS


def _relu_layer(code: Code, work: Any, count: Value) -> Value:
    """Compute the hidden layer from float rows, as 16-bit integers, and return their scale."""
    hidden, top = work.hidden, Variable(code.constant(1e-30))
    for block in code.range(0, hidden.shape[0], UNITS_AT_ONCE):
        sums = {at: Variable(code.constant(0)) for at in range(0, UNITS_AT_ONCE, LANES)}
        for slot in code.range(0, count):
            row = hidden.at_address(work.addresses.item(slot))
            for at, total in sums.items():
                total.value += row.load(block + at)
        for at, total in sums.items():
            hidden.store(total.value.at_least(0), block + at)
            top.value = total.value.at_least(top.value)
    factor = work.output.limit.to(F32) / top.value.reduced(Value.at_least)
    for unit in code.range(0, hidden.shape[0], LANES):
        work.cells.store((hidden.load(unit) * factor).rounded().to(I16), unit // 2)
    return 1 / factor


def _sum_integers(code: Code, work: Any, count: Value) -> Array:
    units = work.hidden.viewed_as(I16)
    for block in code.range(0, units.shape[0], UNITS_AT_ONCE):
        total = Variable(code.constant(0, I16, UNITS_AT_ONCE))
        for slot in code.range(0, count):
            row = units.at_address(work.addresses.item(slot)).load(block, lanes=UNITS_AT_ONCE)
            total.value = code.call("sadd.sat", total.value, row)  # sums stop at the range's ends
        units.store(total.value, block)
    return units


def _relu_in_bytes(code: Code, work: Any, count: Value) -> Value:
    """Compute the hidden layer as unsigned bytes, and return their scale."""
    units, top = _sum_integers(code, work, count), Variable(code.constant(1, I16))
    for at in code.range(0, units.shape[0], LANES):
        top.value = units.load(at).at_least(top.value)
    factor = 255 / top.value.reduced(Value.at_least).to(F32)
    for at in code.range(0, units.shape[0], LANES):
        work.cells.store(as_bytes(units.load(at).at_least(0).to(F32), factor, 0), at // 4)
    return 1 / (factor * STEPS)


def _sigmoid_layer(code: Code, work: Any, count: Value) -> None:
    units, outputs = _sum_integers(code, work, count), work.cells.viewed_as(I16)
    for unit in code.range(0, units.shape[0]):
        outputs.store(work.sigmoids.item(units.item(unit).to(I64) & 0xFFFF), unit)


def _output_layer(code: Code, work: Any, scale: Value, legal: Value) -> None:
    panels = work.output.panels
    for panel in code.range(0, panels.shape[0]):
        with code.when((work.panel_groups.item(panel).to(I64) & legal) > 0):
            sums = tile.new_sums(code)
            for cell in code.range(0, panels.shape[1], tile.STEP_CELLS):
                steps = [cell + step for step in range(tile.STEP_CELLS)]
                cells = [work.cells.item(at) for at in steps]
                for half, total in enumerate(sums):
                    weights = [tile.load_weights(panels, panel, at, half) for at in steps]
                    # One row has too few sums to hide the fused instruction's latency.
                    total.value = tile.add_products(code, total.value, cells, weights, fused=False)
            tile.store_sums(sums, scale, work.output, panel, work.scores, 0)


def _masses(code: Code, work: Any, legal: Value) -> Value:
    """Mask the illegal actions, and sum the softmax's terms for all actions and for the shifts."""
    scores, groups = work.scores, work.groups
    top = Variable(code.constant(ILLEGAL))
    for at in code.range(0, groups.shape[0], LANES):
        score = scores.load(at)
        sound = code.where(abs(score) < 1e20, score, 0)  # weights can diverge
        score = code.where((groups.load(at) & legal.to(groups.element)) > 0, sound, ILLEGAL)
        scores.store(score, at)
        top.value = score.at_least(top.value)
    best = top.value.reduced(Value.at_least)
    total, shifts = Variable(code.constant(0)), Variable(code.constant(0))
    for at in code.range(0, groups.shape[0], LANES):
        lead = scores.load(at) - best
        scores.store(lead, at)
        mass = code.where(lead < -NEGLIGIBLE, 0, power_of_two(lead * LOG2_E))
        total.value += mass
        shifts.value += code.where((groups.load(at) & act.SHIFT) > 0, mass, 0)
    return code.pair(*(each.value.reduced(Value.__add__) for each in (total, shifts)))


score_actions = inlined(_score_actions, types.UniTuple(types.float32, 2))

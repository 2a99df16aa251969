"""Beam search, compiled."""

import math

import numpy as np
from numba import njit

from spacy_npc.parser import actions as act
from spacy_npc.parser import transitions as system
from spacy_npc.parser.kernels.recurrence import sigmoid
from spacy_npc.parser.scorer import ScoreTables

NO_TAG = -1
_IDLE = -1
# Finite, because the scoring loops are compiled on the promise that they meet no infinity.
_ILLEGAL = np.float32(-1e30)
_NEGLIGIBLE = 16.0
_FAST = {"reassoc", "contract", "nsz", "arcp"}
_HASH_FACTOR = 6364136223846793005
_REMEMBERED = 256


@njit(fastmath=_FAST, error_model="numpy")
def _score_actions(
    tables: ScoreTables,
    first_row: int,
    tokens: np.ndarray,
    symbols: np.ndarray,
    hidden: np.ndarray,
    active: np.ndarray,
    scores: np.ndarray,
) -> None:
    minor, major, symbol_rows, output, bias, rows, is_sigmoid = tables
    width = len(hidden)
    for unit in range(width):
        hidden[unit] = 0
    for slot in range(system.MINOR_SLOTS + major.shape[1]):
        word = 0 if tokens[slot] == system.NO_TOKEN else rows[first_row + tokens[slot]]
        is_minor = slot < system.MINOR_SLOTS
        row = minor[word, slot] if is_minor else major[word, slot - system.MINOR_SLOTS]
        for unit in range(width):
            hidden[unit] += row[unit]
    for slot in range(0, system.SYMBOL_SLOTS, 2):
        first, second = symbol_rows[symbols[slot], slot], symbol_rows[symbols[slot + 1], slot + 1]
        for unit in range(width):
            hidden[unit] += first[unit] + second[unit]
    if is_sigmoid:
        for unit in range(width):
            hidden[unit] = sigmoid(hidden[unit])
    # A ReLU silences most units, so only the others' rows are read, four at a time.
    count = 0
    for unit in range(width):
        active[count] = unit
        count += hidden[unit] > 0
    for action in range(len(scores)):
        scores[action] = bias[action]
    for at in range(0, count - 3, 4):
        a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
        ha, hb, hc, hd = hidden[a], hidden[b], hidden[c], hidden[d]
        ra, rb, rc, rd = output[a], output[b], output[c], output[d]
        for action in range(len(scores)):
            scores[action] += ha * ra[action] + hb * rb[action] + hc * rc[action] + hd * rd[action]
    for at in range(count - count % 4, count):
        value, row = hidden[active[at]], output[active[at]]
        for action in range(len(scores)):
            scores[action] += value * row[action]


@njit
def _normalise(scores: np.ndarray, table: np.ndarray, legal: int, given_shift: int) -> float:
    """Strike out illegal actions, and return what turns the rest into log probabilities.

    Where the next word's tag is given, its shift gets the probability of all shifts together:
    a tag that surprises the model should not put it off shifting.
    """
    top = _ILLEGAL
    for action in range(len(scores)):
        if not table[action, act.GROUP] & legal:
            scores[action] = _ILLEGAL
        elif not abs(scores[action]) < 1e20:  # diverged weights must still give a tree
            scores[action] = 0
        top = max(top, scores[action])
    total = shifts = 0.0
    for action in range(len(scores)):
        if scores[action] >= top - _NEGLIGIBLE:
            mass = math.exp(scores[action] - top)
            total += mass
            shifts += mass if table[action, act.GROUP] == act.SHIFT else 0.0
    if given_shift != NO_TAG and legal & act.SHIFT:
        for action in range(len(scores)):
            if table[action, act.GROUP] == act.SHIFT:
                scores[action] = _ILLEGAL
        scores[given_shift] = top + (math.log(shifts) if shifts else -_NEGLIGIBLE)
    return math.log(total) + float(top)


@njit
def _offer(
    totals: np.ndarray, moves: np.ndarray, count: int, total: float, state: int, action: int
) -> int:
    """Insert a move into the sorted shortlist, if it makes it. Returns the new length."""
    if count == len(totals):
        if total <= totals[-1]:
            return count
        count -= 1
    at = count
    while at > 0 and totals[at - 1] < total:
        totals[at], moves[at, 0], moves[at, 1] = totals[at - 1], moves[at - 1, 0], moves[at - 1, 1]
        at -= 1
    totals[at], moves[at, 0], moves[at, 1] = total, state, action
    return count + 1


@njit
def _sign(states: np.ndarray, signatures: np.ndarray, new: int, action: int) -> None:
    """Hash what a state has built, ignoring tags, and the tags that head its stack items."""
    group = states[new, system.GROUP]
    step = 1 if group == act.SHIFT else action + 2
    signatures[new, 0] = signatures[states[new, system.PREVIOUS], 0] * _HASH_FACTOR + step
    tags = signatures[states[new, system.BELOW], 1] * _HASH_FACTOR + states[new, system.TAG]
    signatures[new, 1] = 0 if group & (act.FINISH_UNARY | act.FINISH_BINARY) else tags


@njit
def _hash_slots(tokens: np.ndarray, symbols: np.ndarray, legal: int) -> int:
    """Odd, so that 0 can mark an unused place."""
    key = legal
    for slot in range(system.TOKEN_SLOTS):
        key = key * _HASH_FACTOR + tokens[slot]
    for slot in range(system.SYMBOL_SLOTS):
        key = key * _HASH_FACTOR + symbols[slot]
    return key * _HASH_FACTOR | 1


@njit
def _shortlist(
    scores: np.ndarray, offset: float, margin: float, totals: np.ndarray, moves: np.ndarray
) -> int:
    """One state's best actions, with their log probabilities. Returns how many there are."""
    count = 0
    floor = max(float(scores.max()) - margin, float(_ILLEGAL) / 2)
    for action in range(len(scores)):
        if scores[action] >= floor:
            count = _offer(totals, moves, count, scores[action] - offset, 0, action)
    return count


@njit
def search(
    tables: ScoreTables,
    first_row: int,
    given_shifts: np.ndarray,
    table: np.ndarray,
    max_unaries: int,
    beam_width: int,
    margin: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states of one sentence's search, its finished ones, and their log probabilities.

    A hypothesis more than `margin` behind the best is dropped. Those that differ only in tags that
    no longer head a stack item are merged, which keeps the beam for differences in structure.
    """
    length = len(given_shifts)
    capacity = 2 + beam_width * 2 * length * (1 + max_unaries)
    states = system.new_states(capacity)
    signatures = np.empty((capacity, 2), dtype=np.int64)
    signatures[0, 0] = signatures[0, 1] = 0
    tokens = np.empty(system.TOKEN_SLOTS, dtype=np.int64)
    symbols = np.empty(system.SYMBOL_SLOTS, dtype=np.int64)
    hidden = np.empty(tables.output.shape[0], dtype=np.float32)
    active = np.empty(len(hidden) + 1, dtype=np.int64)
    scores = np.empty(len(table), dtype=np.float32)
    totals = np.empty(2 * beam_width - 1)  # room for those that will merge
    moves = np.empty((len(totals), 2), dtype=np.int64)
    # Hypotheses mostly differ too deep in the stack for the slots to see, and so score alike.
    known_keys = np.zeros(_REMEMBERED, dtype=np.int64)
    known_counts = np.empty(_REMEMBERED, dtype=np.int64)
    known_totals = np.empty((_REMEMBERED, len(totals)))
    known_moves = np.empty((_REMEMBERED, len(totals), 2), dtype=np.int64)
    beam, beam_totals = np.zeros(beam_width, dtype=np.int64), np.zeros(beam_width)
    size = used = 1
    while True:
        offered, finished = 0, 0
        for rank in range(size):
            state = beam[rank]
            legal = system.legal_groups(states, state, length, max_unaries)
            if not legal:
                finished += 1
                offered = _offer(totals, moves, offered, beam_totals[rank], state, _IDLE)
                continue
            system.read_slots(states, state, length, tokens, symbols)
            key = _hash_slots(tokens, symbols, legal)
            place = (key >> 40) % _REMEMBERED
            if known_keys[place] != key:
                _score_actions(tables, first_row, tokens, symbols, hidden, active, scores)
                position = states[state, system.END]
                given = given_shifts[position] if position < length else NO_TAG
                offset = _normalise(scores, table, legal, given)
                known_keys[place] = key
                known_counts[place] = _shortlist(
                    scores, offset, margin, known_totals[place], known_moves[place]
                )
            for choice in range(known_counts[place]):
                total = beam_totals[rank] + known_totals[place, choice]
                if offered and total < totals[0] - margin:
                    break
                offered = _offer(
                    totals, moves, offered, total, state, known_moves[place, choice, 1]
                )
        if finished == size:
            return states, beam[:size], beam_totals[:size]
        size = 0
        for rank in range(offered):
            if size == beam_width or totals[rank] < totals[0] - margin:
                break
            state, action = moves[rank, 0], moves[rank, 1]
            if action != _IDLE:
                system.apply_action(states, state, table, action, used)
                _sign(states, signatures, used, action)
                state = used
            for twin in range(size):
                if (
                    signatures[beam[twin], 0] == signatures[state, 0]
                    and signatures[beam[twin], 1] == signatures[state, 1]
                ):
                    beam_totals[twin] = np.logaddexp(beam_totals[twin], totals[rank])
                    break
            else:
                beam[size], beam_totals[size] = state, totals[rank]
                size += 1
                used += action != _IDLE

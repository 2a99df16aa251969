"""Beam search over the parser's actions, compiled with Numba."""

import math
from typing import NamedTuple

import numpy as np

from spacy_npc.kernels import tile
from spacy_npc.kernels.caching import cached_kernel, inner_kernel
from spacy_npc.kernels.products import ByteLayer, Packed, aligned_zeros
from spacy_npc.parser import actions as act
from spacy_npc.parser import transitions as system
from spacy_npc.parser.action_scorer import ScoreTables
from spacy_npc.parser.choices import ILLEGAL, NEGLIGIBLE, score_actions

# In place of a word's given shift: any tag will do, or any that is not punctuation's.
NO_TAG, NO_MARK = -1, -2
_HASH_FACTOR = 6364136223846793005
_SLOT_FACTORS = np.full(system.TOKEN_SLOTS + system.SYMBOL_SLOTS, _HASH_FACTOR).cumprod()
_REMEMBERED = 256
# A move is a state and an action in one number. The action is 0 where the state has finished.
_ACTION_BITS = 24


class Workspace(NamedTuple):
    """A batch's tables, and scratch arrays for scoring one state at a time.

    Rows are given by address, so that one compiled search serves tables of any layout.
    """

    word_rows: np.ndarray  # (words + 1, token slots)
    symbol_rows: np.ndarray  # (symbols, symbol slots)
    output: Packed | ByteLayer
    sigmoids: np.ndarray
    groups: np.ndarray  # (padded actions,)
    panel_groups: np.ndarray  # (panels,): the groups that have an action in each
    tokens: np.ndarray  # the state's slots, from here on
    symbols: np.ndarray
    addresses: np.ndarray
    hidden: np.ndarray
    cells: np.ndarray  # the hidden layer as integers
    scores: np.ndarray  # (1, padded actions)

    @classmethod
    def of(cls, tables: ScoreTables, table: np.ndarray) -> "Workspace":
        """Prepare to score a batch. `tables` must outlive the result, which points into them."""
        words = [_addresses(each, tables.rows) for each in (tables.minor, tables.major)]
        groups = np.zeros(len(tables.output.scales), np.int32)
        groups[: len(table)] = table[:, act.GROUP]
        width = tables.symbols.shape[2]
        return cls(
            np.concatenate(words, axis=1),
            _addresses(tables.symbols, np.arange(len(tables.symbols))),
            tables.output,
            tables.sigmoids,
            groups,
            np.bitwise_or.reduce(groups.reshape(-1, tile.COLUMNS), axis=1),
            np.empty(system.TOKEN_SLOTS, np.int64),
            np.empty(system.SYMBOL_SLOTS, np.int64),
            np.empty(system.TOKEN_SLOTS + system.SYMBOL_SLOTS, np.int64),
            aligned_zeros((width,)),
            aligned_zeros((width // 2,), np.int32),
            aligned_zeros((1, len(groups))),
        )


def _addresses(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    slots = np.arange(table.shape[1], dtype=np.int64) * table.strides[1]
    return table.ctypes.data + slots + rows[:, None] * np.int64(table.strides[0])


class Beams(NamedTuple):
    """The hypotheses of a batch's sentences, which share one array of states and its first row."""

    states: np.ndarray
    signatures: np.ndarray  # (states, 2): hashes of what was built, and of the stack's head tags
    kept: np.ndarray  # (sentences, beam width): states, which in the end are finished
    totals: np.ndarray  # their log probabilities
    sizes: np.ndarray  # (sentences,)

    @classmethod
    def of(cls, bounds: np.ndarray, width: int, max_unaries: int) -> "Beams":
        capacity, count = 2 + width * 2 * bounds[-1] * (1 + max_unaries), len(bounds) - 1
        signatures = np.empty((capacity, 2), np.int64)
        signatures[0] = 0
        beams = np.zeros((count, width), np.int64), np.zeros((count, width))
        return cls(system.new_states(capacity), signatures, *beams, np.ones(count, np.int64))


class Shortlists(NamedTuple):
    """Lists of the best moves, where a move is a state with the action to take in it.

    The last row is for the beam's next step. The others are a cache: hypotheses mostly differ too
    deep in the stack for the slots to see, so each row keeps the best actions for one hash of the
    slots.
    """

    keys: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    moves: np.ndarray

    @classmethod
    def of(cls, width: int) -> "Shortlists":
        shape = _REMEMBERED + 1, 2 * width - 1  # room for those that will merge
        keys, counts = np.zeros((2, shape[0]), np.int64)
        return cls(keys, counts, np.empty(shape), np.empty(shape, np.int64))


@inner_kernel
def _offer(lists: Shortlists, row: int, total: float, move: int) -> None:
    """Insert a move in its place, if it makes the list."""
    _, counts, totals, moves = lists
    at = counts[row]
    if at < totals.shape[1]:
        counts[row] = at + 1
    elif total <= totals[row, at - 1]:
        return
    else:
        at -= 1
    while at > 0 and totals[row, at - 1] < total:
        totals[row, at], moves[row, at] = totals[row, at - 1], moves[row, at - 1]
        at -= 1
    totals[row, at], moves[row, at] = total, move


@inner_kernel
def _hash_slots(tokens: np.ndarray, symbols: np.ndarray, key: int) -> int:
    """Hash a state's slots. The hash is odd, so that 0 can mark an unused row of the cache."""
    for slot in range(system.TOKEN_SLOTS):
        key += _SLOT_FACTORS[slot] * tokens[slot]
    for slot in range(system.SYMBOL_SLOTS):
        key += _SLOT_FACTORS[system.TOKEN_SLOTS + slot] * symbols[slot]
    return key * _HASH_FACTOR | 1


@inner_kernel
def _bar_marks(work: Workspace, marks: np.ndarray, floor: float) -> None:
    """Pass the score of each shift in `marks` to the best other shift, so that one stays open."""
    scores, top = work.scores[0], ILLEGAL
    for mark in marks:
        top, scores[mark] = max(top, scores[mark]), ILLEGAL
    if top >= floor:
        best = 0  # the shifts come first
        for action in range(len(scores)):
            if (work.groups[action] == act.SHIFT) & (scores[action] > scores[best]):
                best = action
        scores[best] = max(scores[best], top)


@inner_kernel
def _keep(beams: Beams, sentence: int, state: int, total: float) -> bool:
    """Add a state to the beam, and return False if it was merged with one already there.

    States merge if they differ only in tags that no longer head a stack item. That keeps the beam
    for differences in structure.
    """
    _, signatures, kept, totals, sizes = beams
    size = sizes[sentence]
    for rank in range(size):
        twin = kept[sentence, rank]
        if (signatures[twin, 0] == signatures[state, 0]) & (
            signatures[twin, 1] == signatures[state, 1]
        ):
            # States come best first, so the exponential is at most 1.
            totals[sentence, rank] += math.log1p(math.exp(total - totals[sentence, rank]))
            return False
    kept[sentence, size], totals[sentence, size], sizes[sentence] = state, total, size + 1
    return True


@inner_kernel
def _sign(states: np.ndarray, signatures: np.ndarray, new: int, action: int) -> None:
    """Compute the two hashes by which `_keep` recognises states that can merge."""
    group = states[new, system.GROUP]
    step = 1 if group == act.SHIFT else action + 2
    signatures[new, 0] = signatures[states[new, system.PREVIOUS], 0] * _HASH_FACTOR + step
    tags = signatures[states[new, system.BELOW], 1] * _HASH_FACTOR + states[new, system.TAG]
    signatures[new, 1] = 0 if group & (act.FINISH_UNARY | act.FINISH_BINARY) else tags


@cached_kernel
def search(
    work: Workspace,
    beams: Beams,
    lists: Shortlists,
    bounds: np.ndarray,
    given_shifts: np.ndarray,
    marks: np.ndarray,
    table: np.ndarray,
    max_unaries: int,
    margin: float,
) -> None:
    """Search each sentence of a batch, leaving its finished hypotheses in `beams`.

    A hypothesis more than `margin` behind the best is dropped. Where the next word's tag is given,
    its shift gets the probability of all shifts together, so that a surprising tag does not put the
    model off shifting. `given_shifts` has one spare entry at its end. `marks` lists the shifts of
    punctuation.
    """
    states, signatures, kept, totals, sizes = beams
    keys, counts, listed, moves = lists
    own, used, sentence = np.int64(_REMEMBERED), np.int64(1), np.int64(0)
    floor = -margin if -margin > ILLEGAL / 2 else ILLEGAL / 2
    while sentence < len(sizes):  # each round is one step of one sentence
        start = bounds[sentence]
        length = bounds[sentence + 1] - start
        counts[own] = unfinished = 0
        for rank in range(sizes[sentence]):
            state, so_far = kept[sentence, rank], totals[sentence, rank]
            legal = system.legal_groups(states, state, length, max_unaries)
            if not legal:
                _offer(lists, own, so_far, state << _ACTION_BITS)
                continue
            unfinished = 1
            system.read_slots(states, state, length, work.tokens, work.symbols)
            key = _hash_slots(work.tokens, work.symbols, start << 8 | legal)
            row = (key >> 40) & (_REMEMBERED - 1)
            if keys[row] != key:
                keys[row], counts[row] = key, 0
                mass, shifts = score_actions((work, start + 1, legal))
                offset = math.log(np.float64(mass))
                given = given_shifts[start + states[state, system.END]]
                if given == NO_MARK:
                    _bar_marks(work, marks, floor)
                is_given = (given >= 0) & (legal & act.SHIFT != 0)
                for action in range(len(table)):
                    lead = work.scores[0, action]
                    if lead >= floor and not is_given & (work.groups[action] == act.SHIFT):
                        _offer(lists, row, lead - offset, action + 1)
                if is_given:
                    together = math.log(np.float64(shifts)) if shifts else -NEGLIGIBLE
                    _offer(lists, row, together - offset, given + 1)
            for choice in range(counts[row]):
                total = so_far + listed[row, choice]
                if counts[own] and total < listed[own, 0] - margin:
                    break
                _offer(lists, own, total, state << _ACTION_BITS | moves[row, choice])
        if not unfinished:
            sentence += 1
            continue
        sizes[sentence] = 0
        for rank in range(counts[own]):
            total, move = listed[own, rank], moves[own, rank]
            if (sizes[sentence] == kept.shape[1]) | (total < listed[own, 0] - margin):
                break
            state, action = move >> _ACTION_BITS, (move & ((1 << _ACTION_BITS) - 1)) - 1
            if action >= 0:
                system.apply_action(states, state, table, action, used)
                _sign(states, signatures, used, action)
                state = used
            used += _keep(beams, sentence, state, total) & (action >= 0)

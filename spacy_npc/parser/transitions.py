"""The shift-reduce transition system, compiled. Training and search both go through it.

A state has a stack of subtrees and a queue of words. The network sees it through a fixed number of
slots, each of which holds a word or a symbol from near the top of the stack or the front of the
queue.

States are rows of one int32 array. A state describes the item on top of its stack and points to the
state that describes the item below, so hypotheses share their tails. Row 0 is the initial state,
and stands for a missing item too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spacy_npc.kernels.caching import cached_kernel, inner_kernel
from spacy_npc.parser import actions as act
from spacy_npc.trees.binarising import Kind

# Columns of a state. END is also the position of the next word in the queue.
(PREVIOUS, GROUP, BELOW, DEPTH, START, END, HEAD, TAG, SYMBOL, LEFT, RIGHT, UNARIES) = range(12)
STATE_WIDTH = 12

# Token slots, in order. Minor: the heads of the third and fourth stack items and of the top two
# items' children, and three queue words. Major: the next word and the top two items' heads.
# Edges, which the paper lacks: the top two items' first and last words.
MINOR_SLOTS, MAJOR_SLOTS, EDGE_SLOTS = 11, 3, 4
TOKEN_SLOTS = MINOR_SLOTS + MAJOR_SLOTS + EDGE_SLOTS
# Head tags and labels of four stack items, and labels of the top two items' children.
SYMBOL_SLOTS = 14
NO_TOKEN = -1

_LEAF, _UNARY, _HEAD_LEFT = int(Kind.LEAF), int(Kind.UNARY), int(Kind.HEAD_LEFT)


def new_states(capacity: int) -> np.ndarray:
    states = np.empty((capacity, STATE_WIDTH), dtype=np.int32)
    states[0] = 0
    states[0, START] = states[0, HEAD] = NO_TOKEN
    return states


@inner_kernel
def legal_groups(states: np.ndarray, state: int, length: int, max_unaries: int) -> int:
    """Give the groups of actions that may come next, as bits: 0 once the tree is finished."""
    group, depth = states[state, GROUP], states[state, DEPTH]
    if group & (act.FINISH_UNARY | act.FINISH_BINARY):
        return 0
    queue_is_empty = states[state, END] == length
    legal = 0 if queue_is_empty else act.SHIFT
    if depth >= 1 and group != act.PARTIAL and states[state, UNARIES] < max_unaries:
        legal |= act.UNARY
    if depth >= 2:
        # A partial node needs a sibling still to come.
        legal |= act.BINARY | (act.FINISH_BINARY if queue_is_empty and depth == 2 else act.PARTIAL)
    elif queue_is_empty:
        legal |= act.FINISH_UNARY
    return legal


@inner_kernel
def apply_action(states: np.ndarray, state: int, table: np.ndarray, action: int, new: int) -> None:
    """Write to row `new` the state that follows `state`."""
    kind = table[action, act.KIND]
    for column in range(STATE_WIDTH):
        states[new, column] = states[state, column]
    states[new, PREVIOUS] = state
    states[new, GROUP] = table[action, act.GROUP]
    states[new, SYMBOL] = table[action, act.SYMBOL]
    states[new, LEFT] = states[new, RIGHT] = states[new, UNARIES] = 0
    if kind == _LEAF:
        states[new, BELOW] = state
        states[new, DEPTH] += 1
        states[new, START] = states[new, HEAD] = states[state, END]
        states[new, END] += 1
        states[new, TAG] = table[action, act.SYMBOL]
    elif kind == _UNARY:
        states[new, LEFT] = state
        states[new, UNARIES] = states[state, UNARIES] + 1
    else:
        left = states[state, BELOW]
        states[new, BELOW] = states[left, BELOW]
        states[new, DEPTH] -= 1
        states[new, START] = states[left, START]
        states[new, LEFT] = left
        states[new, RIGHT] = state
        if kind == _HEAD_LEFT:
            states[new, HEAD] = states[left, HEAD]
            states[new, TAG] = states[left, TAG]


@inner_kernel
def read_slots(
    states: np.ndarray, state: int, length: int, tokens: np.ndarray, symbols: np.ndarray
) -> None:
    """Fill `tokens` and `symbols` with the state's slots, the paper's "primitive units"."""
    item = state
    for depth in range(4):
        symbols[2 * depth] = states[item, TAG]
        symbols[2 * depth + 1] = states[item, SYMBOL]
        if depth >= 2:
            tokens[depth - 2] = states[item, HEAD]
        else:
            left, right = states[item, LEFT], states[item, RIGHT]
            children = (left, right, np.int32(0)) if right else (right, right, left)
            for side in range(3):
                tokens[2 + 3 * depth + side] = states[children[side], HEAD]
                symbols[8 + 3 * depth + side] = states[children[side], SYMBOL]
            tokens[MINOR_SLOTS + 1 + depth] = states[item, HEAD]
            edge = MINOR_SLOTS + MAJOR_SLOTS + 2 * depth
            tokens[edge] = states[item, START]
            tokens[edge + 1] = states[item, END] - 1
        item = states[item, BELOW]
    for ahead in range(4):
        position = states[state, END] + ahead
        tokens[MINOR_SLOTS - ahead] = position if position < length else NO_TOKEN


class GoldStates(NamedTuple):
    """The states of gold derivations, one a row. Tokens count from 1 through the whole batch."""

    tokens: np.ndarray  # (steps, TOKEN_SLOTS)
    symbols: np.ndarray  # (steps, SYMBOL_SLOTS)
    legal: np.ndarray  # (steps, actions), bool
    actions: np.ndarray  # (steps,)
    phrases: np.ndarray  # (phrases, 3): first word, last word and symbol; words count from 0


def replay(
    actions: act.Actions, derivations: Sequence[np.ndarray], lengths: Sequence[int]
) -> GoldStates:
    """Run each derivation, and record every state with its legal actions and the gold one."""
    taken = np.concatenate(derivations)
    tokens = np.empty((len(taken), TOKEN_SLOTS), dtype=np.int64)
    symbols = np.empty((len(taken), SYMBOL_SLOTS), dtype=np.int64)
    groups = np.empty(len(taken), dtype=np.int32)
    states = new_states(max(map(len, derivations)) + 1)
    start = 0
    for derivation, length in zip(derivations, lengths):
        own = slice(start, start + len(derivation))
        slots = tokens[own], symbols[own], groups[own]
        _replay(actions.table, actions.max_unaries, derivation, length, states, *slots)
        start = own.stop
    first_rows = np.cumsum([1, *lengths[:-1]]).repeat(list(map(len, derivations)))
    tokens = np.where(tokens == NO_TOKEN, 0, first_rows[:, None] + tokens)
    legal = ((np.arange(groups.max() + 1)[:, None] & actions.table[:, act.GROUP]) != 0)[groups]
    # A finished phrase is on top of the stack in the next state.
    (steps,) = np.nonzero(actions.table[taken, act.GROUP] & (act.UNARY | act.BINARY))
    edges = tokens[steps + 1, MINOR_SLOTS + MAJOR_SLOTS :][:, :2] - 1
    phrases = np.column_stack([edges, actions.table[taken[steps], act.SYMBOL]])
    return GoldStates(tokens, symbols, legal, taken, phrases)


@cached_kernel
def _replay(
    table: np.ndarray,
    max_unaries: int,
    derivation: np.ndarray,
    length: int,
    states: np.ndarray,
    tokens: np.ndarray,
    symbols: np.ndarray,
    groups: np.ndarray,
) -> None:
    for step in range(len(derivation)):
        read_slots(states, step, length, tokens[step], symbols[step])
        groups[step] = legal_groups(states, step, length, max_unaries)
        apply_action(states, step, table, derivation[step], step + 1)

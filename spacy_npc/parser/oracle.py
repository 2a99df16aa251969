"""Replay gold trees' actions, to get the states that the network learns from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spacy_npc.kernels.caching import cached_kernel
from spacy_npc.parser import transitions as system
from spacy_npc.parser.actions import BINARY, GROUP, SYMBOL, UNARY, Actions


class GoldStates(NamedTuple):
    """The states of gold derivations, one a row. Tokens count from 1 through the whole batch."""

    tokens: np.ndarray  # (steps, TOKEN_SLOTS)
    symbols: np.ndarray  # (steps, SYMBOL_SLOTS)
    legal: np.ndarray  # (steps, actions), bool
    actions: np.ndarray  # (steps,)
    phrases: np.ndarray  # (phrases, 3): first word, last word and symbol; words count from 0


def replay(
    actions: Actions, derivations: Sequence[np.ndarray], lengths: Sequence[int]
) -> GoldStates:
    """Run each derivation, and record every state with its legal actions and the gold one."""
    taken = np.concatenate(derivations)
    tokens = np.empty((len(taken), system.TOKEN_SLOTS), dtype=np.int64)
    symbols = np.empty((len(taken), system.SYMBOL_SLOTS), dtype=np.int64)
    groups = np.empty(len(taken), dtype=np.int32)
    states = system.new_states(max(map(len, derivations)) + 1)
    start = 0
    for derivation, length in zip(derivations, lengths):
        own = slice(start, start + len(derivation))
        slots = tokens[own], symbols[own], groups[own]
        _replay(actions.table, actions.max_unaries, derivation, length, states, *slots)
        start = own.stop
    first_rows = np.cumsum([1, *lengths[:-1]]).repeat(list(map(len, derivations)))
    tokens = np.where(tokens == system.NO_TOKEN, 0, first_rows[:, None] + tokens)
    legal = ((np.arange(groups.max() + 1)[:, None] & actions.table[:, GROUP]) != 0)[groups]
    # A finished phrase is on top of the stack in the next state.
    (steps,) = np.nonzero(actions.table[taken, GROUP] & (UNARY | BINARY))
    edges = tokens[steps + 1, system.MINOR_SLOTS + system.MAJOR_SLOTS :][:, :2] - 1
    phrases = np.column_stack([edges, actions.table[taken[steps], SYMBOL]])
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
        system.read_slots(states, step, length, tokens[step], symbols[step])
        groups[step] = system.legal_groups(states, step, length, max_unaries)
        system.apply_action(states, step, table, derivation[step], step + 1)

"""Collect the trees of finished beams into one pool of distinct brackets for each sentence."""

from typing import NamedTuple

import numpy as np

from spacy_npc.kernels.caching import cached_kernel
from spacy_npc.parser import actions as act
from spacy_npc.parser import transitions as system
from spacy_npc.parser.beam import Beams

# Columns of a bracket. _SAME_START links those that begin at one word.
SYMBOL, START, END, HEAD, REPEAT, _SAME_START = range(6)


class Pool(NamedTuple):
    """A batch's brackets and trees in flat arrays, sentence after sentence."""

    brackets: np.ndarray
    probabilities: np.ndarray
    firsts: np.ndarray  # (sentences + 1,): the bounds of their brackets
    tags: np.ndarray
    nodes: np.ndarray  # each hypothesis's brackets in pre-order, counted from its sentence's first
    ends: np.ndarray  # (hypotheses,): of their nodes
    weights: np.ndarray  # (sentences, beam width): the hypotheses' probabilities
    sizes: np.ndarray  # (sentences,): how many they have


def pool_brackets(beams: Beams, bounds: np.ndarray, max_unaries: int, temperature: float) -> Pool:
    """Give each distinct bracket the summed probability of the hypotheses that have it."""
    states, _, kept, totals, sizes = beams
    totals = np.where(np.arange(kept.shape[1]) < sizes[:, None], totals, -np.inf)
    weights = np.exp((totals - totals.max(1, keepdims=True)) / temperature)
    weights /= weights.sum(1, keepdims=True)
    words = int(sizes @ np.diff(bounds))
    most = 2 * words * (1 + max_unaries)
    brackets, probabilities = np.empty((most, 6), np.int32), np.empty(most)
    firsts, tags, nodes, ends, pending = (
        np.zeros(size, np.int64) for size in (len(bounds), words, most, sizes.sum(), words + 1)
    )
    pool = Pool(brackets, probabilities, firsts, tags, nodes, ends, weights, sizes)
    _fill(pool, states, kept, bounds, np.full(bounds[-1], -1, np.int64), pending)
    return pool._replace(
        brackets=brackets[: firsts[-1]],
        probabilities=np.minimum(probabilities[: firsts[-1]], 1),
        nodes=nodes[: ends[-1]],
    )


@cached_kernel
def _fill(
    pool: Pool,
    states: np.ndarray,
    kept: np.ndarray,
    bounds: np.ndarray,
    latest_at: np.ndarray,
    pending: np.ndarray,
) -> None:
    """Walk each hypothesis's tree, adding its brackets to the pool and its tags to `pool.tags`."""
    brackets, probabilities, firsts, tags, nodes, ends, weights, sizes = pool
    pooled = listed = tagged = hypothesis = np.int64(0)
    for sentence in range(len(sizes)):
        first, offset = firsts[sentence], bounds[sentence]
        for rank in range(sizes[sentence]):
            pending[0], waiting, top = kept[sentence, rank], 1, listed
            while waiting:  # in pre-order
                waiting -= 1
                state = pending[waiting]
                for side in range(system.RIGHT, system.LEFT - 1, -1):
                    pending[waiting] = states[state, side]
                    waiting += states[state, side] != 0
                symbol, group = states[state, system.SYMBOL], states[state, system.GROUP]
                start, end = states[state, system.START], states[state, system.END]
                if group == act.SHIFT:
                    tags[tagged], tagged = symbol, tagged + 1
                if not group & (act.UNARY | act.BINARY):
                    continue
                repeat = np.int64(0)
                for outer in range(listed - 1, top - 1, -1):
                    above = first + nodes[outer]
                    if (brackets[above, START] != start) | (brackets[above, END] != end):
                        break
                    repeat += brackets[above, SYMBOL] == symbol
                node = latest_at[offset + start]
                while node >= 0 and (
                    (brackets[node, END] != end)
                    | (brackets[node, SYMBOL] != symbol)
                    | (brackets[node, REPEAT] != repeat)
                ):
                    node = brackets[node, _SAME_START]
                if node < 0:
                    node, pooled = pooled, pooled + 1
                    brackets[node, SYMBOL], brackets[node, REPEAT] = symbol, repeat
                    brackets[node, START], brackets[node, END] = start, end
                    brackets[node, HEAD], probabilities[node] = states[state, system.HEAD], 0
                    brackets[node, _SAME_START] = latest_at[offset + start]
                    latest_at[offset + start] = node
                probabilities[node] += weights[sentence, rank]
                nodes[listed], listed = node - first, listed + 1
            ends[hypothesis], hypothesis = listed, hypothesis + 1
        firsts[sentence + 1] = pooled

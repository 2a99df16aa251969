"""Turn a batch's score tables into each sentence's n-best trees and bracket probabilities."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from spacy_npc.errors import NpcError
from spacy_npc.kernels.caching import cached_kernel
from spacy_npc.parser import actions as act
from spacy_npc.parser import transitions as system
from spacy_npc.parser.action_scorer import ScoreTables
from spacy_npc.parser.actions import Actions
from spacy_npc.parser.beam import NO_MARK, NO_TAG, Beams, Shortlists, Workspace, search
from spacy_npc.parser.span_scorer import SpanTables, score_spans
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.tree import Bracket

# Columns of a bracket. _SAME_START links those that begin at one word.
SYMBOL, START, END, HEAD, REPEAT, _SAME_START = range(6)


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """The settings of `npc_parser` that steer its search. docs/models.md describes them."""

    beam_width: int
    beam_margin: float
    temperature: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < math.inf:
                raise NpcError(f"The parser's {name} is {value}. Set it to a positive number.")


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


def decode(
    tables: ScoreTables,
    actions: Actions,
    sentences: Sequence[tuple[str, ...]],
    given_tags: Sequence[Sequence[str] | None],
    settings: SearchSettings,
    punctuation: Collection[str] = (),
) -> list[Analysis]:
    """Parse a batch of sentences. A given tag is kept if the parser knows that tag.

    Otherwise a word that starts with a letter never gets one of the tags in `punctuation`.
    """
    bounds = np.cumsum([0, *map(len, sentences)], dtype=np.int64)
    given_shifts = np.full(bounds[-1] + 1, NO_TAG, dtype=np.int64)
    for start, tags in zip(bounds, given_tags):
        if tags:
            given_shifts[start : start + len(tags)] = [actions.shifts.get(t, NO_TAG) for t in tags]
    has_letter = np.array([word[:1].isalpha() for each in sentences for word in each] + [False])
    given_shifts[has_letter & (given_shifts == NO_TAG)] = NO_MARK
    marks = [shift for tag, shift in actions.shifts.items() if tag in punctuation]
    beams = Beams.of(bounds, settings.beam_width, actions.max_unaries)
    search(
        Workspace.of(tables, actions.table),
        beams,
        Shortlists.of(settings.beam_width),
        bounds,
        given_shifts,
        np.array(marks, np.int64),
        actions.table,
        actions.max_unaries,
        float(settings.beam_margin),
    )
    pool = pool_brackets(beams, bounds, actions.max_unaries, settings.temperature)
    names = np.array(actions.symbol_names, dtype=object)
    pooled = _pooled(pool, bounds, tables.spans, actions, names)
    heads = pool.brackets[:, HEAD].tolist()
    analyses = []
    for words, listing, first, nbest in zip(
        sentences, pooled, pool.firsts.tolist(), _nbest_trees(pool, bounds, names)
    ):
        best_heads = tuple([heads[first + node] for node in nbest[0].nodes])
        analyses.append(Analysis(words, *listing, nbest, best_heads))
    return analyses


def _pooled(
    pool: Pool, bounds: np.ndarray, spans: SpanTables | None, actions: Actions, names: np.ndarray
) -> list[tuple[tuple[Bracket, ...], tuple[float, ...]]]:
    """Give each sentence's brackets and their probabilities.

    A span network adds brackets of its own, and its probabilities are averaged with the beam's. It
    gives none for a label's repeat in a unary chain, or for a span wider than its table.
    """
    rows, probabilities = pool.brackets[:, [SYMBOL, START, END]], pool.probabilities
    firsts = pool.firsts
    if spans is not None:
        owners = np.arange(len(bounds) - 1).repeat(np.diff(firsts))
        rows[:, 1:] += bounds[owners, None]
        own, proposals, proposed = score_spans(spans, bounds, rows, actions.phrase_symbols)
        is_scored = (own >= 0) & (pool.brackets[:, REPEAT] == 0)
        means = np.where(is_scored, (probabilities + own) / 2, probabilities)
        owners = np.concatenate([owners, bounds.searchsorted(proposals[:, 1], "right") - 1])
        order = owners.argsort(kind="stable")
        rows, owners = np.concatenate([rows, proposals])[order], owners[order]
        rows[:, 1:] -= bounds[owners, None]
        probabilities = np.concatenate([means, proposed / 2])[order]
        firsts = owners.searchsorted(np.arange(len(bounds)))
    brackets = tuple(zip(names[rows[:, 0]].tolist(), *rows[:, 1:].T.tolist()))
    numbers = tuple(probabilities.tolist())
    return [(brackets[start:end], numbers[start:end]) for start, end in pairwise(firsts.tolist())]


def _nbest_trees(pool: Pool, bounds: np.ndarray, names: np.ndarray) -> list[tuple[RankedTree, ...]]:
    """Give each sentence's distinct trees, the most probable first."""
    tags, nodes = tuple(names[pool.tags].tolist()), tuple(pool.nodes.tolist())
    ends = iter(pool.ends.tolist())
    found, word, node = [], 0, 0
    for length, weights, size in zip(np.diff(bounds).tolist(), pool.weights.tolist(), pool.sizes):
        # Derivations that differ only in their heads give one tree.
        distinct: dict[tuple[int, ...], RankedTree] = {}
        for weight, end in zip(weights[:size], ends):
            key = nodes[node:end]
            if twin := distinct.get(key):
                distinct[key] = twin._replace(probability=min(twin.probability + weight, 1.0))
            else:
                distinct[key] = RankedTree(weight, tags[word : word + length], key)
            word, node = word + length, end
        found.append(tuple(sorted(distinct.values(), key=itemgetter(0), reverse=True)))
    return found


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

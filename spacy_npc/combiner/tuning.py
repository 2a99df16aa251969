"""Fitting the weights and the threshold of a vote to gold trees."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from spacy_npc.combiner.members import Member, Row, make_ensembles
from spacy_npc.combiner.proposals import VoteTally, seniority
from spacy_npc.combiner.voting import by_rule
from spacy_npc.errors import NpcError
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.tree import Tree

Weights = tuple[float, ...]

# The plainest values come first, and win ties.
_WEIGHTS = (1.0, 2.0, 0.5, 3.0, 1.5, 0.75, 4.0, 0.25, 6.0, 10.0, 0.1, 0.0)
_THRESHOLDS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.3, 0.7)
_FINALISTS = 3
_BY_F1 = attrgetter("f1")


class Tuned(NamedTuple):
    weights: Weights
    threshold: float
    f1: float


def _climb(members: int, values: Iterable[float], measure: Callable[[Weights], float]) -> Weights:
    """Start from equal weights, and change one at a time for as long as `measure` rises."""
    best, start, values = (1.0,) * members, None, tuple(values)
    while best != start:
        start = best
        for member in range(members):
            options = [(*best[:member], value, *best[member + 1 :]) for value in values]
            best = max([best, *filter(any, options)], key=lambda w: measure(_lightest_is_one(w)))
    return _lightest_is_one(best)


def _lightest_is_one(weights: Weights) -> Weights:
    lightest = min(filter(None, weights))
    return tuple(round(weight / lightest, 2) for weight in weights)


def tune(golds: Sequence[Tree], rows: Sequence[Row]) -> Tuned:
    """Find the settings under which `vote` scores best on these trees, and that F1.

    Each row has every member's analysis of a sentence, or None where it failed. A quick estimate
    of F1 suggests weights. It ignores crossing, which misleads it about the threshold, so real
    votes choose that, and decide between its favourites and the plain settings.
    """
    if not any(map(any, rows)):
        raise NpcError("There is nothing to tune on. Give gold trees and the members' trees.")
    members = len(rows[0])
    estimate = _estimator(golds, rows)
    found = [(_climb(members, _WEIGHTS, partial(estimate, threshold=t)), t) for t in _THRESHOLDS]
    found.sort(key=lambda setting: -estimate(*setting))
    alone = [tuple(float(a == b) for b in range(members)) for a in range(members)]
    favourites = list(dict.fromkeys(weights for weights, _ in found))[:_FINALISTS]

    @cache
    def measured(weights: Weights, threshold: float) -> Tuned:
        ensembles = make_ensembles(rows, [Member("", weight=each) for each in weights], threshold)
        trees = (by_rule(each) or Tree.flat([]) for each in ensembles)
        return Tuned(weights, threshold, score_trees(golds, trees).f1)

    def at_its_best(weights: Weights) -> Tuned:
        best, start = measured(weights, 0.5), None
        while best != start:
            start = best
            nearby = (each for each in _THRESHOLDS if abs(each - start.threshold) < 0.06)
            best = max([best, *(measured(weights, each) for each in nearby)], key=_BY_F1)
        return best

    best_alone = max((measured(weights, 0.5) for weights in alone), key=_BY_F1).weights
    return max(map(at_its_best, [(1.0,) * members, *favourites, best_alone]), key=_BY_F1)


def _estimator(golds: Sequence[Tree], rows: Sequence[Row]) -> Callable[..., float]:
    """Make a quick estimate of F1, which keeps every proposal above the threshold."""
    table, right, wanted = [], [], 0
    for gold, row in zip(golds, rows):
        wanted += len(gold.brackets)
        members = [member for member, analysis in enumerate(row) if analysis is not None]
        if not members:
            continue
        tally = VoteTally([each for each in row if each is not None], [1.0] * len(members))
        truth = set(tally.cores.proposals(gold.brackets))
        for proposal, votes in tally.votes.items():
            cells = [(0.0, 0.0, 0.0)] * len(row)
            for member, probability, chosen in zip(members, votes, tally.chosen_by):
                cells[member] = (1.0, probability, 1.0 if proposal in chosen else -1.0)
            table.append(cells)
            right.append(proposal in truth)
    voted, probabilities, sides = np.array(table).reshape(-1, len(rows[0]), 3).transpose(2, 0, 1)
    correct = np.array(right, dtype=bool)

    @cache
    def estimate(weights: Weights, threshold: float) -> float:
        # The small addition lets weightless members decide where all others failed.
        said = np.array(weights) + 1e-12
        kept = probabilities @ said / (voted @ said) + sides @ seniority(weights) > threshold
        return float(2 * (kept & correct).sum() / max(kept.sum() + wanted, 1))

    return estimate

"""Varied ensembles from one real one, so that the mixer learns to take members that it never met.

A member's skill is the log of how many times fewer errors it makes than a member of weight 1.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.search import crossing_groups, heaviest_spans
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Bracket, Tree, numbered, preorder

_ENSEMBLE_SIZES = {1: 14, 2: 64, 3: 16, 4: 6}
_REAL_SHARE = 0.65
_BARE_SHARE = 0.3
_TEMPERED_SHARE = 0.25
# The rate of `damaged` that costs about as much F1 as a real parser's errors do.
_USUAL_DAMAGE = 0.22
_LEAST_PROBABILITY = 0.01
_UNLISTED_LOG_ODDS = -6.0


def varied_ensemble(ensemble: Ensemble, gold: Tree, random: Random) -> Ensemble:
    """Draw some real members and some made from them, with weights such as a user might give."""
    real = random.sample(range(len(ensemble.analyses)), len(ensemble.analyses))
    (size,) = random.choices(list(_ENSEMBLE_SIZES), list(_ENSEMBLE_SIZES.values()))
    members, skills = [], []
    for member in range(size):
        source = real[member % len(real)]
        analysis, gain = ensemble.analyses[source], 0.0
        if member >= len(real) or random.random() > _REAL_SHARE:
            others = [ensemble.analyses[other].best for other in real if other != source]
            analysis, gain = _made_up(analysis, gold, others, random)
        members.append(_restyled(analysis, random))
        skills.append(math.log(max(ensemble.weights[source], 0.01)) + gain)
    return Ensemble(members, _plausible_weights(skills, random))


def _made_up(
    source: Analysis, gold: Tree, others: list[Tree], random: Random
) -> tuple[Analysis, float]:
    """Make up a member from a real one, and return how much more skilled it is."""
    kind = random.random()
    if kind < 0.25:
        rate = random.uniform(0.05, 0.25)
        weak = damaged(source.best, rate, random)
        return Analysis.from_tree(weak), -math.log1p(rate / _USUAL_DAMAGE)
    gain = random.uniform(0.3, 1.9)
    if kind < 0.45:
        return Analysis.from_tree(damaged(gold, _USUAL_DAMAGE / math.exp(gain), random)), gain
    if kind < 0.8 and source.probabilities is not None:
        return informed(source, gold, 2.5 * gain, random), gain
    return Analysis.from_tree(mended(source.best, gold, others, math.exp(-gain), random)), gain


def _restyled(analysis: Analysis, random: Random) -> Analysis:
    if analysis.probabilities is None:
        return analysis
    style = random.random()
    if style < _BARE_SHARE:
        best = analysis.best
        return Analysis.from_tree(Tree(best.words, best.tags, best.brackets))
    if style < _BARE_SHARE + _TEMPERED_SHARE:
        return tempered(analysis, math.exp(random.uniform(-0.5, 0.5)))
    return analysis


def _plausible_weights(skills: list[float], random: Random) -> list[float]:
    """Weigh members as a user might: alike if close, by their order, or by a guess at the gaps."""
    style = random.random()
    if style < 0.45 and max(skills) - min(skills) < random.uniform(0.3, 0.9):
        return [1.0] * len(skills)
    ranks = [sum(other < skill for other in skills) for skill in skills]
    if style < 0.7:
        step = random.choice([1.0, 1.0, 2.0])
        return [1.0 + step * rank for rank in ranks]
    stretch, step = random.uniform(0.7, 1.8), random.uniform(0, 0.5)
    return [
        math.exp(stretch * skill + step * rank + random.gauss(0, 0.1))
        for skill, rank in zip(skills, ranks)
    ]


def damaged(tree: Tree, rate: float, random: Random) -> Tree:
    """Delete, relabel, add or resize a bracket at about `rate` of the tree's phrases."""
    labels = [label for label, _, _ in tree.brackets]
    children = tree.children()
    sibling_ends = {a.bracket: b.end for row in children for a, b in zip(row, row[1:])}  # noqa: RUF007
    kept: list[Bracket] = []
    made: list[Bracket] = []
    for index, (label, start, end) in enumerate(tree.brackets):
        fault = random.randrange(5) if random.random() < rate else None
        own = children[index]
        if fault == 1:
            made.append((random.choice(labels), start, end))
        elif fault == 2 and len(own) > 1:
            made.append((label, start, own[-1].start))
        elif fault == 3 and index in sibling_ends:
            made.append((label, start, sibling_ends[index]))
        elif fault != 0:
            kept.append((label, start, end))
        if fault == 4:
            first, last = sorted(random.choices(range(len(own)), k=2))
            made.append((random.choice(labels), own[first].start, own[last].end))
    weighted = [(bracket, 1.0) for bracket in kept] + [(bracket, 2.0) for bracket in made]
    return _heaviest_tree(tree, weighted)


def mended(tree: Tree, gold: Tree, others: Sequence[Tree], keep: float, random: Random) -> Tree:
    """Make a tree that is the gold one with about `keep` of a real parser's mistakes.

    A mistake is a group of wrong and missed brackets that cross. Those that the other parsers
    make too are the hard ones, so they are the likelier to stay.
    """
    found, right = set(numbered(tree.brackets)), set(numbered(gold.brackets))
    mistaken = {bracket[1:] for bracket, _ in found ^ right}
    common = mistaken.intersection(
        *({bracket[1:] for bracket, _ in set(numbered(each.brackets)) ^ right} for each in others)
    )
    staying = set()
    for group in crossing_groups(mistaken):
        hardness = len(common.intersection(group)) / len(group) if others else 0.5
        if random.random() < keep ** (1.4 - 0.8 * hardness):
            staying.update(group)
    brackets = [bracket for bracket in gold.brackets if bracket[1:] not in staying]
    brackets += [bracket for bracket in tree.brackets if bracket[1:] in staying]
    return Tree(tree.words, gold.tags, tuple(sorted(brackets, key=preorder)))


def informed(analysis: Analysis, gold: Tree, evidence: float, random: Random) -> Analysis:
    """Make up a member with probabilities, from a noisy look at the gold tree.

    Log-odds move by a normal variable whose variance is twice its mean, which is what keeps
    calibrated probabilities calibrated.
    """
    right = numbered(gold.brackets)
    odds = dict.fromkeys(right, _UNLISTED_LOG_ODDS)
    odds.update(zip(numbered(analysis.brackets), map(_log_odds, analysis.probabilities or ())))
    spread, truth = math.sqrt(2 * evidence), set(right)
    spans = [
        (
            key[0],
            _probability(value + random.gauss(evidence if key in truth else -evidence, spread)),
        )
        for key, value in odds.items()
    ]
    best = _heaviest_tree(analysis.best, [(b, p - 0.5) for b, p in spans if p > 0.5])
    return Analysis.from_spans(best, [pair for pair in spans if pair[1] >= _LEAST_PROBABILITY])


def tempered(analysis: Analysis, sharpness: float) -> Analysis:
    """Make a member too sure of itself, or not sure enough."""
    scaled = (_probability(sharpness * _log_odds(p)) for p in analysis.probabilities or ())
    return replace(analysis, probabilities=tuple(scaled))


def _heaviest_tree(like: Tree, weighted: Sequence[tuple[Bracket, float]]) -> Tree:
    spans = set(heaviest_spans({bracket[1:]: weight for bracket, weight in weighted}))
    brackets = sorted((bracket for bracket, _ in weighted if bracket[1:] in spans), key=preorder)
    return Tree(like.words, like.tags, tuple(brackets))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-3), 1 - 1e-3)
    return math.log(probability / (1 - probability))


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))

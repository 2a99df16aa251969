"""How good each member is, as F1 from 0 to 1, and what it should therefore weigh.

Without gold trees, strength shows in agreement: two parsers differ by about the sum of their
errors, less those that they share.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from spacy_npc.combiner.cores import PUNCTUATION_WORDS
from spacy_npc.scoring.brackets import scored_brackets
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Bracket

Column = Sequence[Analysis | None]

# A member that makes half as many errors weighs eight times as much.
_STEEPNESS = 3
_LEAST_ERROR = 0.02
# The share of two parsers' errors that shows as disagreement, and the usual error, towards which
# an estimate is drawn. Both were fitted to six parsers from 76 to 92 F1 on the dev sets.
_UNSHARED = 0.45
_USUAL_ERROR, _CAUTION = 0.12, 1 / 3
# A member this close to a reference is that parser.
SAME_PARSER = 0.975
_SAMPLE_SENTENCES = 2000
# A small sample is padded with so many brackets on which parsers differ as they usually do.
_PRIOR_BRACKETS, _USUAL_DISTANCE = 100, 0.1
_LEAST_AGREEMENT = 0.5
FEWEST_SENTENCES = 100
# Of so many judges, the kindest is left out: it may share the member's encoder, and so its errors.
FULL_PANEL = 3


class Reference(NamedTuple):
    """A parser of known strength that is no member, and its analyses of the same sentences."""

    analyses: Column
    strength: float | None


def weights_of(strengths: Sequence[float | None]) -> list[float]:
    """The strongest weighs 1, and so does one of unknown strength."""
    errors = [None if each is None else max(1 - each, _LEAST_ERROR) for each in strengths]
    least = min(filter(None, errors), default=1.0)
    return [
        1.0 if error is None else float(f"{(least / error) ** _STEEPNESS:.3g}") for error in errors
    ]


def credited(
    strengths: Sequence[float | None], references: Sequence[Reference]
) -> list[float | None]:
    """Judges cannot rank their betters, so those all count as strong as the best judge."""
    ceiling = max((each.strength or 1 for each in references), default=1)
    return [each and min(each, ceiling) for each in strengths]


def best_brackets(column: Column) -> list[Counter[Bracket] | None]:
    """As they are scored, but with the words deciding what is punctuation."""
    return [
        scored_brackets(each.best, ["," * (w in PUNCTUATION_WORDS) for w in each.words])
        if each
        else None
        for each in column
    ]


class Comparison:
    """Some parsers' best trees, on an even sample of the sentences."""

    def __init__(self, columns: Sequence[Column], sample: int = _SAMPLE_SENTENCES) -> None:
        step = -(-max(map(len, columns)) // sample) or 1
        self.brackets = [best_brackets(column[::step]) for column in columns]

    def counts(self, first: int, second: int) -> tuple[int, int]:
        """The brackets that only one of them has, and all of both."""
        pairs = zip(self.brackets[first], self.brackets[second])
        both = [(a, b) for a, b in pairs if a is not None and b is not None]
        total = sum(a.total() + b.total() for a, b in both)
        return total - 2 * sum((a & b).total() for a, b in both), total

    def agreement(self, first: int, second: int) -> float:
        """The F1 of one against the other."""
        differing, total = self.counts(first, second)
        return 1 - differing / total if total else 0.0

    def distance(self, first: int, second: int) -> float:
        differing, total = self.counts(first, second)
        return (differing + _PRIOR_BRACKETS * _USUAL_DISTANCE) / (total + _PRIOR_BRACKETS)


def suits(reference: Column, members: Sequence[Column]) -> bool:
    """Whether some member writes the reference's language and scheme."""
    comparison = Comparison([reference, *(each[: len(reference)] for each in members)])
    return any(comparison.agreement(0, n + 1) >= _LEAST_AGREEMENT for n in range(len(members)))


def outclass(members: Sequence[Column], references: Sequence[Reference]) -> bool:
    """Whether some member seems stronger than all its judges, on enough sentences to tell.

    Agreement with weaker parsers cannot rank such members.
    """
    if len(members[0]) < FEWEST_SENTENCES:
        return False
    best = max(each.strength or 0 for each in references)
    return any((each or 0) > best for each in estimate_strengths(members, references))


def estimate_strengths(
    members: Sequence[Column],
    references: Sequence[Reference] = (),
    known: Sequence[float | None] | None = None,
) -> list[float | None]:
    """Each member's, or None for all if there are just two and nothing to compare them with."""
    comparison = Comparison([*members, *(each.analyses for each in references)])
    strengths = [*(known or [None] * len(members)), *(each.strength for each in references)]
    judges = {seat: strength for seat, strength in enumerate(strengths) if strength}
    if not judges:
        return _from_each_other(comparison, len(members))
    return [strengths[seat] or _judged(comparison, seat, judges) for seat in range(len(members))]


def _judged(comparison: Comparison, seat: int, judges: dict[int, float]) -> float:
    for judge, strength in judges.items():
        if comparison.agreement(seat, judge) >= SAME_PARSER:
            return strength
    errors = [comparison.distance(seat, j) / _UNSHARED - (1 - s) for j, s in judges.items()]
    weights = weights_of(list(judges.values()))
    if len(judges) >= FULL_PANEL:
        weights[errors.index(min(errors))] = 0
    return _strength(float(np.average(errors, weights=weights)))


def _strength(error: float) -> float:
    return round(1 - min(max(error + _CAUTION * (_USUAL_ERROR - error), _LEAST_ERROR), 0.99), 4)


def _from_each_other(comparison: Comparison, members: int) -> list[float | None]:
    if members < 3:
        return [None] * members
    pairs = list(combinations(range(members), 2))
    involved = np.array([[seat in pair for seat in range(members)] for pair in pairs], dtype=float)
    sums = [comparison.distance(*pair) / _UNSHARED for pair in pairs]
    errors = np.linalg.lstsq(involved, sums, rcond=None)[0]
    # Two of one family overrate each other, so no one gets far ahead of the middle member.
    return list(map(_strength, errors.clip(min=np.median(errors) / 1.5).tolist()))

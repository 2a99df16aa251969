"""Ensembles of the user's members, with reference parsers to settle their disagreements."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import or_

from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.combiner.members.conventions import overrulable
from spacy_npc.combiner.members.strengths import (
    FULL_PANEL,
    SAME_PARSER,
    Column,
    Comparison,
    Reference,
    credited,
    estimate_strengths,
    weights_of,
)

# What a member weighs that is one of the references, and would give it a second vote.
_ECHO = 0.01
_UNJUDGED = 0.25
# What scales the references' weights. They give probabilities where a file has one tree, but a
# member that seems stronger than an incomplete panel may be far stronger.
_SAY, _SAY_OF_FULL_PANEL, _SAY_IF_OUTCLASSED = 1.4, 2.0, 0.7


def _label_counts(column: Column) -> Counter[str]:
    return Counter(
        each.brackets[node][0] for each in column if each for node in each.candidates[0].nodes
    )


class Tiebreaking:
    """What some members' trees of a corpus show about them, with `references` or without.

    A reference brings in no label that it writes twice as often as any member does.
    """

    def __init__(self, members: Sequence[Column], references: Sequence[Reference]) -> None:
        self.members, self.references = members, references
        self.strengths = estimate_strengths(members, references)
        self._credited = credited(self.strengths, references)
        self.is_outclassed = len(references) < FULL_PANEL and self._credited != self.strengths
        comparison = Comparison([*members, *(each.analyses for each in references)])
        seats, others = range(len(members)), range(len(members), len(comparison.brackets))
        self.echoes = {
            seat
            for seat, other in product(seats, others)
            if comparison.agreement(seat, other) >= SAME_PARSER
        }
        used = reduce(or_, map(_label_counts, members), Counter[str]())
        written = reduce(or_, (_label_counts(each.analyses) for each in references), Counter[str]())
        offered = (each for column, _ in references for each in column if each)
        labels = {label for each in offered for label, _, _ in each.brackets}
        self._retired = frozenset(label for label in labels if 2 * used[label] <= written[label])
        self._overrulable = overrulable(members, references, comparison)

    def weights(self) -> list[float]:
        """Of two that cannot be judged, the first is taken to be the stronger."""
        if all(self.strengths):
            return weights_of(self._credited)
        return [1.0] + [_UNJUDGED] * (len(self.members) - 1)

    def _say(self) -> float:
        if self.is_outclassed:
            return _SAY_IF_OUTCLASSED
        return _SAY if len(self.references) < FULL_PANEL else _SAY_OF_FULL_PANEL

    def ensembles(self, weights: Sequence[float] | None, threshold: float) -> list[Ensemble]:
        """With the user's `weights`, references keep their estimated ratio to the member that the
        user thinks least of, so only a member that weighs several times that one outvotes them."""
        count = len(self.members)
        estimated = weights_of([*self._credited, *(each.strength for each in self.references)])
        weights = list(weights or self.weights())
        scale = min(given / own for given, own in zip(weights, estimated) if given)
        theirs = [self._say() * scale * weight for weight in estimated[count:]]
        ensembles = []
        for index, row in enumerate(zip(*self.members)):
            ensemble = Ensemble.of(row, weights, threshold)
            opinions = [(r.analyses[index], w) for r, w in zip(self.references, theirs)]
            if ensemble.analyses and opinions and all(analysis for analysis, _ in opinions):
                seats = [seat for seat, each in enumerate(row) if each]
                own = [
                    min(weight, _ECHO * scale) if seat in self.echoes else weight
                    for seat, weight in zip(seats, ensemble.weights)
                ]
                ensemble = Ensemble(
                    [*ensemble.analyses, *(analysis for analysis, _ in opinions if analysis)],
                    [*own, *theirs],
                    threshold,
                    self._retired,
                    tiebreakers=len(opinions),
                    may_overrule=index in self._overrulable,
                )
            ensembles.append(ensemble)
        return ensembles

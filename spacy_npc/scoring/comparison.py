"""Compare several parsers and their combinations with gold trees, after Yang et al. (2017).

Differences in F1 are tested by the paired bootstrap (Berg-Kirkpatrick, Burkett and Klein, 2012).
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np

from spacy_npc.scoring.brackets import Counts, compare, scored_brackets
from spacy_npc.scoring.mistakes import KINDS, find_mistakes
from spacy_npc.trees.tree import Bracket, Tree, format_tree

RESAMPLES = 10_000
# A handful of sentences resamples to itself, which would make any difference look certain.
FEWEST_SENTENCES = 20

Report = dict[str, Any]
Parses = Mapping[str, Sequence[Tree | None]]

_VERSION = 1
_BAND_WORDS = 10
_LAST_BAND = 6
_LISTED_CONFUSIONS = 10
LISTED_SENTENCES = 10


class Difference(NamedTuple):
    """One F1 minus another. Its 95% interval and p-value are None if sentences are too few."""

    difference: float
    interval: tuple[float, float] | None
    p_value: float | None


class PairedBootstrap:
    """Scores every system on the same resamples of the sentences, so that any two compare."""

    def __init__(
        self, systems: Sequence[Sequence[Counts]], *, resamples: int = RESAMPLES, seed: int = 0
    ) -> None:
        # (systems, 2, sentences): F1 is the ratio of the two sums.
        terms = np.array(
            [
                [[200 * c.matched for c in counts], [c.gold + c.predicted for c in counts]]
                for counts in systems
            ],
            dtype=np.float64,
        )
        size = self._sentences = terms.shape[-1]
        random = np.random.default_rng(seed)
        draws = (random.integers(size, size=size) for _ in range(resamples))
        self._observed = _ratio(terms.sum(axis=-1))
        self._resampled = _ratio(np.array([terms @ np.bincount(d, minlength=size) for d in draws]))

    def difference(self, first: int, second: int) -> Difference:
        observed = float(self._observed[first] - self._observed[second])
        if self._sentences < FEWEST_SENTENCES:
            return Difference(observed, None, None)
        resampled = self._resampled[:, first] - self._resampled[:, second]
        low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
        # Centred on zero, the resampled differences stand for two equally good systems.
        as_large = int((np.abs(resampled - observed) >= abs(observed)).sum())
        return Difference(observed, (low, high), (as_large + 1) / (len(resampled) + 1))


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / np.maximum(sums[..., 1], 1)


@dataclass(frozen=True)
class _System:
    """One parser's or combiner's results, sentence by sentence."""

    counts: list[Counts]
    brackets: list[Counter[Bracket]]

    @classmethod
    def of(cls, gold: Sequence[Tree], trees: Sequence[Tree | None]) -> "_System":
        pairs = [(wanted, tree or Tree.flat(())) for wanted, tree in zip(gold, trees, strict=True)]
        return cls(
            [compare(wanted, tree) for wanted, tree in pairs],
            [scored_brackets(tree, wanted.tags) for wanted, tree in pairs],
        )


def compare_systems(
    gold: Sequence[Tree],
    members: Parses,
    combinations: Parses,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Report:
    """Compute every table of `spacy-npc report`, as JSON data.

    `members` and `combinations` map distinct names to a tree for each sentence, or None where the
    parse failed.
    """
    systems = {name: _System.of(gold, trees) for name, trees in {**members, **combinations}.items()}
    wanted = [scored_brackets(tree, tree.tags) for tree in gold]
    proposed = [reduce(or_, row) for row in zip(*(systems[name].brackets for name in members))]

    def unproposed(sentences: Iterable[Counter[Bracket]]) -> int:
        return _size(brackets - offered for brackets, offered in zip(sentences, proposed))

    gold_brackets, missing = _size(wanted), unproposed(wanted)
    recovered = {n: unproposed(map(and_, wanted, systems[n].brackets)) for n in combinations}
    return {
        "version": _VERSION,
        "sentences": len(gold),
        "words": sum(map(len, gold)),
        "gold_brackets": gold_brackets,
        "members": list(members),
        "combinations": list(combinations),
        "scores": {name: _scores(_total(each.counts)) for name, each in systems.items()},
        "oracle": _scores(selection_oracle([systems[name].counts for name in members])),
        "bootstrap": {"resamples": resamples, "seed": seed},
        "comparisons": _comparisons(systems, len(members), resamples, seed),
        "missing": {
            "brackets": missing,
            "percent_of_gold": _percent(missing, gold_brackets),
            "recovered": {
                name: {"brackets": count, "percent": _percent(count, missing)}
                for name, count in recovered.items()
            },
        },
        "by_length": _by_length(gold, systems),
        "by_label": _by_label(wanted, systems),
        **_what_went_wrong(gold, {**members, **combinations}),
        "worst_sentences": _worst(gold, {**members, **combinations}, systems),
        "sentence_f1": {
            name: [round(_sentence_f1(counts), 2) for counts in each.counts]
            for name, each in systems.items()
        },
    }


def selection_oracle(members: Sequence[Sequence[Counts]]) -> Counts:
    """Find the best corpus score that choosing one member's tree for each sentence can give."""
    options = [[c for c in row if not c.failed_sentences] or list(row) for row in zip(*members)]
    # Each sentence's best F1 need not give the best total. Dinkelbach's iteration does: price a
    # predicted bracket at half the F1 reached so far, choose again, and stop when nothing gains.
    best = _total(row[0] for row in options)
    while True:
        price = best.f1 / 200
        total = _total(max(row, key=lambda c: c.matched - price * c.predicted) for row in options)
        if total.f1 <= best.f1:
            return best
        best = total


def _total(counts: Iterable[Counts]) -> Counts:
    return sum(counts, Counts())


def _size(sentences: Iterable[Counter[Bracket]]) -> int:
    return sum(brackets.total() for brackets in sentences)


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _scores(total: Counts) -> dict[str, float]:
    measures = ("precision", "recall", "f1", "exact_match")
    return {**{name: getattr(total, name) for name in measures}, "failed": total.failed_sentences}


def _sentence_f1(counts: Counts) -> float:
    """Give one sentence's F1, which is 100 if it is all punctuation and so has no brackets."""
    return 100.0 if counts.exact_sentences else counts.f1


def _comparisons(
    systems: dict[str, _System], members: int, resamples: int, seed: int
) -> list[dict[str, Any]]:
    """Test each combination against every system before it, or else the members in pairs."""
    names = list(systems)
    counts = [each.counts for each in systems.values()]
    bootstrap = PairedBootstrap(counts, resamples=resamples, seed=seed)
    comparisons = []
    for later in range(members if len(names) > members else 1, len(names)):
        for earlier in range(later):
            gains = [
                _sentence_f1(ours) - _sentence_f1(theirs)
                for ours, theirs in zip(counts[later], counts[earlier])
            ]
            comparisons.append(
                {
                    "system": names[later],
                    "against": names[earlier],
                    **bootstrap.difference(later, earlier)._asdict(),
                    "wins": sum(gain > 0 for gain in gains),
                    "ties": sum(gain == 0 for gain in gains),
                    "losses": sum(gain < 0 for gain in gains),
                }
            )
    return comparisons


def _by_length(gold: Sequence[Tree], systems: dict[str, _System]) -> list[dict[str, Any]]:
    bands: dict[int, list[int]] = {}
    for index, tree in enumerate(gold):
        bands.setdefault(min((len(tree) - 1) // _BAND_WORDS, _LAST_BAND), []).append(index)
    return [
        {
            "shortest": band * _BAND_WORDS + 1,
            "longest": None if band == _LAST_BAND else (band + 1) * _BAND_WORDS,
            "sentences": len(rows),
            "f1": {name: _total(s.counts[row] for row in rows).f1 for name, s in systems.items()},
        }
        for band, rows in sorted(bands.items())
    ]


def _labels(sentences: Iterable[Counter[Bracket]]) -> Counter[str]:
    return Counter(label for brackets in sentences for label, _, _ in brackets.elements())


def _by_label(wanted: list[Counter[Bracket]], systems: dict[str, _System]) -> list[dict[str, Any]]:
    gold = _labels(wanted)
    predicted = {name: _labels(each.brackets) for name, each in systems.items()}
    matched = {name: _labels(map(and_, wanted, each.brackets)) for name, each in systems.items()}
    return [
        {
            "label": label,
            "gold": gold[label],
            "systems": {
                name: {
                    "predicted": predicted[name][label],
                    "matched": matched[name][label],
                    "precision": _percent(matched[name][label], predicted[name][label]),
                    "recall": _percent(matched[name][label], gold[label]),
                }
                for name in systems
            },
        }
        for label in sorted(set(gold).union(*predicted.values()), key=lambda x: (-gold[x], x))
    ]


def _what_went_wrong(gold: Sequence[Tree], parses: Parses) -> dict[str, list[dict[str, Any]]]:
    """Count each system's kinds of error and confused labels, in the sentences that it parsed."""
    kinds: dict[str, Counter[str]] = {name: Counter() for name in parses}
    confusions: dict[str, Counter[tuple[str, str]]] = {name: Counter() for name in parses}
    for name, trees in parses.items():
        for mistakes in (find_mistakes(wanted, tree) for wanted, tree in zip(gold, trees) if tree):
            kinds[name].update(mistakes.kinds)
            confusions[name].update(mistakes.confusions)
    commonest = sum(confusions.values(), Counter()).most_common(_LISTED_CONFUSIONS)
    return {
        "error_kinds": [
            {"kind": kind, "brackets": {name: kinds[name][kind] for name in parses}}
            for kind in KINDS
        ],
        "label_confusions": [
            {
                "gold": pair[0],
                "predicted": pair[1],
                "times": {name: confusions[name][pair] for name in parses},
            }
            for pair, _ in commonest
        ],
    }


def _worst(
    gold: Sequence[Tree], parses: Parses, systems: dict[str, _System]
) -> list[dict[str, Any]]:
    """List the sentences in which the last system has the most wrong brackets."""
    wrong = {
        name: [each.gold + each.predicted - 2 * each.matched for each in system.counts]
        for name, system in systems.items()
    }
    *_, last = wrong.values()
    return [
        {
            "sentence": index + 1,
            "text": " ".join(gold[index].words),
            "wrong_brackets": {name: counts[index] for name, counts in wrong.items()},
            "gold": format_tree(gold[index]),
            "trees": {n: format_tree(tree) for n, own in parses.items() if (tree := own[index])},
        }
        for index, count in Counter(dict(enumerate(last))).most_common(LISTED_SENTENCES)
        if count
    ]

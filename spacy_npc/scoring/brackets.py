"""Labelled bracket scores, as EVALB counts them with COLLINS.prm, and scores of function tags.

Gold tags decide what is punctuation, so no sentence is rejected for a tagging error. Function tags
are scored on the phrases that are rightly bracketed (Blaheta and Charniak 2000).
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from spacy_npc.errors import NpcError
from spacy_npc.trees.functions import functions_of, split_label, strip_function_tags
from spacy_npc.trees.tree import ROOT_LABEL, Bracket, Functions, Tree, numbered

UNSCORED_TAGS = frozenset({"-NONE-", ",", ":", "``", "''", "."})
_EQUAL_LABELS = {"PRT": "ADVP"}


def _percentage(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """The counts that every score is computed from. Add sentences' to get a corpus's."""

    matched: int = 0
    gold: int = 0
    predicted: int = 0
    crossing: int = 0
    words: int = 0
    correct_tags: int = 0
    sentences: int = 0
    exact_sentences: int = 0
    uncrossed_sentences: int = 0
    barely_crossed_sentences: int = 0
    failed_sentences: int = 0

    @classmethod
    def of_sentence(
        cls, matched: int, gold: int, predicted: int, crossing: int, words: int, correct_tags: int
    ) -> "Counts":
        """Make one sentence's counts, working out whether it is exact or crosses brackets."""
        return cls(
            matched,
            gold,
            predicted,
            crossing,
            words,
            correct_tags,
            sentences=1,
            exact_sentences=int(matched == gold == predicted),
            uncrossed_sentences=int(crossing == 0),
            barely_crossed_sentences=int(crossing <= 2),
        )

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(a + b for a, b in zip(vars(self).values(), vars(other).values())))

    @property
    def precision(self) -> float:
        return _percentage(self.matched, self.predicted)

    @property
    def recall(self) -> float:
        return _percentage(self.matched, self.gold)

    @property
    def f1(self) -> float:
        return _percentage(2 * self.matched, self.gold + self.predicted)

    @property
    def exact_match(self) -> float:
        return _percentage(self.exact_sentences, self.sentences)

    @property
    def average_crossing(self) -> float:
        return self.crossing / self.sentences if self.sentences else 0.0

    @property
    def no_crossing(self) -> float:
        return _percentage(self.uncrossed_sentences, self.sentences)

    @property
    def two_or_less_crossing(self) -> float:
        return _percentage(self.barely_crossed_sentences, self.sentences)

    @property
    def tag_accuracy(self) -> float:
        return _percentage(self.correct_tags, self.words)


def scored_brackets(tree: Tree, gold_tags: Sequence[str]) -> Counter[Bracket]:
    """Count a tree's brackets as they are scored: without punctuation, and with `PRT` as `ADVP`."""
    before = [0, *accumulate(int(tag not in UNSCORED_TAGS) for tag in gold_tags)]
    return Counter(
        (_EQUAL_LABELS.get(bare, bare), before[start], before[end])
        for label, start, end in tree.brackets
        if before[start] < before[end] and (bare := strip_function_tags(label)) != ROOT_LABEL
    )


def count_crossing(gold: Iterable[Bracket], predicted: Iterable[Bracket], length: int) -> int:
    """Count the predicted brackets that cross a gold one. `gold` must be in pre-order."""
    # A bracket crosses some gold one exactly if it crosses the innermost around one of its edges.
    innermost: list[tuple[int, int]] = []
    enclosing = [(-1, length + 1)]
    upcoming = list(gold)[::-1]
    for gap in range(length + 1):
        while enclosing[-1][1] <= gap:
            enclosing.pop()
        innermost.append(enclosing[-1])
        while upcoming and upcoming[-1][1] == gap:
            enclosing.append(upcoming.pop()[1:])
    return sum(
        innermost[start][1] < end or innermost[end][0] > start for _, start, end in predicted
    )


def compare(gold: Tree, predicted: Tree) -> Counts:
    """Score one sentence. A prediction without words is a failed parse, which earns nothing."""
    wanted = scored_brackets(gold, gold.tags)
    words = sum(tag not in UNSCORED_TAGS for tag in gold.tags)
    if not predicted.words:
        return Counts(gold=wanted.total(), words=words, sentences=1, failed_sentences=1)
    if len(predicted) != len(gold):
        raise NpcError(
            f"The gold tree of {' '.join(gold.words[:8])!r} has {len(gold)} words and the "
            f"predicted one {len(predicted)}. Parse the gold tokens."
        )
    found = scored_brackets(predicted, gold.tags)
    return Counts.of_sentence(
        matched=(wanted & found).total(),
        gold=wanted.total(),
        predicted=found.total(),
        crossing=count_crossing(wanted, found.elements(), words),
        words=words,
        correct_tags=sum(
            a == b and a not in UNSCORED_TAGS for a, b in zip(gold.tags, predicted.tags)
        ),
    )


def score_trees(golds: Iterable[Tree], predicted: Iterable[Tree]) -> Counts:
    """Score a corpus, given one predicted tree for each gold tree."""
    return sum((compare(*pair) for pair in zip(golds, predicted, strict=True)), Counts())


def score_functions(pairs: Iterable[tuple[Tree, Tree]]) -> dict[str, Any]:
    """Score the function tags of (gold, predicted) trees over the same words, in percentages.

    Each tag has its own scores under `tags`, the commonest first. A sentence is exact if all its
    rightly bracketed phrases have the right tags.
    """
    matched, wanted, found = Counter[str](), Counter[str](), Counter[str]()
    sentences = exact = 0
    for gold, predicted in pairs:
        answers = zip(right_functions(gold, predicted), functions_of(predicted))
        both = [(set(right), set(given)) for right, given in answers if right is not None]
        for right, given in both:
            if right or given:
                matched.update(right & given)
                wanted.update(right)
                found.update(given)
        sentences += 1
        exact += all(right == given for right, given in both)
    whole = Counts(
        matched.total(), wanted.total(), found.total(), sentences=sentences, exact_sentences=exact
    )
    names = sorted(wanted | found, key=lambda tag: (-wanted[tag], tag))
    tags = {tag: _figures(Counts(matched[tag], wanted[tag], found[tag])) for tag in names}
    return {**_figures(whole), "exact_match": whole.exact_match, "tags": tags}


def _figures(counts: Counts) -> dict[str, float]:
    return {
        "precision": counts.precision,
        "recall": counts.recall,
        "f1": counts.f1,
        "gold": counts.gold,
        "predicted": counts.predicted,
    }


def right_functions(gold: Tree, predicted: Tree) -> list[Functions | None]:
    """Give the gold tags of each predicted phrase, or None for one that is wrongly bracketed."""
    if gold.brackets == predicted.brackets:
        return list(functions_of(gold))
    known = dict(zip(_phrases(gold, gold.tags), functions_of(gold)))
    return [known.get(key) for key in _phrases(predicted, gold.tags)]


def _phrases(tree: Tree, gold_tags: Sequence[str]) -> list[tuple[Bracket, int]]:
    """Give each phrase a key that, as in EVALB, ignores where punctuation attaches."""
    before = [0, *accumulate(int(tag not in UNSCORED_TAGS) for tag in gold_tags)]
    return numbered((split_label(label)[0], before[i], before[j]) for label, i, j in tree.brackets)

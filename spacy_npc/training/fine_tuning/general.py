"""Make trees of general English to train on beside the user's, so the parser keeps what it knew."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from spacy_npc.trees.tree import Tree

_FILE = Path(__file__).with_name("general_sentences.txt")
_ONE_KEPT_APART_IN = 5
# A label that the starting model gives so often, and the user never, is not in their scheme.
_OFTEN = 25

Words = tuple[str, ...]


class GeneralSentences(NamedTuple):
    """The bundled sentences to train on, and those kept `apart` to measure change on."""

    train: list[Words]
    apart: list[Words]


def general_sentences(nlp: Language) -> GeneralSentences:
    """Tokenise the bundled sentences. There are none for a language other than English."""
    lines = _FILE.read_text(encoding="utf-8").splitlines() if nlp.lang == "en" else []
    docs = (nlp.make_doc(line) for line in lines if not line.startswith("#"))
    sentences = [tuple(token.text for token in doc) for doc in docs]
    apart = sentences[::_ONE_KEPT_APART_IN]
    del sentences[::_ONE_KEPT_APART_IN]
    return GeneralSentences(sentences, apart)


@dataclass(frozen=True)
class Renaming:
    """Rewrites a tree with the user's names for labels and tags that their trees never use.

    Without this, the general trees would teach the old names back. A label that maps to None is
    spliced out.
    """

    labels: Mapping[str, str | None]
    tags: Mapping[str, str | None]

    @classmethod
    def between(cls, guesses: Sequence[Tree], golds: Sequence[Tree]) -> "Renaming":
        """Infer the renaming from the starting model's `guesses` for the first of `golds`."""
        labels: list[tuple[str, str | None]] = []
        for guess, gold in zip(guesses, golds):
            # Of a unary chain, only the labels that the guess has not matched.
            agreed = {*guess.brackets}
            own = {each[1:]: each[0] for each in gold.brackets if each not in agreed}
            labels += [(label, own.get((start, end))) for label, start, end in guess.brackets]
        tags = (pair for guess, gold in zip(guesses, golds) for pair in zip(guess.tags, gold.tags))
        return cls(_replacements(labels, labels_of(golds)), _replacements(tags, tags_of(golds)))

    def __call__(self, tree: Tree) -> Tree:
        tree = replace(tree, tags=tuple(self.tags.get(tag) or tag for tag in tree.tags))
        return tree.relabelled(lambda label: self.labels.get(label, label))


def labels_of(trees: Iterable[Tree]) -> set[str]:
    return {label for tree in trees for label, _, _ in tree.brackets}


def tags_of(trees: Iterable[Tree]) -> set[str]:
    return {tag for tree in trees for tag in tree.tags}


def _replacements(pairs: Iterable[tuple[str, str | None]], used: set[str]) -> dict[str, str | None]:
    counts: dict[str, Counter[str | None]] = defaultdict(Counter)
    for old, new in pairs:
        counts[old][new] += 1
    return {
        old: news.most_common(1)[0][0]
        for old, news in counts.items()
        if old not in used and news.total() >= _OFTEN
    }

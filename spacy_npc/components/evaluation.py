"""spaCy scorers: EVALB's measures for trees, and the same for function tags."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import warn
from spacy_npc.scoring.brackets import Counts, compare, score_functions
from spacy_npc.trees.analysis import join_trees, word_edges
from spacy_npc.trees.tree import UNKNOWN_TAG, Bracket, Tree


def score_parses(examples: Iterable[Example], **_: Any) -> dict[str, float | None]:
    """Score examples' trees, as fractions from 0 to 1. `parse_crossing` is a mean count."""
    examples = list(examples)
    parts = [counts for example in examples for counts in _compare_docs(example.y, example.x)]
    if examples and not parts:
        warn(
            "The trees are not scored, since the reference Docs hold no gold ones. spaCy drops "
            "them under --gold-preproc, and from a DocBin made without store_user_data=True. "
            "For gold tokens, use `spacy-npc parse --from trees`, or spacy_npc.TreeCorpus.v1."
        )
    counts = sum(parts, Counts())
    scores = {
        "parse_f": counts.f1 / 100,
        "parse_p": counts.precision / 100,
        "parse_r": counts.recall / 100,
        "parse_exact": counts.exact_match / 100,
        "parse_crossing": counts.average_crossing,
        "parse_tag_acc": counts.tag_accuracy / 100,
    }
    return {name: value if parts else None for name, value in scores.items()}


def _compare_docs(reference: Doc, predicted: Doc) -> Iterator[Counts]:
    """Score by characters, since the tokens may differ. A bracket that does not fit is wrong."""
    brackets, tags = _by_characters(predicted)
    starts = [start for _, start, _ in brackets]
    edges = _token_edges(reference)
    for sentence, analysis in storage.read_all(reference):
        gold = analysis.best
        extents = [edges[token] for token in sentence.tokens]
        opening = {start: index for index, (start, _) in enumerate(extents)}
        closing = {end: index for index, (_, end) in enumerate(extents, 1)}
        first, last = (bisect_right(starts, edge - 1) for edge in (extents[0][0], extents[-1][1]))
        fitting = [
            (label, opening[start], closing[end])
            for label, start, end in brackets[first:last]
            if start in opening and end in closing
        ]
        guessed_tags = tuple(tags.get(extent, UNKNOWN_TAG) for extent in extents)
        counts = compare(gold, Tree(gold.words, guessed_tags, tuple(fitting)))
        if misfits := last - first - len(fitting):
            counts = replace(counts, predicted=counts.predicted + misfits, exact_sentences=0)
        yield counts


def _by_characters(doc: Doc) -> tuple[list[Bracket], dict[tuple[int, int], str]]:
    placed = storage.read_all(doc)
    tree = join_trees([each.analysis.best for each in placed])
    edges = _token_edges(doc)
    extents = [edges[token] for each in placed for token in each.sentence.tokens]
    brackets = [(label, extents[i][0], extents[j - 1][1]) for label, i, j in tree.brackets]
    return brackets, dict(zip(extents, tree.tags))


def _token_edges(doc: Doc) -> dict[int, tuple[int, int]]:
    """Give each word's start and end in the text without its whitespace."""
    text = Sentence.of(doc, doc)
    edges = word_edges(text.words)
    return dict(zip(text.tokens, pairwise(edges)))


def score_function_tags(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """Return precision, recall, F1 and exact match of the function tags, as fractions.

    Only sentences that have the gold words count. Every score is None if the gold has no tags.
    """
    scores = score_functions((gold, found) for gold, found in tree_pairs(examples) if found)
    names = {"p": "precision", "r": "recall", "f": "f1"}
    found: dict[str, Any] = {f"functions_{key}": scores[name] / 100 for key, name in names.items()}
    found["functions_exact"] = scores["exact_match"] / 100
    found["functions_per_type"] = {
        tag: {key: own[name] / 100 for key, name in names.items()}
        for tag, own in scores["tags"].items()
    }
    return found if scores["gold"] else dict.fromkeys(found)


def tree_pairs(examples: Iterable[Example]) -> Iterator[tuple[Tree, Tree | None]]:
    """Yield each gold tree, with the predicted Doc's tree over the same words if it has one."""
    for example in examples:
        found = {each.words: each.best for _, each in storage.read_all(example.predicted)}
        for _, gold in storage.read_all(example.reference):
            yield gold.best, found.get(gold.words)


def make_parse_scorer() -> Callable:
    return score_parses


def make_function_scorer() -> Callable:
    return score_function_tags

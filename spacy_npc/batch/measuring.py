"""Make the tables that `measure` writes, a row at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from pathlib import Path

from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.matches import Row, totals_by_file
from spacy_npc.batch.searched_trees import TreeInText
from spacy_npc.errors import warn
from spacy_npc.queries.complexity import (
    Patterns,
    Totals,
    WordScores,
    find_units,
    measure_tree,
    word_scores,
)
from spacy_npc.queries.patterns.nodes import TooLargeError

Trees = Iterator[tuple[Record, list[TreeInText]]]

_PLACE = ("file", "id", "sentence")
_PENN_VERBS = frozenset({"VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "MD"})


class By(str, Enum):
    FILE = "file"
    RECORD = "record"
    SENTENCE = "sentence"
    WORD = "word"


@dataclass
class Measurer:
    """Measure a stream of trees by these patterns. `skip` is told of a tree that is too large."""

    patterns: Patterns
    skip: Callable[[str], None]

    def table(self, trees: Trees, by: By | None, files: Sequence[Path]) -> Iterator[Row]:
        """Yield a header, and a row for each file, record, sentence or word."""
        if by == By.WORD:
            yield [*_PLACE, "word", "tag", *WordScores._fields]
            for _, place, each in _sentences(trees):
                for scores in word_scores(each.tree):
                    at = scores.position
                    yield [*place, each.tree.words[at], each.tree.tags[at], *scores]
            return
        trees = _checked_for_labels(trees)
        if by == By.SENTENCE:
            yield from _table(
                (*_PLACE, "text"),
                (
                    ((*place, each.words_between(0, len(each.tree))), self._measure(record, [each]))
                    for record, place, each in _sentences(trees)
                ),
            )
            return
        totals = ((record, self._measure(record, sentences)) for record, sentences in trees)
        if by == By.RECORD:
            yield from _table(_PLACE[:2], (((r.origin.source, r.origin.id), t) for r, t in totals))
        else:
            by_file = totals_by_file(totals, files, Totals()).items()
            yield from _table(_PLACE[:1], (((file,), total) for file, total in by_file))

    def listing(self, trees: Trees, counts: Sequence[str]) -> Iterator[Row]:
        """Yield a header, and a row for each stretch of text that one of the counts includes."""
        yield [*_PLACE, "count", "label", "text"]
        for record, place, each in _sentences(_checked_for_labels(trees)):
            try:
                units = find_units(each.tree, each.lang, self.patterns, counts)
            except TooLargeError as error:
                self.skip(f"{record.place}: {error}")
                continue
            for count, nodes in units.items():
                for label, start, end, _ in nodes:
                    yield [*place, count, label, each.words_between(start, end)]

    def _measure(self, record: Record, sentences: list[TreeInText]) -> Totals:
        total = Totals()
        for each in sentences:
            try:
                total += measure_tree(each.tree, each.lang, self.patterns)
            except TooLargeError as error:
                self.skip(f"{record.place}: {error}")
        return total


def _sentences(trees: Trees) -> Iterator[tuple[Record, Row, TreeInText]]:
    return ((r, (r.origin.source, r.origin.id, e.number), e) for r, own in trees for e in own)


def _table(place: Row, measured: Iterator[tuple[Row, Totals]]) -> Iterator[Row]:
    """Lay out rows under a header. The first row's language decides which columns there are."""
    first = next(measured, None)
    columns = list((first[1] if first else Totals()).cells())
    yield [*place, *columns]
    for where, totals in chain([first], measured) if first else ():
        yield [*where, *(cell and round(cell, 4) for cell in map(totals.cells().get, columns))]


def _checked_for_labels(trees: Trees) -> Trees:
    """Pass the trees on, and warn if those that are taken for English have other labels."""
    tags: set[str] = set()
    for record, sentences in trees:
        tags.update(*(each.tree.tags for each in sentences if each.lang == "en"))
        yield record, sentences
    if tags and not tags & _PENN_VERBS:
        warn(
            "No word has a Penn Treebank tag for a verb, so the counts of clauses and T-units say "
            "little. If the trees are not English, give --lang."
        )

"""Make the tables that `measure` writes, a row at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from spacy_npc.batch.corpus import Corpus, Parsed, TreeInText, openings
from spacy_npc.batch.outputs import Row, with_fields
from spacy_npc.batch.records import Record
from spacy_npc.errors import NpcError
from spacy_npc.queries import complexity
from spacy_npc.queries.complexity import PATTERNS, Patterns, Totals, WordScores
from spacy_npc.queries.patterns.nodes import TooLargeError
from spacy_npc.trees.tree import Tree

_PLACE = ("file", "id", "sentence")


@dataclass
class Measurer:
    """Measures a corpus by these patterns. Each table is a header, and then its rows."""

    corpus: Corpus
    patterns: Patterns

    def listing(self, counts: Sequence[str]) -> Iterator[Row]:
        """Give a row for each stretch of text that one of the counts includes."""
        yield [*_PLACE, "count", "label", "text"]
        for record, each in ((r, each) for r, trees in self._checked() for each in trees):
            try:
                units = complexity.find_units(each.tree, each.lang, self.patterns, counts)
            except TooLargeError as error:
                self.corpus.leave_out(record, error)
                continue
            for count, nodes in units.items():
                for label, start, end, _ in nodes:
                    yield [*_place(record, each), count, label, each.words_between(start, end)]

    def by_file(self) -> Iterator[Row]:
        """Give a row for each file."""
        measured = ((record, totals) for record, _, totals in self._measured(by_sentence=False))
        by_file = self.corpus.totals_by_file(measured, Totals())
        columns = list(sum(filter(None, by_file.values()), Totals()).cells())
        yield ["file", *columns]
        yield from ([file, *_cells(totals, columns)] for file, totals in by_file.items())

    def by_record(self) -> Iterator[Row]:
        """Give a row for each record, with its other fields."""
        columns, measured = self._with_columns(by_sentence=False)
        rows = (
            (
                [record.origin.source, record.origin.id, *_cells(totals, columns)],
                record.origin.fields,
            )
            for record, _, totals in measured
        )
        yield from with_fields([*_PLACE[:2], *columns], rows)

    def by_sentence(self) -> Iterator[Row]:
        """Give a row for each sentence, with its text and its record's other fields."""
        columns, measured = self._with_columns(by_sentence=True)
        rows = (
            ([*_place(record, each), text, *_cells(totals, columns)], record.origin.fields)
            for record, [each], totals in measured
            for text in [each.words_between(0, len(each.tree))]
        )
        yield from with_fields([*_PLACE, "text", *columns], rows)

    def by_word(self) -> Iterator[Row]:
        """Give a row for each word."""
        yield [*_PLACE, "word", "tag", *WordScores._fields]
        for record, each in ((r, each) for r, trees in self.corpus for each in trees):
            for scores in complexity.word_scores(each.tree):
                at = scores.position
                yield [*_place(record, each), each.tree.words[at], each.tree.tags[at], *scores]

    def _with_columns(
        self, by_sentence: bool
    ) -> tuple[list[str], Iterator[tuple[Record, list[TreeInText], Totals]]]:
        """Start measuring, since the first tree's language decides which columns there are."""
        measured = self._measured(by_sentence)
        first = next(measured, None)
        columns = list((first[2] if first else Totals()).cells())
        return columns, chain([first] if first else [], measured)

    def _measured(self, by_sentence: bool) -> Iterator[tuple[Record, list[TreeInText], Totals]]:
        """Give the totals of each record, or of each sentence, that can be measured whole."""
        for record, trees in self._checked():
            for group in ([each] for each in trees) if by_sentence else [trees]:
                try:
                    totals = [complexity.measure_tree(e.tree, e.lang, self.patterns) for e in group]
                except TooLargeError as error:
                    self.corpus.leave_out(record, error)
                else:
                    yield record, group, sum(totals, Totals())

    def _checked(self) -> Iterator[Parsed]:
        """Pass the records on, except a file in another language, whose counts would mislead."""
        checked = self.corpus.in_penn_tags("no clause would be counted", "--patterns")
        for first, rest in openings(checked if self.patterns == PATTERNS else self.corpus):
            if found := _other_language(first):
                cause = f"the file is not in English ({found}). Measure it apart, with --lang."
                self.corpus.leave_out(first[0][0], NpcError(cause))
            else:
                yield from chain(first, rest)


def _other_language(records: Sequence[Parsed]) -> str | None:
    """Say what text that was parsed as English seems to be in, if that is plainly not English."""
    texts = (trees for record, trees in records if not isinstance(record.content, Tree))
    words = [w for trees in texts for each in trees if each.lang == "en" for w in each.tree.words]
    if not words:  # as in tree files, which need no spaCy
        return None
    from spacy_npc.doc.languages import other_language

    return other_language(words, "en")


def _place(record: Record, tree: TreeInText) -> Row:
    return record.origin.source, record.origin.id, tree.number


def _cells(totals: Totals | None, columns: Sequence[str]) -> Row:
    cells = totals.cells() if totals else {}
    return [cell and round(cell, 4) for cell in map(cells.get, columns)]

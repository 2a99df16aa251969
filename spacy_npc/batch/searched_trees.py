"""Give `search` and `measure` their trees, each with its place in its file and its text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from spacy_npc.batch.inputs.reading import Inputs
from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.inputs.splitting import word_offsets
from spacy_npc.batch.job import Outcome
from spacy_npc.batch.tally import Tally
from spacy_npc.batch.workers import Results, Workers
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.functions import functions_of
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc


class TreeInText(NamedTuple):
    """A tree, its record's text, and each word's character offset and token index there."""

    tree: Tree
    text: str
    offsets: Sequence[int]
    tokens: Sequence[int]
    lang: str = "en"
    number: int = 0  # in its file, from 1

    def words_between(self, start: int, end: int) -> str:
        """Give the text of these words as it was written, but on one line."""
        last = self.offsets[end - 1] + len(self.tree.words[end - 1])
        return " ".join(self.text[self.offsets[start] : last].split())


def searched_trees(
    inputs: Inputs, workers: Workers, tally: Tally, *, functions_beside: bool
) -> Iterator[tuple[Record, list[TreeInText]]]:
    """Give each record with its trees, numbered within their file, and count it in `tally`.

    `functions_beside` reads a tree file's function tags as if the tagger had given them.
    """
    inputs.keep_function_tags |= functions_beside
    source, number = None, 0
    for record, outcome in _results(inputs, workers, functions_beside):
        if isinstance(record.content, Tree):
            number = record.number - 1  # broken trees have numbers too
        elif record.number == 1 or record.origin.source != source:
            number = 0
        source = record.origin.source
        if tally.count(record, outcome):
            yield record, [e._replace(number=n) for n, e in enumerate(outcome.value, number + 1)]
            number += len(outcome.value)
    tally.require_results()


def trees_of_doc(_: Record, doc: "Doc") -> list[TreeInText]:
    from spacy_npc.doc.storage import read_all

    text, lang = doc.text, doc.lang_
    return [
        TreeInText(analysis.best, text, [doc[i].idx for i in each.tokens], each.tokens, lang)
        for each, analysis in read_all(doc)
    ]


def _results(inputs: Inputs, workers: Workers, functions_beside: bool) -> Results:
    """Parse the records that are not trees. Tree files need no workers, and so no spaCy."""
    lang = workers.job.lang or "en"
    for are_trees, records in groupby(inputs, key=lambda each: isinstance(each.content, Tree)):
        if not are_trees:
            yield from workers.run(records)
            continue
        for record in records:
            tree = record.content
            assert isinstance(tree, Tree)
            if functions_beside:
                bare = clean(tree, keep_traces=inputs.keep_traces)
                tree = replace(bare, functions=functions_of(tree))
            text = record.text or " ".join(tree.words)
            in_text = TreeInText(
                tree, text, word_offsets(tree.words, text) or (), range(len(tree)), lang
            )
            yield record, Outcome([in_text])

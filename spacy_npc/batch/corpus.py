"""Give `search` and `measure` their trees, each with its place in its file and its text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy_npc.batch.job import Outcome
from spacy_npc.batch.outputs import Tally
from spacy_npc.batch.reading import Inputs
from spacy_npc.batch.records import Record
from spacy_npc.batch.text import word_offsets
from spacy_npc.batch.workers import Workers
from spacy_npc.bundled import DEFAULT_LANGUAGE
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.functions import functions_of
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc

_PENN_VERBS = frozenset({"VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "MD"})
_RECORDS_TO_JUDGE_BY = 100


class TreeInText(NamedTuple):
    """A tree, its record's text, and each word's character offset and token index there."""

    tree: Tree
    text: str
    offsets: Sequence[int]
    tokens: Sequence[int]
    lang: str
    number: int = 0  # in its file, from 1

    def characters(self, start: int, end: int) -> tuple[int, int]:
        """Give the place of these words in the record's text."""
        return self.offsets[start], self.offsets[end - 1] + len(self.tree.words[end - 1])

    def words_between(self, start: int, end: int) -> str:
        """Give the text of these words as it was written, but on one line."""
        written = self.text[slice(*self.characters(start, end))] if start < end else ""
        return " ".join(written.split())


Parsed = tuple[Record, list[TreeInText]]


def openings(records: Iterable[Parsed]) -> Iterator[tuple[list[Parsed], Iterator[Parsed]]]:
    """Give each file's first records, to judge it by before any result, and then the rest."""
    for _, in_file in groupby(records, lambda each: each[0].origin.source):
        rest = iter(in_file)
        yield list(islice(rest, _RECORDS_TO_JUDGE_BY)), rest


def require_penn_tags(trees: Iterable[Tree], record: Record, consequence: str) -> None:
    """Refuse trees whose verbs have other tags than those that the rules for English know."""
    tags = {tag for tree in trees for tag in tree.tags}
    others = sorted(tag for tag in tags - _PENN_VERBS if tag.startswith(("V", "v")))
    if len(others) > len(tags & _PENN_VERBS):
        raise NpcError(
            f"The verbs in {record.file} have tags such as {others[0]}, not the Penn Treebank's, "
            f"so {consequence}"
        )


def trees_of_doc(_: Record, doc: "Doc") -> list[TreeInText]:
    """Render a Doc for a `Corpus`."""
    from spacy_npc.doc.storage import read_all

    text, lang = doc.text, doc.lang_
    return [
        TreeInText(analysis.best, text, [doc[i].idx for i in each.tokens], each.tokens, lang)
        for each, analysis in read_all(doc)
    ]


def numbered_in_files(
    results: Iterable[tuple[Record, list[Any]]],
) -> Iterator[tuple[Record, Iterable[tuple[int, Any]]]]:
    """Number each record's sentences from 1 through the file that they first came from."""
    source, number = None, 0
    for record, sentences in results:
        if isinstance(record.content, Tree):
            number = record.number - 1  # broken trees have numbers too
        elif record.number == 1 or record.origin.source != source:
            number = 0
        yield record, enumerate(sentences, number + 1)
        source, number = record.origin.source, number + len(sentences)


@dataclass
class Corpus:
    """Iterating gives each record with its trees: those that it holds, or else the workers'.

    `functions_beside` reads a tree file's function tags as if the tagger had given them.
    """

    inputs: Inputs
    workers: Workers
    tally: Tally
    functions_beside: bool = False

    def __iter__(self) -> Iterator[Parsed]:
        for record, trees in numbered_in_files(self.tally.counted(self._outcomes())):
            yield record, [each._replace(number=number) for number, each in trees]

    def in_penn_tags(self, loss: str, option: str) -> Iterator[Parsed]:
        """Iterate, but refuse a file of "English" trees whose verbs have other tags."""
        for first, rest in openings(self):
            english = (each.tree for _, trees in first for each in trees if each.lang == "en")
            remedy = f"Give --lang for trees that are not English, or {option}."
            require_penn_tags(english, first[0][0], f"{loss}. {remedy}")
            yield from chain(first, rest)

    def _outcomes(self) -> Iterator[tuple[Record, Outcome]]:
        """Parse the records that are not trees. Tree files need no workers, and so no spaCy."""
        for are_trees, records in groupby(self.inputs, lambda e: isinstance(e.content, Tree)):
            for record, outcome in (
                map(self._own, records) if are_trees else self.workers.run(records)
            ):
                if outcome.error:
                    self.inputs.incomplete.add(record.origin.source)
                yield record, outcome

    def _own(self, record: Record) -> tuple[Record, Outcome]:
        tree = record.content
        assert isinstance(tree, Tree)
        if self.functions_beside:
            bare = clean(tree, keep_traces=self.inputs.keep_traces)
            tree = replace(bare, functions=functions_of(tree))
        text, lang = record.text or " ".join(tree.words), self.workers.job.lang or DEFAULT_LANGUAGE
        offsets = word_offsets(tree.words, text) or ()
        return record, Outcome([TreeInText(tree, text, offsets, range(len(tree)), lang)])

    def leave_out(self, record: Record, error: Exception) -> None:
        """Report a record that could not be searched or measured whole."""
        self.inputs.incomplete.add(record.origin.source)
        self.tally.skip(f"{record.place}: {error}")

    def totals_by_file(self, values: Iterable[tuple[Record, Any]], nothing: Any) -> dict[str, Any]:
        """Add up the records' values for each file. An empty file gets `nothing`.

        A file of which any part was left out gets None, since its total could pass for the whole's.
        What `parse` wrote stands for the files that it came from.
        """
        totals = dict.fromkeys(map(display_name, self.inputs.files), nothing)
        held = set()
        for record, value in values:
            source = record.origin.source
            totals[source] = totals.get(source, nothing) + value
            held.add((record.file, source))
        for file, source in held:
            if file in self.inputs.incomplete:
                totals[source] = None
            if (file, file) not in held and totals.get(file) is nothing:
                del totals[file]
        return totals | dict.fromkeys(self.inputs.incomplete & totals.keys())

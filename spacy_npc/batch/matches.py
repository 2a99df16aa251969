"""Format what `search` writes: each match, or the counts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy_npc.batch.inputs.records import Origin, Record, json_line, without_surrogates
from spacy_npc.batch.searched_trees import TreeInText
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name
from spacy_npc.trees.functions import functions_of, join_functions
from spacy_npc.trees.tree import ROOT_INDEX, Child, format_tree

MATCH_COLUMNS = ("file", "id", "tree", "pattern", "label", "text")

Row = Sequence[object]


class Match(NamedTuple):
    """A node that fits the pattern of this name. `named` has each set of its named nodes."""

    origin: Origin
    sentence: TreeInText
    pattern: str
    node: Child
    named: Sequence[dict[str, Child]] = ()

    def line(self, *, as_text: bool, with_source: bool, functions: bool) -> str:
        source = f"{self.origin.source}:{self.sentence.number}\t" * with_source
        shown = self._one_line(self.node) if as_text else self._brackets(functions)
        return source + f"{self.pattern}\t" * bool(self.pattern) + f"{shown}\n"

    def json_line(self, *, functions: bool) -> str:
        index, tree = self.node.bracket, self.sentence.tree
        # The root's value is last, so at `ROOT_INDEX`.
        confidence = (
            None if index is None or tree.confidences is None else (*tree.confidences, 1.0)[index]
        )
        fields = {
            **self.origin.to_json(),
            "tree": self.sentence.number,
            **self._described(self.node),
            "confidence": confidence,
            "brackets": self._brackets(functions),
        }
        if tree.functions is not None:
            fields["functions"] = () if index is None else (*functions_of(tree), ())[index]
        if self.pattern:
            fields["pattern"] = self.pattern
        if self.named:
            fields["named"] = [{k: self._described(v) for k, v in w.items()} for w in self.named]
        return json_line(fields)

    def rows(self, names: Sequence[str]) -> Iterator[Row]:
        """Give a table row for each set of named nodes: `MATCH_COLUMNS`, and then `names`."""
        where = self.origin.source, self.origin.id, self.sentence.number
        cells = [*where, self.pattern, self.node.label, self._one_line(self.node)]
        for way in self.named or [{}]:
            yield cells + [self._one_line(way[name]) if name in way else "" for name in names]

    def _described(self, node: Child) -> dict[str, Any]:
        sentence, last = self.sentence, node.end - 1
        start = sentence.offsets[node.start]
        end = sentence.offsets[last] + len(sentence.tree.words[last])
        return {
            "label": node.label,
            "text": sentence.text[start:end],
            "start": start,
            "end": end,
            "start_token": sentence.tokens[node.start],
            "end_token": sentence.tokens[last] + 1,
        }

    def _one_line(self, node: Child) -> str:
        return self.sentence.words_between(node.start, node.end)

    def _brackets(self, functions: bool) -> str:
        tree = self.sentence.tree.subtree(self.node)
        tree = join_functions(tree) if functions else tree
        return (
            format_tree(tree) if self.node.bracket == ROOT_INDEX else format_tree(tree, root=None)
        )


class Searched(NamedTuple):
    """One record, its sentences that were searched, and their matches."""

    record: Record
    sentences: list[TreeInText]
    matches: list[Match]


def match_table(results: Iterable[Searched], names: Sequence[str]) -> Iterator[Row]:
    """Give the header and the rows of a table of matches, with a column for each node's name."""
    yield [*MATCH_COLUMNS, *names]
    yield from (row for each in results for match in each.matches for row in match.rows(names))


def total_lines(results: Iterable[Searched], patterns: Sequence[str]) -> Iterator[str]:
    totals = Counter(match.pattern for each in results for match in each.matches)
    return (f"{name}\t" * bool(name) + f"{totals[name]}\n" for name in patterns)


def count_table(
    results: Iterable[Searched], patterns: Sequence[str], files: Sequence[Path], by_record: bool
) -> Iterator[Row]:
    """Give a table of counts, with a row for each file, an empty one too, or for each record."""
    header = ["file", *["id"] * by_record, "sentences", "words"]
    if taken := sorted(set(header) & set(patterns)):
        raise NpcError(f"The table has a column {taken[0]!r} of its own. Rename that pattern.")
    yield header + [name or "matches" for name in patterns]
    counted = ((each.record, _counts(each)) for each in results)
    keys = ["sentences", "words", *patterns]
    if by_record:
        yield from ([r.origin.source, r.origin.id, *(c[k] for k in keys)] for r, c in counted)
    else:
        by_file = totals_by_file(counted, files, Counter())
        yield from ([file, *(counts[key] for key in keys)] for file, counts in by_file.items())


def _counts(result: Searched) -> Counter[str]:
    counts = Counter(match.pattern for match in result.matches)
    counts.update(sentences=len(result.sentences), words=sum(map(_words, result.sentences)))
    return counts


def totals_by_file(
    values: Iterable[tuple[Record, Any]], files: Sequence[Path], nothing: Any
) -> dict[str, Any]:
    """Add up the records' values for each file. A file without records gets `nothing`."""
    totals = {without_surrogates(display_name(file)): nothing for file in files}
    for record, value in values:
        source = record.origin.source
        if not record.place.startswith(f"{source}, "):  # what `parse` wrote stands for its sources
            holder = record.place.rpartition(", ")[0]
            if totals.get(holder) is nothing:
                del totals[holder]
        totals[source] = totals.get(source, nothing) + value
    return totals


def json_rows(table: Iterator[Row]) -> Iterator[str]:
    """Write each row of a table as a JSON object, with the header's names as its keys."""
    header = list(map(str, next(table)))
    yield from (json_line(dict(zip(header, row))) for row in table)


def _words(sentence: TreeInText) -> int:
    """Count a sentence's words, without punctuation and traces."""
    pairs = zip(sentence.tree.words, sentence.tree.tags)
    return sum(not tag.startswith("-") and any(map(str.isalnum, word)) for word, tag in pairs)

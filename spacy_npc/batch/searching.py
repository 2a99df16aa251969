"""Search a corpus by pattern, and make what `search` writes: each match, or the counts."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy_npc.batch.corpus import Corpus, TreeInText
from spacy_npc.batch.outputs import Row, with_fields
from spacy_npc.batch.records import Origin, Record, json_line
from spacy_npc.batch.tables import distinct
from spacy_npc.errors import NpcError, warn
from spacy_npc.queries.patterns.nodes import Nodes, TooLargeError
from spacy_npc.queries.patterns.tregex import Tregex
from spacy_npc.trees.functions import functions_of, join_functions
from spacy_npc.trees.heads import HeadRules, rules_for_language
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Tree, format_tree

if TYPE_CHECKING:
    from spacy_npc.queries.patterns.tgrep import Pattern

# By name. A pattern on the command line has the empty name.
Patterns = Mapping[str, "Tregex | Pattern"]

_MATCH_COLUMNS = ("file", "id", "tree", "pattern", "label", "before", "text", "after")
_HEAD_RELATION = re.compile("[<>]#")
_INDEXED = re.compile(r"[A-Z]{2,}(?:-[A-Z]{3})*[-=]\d$")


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
        """Give a table row for each set of named nodes: the match in its sentence, then `names`."""
        node, sentence = self.node, self.sentence
        stretches = (0, node.start), (node.start, node.end), (node.end, len(sentence.tree))
        cells = [self.origin.source, self.origin.id, sentence.number, self.pattern, node.label]
        cells += [sentence.words_between(*each) for each in stretches]
        for way in self.named or [{}]:
            yield cells + [self._one_line(way[name]) if name in way else "" for name in names]

    def _described(self, node: Child) -> dict[str, Any]:
        start, end = self.sentence.characters(node.start, node.end)
        return {
            "label": node.label,
            "text": self.sentence.text[start:end],
            "start": start,
            "end": end,
            "start_token": self.sentence.tokens[node.start],
            "end_token": self.sentence.tokens[node.end - 1] + 1,
        }

    def _one_line(self, node: Child) -> str:
        return self.sentence.words_between(node.start, node.end)

    def _brackets(self, functions: bool) -> str:
        tree = self.sentence.tree.subtree(self.node)
        tree = join_functions(tree) if functions else tree
        return format_tree(tree, root=ROOT_LABEL if self.node.bracket == ROOT_INDEX else None)


def label_with_functions(patterns: Patterns) -> str | None:
    """Find a label in the patterns that asks for a function tag, as `NP-SBJ` does."""
    labels = (label for each in patterns.values() for label in each.labels)
    return next((label.text for label in labels if label.names_functions), None)


@dataclass
class Search:
    """Patterns to find in a corpus. `rules` replaces the head rules of the trees' language."""

    corpus: Corpus
    patterns: Patterns
    rules: HeadRules | None = None

    def matches(self, *, with_names: bool = False) -> Iterator[Match]:
        """Give every match, in order."""
        return (match for *_, found in self._searched(with_names) for match in found)

    def match_table(self) -> Iterator[Row]:
        """Give a header and a row for each match, with a column for each node's name."""
        names = list({name: 0 for e in self.patterns.values() for name in getattr(e, "names", ())})
        yield distinct([*_MATCH_COLUMNS, *names])
        yield from (row for match in self.matches(with_names=True) for row in match.rows(names))

    def total_lines(self) -> Iterator[str]:
        """Give a line with each pattern's number of matches."""
        totals = Counter(match.pattern for match in self.matches())
        yield from (f"{name}\t" * bool(name) + f"{totals[name]}\n" for name in self.patterns)

    def count_table(self, by_record: bool) -> Iterator[Row]:
        """Give a header and a row of counts for each file, or for each record."""
        header = ["file", *["id"] * by_record, "sentences", "words"]
        if taken := sorted(set(header) & set(self.patterns)):
            raise NpcError(f"The table has a column {taken[0]!r} of its own. Rename that pattern.")
        header += [name or "matches" for name in self.patterns]
        keys = ["sentences", "words", *self.patterns]
        counted = ((r, counts) for r, counts, _ in self._searched(False) if counts is not None)
        if by_record:
            rows = (
                ([r.origin.source, r.origin.id, *(counts[key] for key in keys)], r.origin.fields)
                for r, counts in counted
            )
            yield from with_fields(header, rows)
            return
        by_file = self.corpus.totals_by_file(counted, Counter())
        yield header
        for file, counts in by_file.items():
            yield [file, *(None if counts is None else counts[key] for key in keys)]

    def _searched(self, with_names: bool) -> Iterator[tuple[Record, Counter | None, list[Match]]]:
        """Give each record with its counts, if all of it could be searched, and its matches."""
        tagged, cleaned = label_with_functions(self.patterns), self._label_that_is_cleaned()
        uses_heads = any(_HEAD_RELATION.search(each.text) for each in self.patterns.values())
        checked = self.corpus.in_penn_tags("the heads would be wrong", "--head-rules")
        for record, sentences in checked if uses_heads and not self.rules else self.corpus:
            if cleaned and isinstance(record.content, Tree):
                raise NpcError(cleaned)
            if tagged and any(_has_functions(record, each.tree) for each in sentences):
                tagged = None
            found: list[Match] = []
            counts = Counter(sentences=len(sentences), words=sum(map(_words, sentences)))
            is_whole = True
            for sentence in sentences:
                try:
                    found += self._matches_in(sentence, record.origin, with_names)
                except TooLargeError as error:
                    self.corpus.leave_out(record, error)
                    is_whole = False
            yield record, counts + Counter(e.pattern for e in found) if is_whole else None, found
        if cleaned:
            warn(cleaned)
        if tagged:
            raise NpcError(
                f"{tagged} asks for a function tag, and no tree has any. Search the text with "
                "--functions, or what `parse --functions` wrote."
            )

    def _matches_in(
        self, sentence: TreeInText, origin: Origin, with_names: bool
    ) -> Iterator[Match]:
        nodes = Nodes(sentence.tree, self.rules or rules_for_language(sentence.lang))
        for name, pattern in self.patterns.items():
            if with_names and isinstance(pattern, Tregex) and pattern.names:
                found: dict = pattern.named(nodes)
            else:
                found = dict.fromkeys(pattern.matches(nodes), ())
            yield from (Match(origin, sentence, name, *each) for each in found.items())

    def _label_that_is_cleaned(self) -> str | None:
        """Explain a label that could match only what is removed as tree files are read."""
        inputs = self.corpus.inputs
        keeps_labels = inputs.keep_function_tags and not self.corpus.functions_beside
        for label in (label.text for each in self.patterns.values() for label in each.labels):
            if ("-NONE-" in label or "*T*" in label.replace("\\", "")) and not inputs.keep_traces:
                return f"{label} can match a trace only in tree files, with --keep-traces."
            if _INDEXED.match(label) and not keeps_labels:
                return f"{label} can match a phrase only in tree files, with --keep-function-tags."
        return None


def _has_functions(record: Record, tree: Tree) -> bool:
    was_tagged = tree.functions is not None and not isinstance(record.content, Tree)
    return was_tagged or any(functions_of(tree))


def _words(sentence: TreeInText) -> int:
    """Count a sentence's words, without punctuation and traces."""
    pairs = zip(sentence.tree.words, sentence.tree.tags)
    return sum(not tag.startswith("-") and any(map(str.isalnum, word)) for word, tag in pairs)

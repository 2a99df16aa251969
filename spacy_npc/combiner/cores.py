"""The one rule for punctuation: phrases are compared without the marks at their edges.

Parsers attach a comma or a full stop as they please. A phrase's *core* is its span without such
marks, and phrases with the same label and core count as the same phrase.
"""

from collections.abc import Iterable, Sequence

from spacy_npc.combiner.search import Span
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Bracket, Tree, numbered

# A bracket, and how many like it come before: `(NP (NP ...))` is two proposals.
Proposal = tuple[Bracket, int]

PUNCTUATION_TAGS = frozenset({",", ":", "``", "''", ".", "PU", "PUN"})
# For members that do not tag, or tag in another scheme.
_PUNCTUATION_WORDS = frozenset([*',.:;?!"“”…—，。：；？！', "``", "''", "--", "..."])


def find_punctuation(parses: Sequence[Tree | Analysis]) -> list[bool]:
    """Tell for each word whether it is a usual mark, or any of the parses tags it as one."""
    found = [word in _PUNCTUATION_WORDS for word in parses[0].words]
    for each in parses:
        tags = each.tags if isinstance(each, Tree) else each.nbest[0].tags
        found = [known or tag in PUNCTUATION_TAGS for known, tag in zip(found, tags)]
    return found


class Cores:
    """Finds the cores of spans in one sentence, given its parses.

    `starts` and `ends` map each edge between words to the edge of the core that begins or ends
    there.
    """

    def __init__(self, parses: Sequence[Tree | Analysis]) -> None:
        marks = {at for at, is_mark in enumerate(find_punctuation(parses)) if is_mark}
        self._skip(marks, len(parses[0]))
        # A phrase of punctuation alone needs its words to stand on.
        spans = (bracket[1:] for each in parses for bracket in each.brackets)
        if bare := {(start, end) for start, end in spans if self.starts[start] >= end}:
            self._skip(marks.difference(*(range(*span) for span in bare)), len(parses[0]))

    def _skip(self, marks: set[int], length: int) -> None:
        self.starts, self.ends = list(range(length + 1)), list(range(length + 1))
        for position in sorted(marks):
            self.ends[position + 1] = self.ends[position]
        for position in sorted(marks, reverse=True):
            self.starts[position] = self.starts[position + 1]

    def of(self, start: int, end: int) -> Span:
        """Return the core of a span."""
        first, last = self.starts[start], self.ends[end]
        return (first, last) if first < last else (start, end)

    def proposals(self, brackets: Iterable[Bracket]) -> list[Proposal]:
        """Return the proposals that a tree's brackets match."""
        return numbered([(label, *self.of(start, end)) for label, start, end in brackets])

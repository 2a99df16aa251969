"""Several parsers' outputs as rows of analyses on the same tokens, ready to combine."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, chain, islice
from pathlib import Path

from spacy_npc.combiner.members import Row
from spacy_npc.errors import warn
from spacy_npc.files import display_name, read_lines, require_one_stream
from spacy_npc.formats import Kind, identify
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.nbest_lists import are_nbest_lists, read_nbest
from spacy_npc.trees.parallel import ParserOutput, comparable_spelling, parallel_rows
from spacy_npc.trees.reading import tree_lines
from spacy_npc.trees.tree import UNKNOWN_TAG

# A file's format, and whether it has real tags, are told from its beginning.
_HEAD_LINES, _HEAD_SENTENCES, _FEWEST_TAGS = 2500, 200, 20
# Treebanks that split at hyphens join the parts under these, as in (NML (JJ long) - (NN term)).
_JOINERS = frozenset({"NML", "ADJP", "QP"})


def read_output(
    path: str | Path, encoding: str | None = None, *, keep_function_tags: bool = False
) -> ParserOutput:
    """Read a file of trees or of n-best lists."""
    kind, stream = identify(path, read_lines(path, encoding=encoding), expects_trees=True)
    head, name = list(islice(stream, _HEAD_LINES)), display_name(path)
    lines = chain(head, stream)
    if kind is Kind.NBEST or are_nbest_lists(head):
        return ParserOutput.of_analyses(name, read_nbest(lines, name, keep_function_tags))
    return ParserOutput.of_lines(name, tree_lines(path, kind, lines), keep_function_tags)


def read_rows(
    paths: Sequence[str], encoding: str | None = None, *, keep_function_tags: bool = False
) -> Iterator[Row]:
    """Read each sentence's analyses from the files, on the same tokens."""
    require_one_stream(paths)
    return aligned_rows(
        [read_output(path, encoding, keep_function_tags=keep_function_tags) for path in paths]
    )


def aligned_rows(outputs: Sequence[ParserOutput]) -> Iterator[Row]:
    """Yield each sentence's analyses, on the tokens of the first member that has one."""
    for row in parallel_rows(outputs, any_tokens=True):
        words = next((each.words for each in row if each), ())
        yield [each and align(each, words) for each in row]


def usable_rows(rows: Iterable[Row], names: Sequence[str]) -> Iterator[Row]:
    """Yield the rows without failed parses and placeholder tags, then warn of the failures."""
    rows = iter(rows)
    head = list(islice(rows, _HEAD_SENTENCES))
    are_untagged = [_has_one_tag(column) for column in zip(*head)]
    failures: Counter[int] = Counter()
    first_failures: dict[int, int] = {}
    for number, row in enumerate(chain(head, rows), 1):
        usable = [each if each and not each.is_stand_in else None for each in row]
        for member in (member for member, each in enumerate(usable) if each is None):
            failures[member] += 1
            first_failures.setdefault(member, number)
        yield _without_tags(usable if any(usable) else row, are_untagged)
    for member, count in sorted(failures.items()):
        warn(
            f"{names[member]} has no parse of {count} of the {number} sentences, first of "
            f"sentence {first_failures[member]}. Those are combined from the other members."
        )


def _has_one_tag(column: Row) -> bool:
    """Tell whether every word has the same tag, which must then be a placeholder."""
    tags = Counter(tag for each in column if each for tag in each.nbest[0].tags)
    return len(tags) == 1 and tags.total() >= _FEWEST_TAGS


def _without_tags(row: Row, are_untagged: Sequence[bool]) -> Row:
    row = list(row)
    for member, analysis in enumerate(row):
        if analysis and are_untagged[member]:
            tags = (UNKNOWN_TAG,) * len(analysis)
            trees = tuple(each._replace(tags=tags) for each in analysis.nbest)
            row[member] = replace(analysis, nbest=trees)
    return row


def align(analysis: Analysis, words: tuple[str, ...]) -> Analysis:
    """Move an analysis onto `words`, by matching characters.

    Phrases that begin or end within a token go, and so do those that only join its parts. The
    member gives no tag to a token that it did not have.
    """
    if analysis.words == words:
        return analysis
    theirs, ours = (list(map(comparable_spelling, each)) for each in (analysis.words, words))
    if theirs == ours:
        return replace(analysis, words=words)
    starts, ends = _matching_edges(theirs, ours)
    tags_from = {starts[at]: at for at in starts if ends.get(at + 1) == starts[at] + 1}
    moved = {
        node: (label, starts[start], ends[end])
        for node, (label, start, end) in enumerate(analysis.brackets)
        if start in starts and end in ends
    }
    kept = [
        node
        for node, (label, start, end) in moved.items()
        if end - start > 1 or (start < end and (start in tags_from or label not in _JOINERS))
    ]
    places = {node: place for place, node in enumerate(kept)}
    return Analysis(
        words,
        tuple(moved[node] for node in kept),
        analysis.probabilities and tuple(analysis.probabilities[node] for node in kept),
        tuple(
            RankedTree(
                probability,
                tuple(
                    tags[tags_from[i]] if i in tags_from else UNKNOWN_TAG for i in range(len(ours))
                ),
                tuple(places[node] for node in nodes if node in places),
            )
            for probability, tags, nodes in analysis.nbest
        ),
    )


def _matching_edges(theirs: list[str], ours: list[str]) -> tuple[dict[int, int], dict[int, int]]:
    """Map their edges between words to ours: where a phrase starts, and where one ends."""
    first, second = "".join(theirs), "".join(ours)
    blocks = [("equal", 0, len(first), 0, len(second))]
    if first != second:
        blocks[:] = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    our_edges = {offset: at for at, offset in enumerate(accumulate(map(len, ours), initial=0))}
    matches: dict[int, list[int]] = {}
    for kind, start, end, our_start, our_end in blocks:
        pairs = zip(range(start, end + 1), range(our_start, our_end + 1))
        for offset, our_offset in (
            pairs if kind == "equal" else [(start, our_start), (end, our_end)]
        ):
            if our_offset in our_edges:
                matches.setdefault(offset, []).append(our_edges[our_offset])
    offsets = enumerate(accumulate(map(len, theirs), initial=0))
    found = {at: matches[offset] for at, offset in offsets if offset in matches}
    return {at: own[-1] for at, own in found.items()}, {at: own[0] for at, own in found.items()}

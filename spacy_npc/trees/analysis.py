"""`Analysis`: all that one parser proposes for one sentence, and fitting it to other tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import NamedTuple

from spacy_npc.trees.tree import NO_HEAD, UNKNOWN_LABEL, Bracket, Functions, Tree, numbered


class RankedTree(NamedTuple):
    """One tree of an n-best list. `nodes` index the analysis's brackets, in pre-order."""

    probability: float
    tags: tuple[str, ...]
    nodes: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Analysis:
    """A parser's n-best trees for a sentence, and the brackets that they are made of.

    The brackets may cross, and may include some that are in none of the trees. One that is listed
    twice is a label repeated in a unary chain. `probabilities` has a value for each bracket, or is
    None for a plain tree. `heads` and `functions` belong to the best tree, which is the first.
    """

    words: tuple[str, ...]
    brackets: tuple[Bracket, ...]
    probabilities: tuple[float, ...] | None
    nbest: tuple[RankedTree, ...]
    heads: tuple[int, ...] | None = None
    functions: tuple[Functions, ...] | None = None

    @classmethod
    def from_tree(cls, tree: Tree) -> "Analysis":
        best = RankedTree(1.0, tree.tags, tuple(range(len(tree.brackets))))
        return cls(tree.words, tree.brackets, tree.confidences, (best,), tree.heads, tree.functions)

    @classmethod
    def from_nbest(cls, nbest: Iterable[tuple[Tree, float]]) -> "Analysis":
        """Pool trees over the same words, each with a weight proportional to its probability."""
        ranked = sorted(nbest, key=lambda pair: -pair[1])
        total = sum(weight for _, weight in ranked)
        places: dict[tuple[Bracket, int], int] = {}
        trees = []
        for tree, weight in ranked:
            nodes = [places.setdefault(key, len(places)) for key in numbered(tree.brackets)]
            trees.append(RankedTree(weight / total, tree.tags, tuple(nodes)))
        probabilities = [0.0] * len(places)
        for entry in trees:
            for node in entry.nodes:
                probabilities[node] += entry.probability
        best = ranked[0][0]
        return cls(
            best.words,
            tuple(bracket for bracket, _ in places),
            tuple(min(probability, 1.0) for probability in probabilities),
            tuple(trees),
            best.heads,
            best.functions,
        )

    @classmethod
    def from_spans(cls, best: Tree, spans: Sequence[tuple[Bracket, float]]) -> "Analysis":
        """Add the probabilities of brackets to a tree. Its own brackets get 1 if unlisted."""
        own = numbered(best.brackets)
        probabilities = dict.fromkeys(own, 1.0)
        probabilities.update(zip(numbered(b for b, _ in spans), (p for _, p in spans)))
        return replace(
            cls.from_tree(best),
            brackets=tuple(bracket for bracket, _ in probabilities),
            probabilities=tuple(probabilities.values()),
        )

    def __len__(self) -> int:
        return len(self.words)

    @property
    def is_stand_in(self) -> bool:
        """Whether this is only the flat `X` phrase that parsers write when they give up."""
        return len(self) > 1 and self.brackets == ((UNKNOWN_LABEL, 0, len(self)),)

    @property
    def best(self) -> Tree:
        return self.tree(0)

    def tree(self, rank: int) -> Tree:
        """Build the n-best tree of this rank, counted from 0."""
        _, tags, nodes = self.nbest[rank]
        known = self.probabilities
        return Tree(
            self.words,
            tags,
            tuple(self.brackets[node] for node in nodes),
            None if known is None else tuple(known[node] for node in nodes),
            self.heads if rank == 0 else None,
            self.functions if rank == 0 else None,
        )


def join_trees(trees: Sequence[Tree]) -> Tree:
    """Put trees side by side under one root."""
    offsets = [0, *accumulate(map(len, trees))]
    brackets: list[Bracket] = []
    for tree, offset in zip(trees, offsets):
        brackets += [(label, start + offset, end + offset) for label, start, end in tree.brackets]
    confidences = [value for tree in trees for value in tree.confidences or ()]
    heads = [
        head if head == NO_HEAD else head + offset
        for tree, offset in zip(trees, offsets)
        for head in tree.heads or ()
    ]
    functions = [own for tree in trees for own in tree.functions or [()] * len(tree.brackets)]
    return Tree(
        tuple(chain.from_iterable(tree.words for tree in trees)),
        tuple(chain.from_iterable(tree.tags for tree in trees)),
        tuple(brackets),
        tuple(confidences) if len(confidences) == len(brackets) else None,
        tuple(heads) if len(heads) == len(brackets) else None,
        tuple(functions) if any(tree.functions for tree in trees) else None,
    )


def squashed(words: Iterable[str]) -> str:
    """Join words without any whitespace, giving the text that all tokenisations of it share."""
    return "".join("".join(words).split())


def word_edges(words: Iterable[str]) -> list[int]:
    """Give the offset of each word in the `squashed` text, and of the last word's end."""
    return [0, *accumulate(len(squashed(word)) for word in words)]


def retokenise(analysis: Analysis, words: Sequence[str], offset: int = 0) -> Analysis:
    """Move an analysis to another tokenisation, dropping brackets whose edges are gone.

    The old words begin `offset` characters into the new ones' `squashed` text.
    """
    old = [edge + offset for edge in word_edges(analysis.words)]
    new = word_edges(words)
    position = {edge: index for index, edge in enumerate(new)}
    kept = {
        index: (label, position[old[start]], position[old[end]])
        for index, (label, start, end) in enumerate(analysis.brackets)
        if old[start] in position and old[end] in position
    }
    renumbered = {index: rank for rank, index in enumerate(kept)}
    # A merged token takes the tag of its last word, which in a name or compound is the head.
    sources = [min(max(bisect_right(old, end - 1), 1), len(analysis)) - 1 for end in new[1:]]
    known, heads, best = analysis.probabilities, analysis.heads, analysis.nbest[0].nodes
    return Analysis(
        tuple(words),
        tuple(kept.values()),
        known and tuple(known[index] for index in kept),
        tuple(
            RankedTree(
                probability,
                tuple(tags[source] for source in sources),
                tuple(renumbered[node] for node in nodes if node in kept),
            )
            for probability, tags, nodes in analysis.nbest
        ),
        heads
        and tuple(
            head if head == NO_HEAD else bisect_right(new, old[head + 1] - 1) - 1
            for head, node in zip(heads, best)
            if node in kept
        ),
        analysis.functions
        and tuple(own for own, node in zip(analysis.functions, best) if node in kept),
    )

"""The view of a stored tree that users work with."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from spacy.tokens import Span, Token

from spacy_npc.pipeline.storage import Placed
from spacy_npc.trees.heads import find_heads, load_head_rules
from spacy_npc.trees.tree import ROOT_LABEL, Child, Tree
from spacy_npc.trees.writing import format_tree

if TYPE_CHECKING:
    import nltk

_ROOT = -1


class TreeView:
    """What the constituents of one sentence share."""

    def __init__(self, placed: Placed) -> None:
        self.sentence, self.analysis = placed
        self.tree = placed.analysis.best

    @property
    def root(self) -> "Constituent":
        return Constituent(self, Child(ROOT_LABEL, 0, len(self.tree), _ROOT))

    def leaf(self, position: int) -> "Constituent":
        return Constituent(self, Child(self.tree.tags[position], position, position + 1, None))

    def highest(self, start: int, end: int) -> "Constituent | None":
        """The highest constituent over exactly these words."""
        if (start, end) == (0, len(self.tree)):
            return self.root
        for index, bracket in enumerate(self.tree.brackets):
            if bracket[1:] == (start, end):
                return Constituent(self, Child(*bracket, index))
        return self.leaf(start) if end == start + 1 else None

    @cached_property
    def children(self) -> list[list[Child]]:
        return self.tree.children()

    @cached_property
    def parents(self) -> dict[Child, Child]:
        nodes = [Child(*bracket, index) for index, bracket in enumerate(self.tree.brackets)]
        nodes.append(self.root._node)
        return {child: node for node, family in zip(nodes, self.children) for child in family}

    @cached_property
    def heads(self) -> list[int]:
        return find_heads(self.tree, load_head_rules())


class Constituent:
    """A node of a sentence's tree: the root, a phrase, or a leaf, which is a word with its tag.

    Like a Span, it describes the tokens as they were when it was taken from the Doc.
    """

    __slots__ = ("_node", "_view")

    def __init__(self, view: TreeView, node: Child) -> None:
        self._view = view
        self._node = node

    @property
    def label(self) -> str:
        """The phrase's label, or a leaf's tag."""
        return self._node.label

    @property
    def span(self) -> Span:
        return self._view.sentence.span(self._node.start, self._node.end, self.label)

    @property
    def is_leaf(self) -> bool:
        return self._node.bracket is None

    @property
    def children(self) -> tuple["Constituent", ...]:
        if self._node.bracket is None:
            return ()
        family = self._view.children[self._node.bracket]
        return tuple(Constituent(self._view, child) for child in family)

    @property
    def parent(self) -> "Constituent | None":
        node = self._view.parents.get(self._node)
        return None if node is None else Constituent(self._view, node)

    @property
    def head(self) -> Token:
        index = self._node.bracket
        position = self._node.start if index is None else self._view.heads[index]
        return self._view.sentence.doc[self._view.sentence.tokens[position]]

    @property
    def confidence(self) -> float | None:
        """How likely the phrase is to be right. None for leaves, and in trees that were given."""
        index, known = self._node.bracket, self._view.tree.confidences
        if index is None or known is None:
            return None
        return 1.0 if index == _ROOT else known[index]

    def walk(self) -> Iterator["Constituent"]:
        """This node and all below it, parents first and from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def find(self, label: str) -> list["Constituent"]:
        """The nodes with this label or tag, this one included, in the order of `walk`."""
        return [node for node in self.walk() if node.label == label]

    def to_nltk(self) -> "nltk.Tree":
        from spacy_npc.trees.nltk_trees import to_nltk

        root = to_nltk(self._subtree())
        return root if self._node.bracket == _ROOT else root[0]

    def _subtree(self) -> Tree:
        """A tree of this node's words alone, with this node under its root."""
        tree = self._view.tree
        _, start, end, index = self._node
        if index == _ROOT:
            return tree
        below = () if index is None else tree.brackets[index:]
        brackets = tuple((label, i - start, j - start) for label, i, j in below if i < end)
        return Tree(tree.words[start:end], tree.tags[start:end], brackets)

    def __str__(self) -> str:
        root = ROOT_LABEL if self._node.bracket == _ROOT else None
        return format_tree(self._subtree(), root=root)

    def __repr__(self) -> str:
        return str(self)

    def __eq__(self, other: object) -> bool:
        """The same node of equal trees at the same place in their Docs."""
        if not isinstance(other, Constituent):
            return NotImplemented
        ours, theirs = self._view, other._view
        return self._node == other._node and (
            ours is theirs
            or (ours.sentence.tokens, ours.tree.words, ours.tree.tags, ours.tree.brackets)
            == (theirs.sentence.tokens, theirs.tree.words, theirs.tree.tags, theirs.tree.brackets)
        )

    def __hash__(self) -> int:
        return hash((self._node, self._view.sentence.tokens[0]))

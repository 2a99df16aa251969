"""A tree as linked nodes, which the rules for roles can walk in any direction."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spacy_npc.trees.functions import split_label
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Functions, Tree

# SBAR only wraps a clause, and so does an SBARQ over an SQ. IP is the Chinese Treebank's S.
CLAUSES = frozenset({"S", "SINV", "SQ", "SBARQ", "IP"})
CONJUNCTIONS = frozenset({"CC", "CONJP"})
PAUSES = frozenset({",", ":"})
SEPARATORS = CONJUNCTIONS | PAUSES
PUNCTUATION = PAUSES | {".", "``", "''", '"', "-LRB-", "-RRB-", "HYPH", "NFP", "PU"}
ADVERBIAL_TAGS = frozenset({"ADV", "TMP", "LOC", "MNR", "PRP", "VOC"})

_ITEM = re.compile(r"[a-z]|[ivx]{2,4}|\d\d?")
_SECOND_ITEMS = {"a": "b", "i": "ii", "1": "2"}


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A phrase or a word. Only a word has `word`, in lower case, and only a phrase `children`."""

    label: str
    start: int
    end: int
    parent: "Node | None"
    word: str = ""
    bracket: int | None = None
    functions: Functions = ()
    children: list["Node"] = field(default_factory=list)

    @property
    def is_verb(self) -> bool:
        return self.bracket is None and (self.label[:1] == "V" or self.label == "MD")

    @property
    def is_adverbial(self) -> bool:
        return not ADVERBIAL_TAGS.isdisjoint(self.functions)

    def child(self, *labels: str) -> "Node | None":
        """Return the first child that has one of the labels."""
        for child in self.children:
            if child.label in labels:
                return child
        return None


class Role(NamedTuple):
    """The words that fill a role, and the node that stands for them.

    The two differ where the words are no constituent. In "a man in black who sang", the singer is
    "a man in black", and its node is "a man".
    """

    node: Node
    start: int
    end: int

    @classmethod
    def of(cls, node: Node) -> "Role":
        return cls(node, node.start, node.end)


class LinkedTree:
    """A tree's nodes, with bare labels. `phrases` is in pre-order, and ends with the root.

    List markers count as pauses, and no phrase begins or ends with one.
    """

    def __init__(self, tree: Tree) -> None:
        root = parent = Node(ROOT_LABEL, 0, len(tree), None, bracket=ROOT_INDEX)
        self.phrases: list[Node] = []
        self.leaves: list[Node] = []
        brackets, beside, index = tree.brackets, tree.functions, 0
        for position, (word, tag) in enumerate(zip(tree.words, tree.tags)):
            while parent.end <= position:
                parent = parent.parent or root
            while index < len(brackets) and brackets[index][1] == position:
                label, functions = split_label(brackets[index][0])
                if beside and not functions:
                    functions = beside[index]
                phrase = Node(label, position, brackets[index][2], parent, "", index, functions)
                parent.children.append(phrase)
                self.phrases.append(phrase)
                parent, index = phrase, index + 1
            leaf = Node(tag, position, position + 1, parent, plain_spelling(word).lower() or word)
            parent.children.append(leaf)
            self.leaves.append(leaf)
        self.phrases.append(root)
        if marks := {leaf for start, end in self._marks(tree) for leaf in self.leaves[start:end]}:
            self._set_aside(marks)

    def _marks(self, tree: Tree) -> Iterator[tuple[int, int]]:
        """Yield the extent of each list marker such as "(a)"."""
        leaves = self.leaves
        yield from ((each.start, each.end) for each in self.phrases if each.label == "LST")
        items = [
            at
            for at in (range(len(tree) - 3) if "-LRB-" in tree.tags else ())
            if (tree.tags[at], tree.tags[at + 2]) == ("-LRB-", "-RRB-")
            and _ITEM.fullmatch(leaves[at + 1].word)
            and tree.tags[at + 3] not in SEPARATORS  # unlike "paragraphs (a) and (b)"
        ]
        later = [at for at in items if at and tree.tags[at - 1] in SEPARATORS]
        places = {leaves[at + 1].word: at for at in later}
        first = [
            at for at in items if places.get(_SECOND_ITEMS.get(leaves[at + 1].word, ""), 0) > at
        ]
        yield from ((at, at + 3) for at in (first and first + later))

    def _set_aside(self, marks: set[Node]) -> None:
        """Make these words pauses, and take them from each phrase at whose edge they stand."""
        for mark in marks:
            mark.label = ":"
        for phrase in reversed(self.phrases[:-1]):
            kept = [at for at, child in enumerate(phrase.children) if child not in marks]
            if kept:
                phrase.children = family = phrase.children[kept[0] : kept[-1] + 1]
                phrase.start, phrase.end = family[0].start, family[-1].end
            else:
                phrase.label, phrase.functions, phrase.children = ":", (), []
                marks.add(phrase)

    def node(self, child: Child) -> Node:
        return self.leaves[child.start] if child.bracket is None else self.phrases[child.bracket]


def without_edge_punctuation(run: Sequence[Node]) -> Sequence[Node]:
    words = [place for place, node in enumerate(run) if node.label not in PUNCTUATION]
    return run[words[0] : words[-1] + 1] if words else []

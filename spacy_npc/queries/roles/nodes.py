"""A tree as linked nodes, which the rules for roles can walk in any direction."""

from collections.abc import Sequence
from typing import NamedTuple

from spacy_npc.trees.functions import split_label
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Functions, Tree

# SBAR only wraps a clause, and so does an SBARQ over an SQ. IP is the Chinese Treebank's S.
CLAUSES = frozenset({"S", "SINV", "SQ", "SBARQ", "IP"})
CONJUNCTIONS = frozenset({"CC", "CONJP"})
PAUSES = frozenset({",", ":"})
PUNCTUATION = PAUSES | {".", "``", "''", '"', "-LRB-", "-RRB-", "HYPH", "NFP", "PU"}
ADVERBIAL_TAGS = frozenset({"ADV", "TMP", "LOC", "MNR", "PRP", "VOC"})


class Node:
    """A phrase or a word. Only a word has `word`, in lower case, and only a phrase `children`."""

    __slots__ = ("bracket", "children", "end", "functions", "label", "parent", "start", "word")

    def __init__(
        self,
        label: str,
        start: int,
        end: int,
        parent: "Node | None",
        word: str = "",
        bracket: int | None = None,
        functions: Functions = (),
    ) -> None:
        self.label = label
        self.start = start
        self.end = end
        self.parent = parent
        self.word = word
        self.bracket = bracket
        self.functions = functions
        self.children: list[Node] = []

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
    """A tree's nodes, with bare labels. `phrases` is in pre-order, and ends with the root."""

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
            leaf = Node(tag, position, position + 1, parent, word.lower().replace("’", "'"))
            parent.children.append(leaf)
            self.leaves.append(leaf)
        self.phrases.append(root)

    def node(self, child: Child) -> Node:
        return self.leaves[child.start] if child.bracket is None else self.phrases[child.bracket]


def without_edge_punctuation(run: Sequence[Node]) -> Sequence[Node]:
    words = [place for place, node in enumerate(run) if node.label not in PUNCTUATION]
    return run[words[0] : words[-1] + 1] if words else []

"""The actions that a parser knows, and their table for the compiled code."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from spacy_npc.trees.binarising import Kind, Node
from spacy_npc.trees.tree import ROOT_LABEL

# Columns of `Actions.table`.
KIND, SYMBOL, GROUP = range(3)

# The actions of a group are legal in the same states. Bits, so that a set of groups is an int.
SHIFT, UNARY, BINARY, PARTIAL, FINISH_UNARY, FINISH_BINARY = (1 << bit for bit in range(6))

# With these, every state has a legal action, whatever the training trees held.
_ALWAYS_KNOWN = (
    Node(Kind.UNARY, ROOT_LABEL),
    Node(Kind.HEAD_LEFT, ROOT_LABEL),
    Node(Kind.HEAD_LEFT, ROOT_LABEL, partial=True),
)


class Actions:
    """A parser's actions: SHIFT-X, REDUCE-UNARY-X and REDUCE-BINARY-L/R-X, with the shifts first.

    A symbol is what an action leaves on the stack: a tag, a label or a partial label. Symbol 0
    marks an empty slot.
    """

    def __init__(self, nodes: Iterable[Node], max_unaries: int) -> None:
        self.nodes = sorted({*nodes, *_ALWAYS_KNOWN})
        self.max_unaries = max_unaries
        self.ids = {node: index for index, node in enumerate(self.nodes)}
        self.shifts = {node.label: self.ids[node] for node in self.nodes if node.kind == Kind.LEAF}
        symbols: dict[tuple[bool, str, bool], int] = {}
        rows = [
            (
                node.kind,
                symbols.setdefault((node.kind == Kind.LEAF, *node[1:]), len(symbols) + 1),
                _group(node),
            )
            for node in self.nodes
        ]
        self.table = np.array(rows, dtype=np.int32)
        self.symbols = [None, *symbols]
        self.symbol_names = ["", *(label for _, label, _ in symbols)]
        is_phrase = (self.table[:, GROUP] & (UNARY | BINARY)) != 0
        self.phrase_symbols = np.unique(self.table[is_phrase, SYMBOL])

    @classmethod
    def from_derivations(cls, derivations: Iterable[Sequence[Node]]) -> "Actions":
        """Collect the actions of the training trees. A derivation is one tree's actions."""
        nodes: set[Node] = set()
        longest_chain = 0
        for derivation in derivations:
            nodes.update(derivation)
            longest_chain = max(longest_chain, longest_unary_chain(derivation))
        return cls(nodes, longest_chain)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def phrase_labels(self) -> tuple[str, ...]:
        labels = {node.label for node in self.nodes if node.kind != Kind.LEAF}
        return tuple(sorted(labels - {ROOT_LABEL}))

    def to_json(self) -> dict[str, Any]:
        nodes = [[kind.name, label, partial] for kind, label, partial in self.nodes]
        return {"nodes": nodes, "max_unaries": self.max_unaries}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Actions":
        nodes = (Node(Kind[kind], label, partial) for kind, label, partial in data["nodes"])
        return cls(nodes, data["max_unaries"])


def nodes_of_label(label: str) -> list[Node]:
    """List every action that builds a phrase with this label."""
    kinds = Kind.HEAD_LEFT, Kind.HEAD_RIGHT
    return [
        Node(Kind.UNARY, label),
        *(Node(k, label, part) for k in kinds for part in (False, True)),
    ]


def _group(node: Node) -> int:
    if node.kind == Kind.LEAF:
        return SHIFT
    if node.partial:
        return PARTIAL
    if node.label == ROOT_LABEL:
        return FINISH_UNARY if node.kind == Kind.UNARY else FINISH_BINARY
    return UNARY if node.kind == Kind.UNARY else BINARY


def longest_unary_chain(derivation: Sequence[Node]) -> int:
    longest = length = 0
    for node in derivation[:-1]:  # the root does not count
        length = length + 1 if node.kind == Kind.UNARY else 0
        longest = max(longest, length)
    return longest

"""Head binarisation, as the steps that build the binary tree from the bottom up.

A phrase grows from its head child: first over the siblings to the right, then over those to the
left. Every node but the last is partial, and is spliced out again by `unbinarise`.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from spacy_npc.trees.heads import HeadRules, find_heads
from spacy_npc.trees.tree import ROOT_LABEL, Child, Tree


class Kind(IntEnum):
    LEAF = 0
    UNARY = 1
    HEAD_LEFT = 2
    HEAD_RIGHT = 3


class Node(NamedTuple):
    """A node of the binary tree. In post-order, these are a shift-reduce parser's actions."""

    kind: Kind
    label: str
    partial: bool = False


def binarise(tree: Tree, rules: HeadRules) -> list[Node]:
    """The binary tree's nodes in post-order, ending with the root."""
    children = tree.children()
    heads = find_heads(tree, rules)
    nodes: list[Node] = []
    pending: list[Node | Child] = [Child(ROOT_LABEL, 0, len(tree), -1)]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            nodes.append(item)
        elif item.bracket is None:
            nodes.append(Node(Kind.LEAF, item.label))
        else:
            pending += reversed(_expand(item.label, children[item.bracket], heads[item.bracket]))
    return nodes


def _expand(label: str, children: list[Child], head_word: int) -> list[Node | Child]:
    if len(children) == 1:
        return [children[0], Node(Kind.UNARY, label)]
    head = next(index for index, child in enumerate(children) if child.end > head_word)
    steps: list[Node | Child] = list(children[: head + 1])
    for sibling in children[head + 1 :]:
        steps += [sibling, Node(Kind.HEAD_LEFT, label, partial=True)]
    steps += [Node(Kind.HEAD_RIGHT, label, partial=True)] * head
    steps[-1] = Node(Kind.HEAD_RIGHT if head else Kind.HEAD_LEFT, label)
    return steps


def unbinarise(nodes: Iterable[Node], words: Sequence[str]) -> Tree:
    """The inverse of `binarise`. The tree keeps the heads that the nodes mark."""
    tags: list[str] = []
    stack: list[tuple[int, int]] = []  # first word, head word
    phrases = []
    for kind, label, partial in nodes:
        if kind == Kind.LEAF:
            stack.append((len(tags), len(tags)))
            tags.append(label)
            continue
        if kind != Kind.UNARY:
            _, right_head = stack.pop()
            if kind == Kind.HEAD_RIGHT:
                stack[-1] = (stack[-1][0], right_head)
        if not partial and label != ROOT_LABEL:
            phrases.append((label, stack[-1][0], len(tags), stack[-1][1]))
    # Of phrases with the same start, the later built is the outer.
    phrases.reverse()
    phrases.sort(key=lambda phrase: phrase[1])
    return Tree(
        tuple(words),
        tuple(tags),
        tuple(phrase[:3] for phrase in phrases),
        heads=tuple(phrase[3] for phrase in phrases),
    )

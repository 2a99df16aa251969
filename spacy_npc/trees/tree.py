"""`Tree`, the package's one tree type, and its bracket text.

A tree is flat, so nothing that walks it needs to recurse.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

ROOT_LABEL = "TOP"
ROOT_INDEX = -1
UNKNOWN_LABEL = "X"
UNKNOWN_TAG = "XX"
NO_HEAD = -1

# Label, first word, one past the last word.
Bracket = tuple[str, int, int]
# One phrase's function tags, such as ("LOC", "PRD").
Functions = tuple[str, ...]

FAILED_PARSE = "(())"

_ASCII_SPACE = re.compile(r"[ \t\r\n\f\v]+")
_INNER_SPACE = re.compile(r"(?<=\S)\s+(?=\S)")
_NEEDS_ESCAPE = re.compile(r"[\s()\\]")


class Child(NamedTuple):
    """A node seen from its parent. `bracket` is its index in the tree, or None for a leaf."""

    label: str
    start: int
    end: int
    bracket: int | None


@dataclass(frozen=True, slots=True)
class Tree:
    """Words, their tags, and the phrases over them.

    `brackets` is in pre-order, so a unary chain reads from the outside in. The root, `TOP`, is
    implied and not among them. `confidences`, `heads` (word indices) and `functions` run
    parallel to it. A treebank's head is only some word of the head child, or `NO_HEAD`; see
    `find_heads`. Function tags may be within the labels too; see `functions_of`.
    """

    words: tuple[str, ...]
    tags: tuple[str, ...]
    brackets: tuple[Bracket, ...]
    confidences: tuple[float, ...] | None = None
    heads: tuple[int, ...] | None = None
    functions: tuple[Functions, ...] | None = None

    @classmethod
    def flat(cls, words: Sequence[str], tags: Sequence[str] | None = None) -> "Tree":
        """Make a tree of one `X` phrase, which stands in for a parse that failed."""
        brackets = ((UNKNOWN_LABEL, 0, len(words)),) if words else ()
        return cls(tuple(words), tuple(tags or [UNKNOWN_TAG] * len(words)), brackets)

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        return format_tree(self) if self.words else FAILED_PARSE

    def children(self) -> list[list[Child]]:
        """List the children of each bracket, and last (so at `ROOT_INDEX`) those of the root."""
        children: list[list[Child]] = [[] for _ in range(len(self.brackets) + 1)]
        open_brackets = [-1]
        upcoming = 0
        for position, tag in enumerate(self.tags):
            while upcoming < len(self.brackets) and self.brackets[upcoming][1] == position:
                children[open_brackets[-1]].append(Child(*self.brackets[upcoming], upcoming))
                open_brackets.append(upcoming)
                upcoming += 1
            children[open_brackets[-1]].append(Child(tag, position, position + 1, None))
            while len(open_brackets) > 1 and self.brackets[open_brackets[-1]][2] == position + 1:
                open_brackets.pop()
        return children

    def subtree(self, node: Child) -> "Tree":
        """Make a tree of one node and what is below it. The root gives the whole tree."""
        _, start, end, index = node
        if index == ROOT_INDEX:
            return self
        first = last = index or 0
        while index is not None and last < len(self.brackets) and self.brackets[last][1] < end:
            last += 1
        return Tree(
            self.words[start:end],
            self.tags[start:end],
            tuple((label, i - start, j - start) for label, i, j in self.brackets[first:last]),
            None if self.confidences is None else self.confidences[first:last],
            functions=self.functions and self.functions[first:last],
        )

    def parents(self) -> list[Bracket]:
        """List the smallest phrase over each word, or else the root."""
        parents = [(ROOT_LABEL, 0, len(self))] * len(self)
        for bracket in self.brackets:  # the innermost comes last
            parents[bracket[1] : bracket[2]] = [bracket] * (bracket[2] - bracket[1])
        return parents

    def depth(self) -> int:
        """Count the phrases over the most deeply nested word."""
        changes = [0] * (len(self) + 1)
        for _, start, end in self.brackets:
            changes[start] += 1
            changes[end] -= 1
        return max(accumulate(changes))

    def relabelled(self, rename: Callable[[str], str | None]) -> "Tree":
        """Rename each phrase, or splice it out where `rename` gives None."""
        labels = [rename(label) for label, _, _ in self.brackets]
        kept = [index for index, label in enumerate(labels) if label is not None]
        return Tree(
            self.words,
            self.tags,
            tuple((new, *old[1:]) for new, old in zip(labels, self.brackets) if new is not None),
            self.confidences and tuple(self.confidences[index] for index in kept),
            self.heads and tuple(self.heads[index] for index in kept),
            self.functions and tuple(self.functions[index] for index in kept),
        )


def preorder(bracket: Bracket) -> tuple[int, int]:
    """Give the key that sorts brackets into pre-order. A unary chain keeps its given order."""
    return bracket[1], -bracket[2]


def is_well_formed(tree: Tree) -> bool:
    """Check that the brackets are in pre-order, non-empty, within the sentence and not crossing."""
    enclosing = [(0, len(tree))]
    last_start = 0
    for _, start, end in tree.brackets:
        if not last_start <= start < end <= len(tree):
            return False
        while enclosing[-1][1] <= start:
            enclosing.pop()
        if end > enclosing[-1][1]:
            return False
        enclosing.append((start, end))
        last_start = start
    return len(tree.tags) == len(tree.words)


def numbered(brackets: Iterable[Bracket]) -> list[tuple[Bracket, int]]:
    """Pair each bracket with how often it came before, which tells `(NP (NP ...))` apart."""
    seen: dict[Bracket, int] = {}
    pairs = []
    for bracket in brackets:
        seen[bracket] = repeat = seen.get(bracket, -1) + 1
        pairs.append((bracket, repeat))
    return pairs


def escape(text: str, *, keep_unicode_spaces: bool = False) -> str:
    """Spell a word or label so that programs that read brackets take it as one item."""
    if not _NEEDS_ESCAPE.search(text):
        return text or "_"
    text = _ASCII_SPACE.sub("_", text).replace("(", "-LRB-").replace(")", "-RRB-")
    if not keep_unicode_spaces:
        text = _INNER_SPACE.sub("_", text)
    # NLTK takes a backslash before a bracket for an escape.
    return f"{text} " if text.endswith("\\") else text


def unescape(word: str) -> str:
    return word.replace("-LRB-", "(").replace("-RRB-", ")") if "RB-" in word else word


def format_tree(
    tree: Tree, *, root: str | None = ROOT_LABEL, keep_unicode_spaces: bool = False
) -> str:
    """Write a tree as one line of brackets, under `root` unless that is None.

    Treebanks have words with Unicode spaces inside. We read those whole and NLTK does not, so they
    become `_` like any other space unless `keep_unicode_spaces` is set.
    """
    opens = [""] * len(tree)
    closes = [0] * len(tree)
    for label, start, end in tree.brackets:
        opens[start] += f"({escape(label)} "
        closes[end - 1] += 1
    body = " ".join(
        f"{before}({escape(tag)} {escape(word, keep_unicode_spaces=keep_unicode_spaces)})"
        + ")" * after
        for before, tag, word, after in zip(opens, tree.tags, tree.words, closes)
    )
    return body if root is None else f"({root} {body})"


def to_nltk(tree: Tree) -> Any:
    """Make an NLTK tree, with words spelled as in bracket text so that it prints and reads back."""
    import nltk

    children = tree.children()
    labels = [*(label for label, _, _ in tree.brackets), ROOT_LABEL]
    nodes = [nltk.Tree(label, []) for label in labels]
    for node, family in zip(nodes, children):
        node.extend(
            nltk.Tree(child.label, [escape(tree.words[child.start]).rstrip(" ")])
            if child.bracket is None
            else nodes[child.bracket]
            for child in family
        )
    return nodes[-1]

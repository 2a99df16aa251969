"""Function tags, such as the SBJ of `NP-SBJ`.

A treebank writes them within its labels, and a tree that is read or assigned keeps them there.
The tagger's are beside the labels, in `Tree.functions`, so that labels stay as a parser gave them.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from spacy_npc.trees.tree import Bracket, Functions, Tree, numbered

_SEPARATOR = re.compile(r"(?<=.)[-=]")


@lru_cache(maxsize=4096)
def split_label(label: str) -> tuple[str, Functions]:
    """Split a label into its category and function tags: `NP-SBJ-1` gives `("NP", ("SBJ",))`.

    Indices and repeated tags are dropped. A label such as `-LRB-` is left whole.
    """
    if label.startswith("-"):
        return label, ()
    category, *parts = _SEPARATOR.split(label)
    return category, tuple(dict.fromkeys(part for part in parts if part and not part.isdigit()))


def strip_function_tags(label: str) -> str:
    """Reduce a label such as `NP-SBJ=2` to `NP`. Labels such as `-LRB-` stay whole."""
    return split_label(label)[0]


def functions_of(tree: Tree) -> tuple[Functions, ...]:
    """Return each bracket's function tags: those within its label, or else those beside it."""
    beside = tree.functions or [()] * len(tree.brackets)
    return tuple([split_label(each[0])[1] or own for each, own in zip(tree.brackets, beside)])


def split_functions(tree: Tree) -> Tree:
    """Return the tree with bare labels, and all its function tags in `functions`."""
    return replace(
        tree,
        brackets=tuple([(split_label(label)[0], i, j) for label, i, j in tree.brackets]),
        functions=functions_of(tree),
    )


def join_functions(tree: Tree) -> Tree:
    """Return the tree with all its function tags within its labels, as a treebank prints them."""
    if tree.functions is None:
        return tree
    brackets = [
        (label if split_label(label)[1] else "-".join([label, *own]), start, end)
        for (label, start, end), own in zip(tree.brackets, tree.functions)
    ]
    return replace(tree, brackets=tuple(brackets), functions=None)


def as_shown(tree: Tree, *, tags: bool = True, functions: bool = False) -> Tree:
    """Prepare a tree for writing or drawing, with or without its tags and function tags."""
    tree = join_functions(tree) if functions else tree
    return tree if tags else replace(tree, tags=("",) * len(tree))


def label_matches(wanted: str, label: str, functions: Functions) -> bool:
    """Tell whether `wanted` is the phrase's label, or its category with any of its tags."""
    if wanted in (label, split_label(label)[0]):
        return True
    category, tags = split_label(wanted)
    # An index, as in `NP-SBJ-1`, is matched by the label alone.
    is_plain = bool(tags) and wanted == "-".join([category, *tags])
    return is_plain and category == split_label(label)[0] and set(tags) <= set(functions)


def with_functions_of(tree: Tree, others: Iterable[Tree]) -> Tree:
    """Copy function tags to each phrase from the first of the other trees that tags it."""
    known: dict[tuple[Bracket, int], Functions] = {}
    for other in others:
        if any(functions := functions_of(other)):
            for key, own in zip(numbered(split_functions(other).brackets), functions):
                if own:
                    known.setdefault(key, own)
    if not known:
        return tree
    keys = numbered(split_functions(tree).brackets)
    return replace(tree, functions=tuple([known.get(key, ()) for key in keys]))

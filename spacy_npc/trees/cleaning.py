"""Clean a tree, as a treebank wrote it, into the one form that the rest of the package uses."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate

from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.tree import NO_HEAD, ROOT_LABEL, Tree

ROOT_LABELS = frozenset({ROOT_LABEL, "ROOT", "S1", "VROOT", ""})

HEAD_MARK = "-HD"

_MARKED = re.compile(r"(?<=\S)-(?:HD|hd|H)(?=[-= ]|$)")
_EMPTY_ELEMENT_TAG = "-NONE-"
# CorpusSearch has no such tag: an empty element stands directly under its phrase.
_TRACE = re.compile(r"\*(?:[A-Za-z?]+\*)?(?:[-=](?:\d+|[A-Z]+))*")
_PHRASE = re.compile(r"(?:NP.*|W?H?(?:NP|ADJP|ADVP|PP|QP)|[CIVX]P|S|SBAR|CONJP|QTP|RRC)(?:[-=].*)?")
_SILENT_WORD = re.compile(r"(?:C|WH?(?:NP|ADJP|ADVP|PP|QP))(?:[-=].*)?")
_HISTORICAL_CLAUSES = (
    *(f"IP-{kind}" for kind in ("MAT", "SUB", "IMP", "INF", "PPL", "SMC", "ABS")),
    *(f"CP-{kind}" for kind in ("QUE", "THT", "EXL", "FRL", "DEG")),
)
_LITERAL_TAGS = ("NUM", "CD", "SYM", "NFP", "FW", "LS", "X", ".", ",")
_FEATURES = re.compile(r"(?<=.)##.*")  # SPMRL's
_SQUARE_BRACKET_TAGS = {"-LSB-": "-LRB-", "-RSB-": "-RRB-"}


def clean(
    tree: Tree,
    *,
    keep_function_tags: bool = False,
    delete_tags: Collection[str] = (),
    splice_labels: Collection[str] = (),
    keep_traces: bool = False,
) -> Tree:
    """Drop roots, empty elements, ID nodes and function tags, and phrases left without words.

    `delete_tags` names more leaves to drop, and `splice_labels` phrases to replace by their
    children. The result may have no words. Function tags that mark heads become `heads`.
    """

    def rename(label: str) -> str | None:
        bare = strip_function_tags(label)
        if bare in ROOT_LABELS or bare in splice_labels:
            return None
        return label

    if "##" in " ".join([*tree.tags, *(label for label, _, _ in tree.brackets)]):
        tree = replace(tree, tags=tuple(_FEATURES.sub("", tag) for tag in tree.tags))
        tree = tree.relabelled(lambda label: _FEATURES.sub("", label))
    is_historical = any(label.startswith(_HISTORICAL_CLAUSES) for label, _, _ in tree.brackets)
    keep = [
        tag not in delete_tags
        and (
            keep_traces
            or (tag != _EMPTY_ELEMENT_TAG and word[:1] not in "*0")
            or not _is_empty_element(word, tag, is_historical)
        )
        for word, tag in zip(tree.words, tree.tags)
    ]
    for position in _id_nodes(tree):
        keep[position] = False
    tree = keep_words(tree, keep).relabelled(rename)
    tags = tree.tags if keep_function_tags else map(strip_function_tags, tree.tags)
    return Tree(
        tree.words,
        tuple(_SQUARE_BRACKET_TAGS.get(t, t) for t in tags),
        (tree if keep_function_tags else tree.relabelled(strip_function_tags)).brackets,
        heads=None if keep_function_tags else _marked_heads(tree),
    )


def _is_empty_element(word: str, tag: str, is_historical: bool) -> bool:
    if tag == _EMPTY_ELEMENT_TAG:
        return True
    trace = _TRACE.fullmatch(word)
    if is_historical and (trace or word == "0"):  # there, verbs and prepositions are elided too
        return not tag.startswith(_LITERAL_TAGS)
    if word == "0":
        return bool(_SILENT_WORD.fullmatch(tag))
    return bool(trace and _PHRASE.fullmatch(tag))


def _marked_heads(tree: Tree) -> tuple[int, ...] | None:
    """Give the first word of each phrase's child that is marked as head, or None if none is."""
    if not _MARKED.search(" ".join([*tree.tags, *(label for label, _, _ in tree.brackets)])):
        return None
    return tuple(
        next((child.start for child in family if _MARKED.search(child.label)), NO_HEAD)
        for family in tree.children()[:-1]
    )


def with_head_marks(tree: Tree) -> Tree:
    """Write a tree's heads into its labels as function tags, which `clean` reads back."""
    if tree.heads is None:
        return tree
    tags, brackets = list(tree.tags), list(tree.brackets)
    for head, family in zip(tree.heads, tree.children()):
        for label, start, end, index in family:
            if start <= head < end and index is not None:
                brackets[index] = (label + HEAD_MARK, start, end)
            elif start == head and not label.startswith("-"):
                tags[start] += HEAD_MARK
    return Tree(tree.words, tuple(tags), tuple(brackets))


def _id_nodes(tree: Tree) -> list[int]:
    """Find the leaves tagged `ID` directly under the root. Deeper down, `ID` may be a real tag."""
    if "ID" not in tree.tags:
        return []
    phrases = [(start, end) for label, start, end in tree.brackets if label not in ROOT_LABELS]
    return [
        position
        for position, tag in enumerate(tree.tags)
        if tag == "ID" and not any(start <= position < end for start, end in phrases)
    ]


def keep_words(tree: Tree, keep: Sequence[bool]) -> Tree:
    """Delete the words that `keep` marks False. The result has no confidences or heads."""
    kept_before = [0, *accumulate(map(int, keep))]
    moved = ((label, kept_before[start], kept_before[end]) for label, start, end in tree.brackets)
    return Tree(
        tuple(word for word, kept in zip(tree.words, keep) if kept),
        tuple(tag for tag, kept in zip(tree.tags, keep) if kept),
        tuple(bracket for bracket in moved if bracket[1] < bracket[2]),
    )

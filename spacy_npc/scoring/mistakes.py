"""Classify a tree's errors: the kind of each wrong bracket, and which labels were confused."""

from collections import Counter
from typing import NamedTuple

from spacy_npc.scoring.brackets import UNSCORED_TAGS, scored_brackets
from spacy_npc.trees.tree import Tree, preorder

KINDS = (
    "PP attachment",
    "clause attachment",
    "other attachment",
    "coordination",
    "label",
    "unary",
    "other",
)
_ATTACHMENTS = {
    "PP": "PP attachment",
    **dict.fromkeys(["S", "SBAR", "VP", "RRC", "CP", "IP"], "clause attachment"),
}
_CONJUNCTION_TAG = "CC"


class Mistakes(NamedTuple):
    """A tree's wrong brackets counted by kind, and its confused (gold, predicted) labels."""

    kinds: Counter[str]
    confusions: Counter[tuple[str, str]]


def find_mistakes(gold: Tree, predicted: Tree) -> Mistakes:
    """Classify each bracket that a predicted tree lacks or has in excess.

    One over a span that both trees have is a label or a unary error. Any other is put down to a
    conjunction or a phrase with the wrong parent, if one explains its edge.
    """
    wanted, found = scored_brackets(gold, gold.tags), scored_brackets(predicted, gold.tags)
    mistakes = Mistakes(Counter(), Counter())
    if wanted == found:
        return mistakes
    missed, surplus = list((wanted - found).elements()), found - wanted
    labels_at: dict[tuple[int, int], list[str]] = {}
    for label, start, end in surplus.elements():
        labels_at.setdefault((start, end), []).append(label)
    unpaired = []
    for label, start, end in missed:
        if others := labels_at.get((start, end)):
            mistakes.confusions[label, others.pop(0)] += 1
            mistakes.kinds["label"] += 2
        else:
            unpaired.append((start, end))
    unpaired += [span for span, labels in labels_at.items() for _ in labels]
    shared = {bracket[1:] for bracket in wanted} & {bracket[1:] for bracket in found}
    tags = tuple(tag for tag in gold.tags if tag not in UNSCORED_TAGS)
    scored = (tuple(sorted(each.elements(), key=preorder)) for each in (wanted, found))
    conjoined, moved = _causes(*(Tree(tags, tags, brackets) for brackets in scored))
    for span in unpaired:
        if span in shared:
            mistakes.kinds["unary"] += 1
        else:
            mistakes.kinds[
                "coordination" if span in conjoined else moved.get(span[1], "other")
            ] += 1
    return mistakes


def _causes(gold: Tree, predicted: Tree) -> tuple[set[tuple[int, int]], dict[int, str]]:
    """Find what may explain wrong brackets: coordinations that differ, and misattached phrases.

    Returns the spans of those coordinations and their conjuncts, and a kind of error for each edge
    of those phrases.
    """
    parents: list[dict[tuple[str, int], tuple[int, int]]] = [{}, {}]
    coordinations: list[dict[int, frozenset[tuple[int, int]]]] = [{}, {}]
    for tree, own, joined in zip((gold, predicted), parents, coordinations):
        for (_, start, end), children in zip(tree.brackets, tree.children()):
            spans = frozenset([(start, end), *((c.start, c.end) for c in children if c.bracket)])
            for child in children:
                if child.label == _CONJUNCTION_TAG and child.start > start:
                    joined[child.start] = spans
                elif child.bracket is not None and child.start > start:
                    own.setdefault((child.label, child.start), (start, child.end))
    conjoined: set[tuple[int, int]] = set()
    for word in coordinations[0].keys() | coordinations[1].keys():
        conjoined |= coordinations[0].get(word, frozenset()) ^ coordinations[1].get(word, set())
    moved: dict[int, str] = {}
    for (label, start), (parent, end) in parents[0].items():
        other_parent, other_end = parents[1].get((label, start), (parent, end))
        if other_parent != parent:
            for edge in (start, end, other_end):
                moved.setdefault(edge, _ATTACHMENTS.get(label, "other attachment"))
    return conjoined, moved

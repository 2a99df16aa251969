"""What the training trees show about where words stand.

Brackets are scored one by one. Where rival labels or extents split the belief, all can lose and
leave a verb directly under S, say. That does F1 no harm, but applications rely on such shapes.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from spacy_npc.combiner.cores import Cores, Proposal
from spacy_npc.trees.tree import ROOT_LABEL, Bracket, Tree

_LEAST_SHARE = 0.003
_PLAUSIBLE = 0.05


def _parents(tree: Tree) -> list[Bracket]:
    parents = [(ROOT_LABEL, 0, len(tree))] * len(tree)
    for bracket in tree.brackets:  # the innermost comes last
        parents[bracket[1] : bracket[2]] = [bracket] * (bracket[2] - bracket[1])
    return parents


def usual_parents(trees: Sequence[Tree]) -> dict[str, list[str]]:
    """For each tag, the labels of the phrases that it often stands directly under."""
    pairs = Counter((t, p[0]) for tree in trees for t, p in zip(tree.tags, _parents(tree)))
    totals = Counter(tag for tree in trees for tag in tree.tags)
    usual: dict[str, list[str]] = {}
    for (tag, label), count in sorted(pairs.items()):
        if count >= _LEAST_SHARE * totals[tag]:
            usual.setdefault(tag, []).append(label)
    return usual


def missing_phrases(
    tree: Tree,
    cores: Cores,
    confidences: Mapping[Proposal, float],
    usual: Mapping[str, Sequence[str]],
) -> list[Proposal]:
    """For each misplaced word, the likeliest proposal that would house it and crosses nothing."""
    misplaced = [
        (word, tag, parent)
        for word, (tag, parent) in enumerate(zip(tree.tags, _parents(tree)))
        if tag in usual and parent[0] not in usual[tag]
    ]
    # Under a label of another scheme, any word may stand.
    misplaced = [each for each in misplaced if any(each[2][0] in own for own in usual.values())]
    if not misplaced:
        return []
    chosen = set(cores.proposals(tree.brackets))
    spare = [p for p, value in confidences.items() if value >= _PLAUSIBLE and p not in chosen]
    spare.sort(key=lambda proposal: -confidences[proposal])
    added: list[Proposal] = []
    for word, tag, (_, first, last) in misplaced:
        for proposal in spare:
            label, start, end = proposal[0]
            if first <= start <= word < end <= last and label in usual[tag]:
                if proposal not in chosen and any(_cross(proposal, each) for each in chosen):
                    continue
                chosen.add(proposal)
                added.append(proposal)
                break
    return added


def _cross(one: Proposal, other: Proposal) -> bool:
    (_, a, b), (_, c, d) = one[0], other[0]
    return a < c < b < d or c < a < d < b

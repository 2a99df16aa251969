"""What the training trees show about where words stand.

Brackets are scored one by one. Where rival labels or extents split the belief, all can lose and
leave a verb directly under S, say. That does F1 no harm, but applications rely on such shapes.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Mapping, Sequence

from spacy_npc.combiner.cores import Cores, Proposal
from spacy_npc.trees.tree import Tree

_LEAST_SHARE = 0.003
_PLAUSIBLE = 0.05


def usual_parents(trees: Sequence[Tree]) -> dict[str, list[str]]:
    """List for each tag the labels of the phrases that it often stands directly under."""
    pairs = Counter((t, p[0]) for tree in trees for t, p in zip(tree.tags, tree.parents()))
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
    """Find for each misplaced word the likeliest phrase that would hold it and crosses none."""
    misplaced = [
        (word, tag, parent)
        for word, (tag, parent) in enumerate(zip(tree.tags, tree.parents()))
        if tag in usual and parent[0] not in usual[tag]
    ]
    # Under a label of another scheme, any word may stand.
    misplaced = [each for each in misplaced if any(each[2][0] in own for own in usual.values())]
    if not misplaced:
        return []
    chosen = set(cores.proposals(tree.brackets))
    spare = [p for p, value in confidences.items() if value >= _PLAUSIBLE and p not in chosen]
    spare.sort(key=_start)
    spans = sorted({(start, end) for (_, start, end), _ in chosen})
    added: list[Proposal] = []
    for word, tag, (_, first, last) in misplaced:
        # Only what starts within the word's parent matters, which keeps long sentences cheap.
        near = spare[bisect_left(spare, first, key=_start) : bisect_right(spare, word, key=_start)]
        homes = [p for p in near if word < p[0][2] <= last and p[0][0] in usual[tag]]
        inside = spans[bisect_left(spans, (first, 0)) : bisect_left(spans, (last, 0))]
        for home in sorted(homes, key=lambda proposal: -confidences[proposal]):
            _, start, end = home[0]
            if not any(start < a < end < b or a < start < b < end for a, b in inside):
                insort(spans, (start, end))
                added.append(home)
                break
    return added


def _start(proposal: Proposal) -> int:
    return proposal[0][1]

"""Telling the members' shared mistakes, which a reference may mend, from their conventions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from spacy_npc.combiner.cores import Cores, Proposal
from spacy_npc.combiner.members.strengths import FEWEST_SENTENCES, Column, Comparison, Reference
from spacy_npc.trees.tree import ROOT_LABEL, Tree

_FEWEST_DEVIATIONS = 3

# Whose phrase it is, and its label with those of its parent and next sibling, or outer children.
Kind = tuple[str, ...]


def overrulable(
    members: Sequence[Column], references: Sequence[Reference], comparison: Comparison
) -> set[int]:
    """The sentences in which the last reference may overrule all the members together.

    There are none unless each member is closer to it than to any other member. Nor may it where
    they all differ from it on a kind of phrase on which they mostly do.
    """
    seats, last = range(len(members)), len(comparison.brackets) - 1
    if not references or len(members[0]) < FEWEST_SENTENCES:
        return set()
    for pair in combinations(seats, 2):
        if comparison.distance(*pair) <= max(comparison.distance(seat, last) for seat in pair):
            return set()
    seen: Counter[Kind] = Counter()
    deviations: dict[int, list[Kind]] = {}
    for index, (reference, *row) in enumerate(zip(references[-1].analyses, *members)):
        if reference and (trees := [each.best for each in row if each]):
            judged = list(_judge(reference.best, trees))
            seen.update(kind for kind, _ in judged)
            deviations[index] = [kind for kind, deviates in judged if deviates]
    counts = Counter(kind for kinds in deviations.values() for kind in kinds)
    habits = {kind for kind, n in counts.items() if n >= _FEWEST_DEVIATIONS and 2 * n > seen[kind]}
    return {index for index, kinds in deviations.items() if habits.isdisjoint(kinds)}


def _judge(reference: Tree, trees: Sequence[Tree]) -> Iterator[tuple[Kind, bool]]:
    """The reference's and the first member's kinds of phrase, and whether all members differ."""
    cores = Cores(reference.tags, [each for tree in (reference, *trees) for each in tree.brackets])
    theirs = [set(cores.proposals(tree.brackets)) for tree in trees]
    ours = set(cores.proposals(reference.brackets))
    lacking, surplus = ours.difference(*theirs), set.intersection(*theirs) - ours
    yield from _kinds("reference", reference, cores.proposals(reference.brackets), lacking)
    yield from _kinds("members", trees[0], cores.proposals(trees[0].brackets), surplus)


def _kinds(
    side: str, tree: Tree, proposals: Sequence[Proposal], deviant: set[Proposal]
) -> Iterator[tuple[Kind, bool]]:
    families = tree.children()
    for parent, family in zip([*(each[0] for each in tree.brackets), ROOT_LABEL], families):
        for child, following in zip(family, [*(each.label for each in family[1:]), ""]):
            if child.bracket is not None:
                own, deviates = families[child.bracket], proposals[child.bracket] in deviant
                yield (side, "under", parent, child.label, following), deviates
                yield (side, "over", child.label, own[0].label, own[-1].label), deviates

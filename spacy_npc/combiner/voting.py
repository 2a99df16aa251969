"""Combining without a model: voting on phrases, or selecting one member's whole tree."""

from collections import defaultdict
from collections.abc import Sequence

from spacy_npc.combiner.cores import Proposal
from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.proposals import VoteTally
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Tree


def by_rule(ensemble: Ensemble, method: str = "vote") -> Tree | None:
    """Select if that is the method, and otherwise vote. Return None if all the members failed."""
    if not ensemble.analyses:
        return None
    if method == "select":
        return select(ensemble.analyses, ensemble.weights)
    return vote(ensemble.analyses, ensemble.weights, threshold=ensemble.threshold)


def vote(analyses: Sequence[Analysis], weights: Sequence[float], *, threshold: float = 0.5) -> Tree:
    """Find the heaviest tree of the members' brackets, as Sagae and Lavie (2006) do.

    A bracket's confidence is its weighted mean probability. Ties go to the heavier member, then
    to the earlier one.
    """
    tally = VoteTally(analyses, weights)
    return tally.elect(tally.support(), threshold)


def select(analyses: Sequence[Analysis], weights: Sequence[float]) -> Tree:
    """Pick the n-best tree with the highest expected F1, with the vote's confidences.

    Each entry stands for the truth with its probability times its member's share of the
    weight. Ties go to the heavier member, then to the earlier one, then to its better tree.
    """
    tally = VoteTally(analyses, weights)
    trees: list[tuple[Tree, list[Proposal]]] = []
    beliefs: list[tuple[set[Proposal], float]] = []
    scores: list[float] = []
    for analysis, share, bonus in zip(analyses, tally.shares, tally.seniority):
        for rank, entry in enumerate(analysis.nbest):
            tree = analysis.tree(rank)
            proposals = tally.cores.proposals(tree.brackets)
            trees.append((tree, proposals))
            beliefs.append((set(proposals), share * entry.probability))
            scores.append(bonus / (1 + rank / 1000))
    for index, (own, _) in enumerate(beliefs):
        scores[index] += sum(belief * _f1(own, other) for other, belief in beliefs)
    tree, proposals = trees[scores.index(max(scores))]
    support = defaultdict(float, tally.support())
    confidences = tuple(support[proposal] for proposal in proposals)
    return Tree(tally.words, tree.tags, tree.brackets, confidences)


def _f1(first: set[Proposal], second: set[Proposal]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0

"""The last choice: between the forest's best tree and the members' own.

The tree with the most expected brackets often hedges, and leaves out all of some rival phrases of
which one must be right. So each finalist is also rated by its chance of being wholly right.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from spacy_npc.combiner.forest.packing import PackedForest, scrambled
from spacy_npc.combiner.forest.proposal_table import bounds, integers, items, owners
from spacy_npc.combiner.forest.search import Found
from spacy_npc.trees.tree import Tree

FEATURES = 10


class Finalists:
    """The trees that the search `found`, and then the members' own. Arrays run over them all."""

    def __init__(
        self, forest: PackedForest, rule_scores: np.ndarray, found: Sequence[Found]
    ) -> None:
        self.table, self.found, self.member_trees = forest.table, found, forest.member_trees
        table = self.table
        nodes, sizes = items(self.member_trees, table.node_bounds)
        own = integers(chain.from_iterable(each.rows for each in found))
        self.rows = np.concatenate([own, table.node_rows[nodes]])
        self.sizes = np.concatenate([integers(len(each.rows) for each in found), sizes])
        self._trees = owners(self.sizes)
        theirs = table.tree_sentences[self.member_trees]
        self.sentences = np.concatenate([forest.sentences, theirs])
        totals = forest.tree_totals(rule_scores)
        self.scores = np.concatenate([[each.score for each in found], totals])

    def _sums(self, by_row: np.ndarray) -> np.ndarray:
        return np.bincount(self._trees, by_row[self.rows], len(self.sizes))

    def features(self, confidences: np.ndarray) -> np.ndarray:
        """Describe each finalist. Those with the same brackets pool their members' backing."""
        table, count = self.table, len(self.found)
        sums = np.concatenate([np.zeros(1, np.uint64), scrambled(self.rows).cumsum()])
        signatures = np.diff(sums[bounds(self.sizes)]) + scrambled(len(table) + self.sentences)
        twins = np.unique(signatures, return_inverse=True)[1]
        shares = table.shares[self.sentences[count:], table.tree_members[self.member_trees]]
        probability, backing = (
            np.bincount(twins[count:], shares * each[self.member_trees], len(twins))[twins]
            for each in (table.tree_probabilities, table.is_best)
        )

        def in_sentence(by_row: np.ndarray) -> np.ndarray:
            return np.bincount(table.sentences, by_row, len(table.lengths))[self.sentences]

        present, absent = -np.log(confidences + 0.002), -np.log(1.002 - confidences)
        surprise = in_sentence(absent) + self._sums(present - absent)
        errors = in_sentence(confidences) + self._sums(1 - 2 * confidences)
        fewest = np.full(len(table.lengths), np.inf)
        np.minimum.at(fewest, self.sentences, errors)
        features = [
            probability,
            np.log(probability + 0.01) / 2,
            backing,
            surprise.clip(max=20) / 4,
            errors.clip(max=12) / 3,
            (errors - fewest[self.sentences]).clip(max=4),
            np.log(table.lengths.clip(max=100))[self.sentences] - 3,
            (table.shares * table.shares).sum(1)[self.sentences],
            (table.shares * table.is_graded).sum(1)[self.sentences],
            np.log1p(self.sizes.clip(max=100)) - 2,
        ]
        return np.stack(features, axis=1)

    def are_exact(self, is_right: np.ndarray, gold: Sequence[Tree]) -> np.ndarray:
        """Tell for each finalist whether it has exactly the gold tree's phrases."""
        wanted = integers(len(tree.brackets) for tree in gold)[self.sentences]
        return (self._sums(is_right) == wanted) & (self.sizes == wanted)

    def winners(self, bonuses: np.ndarray) -> dict[int, Found]:
        """Pick each sentence's finalist with the best score and bonus. The earliest wins a tie."""
        table = self.table
        order = np.lexsort((-(self.scores + bonuses).round(7), self.sentences))
        winners = {}
        for place, winner in enumerate(
            order[np.diff(self.sentences[order], prepend=-1) > 0].tolist()
        ):
            found = self.found[place]
            if winner != place:
                member_tree = self.member_trees[winner - len(self.found)]
                nodes = slice(*table.node_bounds[member_tree : member_tree + 2])
                brackets = [table.listed[each] for each in table.node_listed[nodes].tolist()]
                found = Found(self.scores[winner], brackets, table.node_rows[nodes].tolist())
            winners[int(self.sentences[winner])] = found
        return winners

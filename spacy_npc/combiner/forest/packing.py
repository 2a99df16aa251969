"""Packing the members' trees into one forest, in which a rule that several have stands once.

A *rule* is a phrase with the phrases directly under it. Phrases are named by their rows in the
`ProposalTable`, and each sentence gets one more row for its root. Besides the members' trees, each
sentence gives one *bracket tree*: the best set of single brackets that do not cross.
"""

import numpy as np

from spacy_npc.combiner.forest.proposal_table import ProposalTable, bounds, integers, items, owners
from spacy_npc.combiner.proposals import usual_depth
from spacy_npc.combiner.search import Span, heaviest_spans

_ODD = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], dtype=np.uint64)


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """Hash numbers to 64 bits that look random, so that different sums of them do not meet."""
    bits = (numbers + 1).astype(np.uint64) * _ODD[0]
    bits = (bits ^ (bits >> np.uint64(31))) * _ODD[1]
    return bits ^ (bits >> np.uint64(29))


class Rules:
    """The distinct rules of some trees. A rule is a node's name with its children's names.

    The trees have `sizes` nodes each, in pre-order and with the root. `of_node` has each node's
    rule, and `firsts` each rule's first node, whose children are those of `children` within its
    pair of `child_bounds`. `trees` and `descendants` are by node.
    """

    def __init__(
        self, names: np.ndarray, starts: np.ndarray, ends: np.ndarray, sizes: np.ndarray
    ) -> None:
        count, nodes = len(names), np.arange(len(names))
        self.trees = owners(sizes)
        offsets = self.trees * ends.max()
        starts, ends = starts + offsets, ends + offsets
        depths = nodes - np.sort(ends).searchsorted(starts, "right")
        # By depth and then from the left, siblings stand together, and in their parents' order.
        keys = np.sort(depths * count + nodes)
        by_depth = keys % count
        self.children = by_depth[len(sizes) :]
        families = np.bincount(keys.searchsorted(keys[len(sizes) :] - count) - 1, minlength=count)
        edges = bounds(families)
        child_bounds = np.empty((2, count), dtype=np.int64)
        child_bounds[:, by_depth] = edges[:-1], edges[1:]
        bits = scrambled(names)
        sums = np.concatenate([bits[:1], bits[self.children]]).cumsum()
        signatures = bits * _ODD[2] + sums[child_bounds[1]] - sums[child_bounds[0]]
        _, self.firsts, self.of_node = np.unique(signatures, return_index=True, return_inverse=True)
        self.child_bounds = child_bounds[:, self.firsts]
        self.descendants = starts.searchsorted(ends) - nodes


class PackedForest:
    """The rules of some of a table's `sentences`.

    `member_trees` are the table's numbers for those sentences' trees. The arrays run over rules:

    - `parents`: the row of the rule's own phrase.
    - `support`: the share of the members' belief that lies in trees with the rule.
    - `is_new`: whether only the bracket tree has it.
    - `child_bounds`: the slice of `children` (rows) and `child_brackets` (with their
      punctuation, as the first tree with the rule wrote them) that is the rule's.
    """

    def __init__(self, table: ProposalTable, sentences: np.ndarray, gains: np.ndarray) -> None:
        self.table, self.sentences = table, sentences
        member_trees, _ = items(sentences, table.tree_bounds[table.analysis_bounds])
        shares = table.shares[table.tree_sentences[member_trees], table.tree_members[member_trees]]
        heaviest_first = (-shares).argsort(kind="stable")  # the first tree with a rule wins a tie
        self.member_trees = member_trees[heaviest_first]

        rows, listed, self._rules = self._pack(gains)
        rules = self._rules
        self.parents = rows[rules.firsts]
        self.child_bounds = rules.child_bounds
        self.children: list[int] = rows[rules.children].tolist()
        self.child_brackets = list(map(table.listed.__getitem__, listed[rules.children].tolist()))
        self.is_new = rules.trees[rules.firsts] >= len(self.member_trees)
        beliefs = shares[heaviest_first] * table.tree_probabilities[self.member_trees]
        beliefs = np.concatenate([beliefs, np.zeros(len(sentences))])
        self.support = np.bincount(rules.of_node, beliefs[rules.trees])
        self.widths = np.concatenate(
            [(table.ends - table.starts) * table.has_words, table.lengths + 1]
        )

    def _pack(self, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray, Rules]:
        """Lay the nodes of all trees end to end. Return their rows, listed brackets and rules."""
        table = self.table
        nodes, sizes = items(self.member_trees, table.node_bounds)
        listed = table.node_listed[nodes]
        extra, extra_sizes = self._bracket_trees(gains)
        extra_rows = table.listed_rows[extra]
        sizes = np.concatenate([sizes, extra_sizes])
        sentences = np.concatenate([table.tree_sentences[self.member_trees], self.sentences])
        tree_starts = bounds(sizes)[:-1]

        def column(root: np.ndarray | int, members: np.ndarray, others: np.ndarray) -> np.ndarray:
            return np.insert(np.concatenate([members, others]), tree_starts, root)

        rows = column(len(table) + sentences, table.node_rows[nodes], extra_rows)
        starts = column(0, table.listed_edges[0, listed], table.starts[extra_rows])
        ends = column(
            len(table.words_before), table.listed_edges[1, listed], table.ends[extra_rows]
        )
        return rows, column(0, listed, extra), Rules(rows, starts, ends, sizes + 1)

    def _bracket_trees(self, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the listed brackets of all bracket trees in pre-order, and each tree's size."""
        table = self.table
        listed, _ = items(self.sentences, table.listed_bounds[table.analysis_bounds])
        rows = table.listed_rows[listed]
        gaining = listed[(gains[rows] > 0) & table.has_words[rows]]
        rows, firsts = np.unique(table.listed_rows[gaining], return_index=True)
        depths = integers(map(usual_depth, table.label_names))[table.labels[rows]]
        preorder = np.lexsort((depths, -table.ends[rows], table.starts[rows]))
        rows, listed = rows[preorder], gaining[firsts[preorder]]
        # Cores are numbered through the batch, so one search does for all its sentences.
        spans = list(zip(table.starts[rows].tolist(), table.ends[rows].tolist()))
        totals: dict[Span, float] = dict.fromkeys(spans, 0.0)
        for span, gain in zip(spans, gains[rows].tolist()):
            totals[span] += gain
        is_kept = np.fromiter(map(set(heaviest_spans(totals)).__contains__, spans), bool)
        sizes = np.bincount(table.sentences[rows[is_kept]], minlength=len(table.lengths))
        return listed[is_kept], sizes[self.sentences]

    def bottom_up(self) -> np.ndarray:
        """Order the rules so that each comes after some rule for each of its children.

        Narrower phrases come first. In a unary chain, those with fewer phrases below them do.
        """
        rules = self._rules
        heights = rules.descendants[rules.firsts]
        is_written = rules.trees < len(self.member_trees)
        np.minimum.at(heights, rules.of_node[is_written], rules.descendants[is_written])
        return np.lexsort((rules.firsts, heights, self.widths[self.parents]))

    def tree_totals(self, rule_scores: np.ndarray) -> np.ndarray:
        """Add up the scores of each member's tree's rules."""
        totals = np.bincount(self._rules.trees, rule_scores[self._rules.of_node])
        return totals[: len(self.member_trees)]

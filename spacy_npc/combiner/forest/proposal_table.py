"""A batch's proposals as arrays, so that a sentence costs little Python."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

import numpy as np

from spacy_npc.combiner.cores import find_punctuation
from spacy_npc.combiner.members import Ensemble
from spacy_npc.trees.functions import split_label
from spacy_npc.trees.tree import Bracket, Tree

# How many later spans each span is checked against. The bound keeps the cost per word flat.
_CROSSING_REACH = 128


def integers(values: Iterable[int]) -> np.ndarray:
    """Collect values in an array of 64-bit integers."""
    return np.fromiter(values, dtype=np.int64)


def owners(sizes: np.ndarray) -> np.ndarray:
    """Return the group of each item."""
    return np.repeat(np.arange(len(sizes)), sizes)


def bounds(sizes: np.ndarray) -> np.ndarray:
    """Return where each group starts, and where the last one ends."""
    return np.concatenate([[0], sizes.cumsum()])


def items(groups: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the items of some groups, given the bounds of all, and how many each has."""
    sizes = edges[groups + 1] - edges[groups]
    return np.arange(sizes.sum()) + np.repeat(edges[groups] - bounds(sizes)[:-1], sizes), sizes


def crossing_pairs(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """List the pairs of spans that cross, as (2, pairs), the earlier first. `starts` is sorted."""
    firsts = starts.searchsorted(starts, "right")
    counts = (starts.searchsorted(ends) - firsts).clip(0, _CROSSING_REACH)
    earlier = owners(counts)
    later = np.arange(len(earlier)) + (firsts - bounds(counts)[:-1])[earlier]
    return np.stack([earlier, later]).compress(ends[later] > ends[earlier], axis=1)


def repeats(keys: np.ndarray) -> np.ndarray:
    """Count how often each key has come before."""
    order = keys.argsort(kind="stable")
    is_new = np.diff(keys[order], prepend=-1) != 0
    places = np.arange(len(keys))
    counts = np.empty_like(places)
    counts[order] = places - np.maximum.accumulate(places * is_new)
    return counts


class ProposalTable:
    """Everything that the members propose for a batch of sentences, with a row for each proposal.

    A proposal is a label over a core, or its repeat in a unary chain.

    Three more things are numbered through the batch: `listed` brackets, as each analysis lists
    them; trees, the members' n-best; and nodes, those trees' brackets in pre-order.
    `votes`, `marginals` and `chosen` are (rows, members): a member's probability, the share of its
    trees, and whether its best tree has it. `weights` (the heaviest is 1), `shares` (they sum to
    1), `is_graded` (by probabilities), `is_unrated` and `is_reference` are (sentences, members).
    """

    def __init__(self, ensembles: Sequence[Ensemble], labels: Mapping[str, int]) -> None:
        self.ensembles = ensembles
        self.analyses = analyses = [each for row in ensembles for each in row.analyses]
        sizes = integers([len(row.analyses) for row in ensembles])
        self.analysis_bounds = bounds(sizes)
        sentence_of = owners(sizes)
        member_of = np.arange(len(analyses)) - self.analysis_bounds[sentence_of]
        self._find_words()
        self._label_numbers, self._known = dict(labels), len(labels)

        self.listed = list(chain.from_iterable([each.brackets for each in analyses]))
        counts = integers([len(each.brackets) for each in analyses])
        self.listed_bounds, lister = bounds(counts), owners(counts)
        columns, self.listed_edges = self._locate(self.listed, sentence_of[lister])
        self._label_count = len(self._label_numbers) + 1  # the last is for any other
        self._keys, firsts, self.listed_rows = np.unique(
            self._keys_of(*columns), return_index=True, return_inverse=True
        )

        member_trees = list(chain.from_iterable([each.nbest for each in analyses]))
        counts = integers([len(each.nbest) for each in analyses])
        self.tree_bounds, proposer = bounds(counts), owners(counts)
        probabilities, _, nodes = zip(*member_trees)
        counts = integers(map(len, nodes))
        self.node_bounds, self.node_trees = bounds(counts), owners(counts)
        self.tree_sentences, self.tree_members = (
            sentence_of[proposer],
            member_of[proposer],
        )
        self.tree_probabilities = np.array(probabilities)
        self.is_best = np.arange(len(member_trees)) == self.tree_bounds[proposer]
        node_analyses = proposer[self.node_trees]
        self.node_listed = integers(chain.from_iterable(nodes)) + self.listed_bounds[node_analyses]
        self.node_rows, plain = self.listed_rows[self.node_listed], len(self._keys)
        turns = repeats(self.node_trees * plain + self.node_rows)
        self._repeat_keys, extra = np.unique(
            (turns * plain + self.node_rows)[turns > 0], return_inverse=True
        )
        self.node_rows[turns > 0] = plain + extra
        repeated = self._repeat_keys % max(plain, 1)
        firsts = np.concatenate([firsts, firsts[repeated]])
        self.labels, self.starts, self.ends = (column[firsts] for column in columns)
        self.spans = self.starts * 2 * len(self.words_before) + self.ends
        self.sentences = sentence_of[lister[firsts]]
        self.is_repeat = np.arange(len(firsts)) >= plain
        self.is_foreign = self.labels >= self._known
        self.has_words = self.starts <= self.words_before[-1]

        shape = len(firsts), sizes.max()

        def totals(rows: np.ndarray, voters: np.ndarray, values: np.ndarray) -> np.ndarray:
            cells = rows * shape[1] + member_of[voters]
            return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape).astype(float)

        weights = self.tree_probabilities[self.node_trees]
        self.marginals = totals(self.node_rows, node_analyses, weights)
        self.chosen = totals(self.node_rows, node_analyses, self.is_best[self.node_trees])
        stated = (each.probabilities or repeat(1.0, len(each.brackets)) for each in analyses)
        votes = totals(self.listed_rows, lister, np.fromiter(chain.from_iterable(stated), float))
        votes[plain:] = self.marginals[plain:]
        np.subtract.at(votes, repeated, votes[plain:].copy())
        self.votes = votes.clip(0, 1)

        self._describe_members((sentence_of, member_of), (len(sizes), shape[1]))

    def _describe_members(self, cells: tuple[np.ndarray, ...], shape: tuple[int, int]) -> None:
        self.weights, self.is_graded, self.is_unrated, self.is_reference = np.zeros((4, *shape))
        self.weights[cells] = list(chain.from_iterable([row.weights for row in self.ensembles]))
        self.weights /= self.weights.max(1, keepdims=True)  # first, so that the sum is finite
        self.is_graded[cells] = [each.probabilities is not None for each in self.analyses]
        for sentence, row in enumerate(self.ensembles):
            if row.unrated:
                self.is_unrated[sentence, list(row.unrated)] = 1
            if row.reference is not None:
                self.is_reference[sentence, row.reference] = 1
        self.shares = np.where(self.is_unrated, 1, self.weights)
        self.shares /= self.shares.sum(1, keepdims=True)

    def __len__(self) -> int:
        return len(self.labels)

    def by_sentence(self, values: np.ndarray) -> np.ndarray:
        """Sum (rows, members) over the rows of each sentence."""
        columns = [np.bincount(self.sentences, each, len(self.lengths)) for each in values.T]
        return np.stack(columns, axis=1)

    def _find_words(self) -> None:
        """Number the batch's tokens. `words_before` counts those that are not punctuation."""
        marks = [find_punctuation(each.analyses) for each in self.ensembles]
        self.lengths = integers(map(len, marks))
        self.word_bounds = bounds(self.lengths)
        self.is_punctuation = np.fromiter(chain.from_iterable(marks), bool)
        self.words_before = bounds(~self.is_punctuation)

    def _locate(
        self, brackets: Sequence[Bracket], sentences: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Find the brackets' labels, cores and edges. Cores without a word lie beyond the rest."""
        labels, starts, ends = zip(*brackets) if brackets else ((), (), ())
        known = self._label_numbers
        numbers = {
            label: known.setdefault(split_label(label)[0], len(known))
            for label in dict.fromkeys(labels)
        }
        self.has_functions = not all(map(known.__contains__, numbers))
        edges = np.array([integers(starts), integers(ends)])
        places = edges + self.word_bounds[sentences]
        cores = self.words_before[places]
        cores = np.where(cores[0] < cores[1], cores, places + len(self.words_before))
        return [integers(map(numbers.__getitem__, labels)), *cores], edges

    def _keys_of(self, labels: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        spans = starts * 2 * len(self.words_before) + ends
        return spans * self._label_count + labels.clip(max=self._label_count - 1)

    @property
    def label_names(self) -> list[str]:
        return list(self._label_numbers)

    def holds(self, trees: Sequence[Tree]) -> np.ndarray:
        """Tell for each row whether its sentence's tree has it."""
        brackets = [bracket for tree in trees for bracket in tree.brackets]
        sentences = owners(integers([len(tree.brackets) for tree in trees]))
        keys = np.sort(self._keys_of(*self._locate(brackets, sentences)[0]))
        counts = keys.searchsorted(self._keys, "right") - keys.searchsorted(self._keys)
        turns, rows = np.divmod(self._repeat_keys, max(len(self._keys), 1))
        return np.concatenate([counts > 0, counts[rows] > turns])

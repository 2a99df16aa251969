"""Finding the best whole tree in a packed forest.

A phrase may take its children from any tree that has it. So the result can join one member's
subject to another's predicate, and yet keep to rules that a parser wrote. This is
Viterbi's search: from the smallest phrases up, keep the best subtree under each phrase.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from spacy_npc.combiner.cores import PUNCTUATION_TAGS
from spacy_npc.combiner.forest.packing import PackedForest
from spacy_npc.combiner.forest.proposal_table import ProposalTable
from spacy_npc.combiner.proposals import PLACEHOLDER_TAGS
from spacy_npc.trees.tree import Bracket, Tree

_LEAST_COUNT = 5
_TIE = 1e-9

# A subtree's score, its top phrase's row, its children's subtrees, and where the forest's
# `children` has the first of those. A plain tuple, since one is made for every rule.
Subtree = tuple[float, int, list["Subtree"], int]


def rule_parts(parent: str, children: Sequence[str]) -> list[str]:
    """Spell out the parts of a rule that the grammar must know."""
    if len(children) == 1:
        return [f"{parent} {children[0]}"]
    return [f"{parent} {left} {right}" for left, right in pairwise(["(", *children, ")"])]


def usual_parts(trees: Iterable[Tree]) -> list[str]:
    """List the parts of rules that the trees have often enough to count as grammatical."""
    counts: Counter[str] = Counter()
    for tree in trees:
        for (parent, _, _), children in zip(tree.brackets, tree.children()):
            labels = [each.label for each in children if each.label not in PUNCTUATION_TAGS]
            counts.update(rule_parts(parent, labels))
    return sorted(part for part, count in counts.items() if count >= _LEAST_COUNT)


class Found(NamedTuple):
    """A tree's score, its brackets in pre-order, and their rows in the table."""

    score: float
    brackets: list[Bracket]
    rows: list[int]


def score_rules(
    forest: PackedForest, gains: np.ndarray, *, rule_weight: float, novelty_cost: float
) -> np.ndarray:
    """Score each rule by its phrase's gain, and by how many of the members' trees have it."""
    gains = np.concatenate([gains, np.zeros(len(forest.table.lengths))])  # roots gain nothing
    backing = rule_weight * (forest.support - 0.5)
    return gains[forest.parents] + backing - novelty_cost * forest.is_new


def best_trees(forest: PackedForest, scores: np.ndarray, grammar: Collection[str]) -> list[Found]:
    """Find the tree whose rules score the most, for each of the forest's sentences."""
    order = forest.bottom_up()
    best = _best_subtrees(forest, scores, order[_allowed_rules(forest, grammar)[order]])
    roots = (len(forest.table) + forest.sentences).tolist()
    lengths = forest.table.lengths[forest.sentences].tolist()
    return [_read_out(best[root], n, forest.child_brackets) for root, n in zip(roots, lengths)]


def _best_subtrees(
    forest: PackedForest, scores: np.ndarray, rules: np.ndarray
) -> dict[int, Subtree]:
    """Try the rules in order, and return the best subtree under each row."""
    best: dict[int, Subtree] = {}
    children = forest.children
    columns = (each[rules].tolist() for each in (scores, forest.parents, *forest.child_bounds))
    for score, parent, first, last in zip(*columns):
        try:
            below = [best[row] for row in children[first:last]]
        except KeyError:  # the grammar refused that child's only rule
            continue
        for child in below:
            score += child[0]
        if parent not in best or (
            score > best[parent][0] + _TIE and not _chain_holds(below, parent, forest.widths)
        ):
            best[parent] = score, parent, below, first
    return best


def _chain_holds(children: list[Subtree], row: int, widths: np.ndarray) -> bool:
    """Tell whether a phrase would lie under itself, as when members order a chain both ways."""
    while chain := [each for each in children if widths[each[1]] == widths[row]]:
        _, child_row, children, _ = chain[0]
        if child_row == row:
            return True
    return False


def _allowed_rules(forest: PackedForest, grammar: Collection[str]) -> np.ndarray:
    """Mark the rules that a member wrote, and the new ones that the grammar allows."""
    table, names = forest.table, forest.table.label_names
    tags_of = cache(partial(_word_tags, table))
    is_allowed = ~forest.is_new
    for rule in np.flatnonzero(forest.is_new & (forest.parents < len(table))).tolist():
        parent, (first, last) = forest.parents[rule], forest.child_bounds[:, rule]
        # Its children are its phrases, and the tags of the words between them.
        tags, offset = tags_of(table.sentences[parent])
        labels, position = [], table.starts[parent] - offset
        for row in forest.children[first:last]:
            labels += [*tags[position : table.starts[row] - offset], names[table.labels[row]]]
            position = table.ends[row] - offset
        labels += tags[position : table.ends[parent] - offset]
        parts = rule_parts(names[table.labels[parent]], labels)
        is_allowed[rule] = all(part in grammar for part in parts)
    return is_allowed


def _word_tags(table: ProposalTable, sentence: int) -> tuple[list[str], int]:
    """Return a sentence's tags without punctuation, and where its cores start in the batch."""
    first, last = table.word_bounds[sentence : sentence + 2]
    offered = (each.nbest[0].tags for each in table.ensembles[sentence].analyses)
    tags = max(offered, key=lambda own: not PLACEHOLDER_TAGS.issuperset(own))
    return list(compress(tags, ~table.is_punctuation[first:last])), table.words_before[first]


def _read_out(root: Subtree, length: int, child_brackets: Sequence[Bracket]) -> Found:
    """List a subtree's brackets, with as much of their punctuation as their neighbours leave."""
    brackets: list[Bracket] = []
    rows: list[int] = []
    pending = [(root, ("", 0, length))]
    while pending:
        (_, row, below, first), bracket = pending.pop()
        brackets.append(bracket)
        rows.append(row)
        if below:
            _, free_from, free_to = bracket
            children = []
            for place, child in enumerate(below, first):
                label, start, end = own = child_brackets[place]
                if start < free_from or end > free_to:
                    _, start, end = own = label, max(start, free_from), min(end, free_to)
                if start < end:
                    children.append((child, own))
                    free_from = end
            pending += children[::-1]
    return Found(root[0], brackets[1:], rows[1:])

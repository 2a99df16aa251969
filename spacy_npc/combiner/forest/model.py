"""The forest combiner's torch module: score the proposals, then search for a whole tree."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.combiner.forest.finalists import FEATURES, Finalists
from spacy_npc.combiner.forest.judge import Judge
from spacy_npc.combiner.forest.network import PROPOSAL_FEATURES, Linear, ProposalNetwork, on_device
from spacy_npc.combiner.forest.packing import PackedForest
from spacy_npc.combiner.forest.proposal_table import ProposalTable
from spacy_npc.combiner.forest.search import best_trees, score_rules, usual_parts
from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.proposals import disputed, parent_labels, winning_tag
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import join_functions, split_functions, with_functions_of
from spacy_npc.trees.tree import UNKNOWN_LABEL, Bracket, Tree

# How training varies the members.
_ALONE_SHARE = 0.35
_BARE_SHARE = 0.45
_UNWEIGHTED_SHARE = 0.15
_WEIGHT_NOISE = 0.3
# What a tag's vote is worth if its tree puts the word in another kind of phrase.
_MISPLACED_TAG = 0.2
# A member that the judge gives less than this, beside the leader's 1, brings in no new label.
_DISMISSED = 0.25
_DECIMALS = 5
# A gain above any tree's score.
_BINDING = 1e3


def survey(ensembles: Sequence[Ensemble], gold: Sequence[Tree]) -> dict[str, Any]:
    """Find the labels and the grammar of the training trees."""
    labels = {label for tree in gold for label, _, _ in split_functions(tree).brackets}
    return {"labels": sorted({UNKNOWN_LABEL, *labels}), "grammar": usual_parts(gold)}


class ForestCombiner(nn.Module):
    """The bundled kind of combiner. docs/combining.md describes its steps."""

    lean = 0.04

    def __init__(
        self,
        *,
        labels: Sequence[str],
        grammar: Sequence[str],
        width: int,
        variety: float,
        rule_weight: float,
        novelty_cost: float,
        exact_weight: float,
        judge_width: int = 0,
    ) -> None:
        super().__init__()
        self.labels = {label: number for number, label in enumerate(labels)}
        self.grammar = frozenset(grammar)
        judge = None
        if judge_width:
            inputs = width + PROPOSAL_FEATURES
            judge = Judge(labels=len(labels), width=judge_width, input_width=inputs)
        self.scorer = ProposalNetwork(labels=len(labels), width=width, judge=judge)
        self.exactness = nn.Sequential(Linear(FEATURES, width), nn.ReLU(), Linear(width, 1))
        self.variety, self.exact_weight = variety, exact_weight
        self.rule_settings = {"rule_weight": rule_weight, "novelty_cost": novelty_cost}

    def loss(self, ensembles: Sequence[Ensemble], gold: Sequence[Tree]) -> Tensor:
        """Compute the log loss per word, of the phrases' confidences and the trees' exactness."""
        random = Random(int(torch.randint(2**31, ())))
        pairs = [
            (_varied(each, random) if random.random() < self.variety else each, tree)
            for each, tree in zip(ensembles, gold)
            if each.analyses
        ]
        if not pairs:
            return torch.zeros(())
        table = ProposalTable([each for each, _ in pairs], self.labels)
        scores, log_shares = self.scorer(table)
        gold = [tree for _, tree in pairs]
        is_right = table.holds(gold)
        total = _log_loss(scores, is_right)
        if log_shares is not None:  # the true weights teach the judge better than one tree can
            truth = table.weights / table.weights.sum(1, keepdims=True)
            total = total - (on_device(truth, scores.device) * log_shares).sum()
        confidences, gains = self._gains(table, scores)
        if finalists := self._finalists(table, gains):
            is_exact = finalists.are_exact(is_right, gold)
            total = total + _log_loss(self._exactness(finalists, confidences), is_exact)
        return total / int(table.lengths.sum())

    def _finalists(self, table: ProposalTable, gains: np.ndarray) -> Finalists | None:
        """Search the sentences in which the gaining phrases are not the heaviest member's."""
        leaders = table.shares.argmax(1)[table.sentences]
        is_open = (gains > 0) != table.chosen[np.arange(len(table)), leaders]
        if not is_open.any():
            return None
        forest = PackedForest(table, np.unique(table.sentences[is_open]), gains)
        scores = score_rules(forest, gains, **self.rule_settings)
        return Finalists(forest, scores, best_trees(forest, scores, self.grammar))

    def _exactness(self, finalists: Finalists, confidences: np.ndarray) -> Tensor:
        """Compute the log-odds that each finalist is wholly right."""
        device = self.scorer.output.weight.device
        return self.exactness(on_device(finalists.features(confidences), device))[:, 0]

    def combine(self, ensembles: Sequence[Ensemble]) -> list[Tree | None]:
        """Make each sentence's tree, with a confidence for each phrase."""
        table = ProposalTable(ensembles, self.labels)
        confidences, gains = self._gains(table, self.scorer(table)[0])
        searched = {}
        if finalists := self._finalists(table, gains):
            chances = self._exactness(finalists, confidences).detach().sigmoid().cpu().numpy()
            searched = finalists.winners(self.exact_weight * chances)
        leaders = table.shares.argmax(1)
        bests = table.tree_bounds[table.analysis_bounds[:-1] + leaders]
        bounds = zip(table.node_bounds[bests].tolist(), table.node_bounds[bests + 1].tolist())
        trees: list[Tree | None] = []
        for index, (ensemble, leader, (start, end)) in enumerate(
            zip(ensembles, leaders.tolist(), bounds)
        ):
            analysis = ensemble.analyses[leader]
            _, tags, nodes = analysis.nbest[0]
            rows: Any = table.node_rows[start:end]
            brackets = own = tuple(map(analysis.brackets.__getitem__, nodes))
            if index in searched:
                _, found, rows = searched[index]
                brackets = tuple(found)
            if brackets != own or len(ensemble.analyses) > 1:
                tags = _tags(ensemble._replace(weights=table.shares[index].tolist()), brackets)
            heads = analysis.heads if brackets == own else None
            tree = Tree(analysis.words, tags, brackets, tuple(confidences[rows].tolist()), heads)
            trees.append(_with_functions(tree, ensemble) if table.has_functions else tree)
        return trees

    def _gains(self, table: ProposalTable, scores: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's confidence, and its gain: what it adds to the score of a tree."""
        confidences = scores.detach().sigmoid().cpu().numpy().astype(float)
        beliefs = confidences
        if table.is_foreign.any():
            confidences, beliefs = _left_to_the_vote(table, confidences)
        thresholds = np.array([each.threshold for each in table.ensembles])[table.sentences]
        gains = beliefs - thresholds + self.lean
        # A phrase that every member has stays, unless a lone member's probabilities are against it.
        counts = np.diff(table.analysis_bounds)
        binds = (counts > 1) | (table.is_graded[:, 0] == 0)
        gains[(table.chosen.sum(1) == counts[table.sentences]) & binds[table.sentences]] = _BINDING
        return confidences.round(_DECIMALS), gains


def _log_loss(scores: Tensor, truth: np.ndarray) -> Tensor:
    target = torch.from_numpy(truth).to(scores.dtype).to(scores.device)
    return functional.binary_cross_entropy_with_logits(scores, target, reduction="sum")


def _left_to_the_vote(table: ProposalTable, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's confidence and belief, where some labels are new to the network.

    Members that lack such labels cannot vote for them. So where the heaviest member uses some, only
    the members that do are asked. If most of a member's labels are new, so is the whole scheme.
    """
    shares, rows = table.shares, table.sentences
    vote = (table.votes * shares[rows]).sum(1).clip(max=1)
    new, known = (
        table.by_sentence(table.chosen * each[:, None])
        for each in (table.is_foreign, ~table.is_foreign)
    )
    is_heard = shares > _DISMISSED * shares.max(1, keepdims=True)
    is_used = ((new > 0) & is_heard & (table.weights == 1)).any(1, keepdims=True)
    asked = np.where(is_used, shares * (new > 0), shares)
    backing = (table.votes * (asked / asked.sum(1, keepdims=True))[rows]).sum(1)
    is_voted = table.is_foreign | ((new > known) & is_heard).any(1)[rows]
    confidences = np.where(is_voted, vote, scored)
    return confidences, np.where(table.is_foreign, backing, confidences)


def _heaviest_first(ensemble: Ensemble) -> list[int]:
    return sorted(range(len(ensemble.analyses)), key=lambda member: -ensemble.weights[member])


def _tags(ensemble: Ensemble, brackets: Sequence[Bracket]) -> tuple[str, ...]:
    """Vote on the tags, favouring the trees that put a word where the result does."""
    members = _heaviest_first(ensemble)
    voters = [(member, each) for member in members for each in ensemble.analyses[member].nbest]
    tags = list(voters[0][1].tags)
    if positions := sorted(disputed(each.tags for _, each in voters)):
        wanted = parent_labels(brackets, positions)
        votes: list[list[tuple[str, float]]] = [[] for _ in positions]
        for member, (probability, own, nodes) in voters:
            weight = ensemble.weights[member] * probability
            parents = parent_labels(
                map(ensemble.analyses[member].brackets.__getitem__, nodes), positions
            )
            for at, parent, right, cast in zip(positions, parents, wanted, votes):
                worth = weight if parent == right else weight * _MISPLACED_TAG
                cast.append((own[at], worth))
        for at, cast in zip(positions, votes):
            tags[at] = winning_tag(cast)
    return tuple(tags)


def _with_functions(tree: Tree, ensemble: Ensemble) -> Tree:
    """Give each phrase the function tags of the heaviest member that has any for it."""
    bests = [ensemble.analyses[member].best for member in _heaviest_first(ensemble)]
    if tree.brackets == bests[0].brackets and len(bests) == 1:
        return tree
    return join_functions(with_functions_of(split_functions(tree), [tree, *bests]))


def _varied(ensemble: Ensemble, random: Random) -> Ensemble:
    """Draw some of the members, some as a tree file would give them, and misjudge their weights."""
    members = range(len(ensemble.analyses))
    if len(members) == 1 or random.random() < _ALONE_SHARE:
        return Ensemble([random.choice(ensemble.analyses)], [1.0])
    kept = random.sample(members, random.randint(2, len(members)))
    analyses = [ensemble.analyses[member] for member in kept]
    for place, each in enumerate(analyses):
        if random.random() < _BARE_SHARE:
            analyses[place] = Analysis.from_tree(replace(each.best, confidences=None))
    noise = (math.exp(random.gauss(0, _WEIGHT_NOISE)) for _ in kept)
    weights = [max(ensemble.weights[member], 1e-3) * factor for member, factor in zip(kept, noise)]
    unrated = range(len(kept)) if random.random() < _UNWEIGHTED_SHARE else ()
    reference = kept.index(ensemble.reference) if ensemble.reference in kept else None
    return Ensemble(analyses, weights, unrated=unrated, reference=reference)

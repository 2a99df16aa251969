"""The sequence combiner as a whole: its loss, and its trees."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.sequence.inputs import (
    Batch,
    frequent_spellings,
    make_batch,
    pad,
)
from spacy_npc.combiner.sequence.layers import FORBIDDEN
from spacy_npc.combiner.sequence.network import Network
from spacy_npc.combiner.sequence.search import Hypothesis, beam_search
from spacy_npc.combiner.sequence.settings import Settings
from spacy_npc.combiner.sequence.states import Symbols
from spacy_npc.kernels.layers import batches_by_length
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Tree, numbered

_PADDED_WORDS = 2000
_NO_TARGET = -100


def _best_trees(ensembles: Sequence[Ensemble]) -> list[list[Tree]]:
    return [[analysis.best for analysis in ensemble.analyses] for ensemble in ensembles]


def survey(ensembles: Sequence[Ensemble], gold: Sequence[Tree]) -> dict[str, Any]:
    """Find what sizes the network in the training data, and return it as plain data."""
    trees = [*gold, *(tree for candidates in _best_trees(ensembles) for tree in candidates)]
    return {
        "members": len(ensembles[0].analyses),
        "tags": sorted({tag for tree in trees for tag in tree.tags}),
        "labels": sorted({label for tree in trees for label, _, _ in tree.brackets}),
        "spellings": frequent_spellings(word for tree in gold for word in tree.words),
    }


class SequenceCombiner(nn.Module):
    """Writes a tree from the members' best ones. It learns whom to trust, so needs no weights."""

    def __init__(
        self,
        settings: Settings,
        *,
        members: int,
        tags: Sequence[str],
        labels: Sequence[str],
        spellings: Sequence[str],
    ) -> None:
        super().__init__()
        self.settings = settings
        self.symbols = Symbols(tags, labels)
        self.vocabulary = {spelling: number for number, spelling in enumerate(spellings, 1)}
        self.network = Network(settings, self.symbols, members, len(spellings))

    def loss(self, ensembles: Sequence[Ensemble], gold: Sequence[Tree]) -> Tensor:
        """Compute the negative log-likelihood of the gold trees, per word."""
        sentences = _best_trees(ensembles)
        total = self.network.output.weight.new_zeros(())
        lengths = {i: len(t) for i, t in enumerate(gold) if len(t) <= self.settings.max_length}
        for group in batches_by_length(lengths, _PADDED_WORDS):
            batch = self._batch([self._drop_member(sentences[index]) for index in group])
            total = total + self._surprisal(batch, [gold[index] for index in group])
        return total / max(sum(lengths.values()), 1)

    @torch.no_grad()
    def combine(self, ensembles: Sequence[Ensemble]) -> list[Tree | None]:
        """Make each tree. A phrase's confidence is the share of the beam's trees that have it."""
        sentences = _best_trees(ensembles)
        trees: list[Tree | None] = [None] * len(sentences)
        lengths = {i: len(each[0]) for i, each in enumerate(sentences) if self._can_write(each)}
        for group in batches_by_length(lengths, _PADDED_WORDS):
            batch = self._batch([sentences[index] for index in group])
            beams = beam_search(self.network, batch, self.settings.beam_width)
            for index, beam in zip(group, beams):
                trees[index] = self._choose(beam, sentences[index])
        return trees

    def _choose(self, beam: Sequence[Hypothesis], candidates: Sequence[Tree]) -> Tree:
        """Pick from the beam, with a cost for each bracket that differs from a member's.

        One early closing can undo many brackets that all members have, at little cost in
        likelihood.
        """
        trees = [self.symbols.tree(each.sequence(), candidates[0].words) for each in beam]
        theirs = [set(numbered(candidate.brackets)) for candidate in candidates]
        scores = []
        for hypothesis, tree in zip(beam, trees):
            own = set(numbered(tree.brackets))
            differences = sum(len(own ^ brackets) for brackets in theirs)
            scores.append(hypothesis.score - self.settings.disagreement_cost * differences)
        weights = (math.exp(score - max(scores)) for score in scores)
        return Analysis.from_nbest(zip(trees, weights)).best

    def _can_write(self, candidates: Sequence[Tree]) -> bool:
        """Tell whether it can read a sentence. A new label has no symbol, so needs the vote."""
        known = self.symbols.label_numbers
        return len(candidates[0]) <= self.settings.max_length and all(
            label in known for tree in candidates for label, _, _ in tree.brackets
        )

    def _batch(self, sentences: Sequence[Sequence[Tree]]) -> Batch:
        device = self.network.output.weight.device
        return make_batch(sentences, self.symbols, self.vocabulary, device)

    def _drop_member(self, candidates: Sequence[Tree]) -> Sequence[Tree]:
        """Now and then hide one member, so that the network learns to do without it."""
        if not self.training or torch.rand(()) >= self.settings.member_dropout:
            return candidates
        hidden = int(torch.randint(len(candidates), ()))
        return [Tree.flat(t.words) if i == hidden else t for i, t in enumerate(candidates)]

    def _surprisal(self, batch: Batch, gold: Sequence[Tree]) -> Tensor:
        sequences = [self.symbols.linearise(tree) for tree in gold]
        device = batch.lengths.device
        steps = pad([w.replay(each) for w, each in zip(batch.writers, sequences)]).to(device)
        targets = pad(sequences, _NO_TARGET).to(device)
        scores = self.network.follow(self.network.encode(batch), steps)
        if self.settings.renormalise:
            # Gold may open more brackets in a row than the search does.
            allowed = self.network.allowed(steps).scatter(-1, targets.clamp(min=0)[..., None], True)
            scores = scores.masked_fill(~allowed, FORBIDDEN)
        return nn.functional.cross_entropy(
            scores.flatten(0, 1), targets.flatten(), ignore_index=_NO_TARGET, reduction="sum"
        )

"""The chart combiner's torch module: a reader, a mixer, and the vote's chart search."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.combiner.chart.augmenting import varied_ensemble
from spacy_npc.combiner.chart.grammar import missing_phrases, usual_parents
from spacy_npc.combiner.chart.mixer import Mixer
from spacy_npc.combiner.chart.proposal_batch import ProposalBatch
from spacy_npc.combiner.chart.span_parser import SpanParser, gold_proposals, label_name
from spacy_npc.combiner.cores import Proposal
from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.proposals import VoteTally
from spacy_npc.kernels.layers import batches_by_length
from spacy_npc.trees.tree import UNKNOWN_LABEL, UNKNOWN_TAG, Tree

_BATCH_WORDS = 2500
_NEGLIGIBLE = 0.02
_MOST_DOUBLINGS = 2
_FAMILIAR = 0.7


def survey_trees(gold: Sequence[Tree]) -> dict[str, Any]:
    labels = Counter(label_name(each) for tree in gold for each in gold_proposals(tree))
    # Parsers write X for what they cannot label, and the mixer should learn to doubt it.
    return {
        "labels": sorted({UNKNOWN_LABEL, *labels}),
        "tags": sorted({tag for tree in gold for tag in tree.tags}),
        "parents": usual_parents(gold),
    }


class ChartCombiner(nn.Module):
    """A span parser that reads the words, and a mixer that weighs it against the members.

    The mixer must learn how far to trust that parser on new text, so they never train on the
    same sentence. The span parser gets those without members, and `reader_share` of the rest,
    picked by a hash of their words.
    """

    def __init__(
        self,
        *,
        encoder: Callable[..., Any],
        vocabulary: dict[str, Any],
        labels: Sequence[str],
        tags: Sequence[str],
        parents: Mapping[str, Sequence[str]],
        span_width: int,
        mixer_width: int,
        rounds: int,
        mixer_dropout: float,
        reader_share: float,
        variety: float,
        deference: float = 0.0,
        temperature: float = 1.0,
    ) -> None:
        super().__init__()
        words = encoder(**vocabulary)
        self.reader = SpanParser(
            words, encoder_width=words.width, width=span_width, labels=labels, tags=tags
        )
        self.mixer = Mixer(
            labels=len(labels), width=mixer_width, rounds=rounds, dropout=mixer_dropout
        )
        self.parents = parents
        self.reader_share, self.variety = reader_share, variety
        self.deference, self.temperature = deference, temperature

    def loss(self, ensembles: Sequence[Ensemble], gold: Sequence[Tree]) -> Tensor:
        """Compute the log loss per word."""
        total = torch.zeros((), device=self.reader.width_bias.device)
        is_read = [
            not ensemble.analyses or self._trains_span_parser(t)
            for ensemble, t in zip(ensembles, gold)
        ]
        if read := [tree for tree, flag in zip(gold, is_read) if flag]:
            total = total + self.reader.loss(read)
        if mixed := [pair for pair, flag in zip(zip(ensembles, gold), is_read) if not flag]:
            total = total + self._mixer_loss(mixed)
        return total / max(sum(map(len, gold)), 1)

    def _trains_span_parser(self, tree: Tree) -> bool:
        text = " ".join(tree.words).encode(errors="replace")
        return zlib.crc32(text) < self.reader_share * 2**32

    def _mixer_loss(self, examples: Sequence[tuple[Ensemble, Tree]]) -> Tensor:
        random = Random(int(torch.randint(2**31, ())))
        tallies = [
            _tally(
                varied_ensemble(ensemble, tree, random)
                if random.random() < self.variety
                else ensemble
            )
            for ensemble, tree in examples
        ]
        batch = self._batch(tallies)
        truth = [b.cores.proposals(tree.brackets) for b, (_, tree) in zip(tallies, examples)]
        return functional.binary_cross_entropy_with_logits(
            self.mixer(batch), batch.holds(truth).float(), (~batch.foreign).float(), reduction="sum"
        )

    def _batch(self, tallies: Sequence[VoteTally]) -> ProposalBatch:
        if not self.training:
            with torch.no_grad():
                return ProposalBatch(tallies, self.reader)
        self.eval()
        batch = self._batch(tallies)
        self.train()
        return batch

    def familiarity(self, words: Iterable[str]) -> float:
        """Return the share of the words, numbers and symbols aside, that it met in training."""
        encoder: Any = self.reader.encoder
        known = [encoder.vocabulary.knows(word) for word in words if word.isalpha()]
        return fmean(known or [1])

    def _knows_scheme(self, ensemble: Ensemble) -> bool:
        """Tell whether the members write the labels and the language that it was trained on."""
        known, tags = self.reader.label_numbers, self.reader.tag_numbers
        lead = 0.0
        for analysis, weight in zip(ensemble.analyses, ensemble.weights):
            best = analysis.nbest[0]
            new = sum([analysis.brackets[node][0] not in known for node in best.nodes])
            lead += weight * (len(best.nodes) - 2 * new)
            new_tags = sum([tag not in tags and tag != UNKNOWN_TAG for tag in best.tags])
            if 3 * new_tags >= len(analysis) and self.familiarity(analysis.words) < _FAMILIAR:
                return False
        return lead >= 0

    def combine(self, ensembles: Sequence[Ensemble]) -> list[Tree | None]:
        """Make each sentence's tree. Those of another scheme of labels are left to the vote."""
        trees: list[Tree | None] = [None] * len(ensembles)
        known = [index for index, ensemble in enumerate(ensembles) if self._knows_scheme(ensemble)]
        for rank, tally, confidences in self._weigh([ensembles[index] for index in known]):
            trees[known[rank]] = self._elect(ensembles[known[rank]], tally, confidences)
        return trees

    def _elect(
        self, ensemble: Ensemble, tally: VoteTally, confidences: dict[Proposal, float]
    ) -> Tree:
        if ensemble.mapped_away:
            allowed = (
                p for p in confidences if p in tally.votes or p[0][0] not in ensemble.mapped_away
            )
            confidences = {proposal: confidences[proposal] for proposal in allowed}
        scores = self._deferring(ensemble, tally, confidences)
        tree = tally.elect(confidences, ensemble.threshold, scores)
        if missing := missing_phrases(tree, tally.cores, confidences, self.parents):
            barely = dict.fromkeys(missing, ensemble.threshold + 1e-6)
            tree = tally.elect(confidences, ensemble.threshold, scores | barely)
        return tree

    def _deferring(
        self, ensemble: Ensemble, tally: VoteTally, confidences: dict[Proposal, float]
    ) -> dict[Proposal, float]:
        """Lean towards the heaviest member, the more for each doubling of its lead.

        One sentence cannot show that a member is far stronger than the rest, and overruling such
        a member costs more than heeding an ordinary one. A lone member leads by its weight.
        """
        first, *others = sorted(tally.shares, reverse=True)
        lead = first / others[0] if others else max(*ensemble.weights, 1)
        lean = self.deference * min(math.log2(lead), _MOST_DOUBLINGS)
        if not lean:
            return confidences
        leader, votes = tally.shares.index(first), tally.votes
        return {
            proposal: confidence
            + lean * (2 * votes[proposal][leader] - 1 if proposal in votes else -1)
            for proposal, confidence in confidences.items()
        }

    def _weigh(
        self, ensembles: Sequence[Ensemble]
    ) -> Iterator[tuple[int, VoteTally, dict[Proposal, float]]]:
        """Yield each ensemble's index, tally and confidences, the shortest sentence first."""
        for group in batches_by_length([len(each.analyses[0]) for each in ensembles], _BATCH_WORDS):
            tallies = [_tally(ensembles[index]) for index in group]
            batch = self._batch(tallies)
            with torch.no_grad():
                mixed = (self.mixer(batch) / self.temperature).sigmoid()
                confidences = torch.where(batch.foreign, batch.vote, mixed)
            keep = (confidences > _NEGLIGIBLE) | batch.is_whole
            yield from zip(group, tallies, batch.by_sentence(confidences, keep))


def _tally(ensemble: Ensemble) -> VoteTally:
    """Count the votes of the members whose weight is more than negligible."""
    heaviest = max(ensemble.weights)
    kept = [pair for pair in zip(ensemble.analyses, ensemble.weights) if pair[1] >= heaviest / 1e6]
    return VoteTally([analysis for analysis, _ in kept], [weight for _, weight in kept])

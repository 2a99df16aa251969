"""Rating the members by their trees of one sentence, without knowing who they are.

A weak parser lacks phrases of which ours is sure, and has some that ours never thought of. A strong
one differs from ours mostly where ours is in doubt.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.combiner.forest.network import MEMBER_FEATURES, Linear, log_odds, on_device
from spacy_npc.combiner.forest.proposal_table import ProposalTable, crossing_pairs

_SENTENCE_FEATURES, _ROW_FEATURES, _EVIDENCE_WIDTH = 25, 6, 8
_UNLIKELY, _LIKELY, _SURE, _CERTAIN = 0.02, 0.9, 0.97, 0.995


class Judge(nn.Module):
    """Shares out the vote among members of unknown weight, and corrects the phrases' scores."""

    def __init__(self, *, labels: int, width: int, input_width: int) -> None:
        super().__init__()
        self.of_row = Linear(_ROW_FEATURES + MEMBER_FEATURES, width)
        self.of_label = nn.Embedding(labels + 1, width)
        self.evidence = Linear(width, _EVIDENCE_WIDTH)
        self.sentence = Linear(_SENTENCE_FEATURES + _EVIDENCE_WIDTH, width)
        self.trust = nn.Sequential(Linear(2 * width, width), nn.ReLU(), Linear(width, 1))
        self.of_sentence = Linear(width, width)
        self.mix = nn.Sequential(nn.ReLU(), Linear(width, width), nn.ReLU())
        self.correction = nn.Sequential(
            Linear(width + input_width, width), nn.ReLU(), Linear(width, 1)
        )
        nn.init.zeros_(self.of_label.weight)

    def forward(
        self, table: ProposalTable, opinions: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Judge the members, given their `opinions` of the rows and the rows' `labels`.

        Returns the log of each member's share, by sentence, and by row the input to `correction`.
        """
        device, is_present = labels.device, table.weights > 0
        arrays = *_comparisons(table), is_present / is_present.sum(1, keepdims=True)
        by_sentence, by_row, disputes, even = (on_device(each, device) for each in arrays)
        rows = torch.from_numpy(table.sentences).to(device)
        found = self.of_row(torch.cat([by_row, opinions], dim=2)) + self.of_label(labels)[:, None]
        # Some disputes are only a matter of convention, so it learns what each kind shows.
        evidence = functional.softplus(self.evidence(found.relu())) * disputes[..., None]
        totals = evidence.new_zeros(len(even), *evidence.shape[1:]).index_add(0, rows, evidence)
        hidden = self.sentence(torch.cat([by_sentence, totals.log1p()], dim=2)).relu()
        company = (hidden * even[..., None]).sum(1, keepdim=True).expand_as(hidden)
        trust = self.trust(torch.cat([hidden, company], dim=2))[..., 0]
        log_shares = _log_shares(table, trust)
        context = self.mix(self.of_sentence(hidden)[rows] + found)
        return log_shares, (context * log_shares.exp()[rows, :, None]).sum(1)


def _log_shares(table: ProposalTable, trust: Tensor) -> Tensor:
    """Keep the weights that are known, and place the other members among them by `trust`."""
    is_rated = (table.weights > 0) * (1 - table.is_unrated)
    arrays = np.log(table.weights + 1e-30), is_rated / is_rated.sum(1, keepdims=True).clip(min=1)
    known, rated, unrated = (on_device(a, trust.device) for a in (*arrays, table.is_unrated))
    offset = ((trust - known) * rated).sum(1, keepdim=True)
    return torch.where(unrated > 0, trust - offset, known).log_softmax(1)


def _comparisons(table: ProposalTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Set each member beside ours and beside the rest.

    Returns features by sentence and by row, and how far it disputes each row with the rest.
    """
    rows, votes, has = table.sentences, table.votes, table.chosen
    counts = (table.weights > 0).sum(1, keepdims=True)
    others = (votes.sum(1, keepdims=True) - votes) / (counts - 1).clip(min=1)[rows]
    crossing = _crossing(table)
    ours, against = (
        (each * table.is_reference[rows]).sum(1)[:, None] for each in (votes, crossing)
    )
    has_ours = table.is_reference.sum(1, keepdims=True)
    doubt = 8 * table.by_sentence(votes * (1 - votes)) / (table.by_sentence(votes) + 3)
    surprise = -np.log(np.where(has > 0, ours, 1 - ours) + 0.003).clip(max=0)
    beside_ours = [
        *_fit(table, ours),
        _counted(table, has * (against > _LIKELY)),
        _counted(table, (1 - has) * (ours > _CERTAIN)),
        _counted(table, surprise, most=200) / 2,
    ]
    by_sentence = [
        *_fit(table, others),
        *(each * (has_ours - table.is_reference) for each in beside_ours),
        doubt,
        (doubt * table.is_reference).sum(1, keepdims=True),
        _counted(table, has, most=100) - 2.5,
        np.log(table.lengths.clip(max=100))[:, None] - 3,
        np.log(counts.clip(max=4)) - 1,
        table.is_graded,
        table.is_reference,
        has_ours,
        table.is_unrated,
        # Without our parser, two members cannot judge each other. People name the best first.
        (1 - has_ours) * table.is_unrated * (np.arange(votes.shape[1]) == 0),
    ]
    spans = np.unique(table.spans, return_inverse=True)[1]
    rivals = np.stack([np.bincount(spans, each)[spans] for each in votes.T], axis=1) - votes
    by_row = [others, ours, log_odds(ours) * has_ours[rows], crossing, against, rivals.clip(0, 1)]
    features = (np.stack(np.broadcast_arrays(*each), axis=2) for each in (by_sentence, by_row))
    return next(features), next(features), abs(has - others) * ~table.is_foreign[:, None]


def _total(table: ProposalTable, values: np.ndarray) -> np.ndarray:
    """Sum over each sentence's rows. Labels of other conventions count against nobody."""
    return table.by_sentence(values * ~table.is_foreign[:, None])


def _counted(table: ProposalTable, values: np.ndarray, most: int = 20) -> np.ndarray:
    return np.log1p(_total(table, values).clip(max=most))


def _fit(table: ProposalTable, opinion: np.ndarray) -> list[np.ndarray]:
    """Describe how each member's tree fares under an opinion of the rows."""
    has, is_sure = table.chosen, opinion > _SURE
    lacking, unheard_of = is_sure * (1 - has), has * (opinion < _UNLIKELY)
    size, expected = _total(table, has), _total(table, opinion)
    return [
        _counted(table, lacking),
        _counted(table, unheard_of),
        4 * _total(table, lacking) / (_total(table, is_sure) + 2),
        4 * _total(table, unheard_of) / (size + 2),
        4 - 4 * (2 * _total(table, has * opinion) + 1) / (size + expected + 1),
        2 * np.log((size + 2) / (expected + 2)),
    ]


def _crossing(table: ProposalTable) -> np.ndarray:
    """Find each member's likeliest phrase that crosses each row's, as (rows, members)."""
    order = table.starts.argsort(kind="stable")
    pairs = order[crossing_pairs(table.starts[order], table.ends[order])]
    earlier, later = pairs.compress(table.has_words[pairs[0]], axis=1)
    found = np.zeros_like(table.votes)
    np.maximum.at(found, earlier, table.votes[later])
    np.maximum.at(found, later, table.votes[earlier])
    return found

"""From the members' votes to each proposal's log-odds.

It reads no words, so it has no opinion of its own on the text. Members pass through one shared
layer and are then averaged by their weights, so their number and order do not matter.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.combiner.forest.proposal_table import ProposalTable

MEMBER_FEATURES = 9
PROPOSAL_FEATURES = 10
_SURE = 0.002


def log_odds(probabilities: Any, log: Callable = np.log) -> Any:
    """Compute log-odds, scaled to the size of the other features."""
    return log((probabilities + _SURE) / (1 + _SURE - probabilities)) / 4


def _member_features(table: ProposalTable) -> np.ndarray:
    """Describe each member's opinion of each proposal, as (rows, members, features)."""
    votes, marginals = table.votes, table.marginals.clip(0, 1)
    # A member with a span head gives the mean of that and its beam.
    spans = (2 * votes - marginals).clip(0, 1)
    graded = table.is_graded[table.sentences]
    opinions = np.stack([votes, marginals, spans], axis=2)
    flags = np.stack([table.chosen, graded, graded * table.chosen], axis=2)
    return np.concatenate([opinions, log_odds(opinions) * graded[..., None], flags], axis=2)


def _proposal_features(table: ProposalTable) -> np.ndarray:
    """Describe each proposal: its vote, that of its rivals, and the doubt in its sentence."""
    shares = table.shares[table.sentences]
    vote = (table.votes * shares).sum(1).clip(0, 1)
    sentences, count = table.sentences, len(table.lengths)
    errors = np.bincount(sentences, vote * (1 - vote), count)
    doubt = errors / (np.bincount(sentences, vote, count) + 3)
    labels = table.labels.max(initial=0) + 1
    rivals = []
    for key in (
        table.spans,
        *(edge * labels + table.labels for edge in (table.starts, table.ends)),
    ):
        groups = np.unique(key, return_inverse=True)[1]
        rivals.append(np.log1p((np.bincount(groups, vote)[groups] - vote).clip(0, 3)))
    lengths = np.diff(table.words_before[table.word_bounds])[sentences]
    widths = table.ends - table.starts
    features = [
        8 * doubt[sentences],
        (shares * shares).sum(1),
        np.log(widths.clip(max=100)) / 2,
        np.log(table.lengths.clip(max=100))[sentences] - 3,
        widths == lengths,
        table.is_repeat,
    ]
    return np.stack([*features, *rivals], axis=1)


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Make a tensor of features: in float64 on the CPU, and elsewhere in float32.

    Rounding varies with the batch, and in float64 it decides nothing. But Apple's GPUs lack it.
    """
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.float().to(device)


class Linear(nn.Linear):
    """A linear layer that computes in the precision of its input."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight.to(input.dtype), self.bias.to(input.dtype))


class ProposalNetwork(nn.Module):
    """The network that gives each proposal its log-odds of being right."""

    def __init__(self, *, labels: int, width: int, judge: Any = None) -> None:
        super().__init__()
        self.member = Linear(MEMBER_FEATURES, width)
        self.hidden = Linear(width + PROPOSAL_FEATURES, width)
        self.labels = nn.Embedding(labels + 1, width)
        self.output = Linear(width, 1)
        self.judge = judge
        nn.init.zeros_(self.labels.weight)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, table: ProposalTable) -> tuple[Tensor, Tensor | None]:
        """Score the table's rows. It starts out as the weighted vote, and learns a correction.

        If a judge takes part, the table gets its `shares`, and their logs are returned too.
        """
        device = self.output.weight.device
        labels = torch.from_numpy(table.labels.clip(max=self.labels.num_embeddings - 1)).to(device)
        opinions = on_device(_member_features(table), device)
        shares, log_shares = on_device(table.shares, device), None
        if self.judge and table.shares.shape[1] > 1:
            log_shares, context = self.judge(table, opinions, labels)
            shares = log_shares.exp()
            table.shares = shares.detach().cpu().double().numpy()
        shares = shares[torch.from_numpy(table.sentences).to(device)]
        vote = log_odds((opinions[..., 0] * shares).sum(1, keepdim=True), torch.log)
        features = torch.cat([vote, on_device(_proposal_features(table), device)], dim=1)
        pooled = (self.member(opinions).relu_() * shares[:, :, None]).sum(1)
        hidden = (self.hidden(torch.cat([pooled, features], dim=1)) + self.labels(labels)).relu()
        scores = (self.output(hidden) + 2 * vote)[:, 0]
        if log_shares is not None:
            has_company = torch.from_numpy(np.diff(table.analysis_bounds)[table.sentences] > 1)
            correction = self.judge.correction(torch.cat([context, hidden, features], dim=1))
            scores = scores + correction[:, 0] * has_company.to(device)
        return scores, log_shares

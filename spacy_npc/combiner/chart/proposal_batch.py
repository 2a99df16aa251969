"""A batch's proposals as tensors: the members' own, and those that the span parser adds."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor

from spacy_npc.combiner.chart.span_parser import MAX_WIDTH, SpanParser, label_name
from spacy_npc.combiner.cores import Proposal
from spacy_npc.combiner.forest.proposal_table import crossing_pairs
from spacy_npc.combiner.proposals import VoteTally

_WORTH_ADDING = -2.5  # the span parser's log-odds


class ProposalBatch:
    """A batch's proposals as tensors, with a row for each proposal and a column for each member.

    Sentences with fewer members than others have columns without a share. A proposal is `unread`
    if the span parser can have no opinion: it is too wide, or its label is new. It is `foreign` if
    the vote should decide it: it has a new label, or shares its span with one that won the vote.
    """

    def __init__(self, tallies: Sequence[VoteTally], span_parser: SpanParser) -> None:
        reading = span_parser([tally.words for tally in tallies])
        self.tallies, self.device = tallies, reading.posts.device
        self.offsets = [0, *accumulate(len(tally.words) + 1 for tally in tallies)]
        self.post_count, known = len(reading.posts), len(span_parser.label_numbers)
        self._label_numbers = dict(span_parser.label_numbers)
        proposed = self._locate([tally.votes for tally in tallies])
        self._label_count = len(self._label_numbers) + 1  # the last is for any other

        spans = torch.cat([self._span_keys(*proposed[:2]), self._cores(*reading.likely_spans())])
        spans, span_of = spans.unique(return_inverse=True)
        self.span_starts, self.span_ends = spans // self.post_count, spans % self.post_count
        too_wide = self.span_ends - self.span_starts > MAX_WIDTH
        opinions = span_parser.label_spans(reading, self.span_starts, self.span_ends)
        added = ((opinions > _WORTH_ADDING) & ~too_wide[:, None]).nonzero(as_tuple=True)
        count = proposed.shape[1]
        cells = [span_of[:count] * self._label_count + proposed[2]]
        cells.append(added[0] * self._label_count + added[1])
        unique, rows = torch.cat(cells).unique(return_inverse=True)
        self.spans, self.labels = unique // self._label_count, unique % self._label_count
        self.starts, self.ends = self.span_starts[self.spans], self.span_ends[self.spans]
        self.sentences = torch.bucketize(self.starts, self._tensor(self.offsets[1:]), right=True)
        wholes = self._tensor([tally.whole for tally in tallies])[self.sentences]
        wholes += self._tensor(self.offsets)[self.sentences, None]
        self.is_whole = (self.starts == wholes[:, 0]) & (self.ends == wholes[:, 1])

        self._describe_members(rows[:count])
        self.vote = (self.votes * self.shares[self.sentences]).sum(1).clamp(max=1)
        self.opinion = opinions[self.spans, self.labels.clamp(max=known - 1)]
        self.unread = too_wide[self.spans] | (self.labels >= known)
        bare_labels = [name.partition(" ")[0] for name in self._label_numbers]
        new = self._tensor([name not in span_parser.label_numbers for name in bare_labels])[
            self.labels
        ]
        taken = torch.zeros_like(too_wide)
        taken[self.spans[new.bool() & (self.vote >= 0.5)]] = True
        self.foreign = new.bool() | taken[self.spans]
        pairs = crossing_pairs(self.span_starts.cpu().numpy(), self.span_ends.cpu().numpy())
        self.crossings = self._tensor(np.hstack([pairs, pairs[::-1]]))  # each both ways round

    def __len__(self) -> int:
        return len(self.labels)

    def holds(self, proposals: Sequence[Iterable[Proposal]]) -> Tensor:
        """Tell for each row whether it is among these proposals, which are given by sentence."""
        starts, ends, labels = self._locate(proposals)
        wanted = self._span_keys(starts, ends) * self._label_count
        wanted += labels.clamp(max=self._label_count - 1)
        own = self._span_keys(self.starts, self.ends) * self._label_count + self.labels
        return torch.isin(own, wanted)

    def by_sentence(self, values: Tensor, keep: Tensor) -> list[dict[Proposal, float]]:
        """Return the values of the rows to keep, by sentence and proposal."""
        names = [name.partition(" ") for name in self._label_numbers]
        labels = [(label, int(repeat or 0)) for label, _, repeat in names]
        offsets = self._tensor(self.offsets)[self.sentences]
        columns = [self.sentences, self.labels, self.starts - offsets, self.ends - offsets, values]
        found: list[dict[Proposal, float]] = [{} for _ in self.tallies]
        for sentence, number, start, end, value in zip(*(c[keep].tolist() for c in columns)):
            label, repeat = labels[number]
            found[sentence][(label, start, end), repeat] = value
        return found

    def _tensor(self, values: Sequence | np.ndarray, dtype: type = np.int64) -> Tensor:
        return torch.from_numpy(np.array(values, dtype=dtype)).to(self.device)

    def _span_keys(self, starts: Tensor, ends: Tensor) -> Tensor:
        return starts * self.post_count + ends

    def _locate(self, proposals: Sequence[Iterable[Proposal]]) -> Tensor:
        """Number each proposal's start, end and label. New labels are numbered as they come."""
        numbers = self._label_numbers
        flat: list[int] = []
        for offset, group in zip(self.offsets, proposals):
            for proposal in group:
                (label, start, end), repeat = proposal
                number = numbers.setdefault(label_name(proposal) if repeat else label, len(numbers))
                flat += (offset + start, offset + end, number)
        return self._tensor(flat).view(-1, 3).T

    def _cores(self, starts: Tensor, ends: Tensor) -> Tensor:
        """Return the keys of those spans that have no punctuation at an edge."""
        cores = [tally.cores for tally in self.tallies]
        opens = self._tensor([gap == to for each in cores for gap, to in enumerate(each.starts)])
        closes = self._tensor([gap == to for each in cores for gap, to in enumerate(each.ends)])
        return self._span_keys(starts, ends)[(opens[starts] & closes[ends]).bool()]

    def _describe_members(self, rows: Tensor) -> None:
        """Set `votes` and `chosen`, and by sentence `shares`, `graded` and `ranked`."""
        members = max(len(tally.shares) for tally in self.tallies)
        votes: list[float] = []
        chosen: list[list[bool]] = [[] for _ in range(members)]
        traits = np.zeros((3, len(self.tallies), members), dtype=np.float32)
        for index, tally in enumerate(self.tallies):
            absent = members - len(tally.shares)
            padding = [0.0] * absent
            own = tally.votes.values()
            votes += chain.from_iterable([each + padding for each in own] if absent else own)
            for column, best in zip(chosen, [*tally.chosen_by, *[set()] * absent]):
                column += map(best.__contains__, tally.votes)
            for member, (analysis, share) in enumerate(zip(tally.analyses, tally.shares)):
                graded, ranked = analysis.probabilities is not None, len(analysis.nbest) > 1
                traits[:, index, member] = share, graded, ranked
        self.shares, self.graded, self.ranked = torch.from_numpy(traits).to(self.device)
        self.votes, self.chosen = torch.zeros(2, len(self), members, device=self.device)
        self.votes[rows] = self._tensor(votes, np.float32).view(-1, members)
        self.chosen[rows] = self._tensor(chosen, np.float32).T

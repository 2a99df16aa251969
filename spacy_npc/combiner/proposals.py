"""What the members propose for one sentence, and the tree made of the proposals that win.

Proposals are over cores. Members that differ only in where they attach a comma then vote
together, and the comma goes where most of them put it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count, pairwise
from operator import ne

from spacy_npc.combiner.cores import Cores, Proposal
from spacy_npc.combiner.search import Span, heaviest_spans
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import UNKNOWN_TAG, Bracket, Tree, numbered

# Far below any real difference in votes, and far above rounding error.
TIE_BREAK = 1e-9

# The usual order of a unary chain, for labels that no member has put in one tree.
_OUTERMOST_FIRST = ("FRAG", "PRN", "CP", "SBAR", "IP", "S", "SQ", "VP", "PP", "NP", "ADJP")
_USUAL_DEPTH = {label: depth for depth, label in enumerate(_OUTERMOST_FIRST)}
# What parsers write when they do not tag. These abstain.
PLACEHOLDER_TAGS = frozenset({UNKNOWN_TAG, "_", "UNK", ""})

Tags = tuple[str, ...]


def usual_depth(label: str) -> int:
    """Rank a label by how far down a unary chain it usually stands."""
    return _USUAL_DEPTH.get(label, len(_USUAL_DEPTH))


def shares_of(weights: Sequence[float]) -> list[float]:
    """Scale weights to sum to 1. Where only members without weight are left, they count equally."""
    heaviest = max(weights)
    scaled = [weight / heaviest if heaviest else 1.0 for weight in weights]
    total = sum(scaled)
    return [weight / total for weight in scaled]


def seniority(weights: Sequence[float]) -> list[float]:
    """Give each member a tiny bonus for ties, above that of all lighter or later ones together."""
    order = sorted(range(len(weights)), key=lambda member: -weights[member])
    return [TIE_BREAK / 2 ** order.index(member) for member in range(len(weights))]


class VoteTally:
    """The count of the members' votes on one sentence.

    `votes` has each proposal's probability by member, and `chosen_by` each member's best tree.
    """

    def __init__(self, analyses: Sequence[Analysis], weights: Sequence[float]) -> None:
        self.analyses = analyses
        self.words = analyses[0].words
        self.shares = shares_of(weights)
        self.seniority = seniority(weights)
        self.tags = self._vote_on_tags()
        self.cores = Cores(analyses)
        self.whole = self.cores.of(0, len(self.words))
        self.votes: dict[Proposal, list[float]] = {}
        self.chosen_by: list[set[Proposal]] = []
        self._depths: dict[Proposal, float] = defaultdict(float)
        starts, ends = self.cores.starts, self.cores.ends
        cores = [[(b[0], starts[b[1]], ends[b[2]]) for b in each.brackets] for each in analyses]
        # For the few cores that some member gives punctuation, the vote for each way to write it.
        self._spellings: dict[Bracket, dict[Proposal, float]] = {
            core: defaultdict(float)
            for own, analysis in zip(cores, analyses)
            for core, bracket in zip(own, analysis.brackets)
            if core != bracket
        }
        for member, analysis in enumerate(analyses):
            written = numbered(analysis.brackets)
            self._count(member, cores[member], written)
            self._count_chain_orders(member, written)
        self._deciders = list(zip(self.seniority, self.chosen_by))

    def support(self) -> dict[Proposal, float]:
        """Return the weighted mean of each proposal's probabilities."""
        shares = self.shares
        return {
            proposal: min(1.0, sum([share * vote for share, vote in zip(shares, votes)]))
            for proposal, votes in self.votes.items()
        }

    def tie_break(self, proposal: Proposal) -> float:
        """Return a tiny bonus if the senior member's tree has the proposal, else a penalty."""
        total = 0.0
        for bonus, chosen in self._deciders:
            total += bonus if proposal in chosen else -bonus
        return total

    def elect(
        self,
        confidences: Mapping[Proposal, float],
        threshold: float,
        scores: Mapping[Proposal, float] | None = None,
    ) -> Tree:
        """Find the tree whose brackets exceed the threshold by the most in all.

        They are judged by `scores` if those are given, and still carry their confidences.
        """
        scores = confidences if scores is None else scores
        gains: dict[Span, float] = {}
        chains: dict[Span, list[Proposal]] = {}
        least = max(threshold - 2 * TIE_BREAK, 0)
        for proposal in [each for each, score in scores.items() if score > least]:
            if (gain := scores[proposal] - threshold + self.tie_break(proposal)) > 0:
                span = proposal[0][1:]
                gains[span] = gains.get(span, 0.0) + gain
                chains.setdefault(span, []).append(proposal)
        tops = chains.get(self.whole, [])
        if not any(map(self._covers_all, tops)):
            rivals = [p for p in scores if p[0][1:] == self.whole and not p[1] and p not in tops]
            top = self._top_phrase(list(filter(self._covers_all, rivals)), scores)
            if top := top or (None if tops else self._top_phrase(rivals, scores)):
                gains[self.whole], chains[self.whole] = 1.0, [top, *tops]
        return self._assemble([chains[span] for span in heaviest_spans(gains)], confidences)

    def _covers_all(self, proposal: Proposal) -> bool:
        return self._spell(proposal)[0][1:] == (0, len(self.words))

    def _top_phrase(
        self, rivals: list[Proposal], confidences: Mapping[Proposal, float]
    ) -> Proposal | None:
        """Pick the likeliest phrase over the whole sentence, if most agree that there is one."""
        backing = 0.0
        for member, share in enumerate(self.shares):
            mass = sum(self.votes[rival][member] for rival in rivals if rival in self.votes)
            backing += (share + self.seniority[member]) * (min(mass, 1.0) - 0.5)
        if backing <= 0:
            return None
        return max(rivals, key=lambda rival: confidences[rival] + self.tie_break(rival))

    def _vote_on_tags(self) -> tuple[str, ...]:
        sequences: dict[tuple[str, ...], float] = defaultdict(float)
        for analysis, share, bonus in zip(self.analyses, self.shares, self.seniority):
            sequences[analysis.nbest[0].tags] += bonus
            for entry in analysis.nbest:
                sequences[entry.tags] += share * entry.probability
        tags = list(next(iter(sequences)))
        for at in disputed(sequences):
            tags[at] = winning_tag((own[at], weight) for own, weight in sequences.items())
        return tuple(tags)

    def _count(self, member: int, cores: list[Bracket], written: list[Proposal]) -> None:
        analysis, share, bonus = self.analyses[member], self.shares[member], self.seniority[member]
        votes, spellings, blank = self.votes, self._spellings, [0.0] * len(self.analyses)
        probabilities = analysis.probabilities or [1.0] * len(cores)
        for spelling, core, probability in zip(written, cores, probabilities):
            if core not in spellings:
                votes.setdefault(spelling, blank.copy())[member] = probability
                continue
            spellings[core][spelling] += share * probability
            # Spellings of one core add up. More than 1 in all means a repeat: `(NP (NP ...) ,)`.
            for repeat in count(spelling[1]):
                row = votes.setdefault((core, repeat), blank.copy())
                probability += row[member]
                row[member] = min(probability, 1.0)
                if (probability := probability - 1) < 1e-6:
                    break
        best = analysis.nbest[0].nodes
        self.chosen_by.append(set(numbered([cores[node] for node in best])))
        for node in best:
            if cores[node] in spellings:
                spellings[cores[node]][written[node]] += bonus

    def _count_chain_orders(self, member: int, written: list[Proposal]) -> None:
        """Vote on the order of unary chains: a bracket sinks for each one that is above it."""
        analysis, share, bonus = self.analyses[member], self.shares[member], self.seniority[member]
        spans = [bracket[1:] for bracket in analysis.brackets]
        for rank, (probability, _, nodes) in enumerate(analysis.nbest):
            weight = share * probability + (0 if rank else bonus)
            above: list[int] = []
            for outer, inner in pairwise(nodes):
                if spans[outer] == spans[inner]:
                    above = [node for node in (*above, outer) if spans[node] == spans[inner]]
                    for node in above:
                        self._depths[written[node]] -= weight
                        self._depths[written[inner]] += weight

    def _assemble(
        self, chains: list[list[Proposal]], confidences: Mapping[Proposal, float]
    ) -> Tree:
        """Give the cores their punctuation back, as far as parent and left sibling leave it."""
        brackets: list[Bracket] = []
        kept: list[float] = []
        # Of each open bracket: the end of its core, its own end, where its next child may start.
        enclosing = [[len(self.words), len(self.words), 0]]
        for chain in chains:
            _, core_start, core_end = chain[0][0]
            while enclosing[-1][0] <= core_start:
                enclosing.pop()
            if len(chain) > 1:
                chain.sort(key=self._place_in_chain)
            for proposal in chain:
                label, start, end = self._spell(proposal)[0]
                parent = enclosing[-1]
                start = start if start > parent[2] else parent[2]
                parent[2] = end = end if end < parent[1] else parent[1]
                enclosing.append([core_end, end, start])
                brackets.append((label, start, end))
                kept.append(confidences[proposal])
        if chains and chains[0][0][0][1:] == self.whole and self._most_cover_all():
            brackets[0] = (brackets[0][0], 0, len(self.words))
        return Tree(self.words, self.tags, tuple(brackets), tuple(kept))

    def _most_cover_all(self) -> bool:
        """Tell whether most members' top phrase takes in all the punctuation."""
        backing = 0.0
        for analysis, share, bonus in zip(self.analyses, self.shares, self.seniority):
            tops = [analysis.brackets[node][1:] for node in analysis.nbest[0].nodes[:1]]
            backing += (share + bonus) * (1 if tops == [(0, len(self.words))] else -1)
        return backing > 0

    def _spell(self, proposal: Proposal) -> Proposal:
        """Return the proposal with the punctuation that most of its backers give it."""
        core, repeat = proposal
        spellings = self._spellings.get(core)
        if spellings and repeat < len(spellings):
            return sorted(spellings, key=spellings.__getitem__, reverse=True)[repeat]
        if proposal not in self.votes and core[1:] == self.whole:
            return (core[0], 0, len(self.words)), repeat
        return proposal

    def _place_in_chain(self, proposal: Proposal) -> tuple[int, float, int, int]:
        (label, start, end), repeat = spelling = self._spell(proposal)
        return start - end, self._depths.get(spelling, 0.0), usual_depth(label), repeat


def disputed(sequences: Iterable[Tags]) -> set[int]:
    """Find the positions at which the sequences differ."""
    first, *others = dict.fromkeys(sequences)
    return {at for own in others for at in compress(count(), map(ne, first, own))}


def winning_tag(votes: Iterable[tuple[str, float]]) -> str:
    """Pick the heaviest real tag."""
    totals: dict[str, float] = defaultdict(float)
    for tag, weight in votes:
        if tag not in PLACEHOLDER_TAGS:
            totals[tag] += weight
    return max(totals, key=totals.__getitem__, default=UNKNOWN_TAG)


def parent_labels(brackets: Iterable[Bracket], positions: Sequence[int]) -> list[str]:
    """Find the label directly above each of some words. The brackets are in pre-order."""
    labels = [""] * (positions[-1] + 1)
    for label, start, end in brackets:
        if start > positions[-1]:
            break
        if end > positions[0]:
            labels[start:end] = [label] * (end - start)
    return [labels[position] for position in positions]

"""What the members propose for one sentence, and the tree made of the proposals that win.

Proposals are over cores. Members that differ only in where they attach a comma then vote
together, and the comma goes where most of them put it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from spacy_npc.combiner.cores import Cores, Proposal
from spacy_npc.combiner.search import Span, heaviest_spans
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import UNKNOWN_TAG, Bracket, Tree, numbered

# Far below any real difference in votes, and far above rounding error.
TIE_BREAK = 1e-9

# The usual order of a unary chain, for labels that no member has put in one tree.
_OUTERMOST_FIRST = ("FRAG", "PRN", "CP", "SBAR", "IP", "S", "SQ", "VP", "PP", "NP", "ADJP")
_USUAL_DEPTH = {label: depth for depth, label in enumerate(_OUTERMOST_FIRST)}


def shares_of(weights: Sequence[float]) -> list[float]:
    """Weights that sum to 1. Where only members without weight are left, they count equally."""
    heaviest = max(weights)
    scaled = [weight / heaviest if heaviest else 1.0 for weight in weights]
    total = sum(scaled)
    return [weight / total for weight in scaled]


def seniority(weights: Sequence[float]) -> list[float]:
    """Each member's say in a tie: more than all lighter members, and equal later ones, together."""
    order = sorted(range(len(weights)), key=lambda member: -weights[member])
    return [TIE_BREAK / 2 ** order.index(member) for member in range(len(weights))]


class Ballot:
    """`votes` has each proposal's probability by member; `chosen_by`, each member's best tree."""

    def __init__(self, analyses: Sequence[Analysis], weights: Sequence[float]) -> None:
        self.analyses = analyses
        self.words = analyses[0].words
        self.shares = shares_of(weights)
        self.seniority = seniority(weights)
        self.tags = self._vote_on_tags()
        self.cores = Cores(self.tags, [b for analysis in analyses for b in analysis.brackets])
        self.whole = self.cores.of(0, len(self.words))
        self.votes: dict[Proposal, list[float]] = defaultdict(lambda: [0.0] * len(analyses))
        self.chosen_by: list[set[Proposal]] = []
        self._spellings: dict[Bracket, dict[Proposal, float]] = defaultdict(dict)
        self._depths: dict[Proposal, float] = defaultdict(float)
        for member in range(len(analyses)):
            self._count(member)
        self.votes = dict(self.votes)

    def support(self) -> dict[Proposal, float]:
        """The weighted mean of each proposal's probabilities."""
        shares = self.shares
        return {
            proposal: min(1.0, sum([share * vote for share, vote in zip(shares, votes)]))
            for proposal, votes in self.votes.items()
        }

    def tie_break(self, proposal: Proposal) -> float:
        """Slightly positive if the senior member's best tree has the proposal, else negative."""
        pairs = zip(self.seniority, self.chosen_by)
        return sum([say if proposal in chosen else -say for say, chosen in pairs])

    def elect(self, confidences: Mapping[Proposal, float], threshold: float) -> Tree:
        """The tree whose brackets' confidences exceed the threshold by the most in all."""
        gains: dict[Span, float] = defaultdict(float)
        chains: dict[Span, list[Proposal]] = defaultdict(list)
        for proposal, confidence in confidences.items():
            if confidence > 0 and confidence > threshold - 2 * TIE_BREAK:
                gain = confidence - threshold + self.tie_break(proposal)
                if gain > 0:
                    gains[proposal[0][1:]] += gain
                    chains[proposal[0][1:]].append(proposal)
        if self.whole not in chains and (top := self._top_phrase(confidences)):
            gains[self.whole], chains[self.whole] = 1.0, [top]
        return self._assemble([chains[span] for span in heaviest_spans(gains)], confidences)

    def _top_phrase(self, confidences: Mapping[Proposal, float]) -> Proposal | None:
        """The likeliest label over the sentence, if most agree that there is one."""
        rivals = [p for p in confidences if p[0][1:] == self.whole and not p[1]]
        backing = 0.0
        for member, share in enumerate(self.shares):
            mass = sum(self.votes[rival][member] for rival in rivals if rival in self.votes)
            backing += (share + self.seniority[member]) * (min(mass, 1.0) - 0.5)
        if backing <= 0:
            return None
        return max(rivals, key=lambda rival: confidences[rival] + self.tie_break(rival))

    def _vote_on_tags(self) -> tuple[str, ...]:
        sequences: dict[tuple[str, ...], float] = defaultdict(float)
        for analysis, share, say in zip(self.analyses, self.shares, self.seniority):
            sequences[analysis.candidates[0].tags] += say
            for candidate in analysis.candidates:
                sequences[candidate.tags] += share * candidate.probability
        tags = []
        for options in zip(*sequences):
            if options.count(options[0]) == len(options):
                tags.append(options[0])
                continue
            totals: dict[str, float] = defaultdict(float)
            for tag, weight in zip(options, sequences.values()):
                totals[tag] += weight
            totals.pop(UNKNOWN_TAG, None)  # a member that does not tag abstains
            tags.append(max(totals, key=totals.__getitem__))
        return tuple(tags)

    def _count(self, member: int) -> None:
        analysis, share, say = self.analyses[member], self.shares[member], self.seniority[member]
        starts, ends, votes = self.cores.starts, self.cores.ends, self.votes
        written = numbered(analysis.brackets)
        cores = [(label, starts[start], ends[end]) for label, start, end in analysis.brackets]
        probabilities = analysis.probabilities or [1.0] * len(cores)
        for spelling, core, probability in zip(written, cores, probabilities):
            spellings = self._spellings[core]
            spellings[spelling] = spellings.get(spelling, 0.0) + share * probability
            repeat = spelling[1]
            # Spellings of one core add up. More than 1 in all means a repeat: `(NP (NP ...) ,)`.
            while (total := votes[core, repeat][member] + probability) > 1 + 1e-6:
                votes[core, repeat][member] = 1.0
                probability, repeat = total - 1, repeat + 1
            votes[core, repeat][member] = min(total, 1.0)
        best = analysis.candidates[0].nodes
        self.chosen_by.append(set(numbered([cores[node] for node in best])))
        for node in best:
            self._spellings[cores[node]][written[node]] += say
        spans = [bracket[1:] for bracket in analysis.brackets]
        for rank, (probability, _, nodes) in enumerate(analysis.candidates):
            weight = share * probability + (0 if rank else say)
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
            spelled = [(self._spell(proposal), confidences[proposal]) for proposal in chain]
            if len(spelled) > 1:
                spelled.sort(key=lambda pair: self._place_in_chain(pair[0]))
            for ((label, start, end), _), confidence in spelled:
                parent = enclosing[-1]
                start, end = max(start, parent[2]), min(end, parent[1])
                parent[2] = end
                enclosing.append([core_end, end, start])
                brackets.append((label, start, end))
                kept.append(confidence)
        return Tree(self.words, self.tags, tuple(brackets), tuple(kept))

    def _spell(self, proposal: Proposal) -> Proposal:
        """The proposal with the punctuation that most of its backers give it."""
        (_, start, end), repeat = proposal
        spellings = self._spellings.get(proposal[0], {})
        if repeat < len(spellings):
            return sorted(spellings, key=spellings.__getitem__, reverse=True)[repeat]
        if (start, end) == self.whole:
            return (proposal[0][0], 0, len(self.words)), repeat
        return proposal

    def _place_in_chain(self, spelling: Proposal) -> tuple[int, float, int, int]:
        (label, start, end), repeat = spelling
        usual = _USUAL_DEPTH.get(label, len(_USUAL_DEPTH))
        return start - end, self._depths.get(spelling, 0.0), usual, repeat

"""Cut parsed text into pieces of limited length, at the boundaries of its phrases.

Each place between two words gets a cost, and dynamic programming finds the cheapest set of cuts.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf

import regex

from spacy_npc.trees.tree import Tree

# Costs, where one more piece costs 1. They were chosen on dev trees, and their order matters most.
_LAST_RESORT = 100.0  # a cut before punctuation, or at a no-break space
_ORPHAN = 4.4  # a piece of one word
_STRANDS_CONNECTIVE = 4.4  # ends a piece with "but", "if" or "who"
_BREAKS_PHRASE = 4.0  # that would have fitted in a piece
_STRANDS_WORD = 2.0  # parts another function word from what it belongs to
_BREAKS_AT_CLAUSE = 1.2  # in place of _BREAKS_PHRASE, before a subordinate clause
_FOR_EACH_BROKEN = 0.3
_AFTER_PAUSE = -0.3
_UNEVEN = 0.1  # times the square of the share of a piece that stays empty
_FOR_EACH_PHRASE = 0.04  # that lies over the cut, so that high boundaries win

# Tags of the English, Chinese and Indonesian treebanks. These words go with what follows them...
_CONNECTIVES = {"CC", "WDT", "WP", "WP$", "WRB", "CS", "CSN", "CCN", "PRR"}
_LEADING = {"IN", "TO", "DT", "PRP", "PRP$", "MD", "P", "BA", "LB", "PPO"}
# ... and these with what precedes them.
_TRAILING = {"RP", "DEC", "DEG", "DEV", "AS", "SP", "LC", "M", "PRK", "PAR"}

_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Tibetan}\u3000-\u303f\uff00-\uff9f]"
)
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}\p{Sc}¿¡]+|`+")
_PUNCTUATION = regex.compile(r"[^\P{P}&#@§]+")
_CLITIC = regex.compile(r"n['’]t|['’](?:s|m|d|ll|re|ve)", regex.IGNORECASE)
_PAUSE = regex.compile(r"[,;:.!?—–…，；：。！？、]|--")
_NO_BREAK_SPACES = "\u00a0\u2007\u202f"


class Splitter:
    """Find the pieces of a text, given its sentences' trees and the space before each word."""

    def __init__(
        self, trees: Sequence[Tree], gaps: Sequence[str], max_chars: float, max_words: float
    ) -> None:
        self._gaps, self._max_chars, self._max_words = gaps, max_chars, max_words
        self._words = words = [word for tree in trees for word in tree.words]
        self._tags = [tag for tree in trees for tag in tree.tags]
        self._sentences = [0, *accumulate(map(len, trees))]
        self._phrases = [
            (label, first + start, first + end)
            for tree, first in zip(trees, self._sentences)
            for label, start, end in tree.brackets
            if end - start > 1
        ]
        self._chars_before = [0, *accumulate(len(g) + len(w) for g, w in zip(gaps, words))]
        self._clings = list(self._clinging())
        # A word, to the user, is what stands between two places where a cut may fall.
        self._may_cut = [True, *map(self._is_boundary, range(1, len(words))), True]
        counts = (len(word.split()) - 1 + starts for word, starts in zip(words, self._may_cut))
        self._words_before = [0, *accumulate(counts)]

    def pieces(self, *, pack: bool) -> list[tuple[int, int]]:
        """Give the start and end of each piece, as positions among the trees' words."""
        costs, cuts = self._cut_costs(), [0]
        for start, end in pairwise(at for at in self._sentences if self._may_cut[at]):
            cuts += [end] if self._fill(start, end) <= 1 else self._best_cuts(start, end, costs)
        if pack:
            cuts, unpacked = [0], cuts[1:]
            for end in unpacked:
                if len(cuts) > 1 and self._fill(cuts[-2], end) <= 1:
                    cuts.pop()
                cuts.append(end)
        return list(pairwise(cuts))

    def _fill(self, start: int, end: int) -> float:
        """Give the share of the limit that these words take up."""
        chars = self._chars_before[end] - self._chars_before[start] - len(self._gaps[start])
        words = self._words_before[end] - self._words_before[start]
        return max(chars / self._max_chars, words / self._max_words)

    def _clinging(self) -> Iterator[bool]:
        """Tell, for each word, whether punctuation or a clitic ties it to the word before."""
        follows_opening, quotes, firsts = False, 0, set(self._sentences)
        for at, (word, tag) in enumerate(zip(self._words, self._tags)):
            # A straight quote does not show which way it faces, and its tag is often wrong.
            quotes = (0 if at in firsts else quotes) + (word == '"')
            if word == '"':
                opens = quotes % 2 == 1 and at + 1 not in firsts
            else:
                opens = tag == "``" or bool(_OPENING.fullmatch(word))
            closes = not opens and bool(_PUNCTUATION.fullmatch(word) or _CLITIC.fullmatch(word))
            yield follows_opening or closes
            follows_opening = opens or tag == "HYPH"

    def _is_boundary(self, at: int) -> bool:
        """Tell whether a cut may fall before a word: at a space, or in a script that has none."""
        if self._gaps[at]:
            return True
        before = at - 2 if at > 1 and _PAUSE.fullmatch(self._words[at - 1]) else at - 1
        neighbours = self._words[before][-1] + self._words[at - 1][-1] + self._words[at][0]
        return not self._clings[at] and bool(_UNSPACED.search(neighbours))

    def _cut_costs(self) -> list[float]:
        """Give the cost of a cut before each word."""
        over, fitting = [0] * (len(self._words) + 1), [0] * (len(self._words) + 1)
        for _, start, end in self._phrases:
            for changes in (over, fitting) if self._fill(start, end) <= 1 else (over,):
                changes[start + 1] += 1
                changes[end] -= 1
        ends = {end for _, _, end in self._phrases}  # a preposition that ends one has no object
        # "if" and "because" have a preposition's tag, and are known by the clause that they open.
        clauses = {start for label, start, _ in self._phrases if label.startswith("SBAR")}
        joining = {
            at
            for at, tag in enumerate(self._tags)
            if tag in _CONNECTIVES or (tag == "IN" and at in clauses)
        }
        return [
            _FOR_EACH_PHRASE * phrases
            + (_BREAKS_AT_CLAUSE if at in clauses else _BREAKS_PHRASE) * bool(broken)
            + _FOR_EACH_BROKEN * broken
            + _STRANDS_CONNECTIVE * (at - 1 in joining and at not in ends)
            + _STRANDS_WORD * (self._tags[at - 1] in _LEADING and at not in ends)
            + _STRANDS_WORD * (self._tags[at] in _TRAILING)
            + _AFTER_PAUSE * bool(_PAUSE.match(self._words[at - 1]))
            + _LAST_RESORT * (self._clings[at] or bool(gap and not gap.strip(_NO_BREAK_SPACES)))
            for at, (gap, phrases, broken) in enumerate(
                zip(self._gaps, accumulate(over), accumulate(fitting))
            )
        ]

    def _best_cuts(self, first: int, last: int, costs: Sequence[float]) -> list[int]:
        """Give the end of each piece in the cheapest division of one sentence."""
        places = [at for at in range(first, last + 1) if self._may_cut[at]]
        # Punctuation between spaces does not keep a word from being an orphan.
        company = [0, *accumulate(not self._clings[at] or at == first for at in places[:-1])]
        best, previous = [0.0], [0]
        for j, end in enumerate(places[1:], 1):
            cheapest, choice = inf, j - 1
            for i in reversed(range(j)):
                fill = self._fill(places[i], end)
                if fill > 1 and i < j - 1:
                    break
                cost = best[i] + costs[places[i]] + 1 + _UNEVEN * (1 - min(fill, 1)) ** 2
                cost += _ORPHAN * (company[j] - company[i] < 2)
                if cost < cheapest:
                    cheapest, choice = cost, i
            best.append(cheapest)
            previous.append(choice)
        chosen = [len(places) - 1]
        while previous[chosen[-1]]:
            chosen.append(previous[chosen[-1]])
        return [places[j] for j in reversed(chosen)]

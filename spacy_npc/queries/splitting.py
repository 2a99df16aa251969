"""Cut parsed text into pieces of limited length, at the boundaries of its phrases.

Each place between two words gets a cost, and dynamic programming finds the cheapest set of cuts.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf

import regex

from spacy_npc.trees.coarse import labels_in, tags_meaning
from spacy_npc.trees.tree import Tree

# Costs, where one more piece costs 1. They were chosen on dev trees, and their order matters most.
_LAST_RESORT = 100.0  # a cut before punctuation, or at a no-break space
_LOPSIDED = 7.0  # a piece of under a quarter of a sentence that is only a little too long
_BREAKS_PHRASE = 4.0  # that would have fitted in a piece
_ORPHAN = 3.0  # a piece of one word
_BREAKS_AT_CLAUSE = 3.0  # in place of _BREAKS_PHRASE, before a subordinate clause
_STRANDS_CONNECTIVE = 2.5  # ends a piece with "but", "if" or "who"
_STRANDS_WORD = 1.5  # parts another function word from what it belongs to
_FOR_EACH_BROKEN = 0.6
_AFTER_PAUSE = -0.9
_UNEVEN = 0.1  # times the square of the share of a piece that stays empty
_FOR_EACH_PHRASE = 0.04  # that lies over the cut, so that high boundaries win

# Tags of the bundled treebanks. These words go with what precedes them...
_TRAILING = labels_in("@trailing")
# ... and these with what follows them.
_CONNECTIVES = {*tags_meaning("CCONJ", "SCONJ"), *labels_in("@relative")}
_LEADING = {*tags_meaning("ADP") - _TRAILING, "TO", "DT", "DET", "PRP", "PRP$", "MD"}

_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Tibetan}\u3000-\u303f\uff00-\uff9f]"
)
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}\p{Sc}¿¡]+|`+")
_PUNCTUATION = regex.compile(r"[^\P{P}&#@§]+")
_CLITIC = regex.compile(r"n['’]t|['’](?:s|m|d|ll|re|ve)", regex.IGNORECASE)
_PAUSE = regex.compile(r"[,;:.!?—–…，；：。！？、]|--")
_DASH = regex.compile(r"[—―]+|--+")
_ENDING = regex.compile(r"[\p{Terminal_Punctuation}…]")
_HEADING_WORDS = 15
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
        self._firsts = set(self._sentences)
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
        for start, end in pairwise(self._sentences):
            cuts += [end] if self._fill(start, end) <= 1 else self._best_cuts(start, end, costs)
        return list(pairwise(self._packed(cuts) if pack else cuts))

    def _packed(self, cuts: list[int]) -> list[int]:
        """Join pieces for as long as they fit, but start one at each heading."""
        sections, follows_heading = set(), False
        for start, end in pairwise(self._sentences):
            may_be_heading = follows_heading or not start or "\n" in self._gaps[start]
            is_heading = may_be_heading and self._looks_like_heading(start, end)
            if is_heading and not follows_heading:
                sections.add(start)
            follows_heading = is_heading
        packed = cuts[:2]
        for end in cuts[2:]:
            if packed[-1] not in sections and self._fill(packed[-2], end) <= 1:
                packed.pop()
            packed.append(end)
        return packed

    def _looks_like_heading(self, start: int, end: int) -> bool:
        """Tell whether a sentence is short, and lacks a stop or a verb other than a participle."""
        tags = set(self._tags[start:end]) - {"VBG", "VBN"}
        has_verb = any(tag.startswith(("V", "MD")) for tag in tags)
        has_stop = any(map(_ENDING.match, self._words[max(start, end - 2) : end]))
        return end - start <= _HEADING_WORDS and not (has_verb and has_stop)

    def _fill(self, start: int, end: int) -> float:
        """Give the share of the limit that these words take up."""
        chars = self._chars_before[end] - self._chars_before[start] - len(self._gaps[start])
        words = self._words_before[end] - self._words_before[start]
        return max(chars / self._max_chars, words / self._max_words)

    def _clinging(self) -> Iterator[bool]:
        """Tell, for each word, whether punctuation or a clitic ties it to the word before."""
        follows_opening, quotes, firsts = False, 0, self._firsts
        for at, (word, tag) in enumerate(zip(self._words, self._tags)):
            # A straight quote does not show which way it faces, and its tag is often wrong.
            quotes = (0 if at in firsts else quotes) + (word == '"')
            if word == '"':
                opens = quotes % 2 == 1 and at + 1 not in firsts
            else:
                opens = tag == "``" or bool(_OPENING.fullmatch(word))
            closes = not opens and bool(_PUNCTUATION.fullmatch(word) or _CLITIC.fullmatch(word))
            is_footnote_mark = tag == "NFP" and at not in firsts and not self._gaps[at]
            yield follows_opening or closes or is_footnote_mark
            follows_opening = opens or (tag == "HYPH" and not _DASH.fullmatch(word))

    def _is_boundary(self, at: int) -> bool:
        """Tell whether a cut may fall before a word. Most scripts need a space or a dash there."""
        if self._gaps[at] or at in self._firsts:
            return True
        if _DASH.fullmatch(self._words[at - 1]) and not self._gaps[at - 1]:
            return not self._clings[at]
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
        # A pronoun goes with the verb before it, unless it is the subject of another.
        verbs = {at for at, tag in enumerate(self._tags) if tag.startswith(("VB", "MD"))}
        objects = {at + 1 for at in verbs if self._tags[at + 1 : at + 2] == ["PRP"]}
        objects -= {start for label, start, _ in self._phrases if label.startswith("S")}
        ends |= {at + 1 for at in objects}
        return [
            _FOR_EACH_PHRASE * phrases
            + (_BREAKS_AT_CLAUSE if at in clauses else _BREAKS_PHRASE) * bool(broken)
            + _FOR_EACH_BROKEN * broken
            + _STRANDS_CONNECTIVE * (at - 1 in joining and at not in ends)
            + _STRANDS_WORD * (self._tags[at - 1] in _LEADING and at not in ends)
            + _STRANDS_WORD * (self._tags[at] in _TRAILING or at in objects)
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
        # The rest of a longer sentence would not fit beside a piece as short as this.
        shortest = whole / 4 if (whole := self._fill(first, last)) <= 4 / 3 else 0
        best, previous = [0.0], [0]
        for j, end in enumerate(places[1:], 1):
            cheapest, choice = inf, j - 1
            for i in reversed(range(j)):
                fill = self._fill(places[i], end)
                if fill > 1 and i < j - 1:
                    break
                cost = best[i] + costs[places[i]] + 1 + _UNEVEN * (1 - min(fill, 1)) ** 2
                cost += _LOPSIDED * (fill < shortest)
                cost += _ORPHAN * (company[j] - company[i] < 2)
                if cost < cheapest:
                    cheapest, choice = cost, i
            best.append(cheapest)
            previous.append(choice)
        chosen = [len(places) - 1]
        while previous[chosen[-1]]:
            chosen.append(previous[chosen[-1]])
        return [places[j] for j in reversed(chosen)]

"""Trees as sequences of symbols: what may follow a partly written one, and the hints."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spacy_npc.trees.tree import UNKNOWN_LABEL, UNKNOWN_TAG, Tree

# Brackets that may open in a row. A limit makes every search end.
MAX_OPENINGS = 16

_AFTER_OPENING, _AFTER_WORD, _AFTER_CLOSING = range(3)
_LENGTH_CLASSES = 8
_UNMATCHED = 0  # no bracket ends before the first word

# The columns of a state's description. The hints follow them.
PREVIOUS, POSITION, MAY_SHIFT, MAY_OPEN, CLOSING, PHRASE_START, CHILD_START = range(7)
FIRST_LOOKAHEAD = 7


class Symbols:
    """Numbers tags first, then opening brackets, then closing ones, and last the start symbol.

    Tag 0 and label 0 stand for those that are not listed.
    """

    def __init__(self, tags: Iterable[str], labels: Iterable[str]) -> None:
        self.tags = list(dict.fromkeys([UNKNOWN_TAG, *tags]))
        self.labels = list(dict.fromkeys([UNKNOWN_LABEL, *labels]))
        self.tag_numbers = {tag: number for number, tag in enumerate(self.tags)}
        self.label_numbers = {label: number for number, label in enumerate(self.labels)}
        self.first_opening = len(self.tags)
        self.first_closing = self.first_opening + len(self.labels)
        self.start = self.first_closing + len(self.labels)

    def __len__(self) -> int:
        return self.start + 1

    def linearise(self, tree: Tree) -> list[int]:
        sequence: list[int] = []
        unclosed: list[tuple[int, int]] = []  # label, end
        upcoming = 0
        for position, tag in enumerate(tree.tags):
            while upcoming < len(tree.brackets) and tree.brackets[upcoming][1] == position:
                label, _, end = tree.brackets[upcoming]
                unclosed.append((self.label_numbers.get(label, 0), end))
                sequence.append(self.first_opening + unclosed[-1][0])
                upcoming += 1
            sequence.append(self.tag_numbers.get(tag, 0))
            while unclosed and unclosed[-1][1] == position + 1:
                sequence.append(self.first_closing + unclosed.pop()[0])
        return sequence

    def tree(self, sequence: Iterable[int], words: Sequence[str]) -> Tree:
        """Turn symbols back into the tree that `linearise` made them from."""
        tags: list[str] = []
        opened: list[tuple[str, int]] = []
        ends: dict[int, int] = {}
        unclosed: list[int] = []
        for symbol in sequence:
            if symbol < self.first_opening:
                tags.append(self.tags[symbol])
            elif symbol < self.first_closing:
                unclosed.append(len(opened))
                opened.append((self.labels[symbol - self.first_opening], len(tags)))
            else:
                ends[unclosed.pop()] = len(tags)
        brackets = tuple((label, start, ends[index]) for index, (label, start) in enumerate(opened))
        return Tree(tuple(words), tuple(tags), brackets)


class Phrase(NamedTuple):
    """An unclosed bracket. `ends` has, for each candidate, where its matching bracket ends."""

    label: int
    start: int
    ends: tuple[int, ...]
    parent: "Phrase | None"


class State(NamedTuple):
    """How far a tree is written. `cursors` counts each candidate's brackets dealt with here."""

    previous: int
    position: int
    phrase: Phrase
    child_start: int
    openings: int
    cursors: tuple[int, ...]


class Outline:
    """One candidate, indexed by position. The root has the label `len(symbols.labels)`."""

    def __init__(self, tree: Tree, symbols: Symbols) -> None:
        positions = range(len(tree) + 1)
        self.tags = [symbols.tag_numbers.get(tag, 0) for tag in tree.tags] + [0]
        self.brackets = [(symbols.label_numbers.get(b[0], 0), *b[1:]) for b in tree.brackets]
        self.opening: list[list[tuple[int, int]]] = [[] for _ in positions]  # label, end
        self.closing: list[list[int]] = [[] for _ in positions]
        # The label and start of the lowest phrase that has words on both sides of a position.
        self.across = [(len(symbols.labels), 0)] * len(positions)
        self.labels: dict[tuple[int, int], list[int]] = {}
        self.last_end: dict[tuple[int, int], int] = {}
        for label, start, end in self.brackets:
            self.opening[start].append((label, end))
            self.closing[end].append(label)
            self.across[start + 1 : end] = [(label, start)] * (end - start - 1)
            self.labels.setdefault((start, end), []).append(label)
            self.last_end.setdefault((label, start), end)


def hint_sizes(symbols: Symbols, candidates: int) -> list[int]:
    """Count the values that each of the hints in a state's description takes."""
    labels = len(symbols.labels) + 1
    own = [labels, labels, 3 * _LENGTH_CLASSES]
    return own + [len(symbols), 72, 48, labels, 2 * _LENGTH_CLASSES] * candidates


def upcoming_columns(candidates: int) -> slice:
    """Find where a description has each candidate's next opening bracket or tag."""
    return slice(FIRST_LOOKAHEAD + candidates + 3, None, 5)


def _length_class(words: int) -> int:
    return min(words.bit_length(), _LENGTH_CLASSES - 1)


class Writer:
    """Steps through the states of one sentence, in training and in search alike."""

    def __init__(self, candidates: Sequence[Tree], symbols: Symbols) -> None:
        self.symbols = symbols
        self.length = len(candidates[0])
        self.outlines = [Outline(tree, symbols) for tree in candidates]
        self._agreed = set.intersection(*(set(outline.brackets) for outline in self.outlines))
        self._fresh = (0,) * len(candidates)
        root = Phrase(len(symbols.labels), 0, (self.length,) * len(candidates), None)
        self.first = State(symbols.start, 0, root, 0, 0, self._fresh)

    def is_finished(self, state: State) -> bool:
        return state.position == self.length and state.phrase.parent is None

    def advance(self, state: State, symbol: int) -> State:
        _, position, phrase, child_start, openings, cursors = state
        if symbol < self.symbols.first_opening:
            return State(symbol, position + 1, phrase, position, 0, self._fresh)
        if symbol >= self.symbols.first_closing:
            return State(symbol, position, phrase.parent or phrase, phrase.start, 0, cursors)
        label = symbol - self.symbols.first_opening
        ends, moved = [], []
        for outline, cursor in zip(self.outlines, cursors):
            opening, end = outline.opening[position], _UNMATCHED
            for index in range(cursor, len(opening)):
                if opening[index][0] == label:
                    end, cursor = opening[index][1], index + 1
                    break
            ends.append(end)
            moved.append(cursor)
        opened = Phrase(label, position, tuple(ends), phrase)
        return State(symbol, position, opened, child_start, openings + 1, tuple(moved))

    def describe(self, state: State) -> list[int]:
        """Describe a state: the columns above, where each candidate's next item ends, and hints."""
        previous, position, (label, start, ends, parent), child_start, openings, cursors = state
        symbols = self.symbols
        if openings or not position:
            after = _AFTER_OPENING
        else:
            after = _AFTER_WORD if previous < symbols.first_opening else _AFTER_CLOSING
        words_left = position < self.length
        may_open = words_left and openings < MAX_OPENINGS
        closing = -1 if parent is None or openings else symbols.first_closing + label
        row = [previous, position, words_left, may_open, closing, start, child_start]
        hints = [label, (parent or state.phrase).label, 3 * _length_class(position - start) + after]
        for outline, cursor, matched_end in zip(self.outlines, cursors, ends):
            opening = outline.opening[position]
            if cursor < len(opening):
                next_label, end = opening[cursor]
                upcoming = symbols.first_opening + next_label
                agreed = (next_label, position, end) in self._agreed
            else:
                upcoming, end, agreed = outline.tags[position], position, False
            # Would the candidate close the open phrase here, and would it attach to it?
            due = matched_end and 1 + (matched_end >= position) + (matched_end > position)
            labels = outline.labels.get((start, position))
            spans = 0 if labels is None else 1 + (label in labels)
            goes_on = outline.last_end.get((label, start), 0) > position
            host_label, host_start = outline.across[position]
            host = 2 + (host_label == label) if host_start == start else host_start > start
            row.append(end)
            hints += (
                upcoming,
                ((due * 3 + spans) * 2 + goes_on) * 3 + after,
                (host * 4 + min(len(opening) - cursor, 3)) * 3 + after,
                host_label,
                2 * _length_class(end - position) + agreed,
            )
        return row + hints

    def replay(self, sequence: Sequence[int]) -> list[list[int]]:
        """Describe the state before each symbol."""
        state, rows = self.first, []
        for symbol in sequence:
            rows.append(self.describe(state))
            state = self.advance(state, symbol)
        return rows

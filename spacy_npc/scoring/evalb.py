"""Score exactly as EVALB does: line against line, uncleaned, skipping and rejecting sentences.

The settings come from one of its parameter files, such as COLLINS.prm.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from spacy_npc.errors import NpcError, warn
from spacy_npc.files import display_name, read_lines
from spacy_npc.scoring.brackets import Counts, count_crossing
from spacy_npc.trees.analysis import join_trees
from spacy_npc.trees.cleaning import keep_words
from spacy_npc.trees.reading import read_tree_lines, scan_trees
from spacy_npc.trees.tree import Bracket, Tree, unescape

_NUMBERS = ("DEBUG", "MAX_ERROR", "CUTOFF_LEN", "LABELED")
_LABELS = ("DELETE_LABEL", "DELETE_LABEL_FOR_LENGTH", "QUOTE_LABEL")
_PAIRS = ("EQ_LABEL", "EQ_WORD")

# The only words that QUOTE_LABEL applies to.
_QUOTES = frozenset("'\"/")
# Unlike the package's cleaning, EVALB also cuts at a label's first character.
_FUNCTION_TAGS = re.compile(r"[-=].*")
_LAYOUT = "With --params each tree takes one line; `spacy-npc convert` writes that."


@dataclass
class Params:
    """EVALB's settings. Each field is the keyword of the same name, with EVALB's default."""

    debug: int = 0
    max_error: int = 10
    cutoff_len: int = 40
    labeled: int = 1
    delete_label: set[str] = field(default_factory=set)
    delete_label_for_length: set[str] = field(default_factory=set)
    quote_label: set[str] = field(default_factory=set)
    eq_label: set[tuple[str, str]] = field(default_factory=set)
    eq_word: set[tuple[str, str]] = field(default_factory=set)

    # As in EVALB, equivalence holds both ways but does not chain.
    def same_label(self, first: str, second: str) -> bool:
        return first == second or (first, second) in self.eq_label

    def same_word(self, first: str, second: str) -> bool:
        return first == second or (first, second) in self.eq_word


def read_params(path: str | Path) -> Params:
    params = Params()
    lines = [(number, line.split()) for number, line in enumerate(read_lines(path), 1)]
    lines = [(number, fields) for number, fields in lines if fields and fields[0][0] != "#"]
    has_keywords = any(fields[0] in _NUMBERS + _LABELS + _PAIRS for _, fields in lines)
    if not lines:
        warn(f"{display_name(path)} sets nothing, so roots and punctuation are scored too.")
    for number, (keyword, *values) in lines:
        place, name = f"{display_name(path)}, line {number}", keyword.lower()
        unknown = f"{place}: {keyword[:30]!r} is not an EVALB keyword"
        if keyword in _NUMBERS:
            if not values or not values[0].removeprefix("-").isdecimal():
                raise NpcError(f"{place}: {keyword} has no number. Put a whole number after it.")
            setattr(params, name, int(values[0]))
        elif keyword in _LABELS and len(values) == 1:
            getattr(params, name).add(values[0])
        elif keyword in _PAIRS and len(values) == 2:
            first, second = map(unescape, values) if keyword == "EQ_WORD" else values
            getattr(params, name).update([(first, second), (second, first)])
        elif keyword in _LABELS + _PAIRS:
            one = "pair" if keyword in _PAIRS else "label"
            raise NpcError(f"{place}: {keyword} has {len(values)} values. Give one {one} a line.")
        elif has_keywords:
            warn(f"{unknown}, and is ignored.")
        else:
            raise NpcError(f"{unknown}. Give --params a file such as EVALB's COLLINS.prm.")
    return params


class Status(IntEnum):
    VALID = 0
    ERROR = 1
    SKIP = 2


class Outcome(NamedTuple):
    """One sentence's result. Unless its status is valid, `counts` has only the number of words."""

    status: Status
    length: int
    counts: Counts
    cause: str = ""


def score_files(
    gold_path: str | Path, test_path: str | Path, params: Params, *, encoding: str | None = None
) -> list[Outcome]:
    """Score each line of a file, warning of rejected sentences until there are too many."""
    gold_name, test_name = display_name(gold_path), display_name(test_path)
    gold_lines = list(read_tree_lines(gold_path, encoding=encoding))
    test_lines = list(read_tree_lines(test_path, encoding=encoding))
    common = min(len(gold_lines), len(test_lines))
    if any(line.strip() for line in gold_lines[common:] + test_lines[common:]):
        raise NpcError(
            f"{gold_name} has {len(gold_lines)} lines and {test_name} has {len(test_lines)}: line "
            f"{common + 1} has no counterpart. Leave an empty line for a failed parse. {_LAYOUT}"
        )
    outcomes = []
    errors = 0
    for number, (gold_line, test_line) in enumerate(zip(gold_lines, test_lines), 1):
        broken: list[NpcError] = []
        gold = _read_line(gold_line, gold_name, number, broken)
        test = _read_line(test_line, test_name, number, broken)
        outcome = score_sentence(gold, test, params)
        if broken:
            outcome = Outcome(Status.ERROR, outcome.length, Counts(), str(broken[0]))
        elif outcome.cause:
            outcome = outcome._replace(cause=f"{test_name}, line {number}: {outcome.cause}.")
        if outcome.status == Status.ERROR:
            warn(f"{outcome.cause} The sentence is rejected.")
            if errors > params.max_error:  # EVALB, too, tests before it counts
                raise NpcError(
                    f"{test_name}, line {number}: {errors + 1} sentences are rejected, too many "
                    f"for MAX_ERROR {params.max_error}. Raise it, or leave out --params so that "
                    f"gold tags decide what is punctuation. {_LAYOUT}"
                )
            errors += 1
        outcomes.append(outcome)
    return outcomes


def _read_line(line: str, name: str, number: int, broken: list[NpcError]) -> Tree:
    """Read everything on a line as one sentence, even if it is several trees."""
    found = scan_trees(line, name, on_broken=broken.append, first_line=number)
    return join_trees([each.tree for each in found])


def score_sentence(gold: Tree, test: Tree, params: Params) -> Outcome:
    """Score trees as they were written, roots and empty elements included."""
    length = sum(tag not in params.delete_label_for_length for tag in gold.tags)
    gold_kept = [tag not in params.delete_label for tag in gold.tags]
    test_kept = [tag not in params.delete_label for tag in test.tags]
    unscored = Counts(words=sum(gold_kept))
    if not any(test_kept):
        return Outcome(Status.SKIP, length, unscored)
    if sum(gold_kept) != sum(test_kept):
        _restore_quotes(_Quotes(gold, gold_kept, params), _Quotes(test, test_kept, params))
    gold, test = keep_words(gold, gold_kept), keep_words(test, test_kept)
    if len(gold) != len(test):
        cause = f"{len(test)} words remain to be scored, and {len(gold)} in the gold tree"
        return Outcome(Status.ERROR, length, unscored, cause)
    for wanted, found in zip(gold.words, test.words):
        if not params.same_word(wanted, found):
            return Outcome(Status.ERROR, length, unscored, f"{found!r} is {wanted!r} in the gold")
    gold_brackets, test_brackets = _brackets(gold, params), _brackets(test, params)
    counts = Counts.of_sentence(
        matched=_count_matches(gold_brackets, test_brackets, params),
        gold=len(gold_brackets),
        predicted=len(test_brackets),
        crossing=count_crossing(gold_brackets, test_brackets, len(gold)),
        words=len(gold),
        correct_tags=sum(map(params.same_label, gold.tags, test.tags)),
    )
    return Outcome(Status.VALID, length, counts)


class _Quotes:
    """A sentence's quote marks: their positions, and how many kept words precede each."""

    def __init__(self, tree: Tree, kept: list[bool], params: Params) -> None:
        leaves, labels = enumerate(zip(tree.words, tree.tags)), params.quote_label
        self.positions = [at for at, (word, tag) in leaves if word in _QUOTES and tag in labels]
        self.kept, self.offsets = kept, [sum(kept[:at]) for at in self.positions]

    def restore(self, index: int) -> None:
        self.kept[self.positions[index]] = True
        self.offsets[index:] = [offset + 1 for offset in self.offsets[index:]]


def _restore_quotes(gold: _Quotes, test: _Quotes) -> None:
    """Keep a quote mark on both sides where only one side's tag deletes it."""
    gold_was_kept = [gold.kept[at] for at in gold.positions]
    for test_index, at in enumerate(test.positions):
        offset, test_was_kept = test.offsets[test_index], test.kept[at]
        for gold_index, was_kept in enumerate(gold_was_kept):
            if gold.offsets[gold_index] == offset and was_kept != test_was_kept:
                if test_was_kept:
                    gold.restore(gold_index)
                else:
                    test.restore(test_index)


def _brackets(tree: Tree, params: Params) -> list[Bracket]:
    deleted = params.delete_label | {a for a, b in params.eq_label if b in params.delete_label}
    bare = ((_FUNCTION_TAGS.sub("", label), start, end) for label, start, end in tree.brackets)
    return [bracket for bracket in bare if bracket[0] not in deleted]


def _count_matches(gold: list[Bracket], test: list[Bracket], params: Params) -> int:
    """Count the gold brackets that are matched, using each test bracket at most once."""
    free = defaultdict(list)
    for label, start, end in test:
        free[start, end].append(label)
    matched = 0
    for label, start, end in gold:
        for index, other in enumerate(free[start, end]):
            if not params.labeled or params.same_label(label, other):
                del free[start, end][index]
                matched += 1
                break
    return matched

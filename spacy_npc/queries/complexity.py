"""Measure syntactic complexity: Lu's counts and ratios, depth, and Yngve and Frazier scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from spacy_npc.errors import warn
from spacy_npc.queries.patterns.nodes import Nodes
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.cleaning import keep_words
from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Tree

_FINITE = "MD|VBD|VBP|VBZ"
_TENSED = f"<# {_FINITE} | < (VP <# {_FINITE}) | < (VP < CC < (VP <# {_FINITE}))"
_CLAUSE = f"S|SINV|SQ [{_TENSED} | > ROOT <, (VP <# VB)]"
_T_UNIT = "S|SBARQ|SINV|SQ [> ROOT | [$-- S|SBARQ|SINV|SQ !>> SBAR|VP]]"
# The definitions of Lu (2010), "Automatic analysis of syntactic complexity in second language
# writing", as his program has since revised them. Published figures depend on them, so their known
# gaps are not to be mended.
PATTERNS = {
    "VP": ["VP > S|SINV|SQ", f"{_FINITE} > (SQ !< VP)"],
    "C": [_CLAUSE, f"FRAG > ROOT !<< ({_CLAUSE})"],
    "T": [_T_UNIT, f"FRAG > ROOT !<< ({_T_UNIT})"],
    "DC": [f"SBAR < ({_CLAUSE})"],
    "CT": [f"{_T_UNIT} << (SBAR < ({_CLAUSE}))"],
    "CP": ["ADJP|ADVP|NP|VP < CC"],
    "CN": [
        "NP !> NP [<< JJ|POS|PP|S|VBG | << (NP $++ NP !$+ CC)]",
        "SBAR [$+ VP | > VP] [<# WHNP | <# (IN < That|that|For|for) | <, S]",
        "S < (VP <# VBG|TO) $+ VP",
    ],
}
COUNTS = ("W", "S", *PATTERNS)
_LENGTHS = {"MLS": "W/S", "MLT": "W/T", "MLC": "W/C"}
_RATIOS = ("C/S", "VP/T", "C/T", "DC/C", "DC/T", "T/S", "CT/T", "CP/T", "CP/C", "CN/T", "CN/C")
_PENN_COLUMNS = (*PATTERNS, "MLT", "MLC", *_RATIOS)

_SENTENCE_LABELS = {"S", "SBAR", "SBARQ", "SINV", "SQ", "IP", "CP"}
_SPOKEN_SYMBOLS = ("NN", "CC")  # the tags of % and &
_BRACKETS = frozenset("()[]{}")  # treebanks spell them with letters, as in -LRB-

Patterns = Mapping[str, Sequence[str]]
Cells = dict[str, int | float | None]


class WordScores(NamedTuple):
    """One word's scores. `position` counts the tree's tokens from 0, punctuation included."""

    position: int
    depth: int
    yngve: int
    frazier: float
    opened: int
    closed: int


@dataclass
class Totals:
    """Sums and maxima over sentences, of a size that does not grow with their number."""

    sums: dict[str, float] = field(default_factory=dict)
    maxima: dict[str, float] = field(default_factory=dict)

    def __add__(self, other: "Totals") -> "Totals":
        sums = {name: self.sums.get(name, 0) + value for name, value in other.sums.items()}
        maxima = {name: max(self.maxima.get(name, 0), top) for name, top in other.maxima.items()}
        return Totals(self.sums | sums, self.maxima | maxima)

    def cells(self) -> Cells:
        """Give each column's value, or None where there is nothing to divide by."""
        sums = Counter(self.sums)

        def ratio(above: str, below: str) -> float | None:
            return sums[above] / sums[below] if sums[below] else None

        cells: Cells = {name: sums[name] for name in COUNTS}
        cells |= {
            name: ratio(*_LENGTHS.get(name, name).split("/")) for name in (*_LENGTHS, *_RATIOS)
        }
        for name, unit in (("depth", "S"), ("yngve", "W"), ("frazier", "W")):
            cells[f"{name}_mean"] = ratio(name, unit)
            cells[f"{name}_max"] = self.maxima.get(name)
        left_out = _PENN_COLUMNS if sums["not English"] else ()
        return {name: value for name, value in cells.items() if name not in left_out}


def measure_tree(tree: Tree, lang: str, patterns: Patterns = PATTERNS) -> Totals:
    """Measure one sentence. One that has nothing but punctuation counts for nothing."""
    units = find_units(tree, lang, patterns, COUNTS)
    sums: dict[str, float] = {name: len(nodes) for name, nodes in units.items()}
    sums["not English"] = lang != "en"
    if not (words := word_scores(tree)):
        return Totals(sums)
    _, depths, yngve, frazier, _, _ = zip(*words)
    sums |= {"depth": max(depths), "yngve": sum(yngve), "frazier": sum(frazier)}
    return Totals(sums, {"depth": max(depths), "yngve": max(yngve), "frazier": max(frazier)})


def find_units(
    tree: Tree, lang: str, patterns: Patterns, counts: Sequence[str]
) -> dict[str, list[Child]]:
    """Give the nodes that each of the counts includes. Only English trees have all the counts."""
    leaves = [Child(tree.tags[at], at, at + 1, None) for at in _word_positions(tree)]
    units = {"W": leaves, "S": [Child(ROOT_LABEL, 0, len(tree), ROOT_INDEX)] if leaves else []}
    wanted = [name for name in counts if name in patterns]
    if wanted and lang != "en":
        warn(
            f"{', '.join(_PENN_COLUMNS)} are left out: they are defined on the Penn Treebank's "
            f"English labels, and the language is {lang!r}."
        )
    elif wanted and leaves:
        # The patterns presume Collins's head rules, so a tree's own heads are dropped.
        nodes = Nodes(Tree(tree.words, tree.tags, _bare(tree).brackets))
        for name in wanted:
            found = (
                node for each in patterns[name] for node in compile_tregex(each).matches(nodes)
            )
            units[name] = sorted(found, key=lambda node: (node.start, -node.end))
    return {name: units[name] for name in counts if name in units}


def word_scores(tree: Tree) -> list[WordScores]:
    """Score each word, in the tree without its punctuation."""
    positions = _word_positions(tree)
    tree = keep_words(_bare(tree), list(map(set(positions).__contains__, range(len(tree)))))
    opened, closed, frazier = [0] * len(tree), [0] * len(tree), [0.0] * len(tree)
    for label, start, end in tree.brackets:
        opened[start] += 1
        closed[end - 1] += 1
        frazier[start] += 1.5 if label in _SENTENCE_LABELS else 1
    # Yngve's stack gains all but one of a node's children at its first word, and then loses one
    # child at each later word.
    changes = [0, *[-1] * (len(tree) - 1)]
    for family in filter(None, tree.children()):
        changes[family[0].start] += len(family) - 1
    depths = accumulate(now - before for now, before in zip(opened, [0, *closed]))
    return list(map(WordScores, positions, depths, accumulate(changes), frazier, opened, closed))


def _word_positions(tree: Tree) -> list[int]:
    return [
        at
        for at, (word, tag) in enumerate(zip(tree.words, tree.tags))
        if plain_spelling(word) not in _BRACKETS
        and tag != "NFP"  # such as a footnote's number
        and (tag.startswith(_SPOKEN_SYMBOLS) or any(map(str.isalnum, word)))
    ]


def _bare(tree: Tree) -> Tree:
    has_tags = any("-" in label or "=" in label for label, _, _ in tree.brackets)
    return tree.relabelled(strip_function_tags) if has_tags else tree

"""Finding each phrase's head by rules that are kept as data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from spacy_npc.bundled import DEFAULT_LANGUAGE
from spacy_npc.errors import NpcError
from spacy_npc.files import read_lines
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.tree import NO_HEAD, ROOT_LABEL, Bracket, Child, Tree

_BUNDLED = {file.stem: file for file in Path(__file__).with_name("head_rules").glob("*.txt")}
_SEARCHES = ("left", "right", "left-any", "right-any")
_ANY_PARENT = "*"


@dataclass(frozen=True)
class HeadRules:
    """Rules that choose each phrase's head child. `head_rules/en.txt` describes their format."""

    searches: dict[str, list[tuple[str, tuple[str, ...]]]]
    punctuation: frozenset[str]
    conjunctions: frozenset[str] = frozenset()

    @classmethod
    def from_lines(cls, lines: Iterable[str], source: str) -> "HeadRules":
        """Read rules from the lines of a file, which errors call `source`."""
        searches: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
        sets: dict[str, set[str]] = {"punctuation": set(), "conjunctions": set()}
        for number, line in enumerate(lines, 1):
            fields = line.split()
            if not fields or fields[0].startswith("#"):
                continue
            if fields[0] in sets:
                sets[fields[0]].update(fields[1:])
            elif len(fields) > 1 and fields[1] in _SEARCHES:
                searches.setdefault(fields[0], []).append((fields[1], tuple(fields[2:])))
            else:
                raise NpcError(
                    f"{source}, line {number}: {line.strip()!r} is not a head rule. Write the "
                    f"parent's label, one of {', '.join(_SEARCHES)}, and the children's labels."
                )
        searches.setdefault(_ANY_PARENT, [("left", ())])
        return cls(searches, *map(frozenset, sets.values()))

    def to_lines(self) -> list[str]:
        """Write the rules as lines that `from_lines` reads."""
        rules = [
            " ".join([parent, search, *labels])
            for parent, searches in self.searches.items()
            for search, labels in searches
        ]
        if self.conjunctions:
            rules.append(" ".join(["conjunctions", *sorted(self.conjunctions)]))
        return [" ".join(["punctuation", *sorted(self.punctuation)]), *rules]

    def head_child(self, parent: str, children: Sequence[str]) -> int:
        """Return the index of the head among the labels of a phrase's children."""
        if len(children) == 1:
            return 0
        labels = [strip_function_tags(label) for label in children]
        order = range(len(labels))
        for search, wanted in self.searches.get(
            strip_function_tags(parent), self.searches[_ANY_PARENT]
        ):
            order = range(len(labels))[:: 1 if search.startswith("left") else -1]
            for group in [wanted] if search.endswith("any") else zip(wanted):
                for index in order:
                    if labels[index] in group:
                        return index
        return next((index for index in order if labels[index] not in self.punctuation), order[0])

    def first_conjunct(self, parent: str, family: Sequence[Child], head: int) -> int:
        """Move a head that follows a conjunction to the first of the children that it joins."""
        if head < 2 or family[head - 1].label not in self.conjunctions:
            return head
        kind = strip_function_tags(family[head].label)[:2]
        at, found = head - 1, head
        while at > 0 and (family[at].label in self.conjunctions or family[at].label == ","):
            at -= 1
            if family[at].label in self.punctuation:
                continue
            are_words = family[at].bracket is None and family[head].bracket is None
            is_next = found == head and (are_words or parent.startswith("UCP"))
            if not (is_next or strip_function_tags(family[at].label)[:2] == kind):
                break
            found, at = at, at - 1
        return found


def load_head_rules(name_or_path: str | Path = DEFAULT_LANGUAGE) -> HeadRules:
    """Load bundled rules by their name, such as "zh", or a file of rules."""
    if str(name_or_path) in _BUNDLED:
        return rules_for_language(str(name_or_path))
    return HeadRules.from_lines(read_lines(name_or_path), str(name_or_path))


@cache
def rules_for_language(lang: str) -> HeadRules:
    """Return the head rules that a language gets by default."""
    name = rules_name(lang)
    return HeadRules.from_lines(read_lines(_BUNDLED[name]), name)


def rules_name(lang: str) -> str:
    """Name a language's own head rules if they are bundled, and else the English ones."""
    return lang if lang in _BUNDLED else DEFAULT_LANGUAGE


def with_heads_of(tree: Tree, others: Iterable[Analysis]) -> Tree:
    """Give each phrase of a tree the head that it has in the first of `others` to give it one."""
    known: dict[Bracket, int] = {}
    for other in others:
        for node, head in zip(other.nbest[0].nodes, other.heads or ()):
            if head != NO_HEAD:
                known.setdefault(other.brackets[node], head)
    if not known:
        return tree
    return replace(tree, heads=tuple([known.get(bracket, NO_HEAD) for bracket in tree.brackets]))


def find_heads(tree: Tree, rules: HeadRules, *, first_conjuncts: bool = False) -> list[int]:
    """Return the head word of each bracket, and last the root's. The tree's own heads are kept.

    Users are shown `first_conjuncts`. The networks have learned their heads without that rule.
    """
    children = tree.children()
    heads = [*(tree.heads or [NO_HEAD] * len(tree.brackets)), NO_HEAD]
    for index in (*reversed(range(len(tree.brackets))), -1):
        label = tree.brackets[index][0] if index >= 0 else ROOT_LABEL
        family = children[index]
        if heads[index] == NO_HEAD:
            child = family[rules.head_child(label, [each.label for each in family])]
        else:
            child = next((each for each in family if each.end > heads[index]), family[-1])
        if first_conjuncts and len(family) > 2:
            child = family[rules.first_conjunct(label, family, family.index(child))]
        heads[index] = child.start if child.bracket is None else heads[child.bracket]
    return heads

"""What both pattern languages stand on: a tree's nodes, their relations, and matching their labels.

The root, the phrases, the tags and the words are numbered together in pre-order. A set of nodes is
an integer with a bit for each, so that a relation gives all that one node reaches at once.

Function tags beside a label are seen only by a pattern that asks for them, so adding the tagger
changes no other pattern's matches: `NP` finds every NP, and `/PRP/` no clause of purpose.
A word matches as it is written or in its `search_spelling`, so `n't` also finds `n’t`.
A word that a line's end broke matches as the whole word.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import islice
from math import prod
from typing import Any

import regex

from spacy_npc.errors import NpcError
from spacy_npc.trees.functions import label_matches, strip_function_tags
from spacy_npc.trees.heads import HeadRules, find_heads, load_head_rules
from spacy_npc.trees.spelling import plain_spelling, search_spelling, straight_quotes
from spacy_npc.trees.tree import ROOT_INDEX, ROOT_LABEL, Child, Functions, Tree, escape

# The sets take memory by the square of this.
MAX_NODES = 20_000

_OTHER_ROOTS = ("ROOT", "_ROOT_", "S1")
_WITH_FUNCTIONS = re.compile(r"[A-Z]+(?:-[A-Z]+\d*)+")
_NO_FUNCTION = re.compile(r"(?<!\\)\[[^\]]*\]|-?(?:[LR][RSC]B|NONE)-?")
# ADV and PRP need their hyphen, since they are within ADVP and PRP$ too.
_FUNCTION = re.compile(
    r"[A-Z]\\?-|-[A-Z(]|SBJ|PRD|TMP|LOC|MNR|DIR|LGS|CLR|NOM|TPC|VOC|EXT|DTV|PUT|BNF|CLF|HLN|TTL"
)
_COUNTED_REPEAT = re.compile(r"(\)?)\{(\d+)")
_JAVA_INTERSECTION = re.compile(r"\[[^\]]*&&")
_RECURSION = re.compile(r"(?<!\\)\(\?(?:R|[-+]?\d|&|P[>&])")
_MOST_REPEATS = 10_000
_SECONDS = 1.0
_JAVA_PUNCTUATION = re.compile(r"(?<=\\[pP]\{)Punct(?=\})")  # unlike Unicode's, it has $ and +
_QUOTE_TAGS = ("``", "''")  # these tell an opening quote from a closing one

# A regular expression or a quoted label, within which nothing has its usual meaning.
DELIMITED = r"""/(?:[^/\\]|\\.)+/|"(?:[^"\\]|\\.)+\""""
_CURLY_QUOTED = re.compile(rf"{DELIMITED}|[“„”](?![\s|])(?P<inside>[^“”]+)[“”]")
_WHOLLY_QUOTED = re.compile(r"""\s*(?:"[^"]*\s[^"]*"|'[A-Z(/_@!][^']*(?:\s.*|[A-Z/])')\s*""")


class TooLargeError(NpcError):
    """The error for a tree that is too large to search. Other trees can still be searched."""


def each_node(nodes: int) -> Iterator[int]:
    """Give the numbers of the nodes in a set, lowest first."""
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


def _between(start: int, end: int) -> int:
    return (1 << end) - (1 << start)


class Nodes:
    """A tree's nodes, numbered from the root, 0. Those below n run from n + 1 to `ends[n]`."""

    def __init__(self, tree: Tree, rules: HeadRules | None = None) -> None:
        self.tree, self._rules = tree, rules
        if (size := 2 * len(tree) + len(tree.brackets)) > MAX_NODES:
            raise TooLargeError(
                f"The {self.place} has {size:,} words, tags and phrases, and patterns can search "
                f"{MAX_NODES:,}. Use `find`, or split the sentence."
            )
        self.labels, self.parents = labels, parents = [ROOT_LABEL], [-1]
        self.ends = ends = [0]
        self.words: list[int] = []
        self.phrases: list[int] = []
        brackets, upcoming = [*tree.brackets, ("", -1, -1)], 0
        unclosed = [(0, -1)]
        for position, (word, tag) in enumerate(zip(tree.words, tree.tags)):
            while brackets[upcoming][1] == position:
                label, _, end = brackets[upcoming]
                parents.append(unclosed[-1][0])
                unclosed.append((len(labels), end))
                self.phrases.append(len(labels))
                labels.append(label)
                ends.append(0)
                upcoming += 1
            parents.append(unclosed[-1][0])
            if tag:  # textbooks leave words without
                parents.append(len(labels))
                labels.append(tag)
                ends.append(len(labels) + 1)
            self.words.append(len(labels))
            labels.append(escape(plain_spelling(word) if "\n" in word else word).rstrip(" "))
            ends.append(len(labels))
            while unclosed[-1][1] == position + 1:
                ends[unclosed.pop()[0]] = len(labels)
        ends[0] = len(labels)
        self.all = (1 << len(labels)) - 1

    @property
    def place(self) -> str:
        return f"tree of {' '.join(self.tree.words[:6])[:60]!r}"

    def constituent(self, node: int) -> Child:
        """Give the constituent of a node. A word and its tag are one leaf."""
        if node == 0:
            return Child(ROOT_LABEL, 0, len(self.tree), ROOT_INDEX)
        index = bisect_left(self.phrases, node)
        if index < len(self.phrases) and self.phrases[index] == node:
            return Child(*self.tree.brackets[index], index)
        position = bisect_left(self.words, node)
        return Child(self.tree.tags[position], position, position + 1, None)

    @cached_property
    def by_label(self) -> dict[str, int]:
        """Map each label, tag and word as it is written to the nodes that have it."""
        found: dict[str, int] = {}
        for node, label in enumerate(self.labels):
            found[label] = found.get(label, 0) | 1 << node
        return found

    @cached_property
    def by_spelling(self) -> dict[str, int]:
        """Map each word in its `search_spelling` to the nodes that have it."""
        found: dict[str, int] = {}
        for node in self.words:
            word = search_spelling(self.labels[node])
            found[word] = found.get(word, 0) | 1 << node
        return found

    @cached_property
    def all_words(self) -> int:
        return sum(1 << word for word in self.words)

    @cached_property
    def functions(self) -> dict[int, Functions]:
        """Map the phrases that have function tags beside their labels to those tags."""
        return {node: own for node, own in zip(self.phrases, self.tree.functions or ()) if own}

    @cached_property
    def children(self) -> list[int]:
        found = [0] * len(self.labels)
        for node in range(1, len(found)):
            found[self.parents[node]] |= 1 << node
        return found

    @cached_property
    def ancestors(self) -> list[int]:
        found = [0]
        for parent in self.parents[1:]:
            found.append(found[parent] | 1 << parent)
        return found

    @cached_property
    def ending_at(self) -> list[int]:
        found = [0] * (len(self.labels) + 1)
        for node, end in enumerate(self.ends):
            found[end] |= 1 << node
        return found

    @cached_property
    def head_children(self) -> list[int]:
        found = self.children.copy()  # right for tags and words
        heads = find_heads(self.tree, self._rules or load_head_rules(), first_conjuncts=True)
        for phrase, head in zip([*self.phrases, 0], heads):
            word = self.words[head]
            found[phrase] &= self.ancestors[word] | 1 << word
        return found

    def left_edge(self, node: int) -> int:
        """Find the first node that starts at the same word as this one."""
        position = bisect_left(self.words, node)
        return self.words[position - 1] + 1 if position else 0

    def down_to_word(self, node: int) -> int:
        """Give the set of the node, its first child, that one's first child, and so on."""
        position = bisect_left(self.words, node)
        return _between(node, self.words[position] + 1) if position < len(self.words) else 0


# All the B for which `A relation B` holds, given A.
Step = Callable[[Nodes, int], int]


def _parent(t: Nodes, a: int) -> int:
    return 1 << t.parents[a] if a else 0


def _below(t: Nodes, a: int) -> int:
    return _between(a + 1, t.ends[a])


def _sisters(t: Nodes, a: int) -> int:
    return t.children[t.parents[a]] ^ 1 << a if a else 0


def _next(t: Nodes, a: int) -> int:
    return t.down_to_word(t.ends[a])


def _previous(t: Nodes, a: int) -> int:
    return t.ending_at[t.left_edge(a)]


def _upwards(down: Step) -> Step:
    """Make the converse of a relation between a node and one of its children."""
    return lambda t, a: _parent(t, a) if a and down(t, t.parents[a]) >> a & 1 else 0


def _child(t: Nodes, a: int) -> int:
    return t.children[a]


def _head_child(t: Nodes, a: int) -> int:
    return t.head_children[a]


def _only_child(t: Nodes, a: int) -> int:
    return t.children[a] if t.children[a].bit_count() == 1 else 0


def nth_child(number: int) -> Step:
    """Make the step to a child, counted from 1, or back from -1."""

    def step(t: Nodes, a: int) -> int:
        size = t.children[a].bit_count()
        index = number - 1 if number > 0 else size + number
        return 1 << next(islice(each_node(t.children[a]), index, None)) if 0 <= index < size else 0

    return step


def nth_child_of(number: int) -> Step:
    def step(t: Nodes, a: int) -> int:
        beyond = _sisters(t, a) & _between(0, a) if number > 0 else _sisters(t, a) >> a
        return _parent(t, a) if beyond.bit_count() == abs(number) - 1 else 0

    return step


def nth_word(number: int) -> Step:
    def step(t: Nodes, a: int) -> int:
        first, end = bisect_left(t.words, a + 1), bisect_left(t.words, t.ends[a])
        position = first + number - 1 if number > 0 else end + number
        return 1 << t.words[position] if first <= position < end else 0

    return step


STEPS: dict[str, Step] = {
    "<": _child,
    ">": _parent,
    "<<": _below,
    ">>": lambda t, a: t.ancestors[a],
    "<<<": lambda t, a: _below(t, a) & t.all_words,
    "<,": nth_child(1),
    ">,": nth_child_of(1),
    "<-": nth_child(-1),
    ">-": nth_child_of(-1),
    "<:": _only_child,
    ">:": _upwards(_only_child),
    "<#": _head_child,
    ">#": _upwards(_head_child),
    "<<,": lambda t, a: t.down_to_word(a) & _below(t, a),
    ">>,": lambda t, a: _between(t.left_edge(a), a),
    "<<-": lambda t, a: t.ending_at[t.ends[a]] & _below(t, a),
    ">>-": lambda t, a: t.ending_at[t.ends[a]] & t.ancestors[a],
    ".": _next,
    ",": _previous,
    "..": lambda t, a: _between(t.ends[a], len(t.ends)),
    ",,": lambda t, a: _between(0, a) ^ t.ancestors[a],
    "$": _sisters,
    "$+": lambda t, a: _sisters(t, a) & 1 << t.ends[a],
    "$-": lambda t, a: _sisters(t, a) & t.ending_at[a],
    "$++": lambda t, a: _sisters(t, a) >> a << a,
    "$--": lambda t, a: _sisters(t, a) & _between(0, a),
    "==": lambda t, a: 1 << a,
    "<=": lambda t, a: 1 << a | t.children[a],
    ":": lambda t, a: t.all,
}
_OTHER_SPELLINGS = {"<`": "<-", ">`": ">-", "<<`": "<<-", ">>`": ">>-"}
_OTHER_SPELLINGS |= {"$.": "$+", "$,": "$-", "$..": "$++", "$,,": "$--"}
STEPS |= {other: STEPS[usual] for other, usual in _OTHER_SPELLINGS.items()}
# Relations that take another's step once or more. Those with `+` say what they may pass through.
CHAINS = {"<<#": "<#", ">>#": ">#", "<<:": "<:", ">>:": ">:"}
CHAINS |= {f"{step}+": step for step in "<>.,"}


def with_straight_delimiters(pattern: str) -> str:
    """Straighten the quotes round labels, which word processors curl. Positions do not change.

    Raises ValueError if quotes enclose the whole pattern, which could then match nothing.
    """
    if _WHOLLY_QUOTED.fullmatch(straight_quotes(pattern)):
        raise ValueError("quotes enclose the whole pattern. Leave them out")
    return _CURLY_QUOTED.sub(lambda m: f'"{m["inside"]}"' if m["inside"] else m[0], pattern)


class Literal:
    """A whole label, tag or word. `ROOT` is the root, and `NP-SBJ` any NP with that tag."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names_functions = bool(_WITH_FUNCTIONS.fullmatch(text))
        self.names_root = text in _OTHER_ROOTS

    def nodes(self, tree: Nodes, *, bare: bool = False) -> int:
        """Find the nodes that match. `bare` first drops the function tags within labels."""
        if bare:
            same = tree.by_label.items()
            found = sum(nodes for label, nodes in same if strip_function_tags(label) == self.text)
        else:
            found = tree.by_label.get(self.text, 0)
        if self.text not in _QUOTE_TAGS:
            found |= tree.by_spelling.get(search_spelling(self.text), 0)
        if "-" in self.text and not bare:
            for node, functions in tree.functions.items():
                found |= label_matches(self.text, tree.labels[node], functions) << node
        return found | self.names_root


class Expression:
    """A regular expression, which may be found anywhere in a label, tag or word.

    Making one raises ValueError, with the cause, if the expression cannot be used.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.names_functions = bool(_FUNCTION.search(_NO_FUNCTION.sub(" ", text)))
        self.names_root = "ROOT" in text
        repeats = [(group, max(1, int(n[:9]))) for group, n in _COUNTED_REPEAT.findall(text)]
        unrolled = prod(n for group, n in repeats if group) * sum(n for _, n in repeats)
        if unrolled > _MOST_REPEATS:  # compiling writes each repeat out
            raise ValueError(f"/{text}/ has too many counted repeats")
        if _JAVA_INTERSECTION.search(text):
            raise ValueError("Java's && within [ ] is not supported")
        if _RECURSION.search(text):  # it can fill the memory before any time limit
            raise ValueError(f"/{text}/ calls itself, which is not supported")
        try:
            written = _JAVA_PUNCTUATION.sub("PosixPunct", text)
            compiled, straight = regex.compile(written), regex.compile(straight_quotes(written))
        except Exception as error:  # its own, and others over odd flags and deep nesting
            raise ValueError(f"/{text}/ is not a regular expression ({error})") from None
        self.groups: int = compiled.groups
        self._search = lru_cache(maxsize=2**14)(partial(self._search_in_time, compiled))
        self._search_word = lru_cache(maxsize=2**14)(partial(self._search_in_time, straight))

    def nodes(self, tree: Nodes, *, bare: bool = False) -> int:
        """Find the nodes that match. `bare` first drops the function tags within labels."""
        by_label = tree.by_label.items()
        if bare:
            found = sum(n for label, n in by_label if self._search(strip_function_tags(label)))
        else:
            found = sum(n for label, n in by_label if self._search(label))
        found |= sum(n for word, n in tree.by_spelling.items() if self._search_word(word))
        for node in (0, *(tree.functions if self.names_functions else ())):
            found = found & ~(1 << node) | bool(self.search(tree, node, bare=bare)) << node
        return found

    def search(self, tree: Nodes, node: int, *, bare: bool = False) -> Any:
        """Search one node's label, and return the match or None."""
        label = tree.labels[node]
        if node == 0:
            label = "ROOT" if self.names_root else ROOT_LABEL
        elif bare:
            label = strip_function_tags(label)
        elif self.names_functions:
            label = "-".join([label, *tree.functions.get(node, ())])
        is_word = tree.all_words >> node & 1
        as_word = self._search_word(search_spelling(tree.labels[node])) if is_word else None
        return self._search(label) or as_word

    def _search_in_time(self, compiled: Any, label: str) -> Any:
        try:
            return compiled.search(label, timeout=_SECONDS)
        except TimeoutError:
            raise NpcError(
                f"/{self.text}/ was stopped after {_SECONDS:g} s on {label[:60]!r}. Write it "
                "without one repeat inside another."
            ) from None


Label = Literal | Expression

"""Find the nodes that a label or a regular expression names, in either pattern language.

Function tags beside a label are seen only by a pattern that asks for them, so adding the tagger
changes no other pattern's matches: `NP` finds every NP, and `/PRP/` no clause of purpose.
A word matches as it is written or in its `search_spelling`, so `n't` also finds `n’t`.
"""

import re
from functools import lru_cache, partial
from math import prod
from typing import Any

import regex

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.nodes import Nodes
from spacy_npc.trees.cleaning import strip_function_tags
from spacy_npc.trees.functions import label_matches
from spacy_npc.trees.spelling import search_spelling, straight_quotes
from spacy_npc.trees.tree import ROOT_LABEL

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

"""TGrep2 patterns, matched by NLTK."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from nltk import ParentedTree, tgrep

from spacy_npc.errors import NpcError, advice
from spacy_npc.queries.patterns.nodes import (
    DELIMITED,
    Expression,
    Label,
    Literal,
    Nodes,
    TooLargeError,
    each_node,
    with_straight_delimiters,
)
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.tree import Child

# NLTK recurses, a few frames for each level.
MAX_SEARCH_DEPTH = 200

# NLTK takes an apostrophe for TGrep2's mark of what to print, and lacks its `@` for `!`.
_BEYOND_NLTK = re.compile(
    rf"{DELIMITED}|(?P<negation>@(?=[<>$.,%\[]))"
    r"|(?P<word>(?<![\w'<>])(?:\w+'[\w']*|'(?:s|m|d|re|ve|ll|em)\b))"
)


class _Aliased(str):
    """A label that also equals others, such as `ROOT` or `NP-SBJ`, since NLTK matches by `==`."""

    aliases: tuple[str, ...] = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True or other in self.aliases


class _Twin(ParentedTree):
    """A node that equals only itself. NLTK would take it for any with the same words and labels."""

    def __eq__(self, other: object) -> bool:
        return self is other


@dataclass(frozen=True)
class Pattern:
    """A compiled TGrep2 pattern. `aliases` names the labels that NLTK cannot match alone."""

    text: str
    predicate: Callable[[Any], Any]
    labels: list[Label]
    aliases: dict[str, Label]

    def matches(self, nodes: Nodes) -> list[Child]:
        """List the nodes that match, parents first. A word that matches gives its leaf."""
        if (depth := nodes.tree.depth()) > MAX_SEARCH_DEPTH:
            raise TooLargeError(
                f"The {nodes.place} is {depth} phrases deep, and TGrep2 patterns can search "
                f"{MAX_SEARCH_DEPTH}. Use Tregex or `find`, or split the sentence."
            )
        try:
            found = [node for node, twin in enumerate(self._twins(nodes)) if self.predicate(twin)]
        except (tgrep.TgrepException, TimeoutError) as error:
            raise _bad_pattern(self.text, str(error)) from None
        return list(dict.fromkeys(map(nodes.constituent, found)))

    def _twins(self, nodes: Nodes) -> list[Any]:
        """Copy the nodes as NLTK's. A word is one too, or it would have no neighbours."""
        twins: list[Any] = list(nodes.labels)
        for alias, label in self.aliases.items():
            for node in each_node(label.nodes(nodes)):
                aliases = (*getattr(twins[node], "aliases", ()), alias)
                twins[node] = _Aliased(twins[node])
                twins[node].aliases = aliases
        for node in reversed(range(len(twins))):
            twins[node] = _Twin(twins[node], [twins[n] for n in each_node(nodes.children[node])])
        return twins


def compile_pattern(pattern: str) -> Pattern:
    """Compile a TGrep2 pattern, or raise an NpcError that says what is wrong with it."""
    if not isinstance(pattern, str):
        raise _bad_pattern(pattern, "it is not a string")
    return _compile(pattern)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Pattern:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NLTK uses pyparsing's old names
            text = _BEYOND_NLTK.sub(_as_nltk_reads_it, with_straight_delimiters(pattern))
            tokens = tgrep.tgrep_tokenize(text)
            labels, aliases, renamed = _with_aliases(tokens)
            predicate = tgrep.tgrep_compile(text)
            if "=" in tokens or renamed != tokens:
                predicate = tgrep.tgrep_compile(_with_named_nodes_as_macros(renamed))
    except RecursionError:
        raise _bad_pattern(pattern, "it is nested too deep") from None
    except Exception as error:  # pyparsing's, re's, NLTK's own and its assertions
        column = getattr(error, "col", None)
        cause = f"it cannot be read from character {column}" if column else str(error)
        raise _bad_pattern(pattern, cause) from None
    # NLTK finds an unknown name only once a tree leads it there.
    for mark in "@=":
        defined = {name for before, name in pairwise(tokens) if before == mark}
        for token in tokens:
            if token.startswith(mark) and token != mark and token[1:] not in defined:
                raise _bad_pattern(pattern, f"{token} is not defined")
    return Pattern(pattern, predicate, labels, aliases)


def _as_nltk_reads_it(found: re.Match[str]) -> str:
    return "!" if found["negation"] else f'"{found[0]}"' if found["word"] else found[0]


def _label_of(token: str) -> Label:
    """Make the label that one of NLTK's tokens stands for. `i@` before it ignores letter case."""
    text, flags = token.removeprefix("i@"), "(?i)" * token.startswith("i@")
    if text.startswith("/"):
        return Expression(flags + text[1:-1])
    if text.startswith('"'):
        text = re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return Expression(f"{flags}^{re.escape(text)}$") if flags else Literal(text)


def _with_aliases(tokens: list[str]) -> tuple[list[Label], dict[str, Label], list[str]]:
    """List the pattern's labels, those that need an alias, and the tokens with those aliases."""
    labels: list[Label] = []
    aliases: dict[str, Label] = {}
    renamed = []
    for token in tokens:
        labels.append(label := _label_of(token))
        if isinstance(label, Expression):
            aliases[alias := f"(expression {len(aliases)})"] = label  # no word has brackets
            token = f'"{alias}"'
        elif label.names_root or not re.fullmatch("[A-Z]+", label.text):
            aliases[label.text] = label
        renamed.append(token)
    return labels, aliases, renamed


def _with_named_nodes_as_macros(tokens: list[str]) -> str:
    """Rewrite `NP=a` with a macro, as `@N=a`, the only form in which NLTK can name a node."""
    definitions, parts = "", []
    for place, (token, following) in enumerate(pairwise([*tokens, ""])):
        if following == "=" and not token.startswith("@"):
            definitions += f"@ named{place} {token}; "
            token = f"@named{place}"
        parts += [token, "" if "=" in (token, following) else " "]
    return definitions + "".join(parts)


def _bad_pattern(pattern: str, cause: str) -> NpcError:
    remedy = (
        "Write one such as 'NP < PP', and put labels that hold punctuation in double quotes, as in "
        "'NP < \"PRP$\"'."
    )
    with suppress(NpcError):
        compile_tregex(pattern)
        how = advice(command="give it with --tregex", python="call `tregex`")
        remedy = f"It is valid Tregex: {how}."
    return NpcError(f"{pattern!r:.200} is not a valid TGrep2 pattern: {cause}. {remedy}")

"""benepar's Span and Token extensions, answered from our trees."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from spacy.tokens import Span, Token

from spacy_npc.doc import storage
from spacy_npc.doc.constituents import Constituent, constituents_at
from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import ROOT_LABEL

try:
    # benepar claims these names at import and fails if they are taken, so it must come first.
    from benepar.integrations import spacy_extensions as stock
except ImportError:
    stock = None

_NotConstituent: Any = stock.NonConstituentException if stock else Exception
_MORE_ESCAPES = str.maketrans({"{": "-LCB-", "}": "-RCB-", "[": "-LSB-", "]": "-RSB-"})


class NonConstituentException(NpcError, _NotConstituent):
    """The span is not a constituent. It is benepar's exception too, where that is installed."""


# For benepar a node is an extent: a unary chain and the word under it are one, and TOP is unnamed.
# Whitespace, such as a blank line, has an empty chain.
Chain = list[Constituent]


def _plain_span(node: Constituent) -> Span:
    """Give a node's tokens. A whole sentence is as in `doc.sents`, with whitespace at its edges."""
    span = node.span
    if span.doc.has_annotation("SENT_START"):
        sentence = span.sent
        edges = (*span.doc[sentence.start : span.start], *span.doc[span.end : sentence.end])
        if span.end <= sentence.end and all(token.is_space for token in edges):
            return sentence
    return span.doc[span.start : span.end]


def _labels(chain: Chain) -> tuple[str, ...]:
    return tuple(node.label for node in chain if not node.is_leaf and node.label != ROOT_LABEL)


def _parse_string(chain: Chain) -> str:
    tops = chain[0].children if chain and chain[0].parent is None else chain[:1]
    return " ".join(map(str, tops)).translate(_MORE_ESCAPES)


def _constituents(chain: Chain) -> Iterator[Span]:
    spans = map(_plain_span, chain[0].walk() if chain else ())
    return iter({(span.start, span.end): span for span in spans}.values())


def _children(chain: Chain) -> Iterator[Span]:
    return map(_plain_span, chain[-1].children if chain else ())


def _parent(chain: Chain) -> Span | None:
    parent = chain[0].parent if chain else None
    return None if parent is None else _plain_span(parent)


_ANSWERS: dict[str, tuple[Callable[[Chain], Any], str]] = {
    "labels": (_labels, "get_labels"),
    "parse_string": (_parse_string, "parse_string"),
    "constituents": (_constituents, "get_subconstituents"),
    "children": (_children, "get_child_spans"),
    "parent": (_parent, "get_parent_span"),
}


def _answer(name: str, where: Span | Token) -> Any:
    span = where.doc[where.i : where.i + 1] if isinstance(where, Token) else where
    ours, theirs = _ANSWERS[name]
    if (chain := constituents_at(span)) or (span.text.isspace() and storage.is_parsed(span.doc)):
        return ours(chain)
    if storage.is_parsed(span.doc):
        raise NonConstituentException(
            f"{span.text[:60]!r} is not a constituent. Use spacy_npc.smallest_constituent(span) "
            "for the one around it."
        )
    if stock and span.doc._._constituent_data is not stock.NOT_PARSED_SENTINEL:
        return getattr(stock, theirs)(span)
    raise NpcError("This Doc has no constituency parse. Add npc_combiner to the pipeline.")


def enable_benepar_extensions() -> None:
    """Let code that was written for benepar read this package's trees.

    This provides `span._.labels`, `parse_string`, `constituents`, `children` and `parent`, and
    `token._.labels`, `parse_string` and `parent`, as benepar means them. benepar itself need not
    be installed.

    Example:
        spacy_npc.enable_benepar_extensions()
        sentence = next(nlp("The assets are sold.").sents)
        sentence._.labels  # ('S',)
    """
    for name in _ANSWERS:
        Span.set_extension(name, getter=partial(_answer, name), force=True)
    for name in ("labels", "parse_string", "parent"):
        Token.set_extension(name, getter=partial(_answer, name), force=True)

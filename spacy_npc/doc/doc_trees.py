"""What `doc._.parse`, `doc._.parses`, `span._.parse` and `token._.parse` give and take."""

from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from typing import Any

from spacy.tokens import Doc, Span, Token

from spacy_npc.doc import storage
from spacy_npc.doc.constituents import (
    Constituent,
    Which,
    constituents_at,
    labels_in,
    root_of,
    smallest_constituent,
)
from spacy_npc.doc.propositions import Proposition
from spacy_npc.doc.sentences import Sentence
from spacy_npc.doc.text_tools import TextTools
from spacy_npc.errors import NpcError, warn
from spacy_npc.queries.patterns.nodes import TooLargeError
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import label_matches
from spacy_npc.trees.tree import Tree


class SentenceTrees(tuple[Constituent, ...], TextTools):
    """`doc._.parse`: a tuple with the root `Constituent` of each of the Doc's sentences.

    Example:
        >>> nlp("Owls hunt. Mice hide.")._.parse.find("NP")
        [(NP (NNS Owls)), (NP (NNS Mice))]
    """

    @classmethod
    def read(cls, doc: Doc, member: str | None = None) -> "SentenceTrees":
        """Read a Doc's own trees, or those of the member with this name."""
        return cls(root_of(*placed) for placed in storage.read_all(doc, member))

    @property
    def analyses(self) -> list[Analysis]:
        """Each sentence's n-best trees and bracket probabilities, as the combiner takes them."""
        return [root._view.analysis for root in self]

    @property
    def propositions(self) -> tuple[Proposition, ...]:
        """Who did what to whom: a `Proposition` for each main verb of the Doc, in order."""
        return tuple(each for root in self for each in root.propositions)

    @property
    def clauses(self) -> tuple[Constituent, ...]:
        """The clauses of all sentences, in order. See `Constituent.clauses`."""
        return tuple(clause for root in self for clause in root.clauses)

    def find(
        self, label: str | Iterable[str], *others: str, which: Which = "all"
    ) -> list[Constituent]:
        """List the nodes with any of these labels, in all sentences. See `Constituent.find`."""
        labels = labels_in(label, *others)
        return [node for root in self for node in root.find(labels, which=which)]

    def search(self, pattern: str) -> list[Constituent]:
        """List the nodes that match a TGrep2 pattern, such as "NP < PP", in all sentences."""
        from spacy_npc.queries.patterns.tgrep import compile_pattern

        compile_pattern(pattern)  # a bad pattern is an error even where there are no trees
        return self._in_all(Constituent.search, pattern)

    def tregex(self, pattern: str) -> list[Constituent]:
        """List the nodes that match a Tregex pattern, such as "VP <# VBZ", in all sentences."""
        return self._in_all(Constituent.tregex, compile_tregex(pattern).text)

    def tregex_named(self, pattern: str) -> list[dict[str, Constituent]]:
        """List a dict of the named nodes for each match of a pattern such as "VP < NP=object"."""
        return self._in_all(Constituent.tregex_named, compile_tregex(pattern).text)

    def _parts(self) -> list[tuple[Sentence, Tree]]:
        return [part for root in self for part in root._parts()]

    def _in_all(self, search: Callable[[Constituent, str], list[Any]], pattern: str) -> list[Any]:
        """Search every sentence. One that is too large is left out, with a warning."""
        found = []
        for root in self:
            try:
                found += search(root, pattern)
            except TooLargeError as error:
                warn(str(error))
        return found

    def to_json(self) -> list[dict[str, Any]]:
        """Return each sentence's tree as plain data. See `Constituent.to_json`."""
        return [root.to_json() for root in self]

    def to_spans(self, *labels: str | Iterable[str]) -> list[Span]:
        """Return a labelled Span for each phrase, ready for `doc.spans[key] = ...`.

        With `labels`, only what `find` finds is given, each under the first label that it matches.
        """
        if labels:
            wanted = labels_in(*labels)
            return [
                node._view.sentence.span(node._node.start, node._node.end, _first(wanted, node))
                for node in self.find(wanted)
            ]
        return [
            root._view.sentence.span(i, j, label)
            for root in self
            for label, i, j in root._view.tree.brackets
        ]


def _first(labels: Sequence[str], node: Constituent) -> str:
    return next(each for each in labels if label_matches(each, node.label, node.functions))


class MemberTrees(MutableMapping[str, SentenceTrees]):
    """`doc._.parses`: each member's own trees, by component name.

    It is a mapping that reads from the Doc and writes to it. Assign a list with a tree for each
    sentence to add a member's trees, as in `doc._.parses["mine"] = ["(S (VB Run))"]`.
    """

    def __init__(self, doc: Doc) -> None:
        self._doc = doc

    def __getitem__(self, name: str) -> SentenceTrees:
        self._require(name)
        return SentenceTrees.read(self._doc, name)

    def __setitem__(self, name: str, trees: Any) -> None:
        from spacy_npc.doc.assigning import assign_member

        assign_member(self._doc, name, trees)

    def __delitem__(self, name: str) -> None:
        self._require(name)
        storage.remove_member(self._doc, name)

    def __contains__(self, name: object) -> bool:
        return name in storage.member_names(self._doc)

    def __iter__(self) -> Iterator[str]:
        return iter(storage.member_names(self._doc))

    def __len__(self) -> int:
        return len(storage.member_names(self._doc))

    def __repr__(self) -> str:
        return repr(dict(self))

    def _require(self, name: str) -> None:
        if name not in self:
            raise KeyError(f"{name!r} has not parsed this Doc. Those that have: {list(self)}")


def get_doc_parse(doc: Doc) -> SentenceTrees | None:
    trees = SentenceTrees.read(doc)
    if trees or (storage.is_parsed(doc) and all(token.is_space for token in doc)):
        return trees
    return None


def set_doc_parse(doc: Doc, trees: Any) -> None:
    from spacy_npc.doc.assigning import assign_parse

    if trees is None:
        storage.remove_parse(doc)
    else:
        assign_parse(doc, trees)


def set_doc_parses(doc: Doc, by_member: Any) -> None:
    replacement = dict(by_member)
    members = MemberTrees(doc)
    members.clear()
    members.update(replacement)


def get_span_parse(span: Span) -> Constituent | None:
    return next(iter(constituents_at(span)), None)


def get_token_parse(token: Token) -> Constituent | None:
    return smallest_constituent(token.doc[token.i : token.i + 1])


def get_noun_chunks(
    languages_own: Callable[[Doc], Any] | None, doc: Doc
) -> Iterable[tuple[int, int, int]]:
    """Give the offsets and labels behind `doc.noun_chunks`."""
    trees = get_doc_parse(doc)
    if languages_own and (trees is None or doc.has_annotation("DEP")):
        return languages_own(doc)
    if trees is None:
        raise NpcError(
            "This Doc has no trees, and so no noun chunks. Run the pipeline on it first."
        )
    return [(chunk.start, chunk.end, chunk.label) for chunk in trees.noun_chunks]

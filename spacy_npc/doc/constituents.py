"""`Constituent`, through which users read the trees that are stored on a Doc."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from spacy.tokens import Span, Token

from spacy_npc.doc import storage
from spacy_npc.doc.glossary import explain
from spacy_npc.doc.printing import PrintableNode
from spacy_npc.doc.propositions import Proposition, propositions_within
from spacy_npc.doc.sentences import Sentence
from spacy_npc.doc.text_tools import TextTools
from spacy_npc.doc.tree_view import TreeView
from spacy_npc.errors import NpcError, warn
from spacy_npc.queries.roles.conjuncts import find_conjuncts
from spacy_npc.queries.roles.nodes import Node
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import label_matches, split_label
from spacy_npc.trees.tree import ROOT_INDEX, Child, Tree, preorder

Which = Literal["all", "outermost", "innermost"]


class Disagreement(NamedTuple):
    """A phrase that some members' best trees have and others' lack."""

    label: str
    span: Span
    proposed_by: tuple[str, ...]
    chosen: bool


class Constituent(PrintableNode, TextTools):
    """A node of a sentence's tree: the root, a phrase, or a leaf, which is a word with its tag.

    Like a Span, it describes the tokens as they were when it was taken from the Doc.

    Example:
        >>> root = nlp("Owls catch mice.")._.parse[0]
        >>> [phrase.span.text for phrase in root.find("NP")]
        ['Owls', 'mice']
    """

    __slots__ = ()

    @property
    def label(self) -> str:
        """The phrase's label, or a leaf's tag."""
        return self._node.label

    @property
    def functions(self) -> tuple[str, ...]:
        """The phrase's function tags, such as `("SBJ",)`, from its label or `npc_functions`."""
        return () if self._node.bracket is None else self._view.functions[self._node.bracket]

    @property
    def span(self) -> Span:
        """The node's tokens, as a Span that carries its label."""
        return self._view.sentence.span(self._node.start, self._node.end, self.label)

    @property
    def head(self) -> Token:
        """The phrase's head word, such as "owl" in "the old owl"."""
        index = self._node.bracket
        position = self._node.start if index is None else self._view.heads[index]
        return self._view.sentence.doc[self._view.sentence.tokens[position]]

    @property
    def confidence(self) -> float | None:
        """The probability that the phrase is right. None for leaves and in assigned trees."""
        index, known = self._node.bracket, self._view.tree.confidences
        if index is None or known is None:
            return None
        return 1.0 if index == ROOT_INDEX else known[index]

    @property
    def is_leaf(self) -> bool:
        """Whether this node is a single word with its tag."""
        return self._node.bracket is None

    @property
    def children(self) -> tuple["Constituent", ...]:
        """The nodes directly below this one, from left to right."""
        if self._node.bracket is None:
            return ()
        family = self._view.children[self._node.bracket]
        return tuple(Constituent(self._view, child) for child in family)

    @property
    def leaves(self) -> tuple["Constituent", ...]:
        """The node's words, each as a leaf."""
        leaves = map(self._view.leaf, range(self._node.start, self._node.end))
        return tuple(Constituent(self._view, leaf) for leaf in leaves)

    @property
    def parent(self) -> "Constituent | None":
        """The node directly above this one. None for the root."""
        node = self._view.parents.get(self._node)
        return None if node is None else Constituent(self._view, node)

    @property
    def ancestors(self) -> tuple["Constituent", ...]:
        """The nodes above this one, from its parent up to the root."""
        chain = self._view.around(self._node.start, self._node.end)
        above = reversed(chain[: chain.index(self._node)])
        return tuple(Constituent(self._view, node) for node in above)

    @property
    def depth(self) -> int:
        """The number of nodes above this one, which is 0 for the root."""
        return len(self.ancestors)

    def walk(self) -> Iterator["Constituent"]:
        """Yield this node and all below it, parents first and from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def find(self, label: str, *others: str, which: Which = "all") -> list["Constituent"]:
        """Return the nodes from here down that have any of the labels, in the order of `walk`.

        Args:
            label, others: Labels or tags, which may name function tags: "VP", "NN", "NP-SBJ".
            which: Of matches that lie within one another, keep "all", only the "outermost", or
                only the "innermost".
        """
        if which not in ("all", "outermost", "innermost"):
            raise NpcError(f"`which` cannot be {which!r}. Use 'all', 'outermost' or 'innermost'.")
        found: list[Constituent] = []
        wanted = (label, *others)
        tagged = [each for each in wanted if split_label(each)[1]]
        for node in self.walk():
            if node.label in wanted or (
                tagged and any(label_matches(each, node.label, node.functions) for each in tagged)
            ):
                is_nested = bool(found) and node._node.start < found[-1]._node.end
                if is_nested and which == "innermost":
                    found.pop()
                if not (is_nested and which == "outermost"):
                    found.append(node)
        return found

    def search(self, pattern: str) -> list["Constituent"]:
        """Return the nodes from here down that match a TGrep2 pattern, such as `NP < PP`.

        The pattern sees the whole tree, including what lies outside this node.
        """
        from spacy_npc.queries.patterns.tgrep import compile_pattern

        matches = set(compile_pattern(pattern).matches(self._view.tree))
        return [node for node in self.walk() if node._node in matches]

    def tregex(self, pattern: str) -> list["Constituent"]:
        """Return the nodes from here down that match a Tregex pattern, such as `NP <# NNS`.

        The pattern sees the whole tree, including what lies outside this node.
        """
        from spacy_npc.queries.patterns.tregex import compile_tregex

        found = compile_tregex(pattern).matches(self._view.nodes)
        return [Constituent(self._view, node) for node in found if self._holds(node)]

    def tregex_named(self, pattern: str) -> list[dict[str, "Constituent"]]:
        """Return the nodes that a Tregex pattern names, with a dict for each way that it matches.

        For `VP=verb < NP=object`, each dict has the keys "verb" and "object".
        """
        from spacy_npc.queries.patterns.tregex import compile_tregex

        return [
            {name: Constituent(self._view, node) for name, node in way.items()}
            for match, ways in compile_tregex(pattern).named(self._view.nodes).items()
            for way in (ways if self._holds(match) else ())
        ]

    def _parts(self) -> list[tuple[Sentence, Tree]]:
        view, node = self._view, self._node
        return [(view.sentence.part(node.start, node.end), view.tree.subtree(node))]

    def _holds(self, other: Child) -> bool:
        """Tell whether the other node is this one or below it."""
        _, start, end, index = self._node
        is_lower = other.bracket is None or (index is not None and other.bracket >= index)
        return is_lower and start <= other.start < end

    @property
    def propositions(self) -> tuple[Proposition, ...]:
        """Who did what to whom: a `Proposition` for each main verb below this node, in order.

        A role may lie outside this node. The tree must be English, and have function tags.
        """
        return propositions_within(self._view, self._node)

    @property
    def clauses(self) -> tuple["Constituent", ...]:
        """The clauses from here down that have a predicate or a subject of their own."""
        roles = self._view.roles
        return tuple(node for node in self.walk() if roles.is_clause(roles.node(node._node)))

    @property
    def subject(self) -> "Constituent | None":
        """The subject of this clause, or of this verb phrase's clause. None if it has none.

        In "a woman who keeps bees" it is "a woman". For the subject that an infinitive or a
        participle borrows from another clause, see `propositions`.
        """
        node = self._view.roles.subject(self._linked)
        return self._constituent(node) if node else None

    @property
    def verb(self) -> Token | None:
        """The main verb of this clause or verb phrase, or the first of several. None elsewhere."""
        leaf = self._view.roles.verb(self._linked)
        return self._constituent(leaf).head if leaf else None

    @property
    def objects(self) -> tuple["Constituent", ...]:
        """The noun phrase objects of `verb`, an indirect one first, wherever they stand."""
        nodes = self._view.roles.objects(self._linked)
        if nodes and not self._view.roles.is_tagged:
            warn(
                "A tree has no function tags, so its objects may include phrases such as 'last "
                "night'. Add them with nlp.add_pipe('npc_functions')."
            )
        return tuple(map(self._constituent, nodes))

    @property
    def conjuncts(self) -> tuple[Span, ...]:
        """What this phrase coordinates, such as "tea" and "cake" in "tea and cake".

        They are Spans, because the conjuncts of a flat phrase are not constituents.
        """
        return tuple(
            self._view.sentence.span(run[0].start, run[-1].end, "" if run[1:] else run[0].label)
            for run in find_conjuncts(self._linked)
        )

    @property
    def _linked(self) -> Node:
        return self._view.roles.node(self._node)

    def _constituent(self, node: Node) -> "Constituent":
        view, index = self._view, node.bracket
        child = view.leaf(node.start) if index is None else Child(*view.tree.brackets[index], index)
        return Constituent(view, child)

    @property
    def nbest(self) -> list[tuple["Constituent", float]]:
        """The roots of the sentence's best trees by this parser, with their probabilities."""
        sentence, analysis = self._view.sentence, self._view.analysis
        return [
            (root_of(sentence, analysis, rank), entry.probability)
            for rank, entry in enumerate(analysis.nbest)
        ]

    @property
    def proposed_by(self) -> tuple[str, ...]:
        """The members whose best tree has this phrase, or this tag."""
        view, (label, start, _, index) = self._view, self._node
        if index is None:
            return tuple(name for name, tree in view.members.items() if tree.tags[start] == label)
        if index == ROOT_INDEX:
            return tuple(view.members)
        return view.proposers.get(view.keys[index], ())

    def disagreements(self) -> list[Disagreement]:
        """Return the phrases within this node's words that only some members proposed."""
        view, chosen = self._view, set(self._view.keys)
        return [
            Disagreement(label, view.sentence.span(start, end, label), names, key in chosen)
            for key, names in sorted(view.proposers.items(), key=lambda item: preorder(item[0][0]))
            for label, start, end in key[:1]
            if len(names) < len(view.members) and self._node.start <= start < end <= self._node.end
        ]

    def explain(self) -> str | None:
        """Return a few words on what the label means, or None if it is not a known one."""
        return explain(self.label, self.span.doc.lang_)

    def to_json(self) -> dict[str, Any]:
        """Return the tree from here down as plain data, with offsets into the Doc.

        The keys are "text", "start", "end", "brackets", and "nodes": a list in the order of `walk`.
        """
        places = {node: place for place, node in enumerate(self.walk())}
        nodes: list[dict[str, Any]] = [
            {
                "label": node.label,
                "start": (span := node.span).start_char,
                "end": span.end_char,
                "start_token": span.start,
                "end_token": span.end,
                "head_token": node.head.i,
                "parent": places[parent] if place and (parent := node.parent) else None,
                "leaf": node.is_leaf,
                "confidence": node.confidence,
            }
            for node, place in places.items()
        ]
        if self._view.tree.functions is not None or any(self._view.functions):
            for fields, node in zip(nodes, places):
                fields["functions"] = list(node.functions)
        extent = {"start": nodes[0]["start"], "end": nodes[0]["end"]}
        return {"text": self.span.text, **extent, "brackets": str(self), "nodes": nodes}

    def __eq__(self, other: object) -> bool:
        """Tell whether both are the same node of equal trees, at the same place in their Docs."""
        if not isinstance(other, Constituent):
            return NotImplemented
        ours, theirs = self._view, other._view
        return self._node == other._node and (
            ours is theirs
            or (ours.sentence.tokens, ours.tree.words, ours.tree.tags, ours.tree.brackets)
            == (theirs.sentence.tokens, theirs.tree.words, theirs.tree.tags, theirs.tree.brackets)
        )

    def __hash__(self) -> int:
        return hash((self._node, self._view.sentence.tokens[0]))


def root_of(sentence: Sentence, analysis: Analysis, rank: int = 0) -> Constituent:
    """Return the root of a sentence's best tree, or of the one at `rank` in its n-best list."""
    view = TreeView(sentence, analysis, rank)
    return Constituent(view, view.root)


def constituents_around(span: Span) -> list[Constituent]:
    """Return the constituents that hold all the span's words, from the root down."""
    tokens = [token.i for token in span if not token.text.isspace()]
    placed = storage.read_at(span.doc, tokens[0]) if tokens else None
    if placed is None or tokens[-1] > placed.sentence.tokens[-1]:
        return []
    start = placed.sentence.tokens.index(tokens[0])
    view = TreeView(*placed)
    return [Constituent(view, node) for node in view.around(start, start + len(tokens))]


def constituents_at(span: Span) -> list[Constituent]:
    """Return the constituents over exactly the span's words, from the highest down."""
    length = sum(not token.text.isspace() for token in span)
    around = constituents_around(span)
    return [node for node in around if node._node.end - node._node.start == length]


def smallest_constituent(span: Span) -> Constituent | None:
    """Return the lowest constituent that holds the whole span. For one word, that is its leaf.

    The result is None if the span crosses sentences, has no word, or has not been parsed.

    Example:
        >>> smallest_constituent(nlp("The old owl slept.")[1:3]).span
        The old owl
    """
    around = constituents_around(span)
    return around[-1] if around else None

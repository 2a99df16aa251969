"""`Constituent`, through which users read the trees that are stored on a Doc."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from spacy.tokens import Doc, Span, Token

from spacy_npc.doc import storage
from spacy_npc.doc.glossary import explain
from spacy_npc.doc.propositions import Proposition, propositions_within
from spacy_npc.doc.sentences import Sentence
from spacy_npc.doc.text_tools import TextTools
from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.nodes import Nodes
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.queries.roles import Roles
from spacy_npc.queries.roles.conjuncts import find_conjuncts
from spacy_npc.queries.roles.nodes import Node
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import (
    as_shown,
    functions_of,
    label_matches,
    split_label,
)
from spacy_npc.trees.heads import find_heads, rules_for_language
from spacy_npc.trees.tree import (
    ROOT_INDEX,
    ROOT_LABEL,
    Bracket,
    Child,
    Functions,
    Tree,
    format_tree,
    is_well_formed,
    numbered,
    preorder,
    to_nltk,
)

if TYPE_CHECKING:
    import nltk

    from spacy_npc.render.latex import Package

Which = Literal["all", "outermost", "innermost"]


class TreeView:
    """One tree of a sentence, with its parents, heads and roles, each computed at first use."""

    def __init__(self, sentence: Sentence, analysis: Analysis, rank: int = 0) -> None:
        self.sentence = sentence
        self.analysis = analysis
        self.tree = analysis.tree(rank)
        if not is_well_formed(self.tree):
            raise storage.damaged(f"the sentence {sentence.describe()}", "brackets cross")

    @property
    def root(self) -> Child:
        return Child(ROOT_LABEL, 0, len(self.tree), ROOT_INDEX)

    def leaf(self, position: int) -> Child:
        return Child(self.tree.tags[position], position, position + 1, None)

    def around(self, start: int, end: int) -> list[Child]:
        """Return the nodes that hold these words, from the root down."""
        phrases = [
            Child(*bracket, index)
            for index, bracket in enumerate(self.tree.brackets)
            if bracket[1] <= start and end <= bracket[2]
        ]
        return [self.root, *phrases, *([self.leaf(start)] if end == start + 1 else [])]

    @cached_property
    def children(self) -> list[list[Child]]:
        return self.tree.children()

    @cached_property
    def parents(self) -> dict[Child, Child]:
        nodes = [Child(*bracket, index) for index, bracket in enumerate(self.tree.brackets)]
        nodes.append(self.root)
        return {child: node for node, family in zip(nodes, self.children) for child in family}

    @cached_property
    def heads(self) -> list[int]:
        rules = rules_for_language(self.sentence.doc.lang_)
        return find_heads(self.tree, rules, first_conjuncts=True)

    @cached_property
    def functions(self) -> tuple[Functions, ...]:
        """Each phrase's function tags. The root's come last, which is at `ROOT_INDEX`."""
        return (*functions_of(self.tree), ())

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.tree, is_english=self.sentence.doc.lang_ == "en")

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.tree, rules_for_language(self.sentence.doc.lang_))

    @cached_property
    def keys(self) -> list[tuple[Bracket, int]]:
        """A key for each phrase, by which it is found in the members' trees."""
        return numbered(self.tree.brackets)

    @cached_property
    def members(self) -> dict[str, Tree]:
        return {name: each.best for name, each in storage.read_members_at(self.sentence).items()}

    @cached_property
    def proposers(self) -> dict[tuple[Bracket, int], tuple[str, ...]]:
        proposers: dict[tuple[Bracket, int], tuple[str, ...]] = {}
        for name, tree in self.members.items():
            for key in numbered(tree.brackets):
                proposers[key] = (*proposers.get(key, ()), name)
        return proposers


class Disagreement(NamedTuple):
    """A phrase that some members' best trees have and others' lack."""

    label: str
    span: Span
    proposed_by: tuple[str, ...]
    chosen: bool


class Constituent(TextTools):
    """A node of a sentence's tree: the root, a phrase, or a leaf, which is a word with its tag.

    Like a Span, it describes the tokens as they were when it was taken from the Doc.

    Example:
        >>> root = nlp("Owls catch mice.")._.parse[0]
        >>> [phrase.text for phrase in root.find("NP")]
        ['Owls', 'mice']
    """

    __slots__ = ("_node", "_view")

    def __init__(self, view: TreeView, node: Child) -> None:
        self._view = view
        self._node = node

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
    def text(self) -> str:
        """The node's words as they stand in the Doc."""
        return self.span.text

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

    def find(
        self, label: str | Iterable[str], *others: str, which: Which = "all"
    ) -> list["Constituent"]:
        """Return the nodes from here down that have any of the labels, in the order of `walk`.

        Args:
            label, others: Labels or tags, which may name function tags: "VP", "NN", "NP-SBJ".
                A list of them will do too.
            which: Of matches that lie within one another, keep "all", only the "outermost", or
                only the "innermost".
        """
        if which not in ("all", "outermost", "innermost"):
            raise NpcError(f"`which` cannot be {which!r}. Use 'all', 'outermost' or 'innermost'.")
        found: list[Constituent] = []
        wanted = labels_in(label, *others)
        tagged = [each for each in wanted if split_label(each)[1]]
        for node in self.walk():
            asked = wanted if split_label(node.label)[0] != node.label else tagged
            if node.label in wanted or (
                asked and any(label_matches(each, node.label, node.functions) for each in asked)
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

        found = compile_pattern(pattern).matches(self._view.nodes)
        return [Constituent(self._view, node) for node in found if self._holds(node)]

    def tregex(self, pattern: str) -> list["Constituent"]:
        """Return the nodes from here down that match a Tregex pattern, such as `NP <# NNS`.

        The pattern sees the whole tree, including what lies outside this node.
        """
        found = compile_tregex(pattern).matches(self._view.nodes)
        return [Constituent(self._view, node) for node in found if self._holds(node)]

    def tregex_named(self, pattern: str) -> list[dict[str, "Constituent"]]:
        """Return the nodes that a Tregex pattern names, with a dict for each way that it matches.

        For `VP=verb < NP=object`, each dict has the keys "verb" and "object".
        """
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
        return propositions_within(self._view.sentence, self._view.roles, self._node)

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
        return tuple(map(self._constituent, self._view.roles.objects(self._linked)))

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

    def brackets(self, *, functions: bool = False) -> str:
        """Return one line of Penn Treebank brackets, such as `(NP (PRP She))`, as `str` does.

        With `functions`, the labels include their function tags, as in `(NP-SBJ (PRP She))`.
        """
        return format_tree(self._subtree(functions), root=ROOT_LABEL if self._is_root else None)

    def to_nltk(self, *, functions: bool = False) -> "nltk.Tree":
        """Return an `nltk.Tree`. With `functions`, its labels include their function tags."""
        root = to_nltk(self._subtree(functions))
        return root if self._is_root else root[0]

    def pretty(self, *, root: bool = True, tags: bool = True, functions: bool = False) -> str:
        """Return a drawing in plain text, for `print`.

        Args:
            root: Whether to show the `TOP` above a whole sentence.
            tags: Whether to show the words' part-of-speech tags.
            functions: Whether to show function tags, as in `NP-SBJ`.
        """
        from spacy_npc.render.drawing import to_text

        return to_text(self._subtree(functions, tags), root=root and self._is_root)

    def to_svg(self, *, root: bool = True, tags: bool = True, functions: bool = False) -> str:
        """Return a drawing as the text of an SVG file. The options are those of `pretty`."""
        from spacy_npc.render.drawing import to_svg

        return to_svg(self._subtree(functions, tags), root=root and self._is_root)

    def to_latex(
        self,
        package: "Package" = "forest",
        *,
        root: bool = True,
        tags: bool = True,
        functions: bool = False,
    ) -> str:
        """Return LaTeX code that draws the tree. The other options are those of `pretty`.

        `package` is "forest", or "qtree" for a document that loads `qtree` or `tikz-qtree`.
        """
        from spacy_npc.render.latex import to_latex

        return to_latex(
            self._subtree(functions, tags), package=package, root=root and self._is_root
        )

    @property
    def _is_root(self) -> bool:
        return self._node.bracket == ROOT_INDEX

    def _subtree(self, functions: bool, tags: bool = True) -> Tree:
        return as_shown(self._view.tree.subtree(self._node), tags=tags, functions=functions)

    def _repr_svg_(self) -> str | None:
        try:
            return self.to_svg()
        except NpcError:  # too big to draw: the notebook shows the brackets
            return None

    def __repr__(self) -> str:
        return self.brackets()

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


def labels_in(*given: Any) -> list[str]:
    """Read labels that were given one by one, or in a list."""
    is_list = [isinstance(each, Iterable) and not isinstance(each, str) for each in given]
    labels = [e for each, many in zip(given, is_list) for e in (each if many else [each])]
    for label in labels:
        if not isinstance(label, str) or " " in label:
            raise NpcError(f"{label!r:.60} is not a label. Give strings, such as 'NP' and 'VP'.")
    return labels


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
    if not isinstance(span, Span | Doc):
        raise NpcError(f"{span!r} is not a Span. For a token's leaf, read `token._.parse`.")
    around = constituents_around(span)
    return around[-1] if around else None

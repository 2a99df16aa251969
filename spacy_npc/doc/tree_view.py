"""What is worked out once for a stored tree, and shared by all its constituents."""

from functools import cached_property
from typing import TYPE_CHECKING

from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence
from spacy_npc.queries.roles.clauses import Roles
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.functions import functions_of
from spacy_npc.trees.heads import find_heads, rules_for_language
from spacy_npc.trees.tree import (
    ROOT_INDEX,
    ROOT_LABEL,
    Bracket,
    Child,
    Functions,
    Tree,
    is_well_formed,
    numbered,
)

if TYPE_CHECKING:
    from spacy_npc.queries.patterns.nodes import Nodes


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
        return find_heads(self.tree, rules_for_language(self.sentence.doc.lang_))

    @cached_property
    def functions(self) -> tuple[Functions, ...]:
        """Each phrase's function tags. The root's come last, which is at `ROOT_INDEX`."""
        return (*functions_of(self.tree), ())

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.tree, is_english=self.sentence.doc.lang_ == "en")

    @cached_property
    def nodes(self) -> "Nodes":
        from spacy_npc.queries.patterns.nodes import Nodes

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

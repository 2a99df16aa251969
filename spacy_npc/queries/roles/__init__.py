"""Finding who did what to whom in a Penn Treebank style tree that has no empty elements.

`Roles` is the way in. It links the tree into `nodes`, and then works in two steps:

1. `frames` gives each verb the roles that stand beside it.
2. `distant` adds what was moved away, and the subjects that infinitives and participles borrow.

`lexicon` has the English words that those steps need, and `conjuncts` splits coordinations.
Nothing here recurses, and each step takes time in proportion to the length of the sentence.
"""

from functools import cached_property

from spacy_npc.queries.roles import lexicon
from spacy_npc.queries.roles.distant import Control, Gaps, add_reported_clause, share_among_verbs
from spacy_npc.queries.roles.frames import Frame, Frames, has_subject, is_predicate
from spacy_npc.queries.roles.nodes import CLAUSES, CONJUNCTIONS, LinkedTree, Node
from spacy_npc.trees.tree import Tree


class Roles(LinkedTree):
    """Answers questions about a tree's roles. Without function tags it goes by position.

    The rules for roles that stand far from their verb are English ones, so with `is_english`
    false a verb has only those in its own clause.
    """

    def __init__(self, tree: Tree, *, is_english: bool = True) -> None:
        super().__init__(tree)
        self.is_english = is_english
        self.is_tagged = tree.functions is not None or any(each.functions for each in self.phrases)

    @cached_property
    def _frames(self) -> Frames:
        frames = Frames(self, self.is_tagged)
        if self.is_english:
            gaps = Gaps(frames)
            control = Control(frames, gaps)
            for node in self.phrases:
                if node.label in ("SBAR", "SBARQ"):
                    gaps.fill_from(node)
                if node in frames.clauses:
                    control.resolve(frames.clauses[node])
            for clause in frames.clauses.values():
                add_reported_clause(clause, self.leaves)
                if len(clause.frames) > 1:
                    share_among_verbs(clause, self.leaves)
        return frames

    def frames_within(self, node: Node) -> list[Frame]:
        """Return the frames of the node's verbs that are not auxiliaries, from left to right."""
        found = map(self._frames.by_verb.get, self.leaves[node.start : node.end])
        return [frame for frame in found if frame and not _is_left_over_auxiliary(frame)]

    def is_clause(self, node: Node) -> bool:
        """Tell whether a node has a subject or a predicate of its own."""
        has_predicate = node.label in CLAUSES and any(map(is_predicate, node.children))
        return has_predicate or has_subject(node)

    def subject(self, node: Node) -> Node | None:
        """Return the subject of a clause or of a verb phrase's clause, unless it is borrowed."""
        clause = self._frames.clause_of.get(node)
        if clause is None or clause.subject is None or clause.is_controlled:
            return None
        return (
            _unwrapped(clause.subject.node) if node.label == "VP" or self.is_clause(node) else None
        )

    def verb(self, node: Node) -> Node | None:
        """Return the first verb of a clause or verb phrase that comes after its auxiliaries."""
        if node.label != "VP" and not self.is_clause(node):
            return None
        while inner := node.child("VP"):
            before = node.children[: node.children.index(inner)]
            if any(each.is_verb for each in before) and before[-1].label in CONJUNCTIONS:
                break
            node = inner
        verbs = [each for each in node.children if each.is_verb]
        return next(iter([each for each in verbs if each in self._frames.by_verb] or verbs), None)

    def objects(self, node: Node) -> list[Node]:
        """Return the objects of the verb that `verb` gives."""
        verb = self.verb(node)
        frame = verb and self._frames.by_verb.get(verb)
        return [_unwrapped(role.node) for role in frame.objects] if frame else []


def _unwrapped(node: Node) -> Node:
    """Go down to the noun phrase that is left where a mark was set aside, as in "Customer (a)"."""
    only = node.children[0] if len(node.children) == 1 else None
    return only if only and only.label == node.label == "NP" else node


def _is_left_over_auxiliary(frame: Frame) -> bool:
    """Tell whether the verb stands for a verb phrase that was left out, as in "Yes, she did"."""
    verb = frame.verb
    if verb.label in ("MD", "TO"):
        return True
    if frame.auxiliary or (verb.word not in lexicon.DO and verb.word not in lexicon.HAVE):
        return False
    return frame.is_bare and not (frame.particle or frame.has_manner)

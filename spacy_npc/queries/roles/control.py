"""Finding the subject of an infinitive or a participle, which it borrows from the clause above.

In "She promised to call" the caller is the subject of "promised", and in "She persuaded him to
call" it is the object. Linguists say that those phrases control the infinitive.
"""

from spacy_npc.queries.roles import lexicon
from spacy_npc.queries.roles.frames import Clause, Frame, Frames
from spacy_npc.queries.roles.gaps import Gaps
from spacy_npc.queries.roles.nodes import Node, Role

# A clause's controller lies beyond these, as in "left [without paying]" and "able [to pay]".
_TRANSPARENT = frozenset({"SBAR", "PP", "ADJP", "ADVP", "UCP", "PRN"})


class Control:
    """Gives subjects to the clauses of one tree. They must come parents first."""

    def __init__(self, frames: Frames, gaps: Gaps) -> None:
        self._frames = frames
        self._gaps = gaps
        self._last_conjunct: dict[Node | None, Clause] = {}

    def resolve(self, clause: Clause) -> None:
        """Give the clause a subject, if it has none and a phrase of another clause controls it."""
        node = clause.node
        if clause.subject is None and "IMP" not in node.functions:
            clause.subject, clause.is_controlled = self._controller(clause), True
        if not node.is_adverbial and clause.is_finite:
            self._last_conjunct[node.parent] = clause

    def _controller(self, clause: Clause) -> Role | None:
        node = clause.node
        if node.label == "VP" and (noun := self._gaps.antecedent(node)):
            return noun  # "a man [sitting there]"
        if clause.is_finite:  # "She came, and then [left]"
            earlier = self._last_conjunct.get(node.parent)
            return earlier.subject if earlier and node.parent and node.parent.label == "S" else None
        path = [node]
        while (parent := path[-1].parent) is not None and "SBJ" not in path[-1].functions:
            if frame := self._frames.governors.get(path[-1]):
                return self._from_verb(clause, path, frame)
            if above := self._frames.clause_of.get(parent):
                return above.subject
            is_in_order_to = self._frames.leaves[parent.start].word == "order"
            if not (parent.label in _TRANSPARENT or is_in_order_to) or len(path) > 4:
                break
            path.append(parent)
        return None

    def _from_verb(self, clause: Clause, path: list[Node], frame: Frame) -> Role | None:
        """Choose among a verb's roles. `path` leads from the clause up to the verb's dependent."""
        top, word, subject = path[-1], frame.verb.word, self._real_subject(frame)
        opener = self._frames.leaves[top.start].word
        last_object = frame.objects[-1] if frame.objects else None
        if last_object and last_object.node is top:
            last_object = None
        if top.label == "ADJP":
            if self._frames.leaves[clause.node.start - 1].word not in lexicon.TOUGH_ADJECTIVES:
                return subject
            if subject:
                self._gaps.fill([clause.node], subject)
            return None
        if "PRD" in top.functions or (opener == "as" and clause.opener == "VBN"):
            return None  # "The plan is to wait", "as noted above"
        if top.label == "PP" and last_object and opener in lexicon.OBJECT_CONTROL_PREPOSITIONS:
            return last_object
        if top.label == "PP" or top.is_adverbial:
            # In "It was cut to save time" or "by using a saw", the passive's agent is meant.
            is_agents = opener in ("by", "in") or (top.label == "S" and clause.opener != "VBN")
            return None if frame.is_passive and is_agents else subject
        if top.start < frame.verb.start or word in lexicon.COSTING:
            return None
        if last_object:
            is_own_question = word in lexicon.ASK and top.label == "SBAR"  # "asked me what to do"
            return subject if word in lexicon.SUBJECT_CONTROL or is_own_question else last_object
        if clause.opener == "VB" and word not in lexicon.SERIAL:
            return None  # a quoted command
        return None if word in lexicon.NO_CONTROL and not frame.is_passive else subject

    def _real_subject(self, frame: Frame) -> Role | None:
        """Return the verb's subject, seeing through "there is" and the "it" of "it is odd to"."""
        subject = frame.clause.subject
        word = self._frames.lone_word(subject) if subject else ""
        if word == "there" and frame.predicate:
            return frame.predicate
        is_empty = word == "it" and frame.complements and (frame.predicate or frame.objects)
        return None if is_empty else subject

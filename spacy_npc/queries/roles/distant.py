"""Finding the roles that stand away from their verb.

A phrase may have moved: "What" in "What did she eat?" is the object of "eat". Linguists call it the
filler, and the place that it left the gap. The gap is the first place, going down through
complement clauses, where a subject or an object is missing.

An infinitive or a participle borrows its subject from the clause above. In "She promised to call"
the caller is the subject of "promised", and in "She persuaded him to call" it is the object.
Linguists say that those phrases control the infinitive.
"""

from collections.abc import Iterator
from itertools import pairwise

from spacy_npc.queries.roles import lexicon
from spacy_npc.queries.roles.frames import Clause, Frame, Frames
from spacy_npc.queries.roles.nodes import (
    CLAUSES,
    PUNCTUATION,
    SEPARATORS,
    Node,
    Role,
    without_edge_punctuation,
)

_WH_PHRASES = ("WHNP", "WHADVP", "WHPP", "WHADJP")
_MODIFYING_CLAUSES = frozenset({"SBAR", "VP", "RRC", "S"})
_NOUN_PHRASES = frozenset({"NP", "NML", "NX"})

# A clause's controller lies beyond these, as in "left [without paying]" and "able [to pay]".
_TRANSPARENT = frozenset({"SBAR", "PP", "ADJP", "ADVP", "UCP", "PRN"})


class Gaps:
    """Fills the gaps of one tree, in the frames that it is given."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._antecedents: dict[Node, Role | None] = {}
        # Each clause is searched once, which keeps the time linear.
        self._searched: set[Node] = set()

    def antecedent(self, clause: Node) -> Role | None:
        """Return the noun phrase that a relative clause modifies, without any of its clauses."""
        parent = clause.parent
        while parent is not None and parent.label in (clause.label, "RRC", "UCP", "PRN"):
            parent = parent.parent
        if parent is None or parent.label not in _NOUN_PHRASES:
            return None
        if parent not in self._antecedents:
            self._antecedents[parent] = _before_clauses(parent, clause)
        return self._antecedents[parent]

    def fill_from(self, wrapper: Node) -> None:
        """Fill the gap of an SBAR or SBARQ, if it is a question or a relative clause."""
        phrase, noun = wrapper.child(*_WH_PHRASES), self.antecedent(wrapper)
        bodies = [each for each in wrapper.children if each.label in CLAUSES]
        if not bodies and wrapper in self._frames.clauses:
            bodies = [wrapper]
        if phrase is None:
            if noun is not None and wrapper.label == "SBAR":
                self._fill_without_pronoun(wrapper, bodies, noun)
            return
        word = self._frames.lone_word(phrase)
        if phrase.label == "WHPP":
            self._add_fronted_preposition(phrase, bodies, noun)
        elif phrase.label != "WHNP":
            self._add_question_word(phrase, bodies)
        elif noun and word in lexicon.RELATIVE_PRONOUNS:
            self.fill(bodies, noun, is_unlikely=word == "that" and self._is_unlikely_object(noun))
        else:
            filler = Role.of(phrase)
            self.fill(bodies, filler, is_unlikely=self._is_unlikely_object(filler))

    def _fill_without_pronoun(self, wrapper: Node, bodies: list[Node], noun: Role) -> None:
        """Handle "the cake she ate" and "a cake to eat", but not "the fact that she ate"."""
        opener = wrapper.children[0].word
        if opener not in ("", "that", "for", *lexicon.RELATIVE_PRONOUNS):
            return
        # The Penn Treebank puts a noun's complement beside the noun, and not beside its phrase.
        is_complement = opener in ("that", "for") and noun.node.bracket is None
        is_unlikely = is_complement or self._is_unlikely_object(noun)
        if not self.fill(bodies, noun, is_unlikely=is_unlikely) and not is_unlikely:
            for clause in self._clauses_in(bodies):  # "the first to arrive"
                clause.subject = clause.subject or noun

    def fill(self, bodies: list[Node], filler: Role, *, is_unlikely: bool = False) -> bool:
        """Put the filler in the gap of each clause, and return whether there was any.

        An unlikely object, such as "the day" or "the fact", goes only where something must be.
        """
        is_filled, passed = False, []
        pending = list(self._clauses_in(bodies))
        while pending:
            clause = pending.pop()
            if clause.node in self._searched:
                continue
            self._searched.add(clause.node)
            if clause.subject is None and clause.is_finite:
                clause.subject, is_filled = filler, True
                continue
            for frame in clause.frames:
                if self._fill_preposition(frame, filler):
                    is_filled = True
                elif inner := self._clauses_to_search(frame):
                    pending += inner
                    is_infinitive = inner[0].opener == "TO" and inner[0].subject is None
                    if is_infinitive and clause.is_finite and not frame.objects:
                        passed.append(frame)
                elif not is_unlikely or frame.verb.word in lexicon.NEEDING_OBJECTS:
                    is_filled |= _fill_verb(frame, filler)
        # Where the infinitive lacks nothing, the gap was before it: "a man I trust to do it".
        return is_filled or (bool(passed) and not is_unlikely and _fill_verb(passed[-1], filler))

    def _fill_preposition(self, frame: Frame, filler: Role) -> bool:
        """Fill a stranded preposition: the verb's own, or one that ends its object or predicate."""
        roles = [*frame.objects[-1:], *filter(None, [frame.predicate])]
        last = [self._frames.leaves[role.end - 1] for role in roles]
        for word in [*frame.stranded, *filter(_is_stranded, last)]:
            frame.prepositional.append((word, filler))
            frame.stranded.clear()
            return True
        return False

    def _clauses_to_search(self, frame: Frame) -> list[Clause]:
        """Return the clauses below a verb that hold the gap, or none if the verb itself does."""
        word, lacks_object = frame.verb.word, not frame.objects and not frame.is_passive
        bodies = [each for each in frame.complements if each.start > frame.verb.start]
        if frame.predicate and frame.predicate.node.label == "ADJP":  # "what she is able to do"
            family = frame.predicate.node.children
            bodies += [each for each in family if each.label in ("S", "SBAR")]
        clauses = list(self._clauses_in(bodies[:1]))
        is_open = bool(clauses) and _lacks_subject(clauses[0])
        if lacks_object and is_open and word in lexicon.OBJECT_BEFORE_INFINITIVE:
            return []
        return [clause for clause in clauses if clause.frames]

    def _clauses_in(self, nodes: list[Node]) -> Iterator[Clause]:
        """Yield the nodes' clauses, from within SBARs and coordinations that have no filler."""
        pending = nodes[::-1]
        while pending:
            node = pending.pop()
            clause = self._frames.clauses.get(node)
            if clause is not None and (clause.frames or clause.subject):
                yield clause
            elif not node.child(*_WH_PHRASES):
                inner = [each for each in node.children if each.label in CLAUSES | {"SBAR"}]
                pending += [each for each in reversed(inner) if not each.is_adverbial]

    def _add_fronted_preposition(self, phrase: Node, bodies: list[Node], noun: Role | None) -> None:
        """Handle "the house in which she lives" and "To whom did she write?"."""
        preposition, inner = phrase.child("IN", "TO"), phrase.child("WHNP")
        if preposition is not None and inner is not None:
            role = noun if noun and inner.end - inner.start == 1 else Role.of(inner)
            for clause in self._clauses_in(bodies):
                for frame in clause.frames:
                    frame.prepositional.append((preposition, role))

    def _add_question_word(self, phrase: Node, bodies: list[Node]) -> None:
        """Handle "How old does she look?", "Where is she?" and "When did she leave?"."""
        copulas = lexicon.LINKING if phrase.label == "WHADJP" else lexicon.BE
        for clause in self._clauses_in(bodies):
            for frame in clause.frames:
                if frame.verb.word in copulas and not (frame.complements or frame.predicate):
                    frame.predicate = Role.of(phrase)
                elif phrase.label == "WHADVP" and clause.node.label in ("SQ", "SBARQ"):
                    frame.adverbials.append(phrase)

    def _is_unlikely_object(self, noun: Role) -> bool:
        return self._frames.leaves[noun.node.end - 1].word in lexicon.UNLIKELY_OBJECTS


def _pass_on_modal(source: Frame, frames: list[Frame], joint: str = "") -> None:
    """Give a verb's modal and negation to the bare infinitives that are joined to it."""
    for frame in frames:
        if source.modal and not frame.auxiliary and frame.verb.label == "VB":
            frame.modal = source.modal
            frame.negation = frame.negation or (None if joint == "but" else source.negation)


def share_among_verbs(clause: Clause, leaves: list[Node]) -> None:
    """Give joined verbs what only one of them has beside it.

    The object of "have mended and will paint it" comes from the right, and the modal of "must not
    sell it; or lend it" from the left.
    """
    pairs = list(pairwise(sorted(clause.frames, key=lambda frame: frame.verb.start)))
    for left, right in pairs:
        _pass_on_modal(left, [right], leaves[right.verb.start - 1].word)
    for left, right in reversed(pairs):
        last = (left.stranded or [left.particle or left.verb])[-1]
        roles = right.objects[-1:] + [role for _, role in right.prepositional if left.stranded]
        roles = [role for role in roles if role.start > right.verb.start]
        if not roles or (left.is_passive and left.auxiliary):
            continue
        if left.stranded:
            left.prepositional.append((last, roles[0]))
        elif left.is_bare and not left.is_passive and not left.particle:
            needs_object = left.verb.word not in lexicon.OFTEN_INTRANSITIVE | lexicon.AUXILIARIES
            between = [leaf.label for leaf in leaves[last.end : right.verb.start]]
            if needs_object and between and between[0] in SEPARATORS and ":" not in between:
                left.objects.append(roles[0])


def add_reported_clause(clause: Clause, leaves: list[Node]) -> None:
    """Give the verb of "The plan, she said, is dead" the clause that it interrupts."""
    aside = clause.node
    if aside.parent and aside.parent.label == "PRN":
        aside = aside.parent
    host = aside.parent if aside.label == "PRN" else None
    while host and host.label not in CLAUSES:
        host = host.parent
    if host is None or clause.own_subject is None:
        return
    inside = range(aside.start, aside.end)
    words = [e for e in leaves[host.start : host.end] if e.label not in PUNCTUATION]
    words = [each for each in words if each.start not in inside]
    for frame in clause.frames[:1]:
        is_open = not (frame.complements or frame.predicate or frame.is_passive)
        takes_clause = frame.verb.word in lexicon.TELLING or not frame.objects
        if words and is_open and takes_clause and frame.verb.word not in lexicon.BE:
            frame.reported.append(Role(host, words[0].start, words[-1].end))


def _before_clauses(phrase: Node, first: Node) -> Role | None:
    """Return the part of a noun phrase that comes before the clauses which modify it."""
    run: list[Node] = []
    for child in phrase.children:
        if child.end > first.start or (run and child.label in _MODIFYING_CLAUSES):
            break
        run.append(child)
    words = without_edge_punctuation(run)
    if not words:
        return None
    nouns = [each for each in words if each.label in _NOUN_PHRASES]
    return Role(nouns[0] if nouns else words[-1], words[0].start, words[-1].end)


def _lacks_subject(clause: Clause) -> bool:
    """Tell whether a clause is an infinitive or a participle without a subject."""
    return clause.subject is None and not clause.is_finite


def _is_stranded(word: Node) -> bool:
    parent = word.parent
    return parent is not None and parent.label == "PP" and word.label in ("IN", "TO", "RP")


def _fill_verb(frame: Frame, filler: Role) -> bool:
    """Make the filler the verb's predicate or object, if the verb has room for one."""
    word = frame.verb.word
    if word in lexicon.COPULAS:
        if frame.predicate is None:
            frame.predicate = filler
            return True
        if frame.clause.own_subject is None:
            frame.clause.subject = filler
        return False
    has_recipient = any(each.word == "to" for each, _ in frame.prepositional)
    takes_two = word in lexicon.DITRANSITIVE and not has_recipient
    room = 2 if takes_two else 0 if word in lexicon.INTRANSITIVE else 1
    if len(frame.objects) + frame.is_passive >= room:
        return False
    frame.objects.append(filler)
    return True


class Control:
    """Gives subjects to the clauses of one tree. They must come parents first."""

    def __init__(self, frames: Frames, gaps: Gaps) -> None:
        self._frames = frames
        self._gaps = gaps
        self._last_conjunct: dict[Node | None, Clause] = {}

    def resolve(self, clause: Clause) -> None:
        """Give the clause a subject, if it has none and a phrase of another clause controls it."""
        node = clause.node
        if clause.subject is None and (earlier := self._earlier_conjunct(clause)):
            clause.subject, clause.is_controlled = earlier.subject, True
            if not clause.is_finite:
                _pass_on_modal(earlier.frames[-1], clause.frames)
        elif clause.subject is None and "IMP" not in node.functions:
            clause.subject, clause.is_controlled = self._controller(clause), True
        above = self._frames.governors.get(node)
        if above and above.verb.label == "MD":  # "ought [to go]"
            for frame in clause.frames:
                frame.modal, frame.negation = above.verb, frame.negation or above.negation
        if not node.is_adverbial and clause.is_finite:
            self._last_conjunct[node.parent] = clause

    def _earlier_conjunct(self, clause: Clause) -> Clause | None:
        """Find the clause that this one continues, where the tree does not join their verbs.

        That is so in "She came, and then [left]" and in "You must not sell it; (b) [lend it]".
        """
        node, leaves = clause.node, self._frames.leaves
        if node.label != "S" or node.is_adverbial or not clause.frames:
            return None
        is_joined = node.parent is not None and node.parent.label == "S"
        first = self._frames.clauses.get(node.children[0])
        earlier = first or (self._last_conjunct.get(node.parent) if is_joined else None)
        if earlier is None or not earlier.is_finite or earlier.node.is_adverbial:
            return None
        if clause.is_finite:
            return earlier if earlier.subject else None
        joint = leaves[min(frame.verb.start for frame in clause.frames) - 1]
        is_item = joint.word == "or" or (joint.label == ":" and joint.word in (")", ".", "-", "•"))
        return earlier if is_item and earlier.frames and earlier.frames[-1].modal else None

    def _controller(self, clause: Clause) -> Role | None:
        node, parent = clause.node, clause.node.parent
        if node.label == "VP" and (noun := self._gaps.antecedent(node)):
            return noun  # "a man [sitting there]"
        if parent is None:
            return None
        if clause.is_finite:  # "The tenant [(i) fails to pay]"
            above = self._frames.clauses.get(parent) if parent.label == "S" else None
            if above is None or node.is_adverbial or "SBJ" in node.functions:
                return None
            first = parent.children[0]
            is_stray = first.label == "NP" and not first.is_adverbial and not above.own_subject
            return Role.of(first) if is_stray else above.subject
        if clause.opener == "TO" and (owner := self._owner(parent)):
            return owner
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

    def _owner(self, phrase: Node) -> Role | None:
        """Find who has, or is given, "a chance [to go]"."""
        frame = self._frames.governors.get(phrase)
        if frame is None or not frame.objects or frame.objects[-1].node is not phrase:
            return None
        if len(frame.objects) > 1:
            return frame.objects[0]
        is_owned = frame.is_passive or frame.verb.word in lexicon.OWNING
        return frame.clause.subject if is_owned else None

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
        if top.label in ("PP", "UCP") or top.is_adverbial:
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

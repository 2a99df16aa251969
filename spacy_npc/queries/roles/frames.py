"""Giving each verb the roles that stand beside it, in its own verb phrase and clause."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from spacy_npc.queries.roles import lexicon
from spacy_npc.queries.roles.nodes import (
    CLAUSES,
    CONJUNCTIONS,
    PAUSES,
    SEPARATORS,
    LinkedTree,
    Node,
    Role,
    without_edge_punctuation,
)

# A noun phrase with any other function tag, such as TMP or PRD, is no object.
_OBJECT_TAGS = frozenset({"NOM", "CLR", "TTL", "DTV", "BNF", "UNF", "ETC", "OBJ", "IO", "PN"})
_COMPLEMENTS = CLAUSES | {"SBAR"}
_PREPOSITIONS = frozenset({"IN", "TO", "RP", "VBG", "VBN"})
_ADVERBS = frozenset({"ADVP", "RB", "RBR", "RBS"})
_ADVERBIAL_TAGS = frozenset({"ADV", "TMP", "LOC", "MNR", "PRP", "DIR", "EXT"})
_FINITE = frozenset({"VBD", "VBZ", "VBP", "MD"})
# The tags that verbs such as "Mix", "like" and "'s" get by mistake.
_MISTAKEN_TAGS = frozenset({"NN", "NNS", "NNP", "JJ", "IN", "POS"})


class Clause:
    """The verbs that share a subject.

    `node` is an S or the like, or a verb phrase that has none, as in "a man [sitting there]".
    `opener` is the tag of its first verb or auxiliary. `own_subject` stands within the clause,
    while `subject` may be moved away or, if `is_controlled`, borrowed from another clause.
    """

    def __init__(self, node: Node, subject: Node | None) -> None:
        self.node = node
        self.own_subject = subject
        self.subject = Role.of(subject) if subject else None
        self.frames: list[Frame] = []
        self.is_controlled = False
        self.opener = ""

    @property
    def is_finite(self) -> bool:
        return self.opener in _FINITE


class _Above(NamedTuple):
    """What a verb inherits: "will", "not" and "be" in "will not be eaten", and shared phrases."""

    auxiliary: str = ""
    modal: Node | None = None
    negation: Node | None = None
    shared: Sequence[Node] = ()


_NOTHING = _Above()


class Frame:
    """One verb with its roles. `stranded` has its prepositions that lack an object."""

    def __init__(self, verb: Node, clause: Clause, above: _Above) -> None:
        self.verb = verb
        self.clause = clause
        self.auxiliary, self.modal, self.negation, _ = above
        self.objects: list[Role] = []
        self.predicate: Role | None = None
        self.complements: list[Node] = []
        self.reported: list[Role] = []  # the clause that ", she said," interrupts
        self.prepositional: list[tuple[Node, Role]] = []
        self.stranded: list[Node] = []
        self.adverbials: list[Node] = []
        self.particle: Node | None = None
        self.is_passive = False
        self.has_manner = False  # as in "did well"

    @property
    def is_bare(self) -> bool:
        """Whether nothing completes the verb."""
        return not (self.objects or self.complements or self.predicate or self.prepositional)


class Frames:
    """A tree's clauses by their nodes, parents first, and its verbs' frames by their leaves."""

    def __init__(self, tree: LinkedTree, is_tagged: bool) -> None:
        self.leaves = tree.leaves
        self.clauses: dict[Node, Clause] = {}
        self.by_verb: dict[Node, Frame] = {}
        # For a verb phrase, its clause. For a phrase that depends on a verb, that verb's frame.
        self.clause_of: dict[Node, Clause] = {}
        self.governors: dict[Node, Frame] = {}
        self._is_tagged = is_tagged
        self._above: dict[Node, _Above | None] = {}  # None: it holds only an auxiliary
        for node in tree.phrases:
            above = self._above.get(node, _NOTHING)
            if above is None:
                continue
            if node not in self.clause_of and (
                node.label == "VP" or node.label in CLAUSES or has_subject(node)
            ):
                self.clause_of[node] = self.clauses[node] = Clause(node, self._subject(node))
                if negation := self._negation_around(self.clauses[node]):
                    above = above._replace(negation=negation)
            if node in self.clause_of:
                self._read(node, self.clause_of[node], above)

    def lone_word(self, phrase: Node | Role) -> str:
        """Return the word of a phrase that has only one, or else an empty string."""
        return self.leaves[phrase.start].word if phrase.end - phrase.start == 1 else ""

    def _subject(self, node: Node) -> Node | None:
        """Find the subject among a clause's children, by its tag or else by its position."""
        family = node.children
        split = next((at for at, child in enumerate(family) if is_predicate(child)), None)
        if split is not None and node.label == "SQ" and _asks_for_subject(node, family[split]):
            return None
        for child in reversed(family):
            if "SBJ" in child.functions:
                return child
        if split is None or node.label == "VP" or "IMP" in node.functions:
            return None
        nearest = family[:split][::-1]
        if node.label in ("SINV", "SQ"):
            nearest = family[split:] + nearest
        return next((each for each in nearest if each.label == "NP" and not each.functions), None)

    def _negation_around(self, clause: Clause) -> Node | None:
        """Find what denies a clause from its subject, or from a phrase that inverts it."""
        node, subject = clause.node, clause.own_subject
        if subject and (found := self._negative_opener(subject)):
            return found
        if node.start and (joint := self.leaves[node.start - 1]).word == "nor":
            return joint
        if node.label == "SINV":  # "At no time did she ask", unlike "In no time she was back"
            fronted = takewhile(lambda each: each is not subject, node.children)
            phrases = (each for each in fronted if each.label in ("PP", "ADVP", "NP"))
            return next(filter(None, map(self._negative_opener, phrases)), None)
        return None

    def _negative_opener(self, phrase: Node) -> Node | None:
        """Return the "no" or the like with which a phrase begins, after any preposition."""
        at = phrase.start
        while at + 1 < phrase.end and self.leaves[at].label in ("IN", "``"):
            at += 1
        if self.leaves[at].word not in lexicon.NEGATIVE_OPENERS or phrase.label in _COMPLEMENTS:
            return None
        following = [leaf.word for leaf in self.leaves[at + 1 : min(at + 3, phrase.end)]] or [""]
        is_amount = following[0] in lexicon.AMOUNTS or following == ["more", "than"]
        is_denial = not is_amount and following[0] not in lexicon.FOCUSING and following[0] != "."
        return self.leaves[at] if is_denial else None

    def _read(self, node: Node, clause: Clause, above: _Above) -> None:
        """Make a frame for each main verb among the children, and note what each VP inherits."""
        auxiliary, modal, negation, inherited = above
        family = [child for child in node.children if child is not clause.own_subject]
        heads = _heads(node, family)
        if not heads:
            self._share_among_clauses(family, above)
            return
        clause.opener = clause.opener or (family[heads[0]].label if family[heads[0]].word else "")
        mains = []
        for at, following in zip(heads, [*heads[1:], None]):
            if following is not None and _is_auxiliary(family, at, following):
                auxiliary = family[at].word
                modal = family[at] if family[at].label == "MD" else modal
            else:
                mains.append(at)
        if node.label == "SINV" and len(mains) == 2 and _is_lone_be(family[mains[1]]):
            auxiliary = family[mains[1]].children[0].word  # "Attached is the file."
            be = family.pop(mains.pop())
            self.clause_of[be], self._above[be] = clause, None
        before, after = family[: mains[0]], family[mains[-1] + 1 :]
        fronted = [*filter(_is_fronted, before), *inherited]
        ending = _shared_ending(node, after)
        negation = negation or self._negation_among(before)
        lead: Sequence[Node] = ()
        for at, following in zip(mains, [*mains[1:], None]):
            head, own = family[at], family[at + 1 : following]
            # What follows the last comma or conjunction goes with the next verb: "and [then] ate".
            cut = len(own) if following is None else _after_last_separator(own)
            own, joint = own[:cut], own[cut:]
            if head.label == "VP":
                between = filter(_is_fronted, own if following is not None else ())
                shared = [*ending, *fronted, *lead, *between]
                self._above[head] = _Above(auxiliary, modal, negation, shared)
                self.clause_of[head] = clause
            else:
                frame = Frame(head, clause, _Above(auxiliary, modal, negation))
                if following is None:
                    self._read_negation_after(frame, own)
                elif family[following].label == "VP" and not _has_separator(own):
                    own.append(family[following])  # "go [get it]"
                is_bare = following is not None and not any(each.children for each in own)
                self._add(frame, own, [*(ending if is_bare else ()), *fronted, *lead])
            if following is not None:
                # "not" covers all of "not eat or drink", but only the first of "not eat but drink".
                words = {each.word for each in own}
                is_carried = auxiliary or negation is above.negation or "and" not in words
                kept = negation if is_carried and "but" not in words else None
                negation = self._negation_among([*own[-1:], *joint]) or kept
                lead = list(filter(_is_fronted, joint))

    def _share_among_clauses(self, family: Sequence[Node], above: _Above) -> None:
        """Give joined clauses what stands before them all, as in "If so, we stay and they go"."""
        first = next((each for each in family if _is_main_clause(each)), None)
        before = family[: family.index(first)] if first else ()
        shared = [each for each in before if each.label == "PP" or _is_adverbial(each)]
        negation = above.negation
        for child in filter(_is_main_clause, family):
            self._above[child] = _Above(negation=negation, shared=[*shared, *above.shared])
            negation = negation if child.label == "SINV" else None

    def _read_negation_after(self, frame: Frame, own: Sequence[Node]) -> None:
        """Find the "not" of "is not cold". That of "agree not to go" is the infinitive's."""
        words = list(takewhile(lambda each: not each.children or each.label == "ADVP", own))
        if frame.verb.word in lexicon.BE:  # "is [not with us]"
            words += self.leaves[frame.verb.end : own[0].end if own else 0][:1]
        if negation := self._negation_among(words):
            clause = next((each for each in own[len(words) :][:1] if each.label == "S"), None)
            if clause and frame.verb.word not in lexicon.AUXILIARIES:
                self._above[clause] = _Above(negation=negation)
            else:
                frame.negation = frame.negation or negation

    def _add(self, frame: Frame, own: Sequence[Node], shared: Sequence[Node]) -> None:
        """Record a verb with the roles of its own dependents, and of those that it shares."""
        verb, subject = frame.verb, frame.clause.own_subject
        self.by_verb[verb] = frame
        frame.clause.frames.append(frame)
        is_existential = subject is not None and self.lone_word(subject) == "there"
        takes_objects = verb.word not in lexicon.COPULAS and not is_existential
        for child in own:
            self._attach(frame, child, takes_objects)
        # In "[came] and [ate] it", only a verb that lacks an object and can have one shares it.
        is_open = not frame.objects and verb.word not in lexicon.INTRANSITIVE
        for child in shared:
            if frame.stranded and _is_object(child) and child.start > verb.start:
                frame.prepositional.append((frame.stranded.pop(), Role.of(child)))
            elif is_open or not _is_object(child):
                self._attach(frame, child, takes_objects)
        frame.is_passive = _is_passive(frame)

    def _attach(self, frame: Frame, node: Node, takes_objects: bool) -> None:
        """Give one dependent of the verb its role, if it has one."""
        label = node.label
        if not node.children and label != "RP" and label not in _ADVERBS:
            return
        self.governors.setdefault(node, frame)
        frame.has_manner |= "MNR" in node.functions
        if label == "PP" and not self._is_subordinate(node, frame.verb):
            _add_prepositions(frame, node)
        if "PRD" in node.functions or (label == "ADJP" and not node.functions):
            frame.predicate = frame.predicate or Role.of(node)
        elif label in ("PRT", "RP") or self._is_particle(frame, node):
            frame.particle = frame.particle or self.leaves[node.start]
        elif _is_adverbial(node) or self._is_subordinate(node, frame.verb):
            if not self._is_only_negation(node):
                frame.adverbials.append(node)
        elif _is_object(node):
            if self._is_time(frame, node):
                frame.adverbials.append(node)
            elif takes_objects:
                frame.objects.append(Role.of(node))
            else:
                frame.predicate = frame.predicate or Role.of(node)
        elif (label in _COMPLEMENTS or label == "VP") and not node.is_adverbial:
            if _is_bare_predicate(node):  # "seems [odd]"
                frame.predicate = frame.predicate or Role.of(node.children[0])
            elif not self._is_comment(node):
                frame.complements.append(node)

    def _is_particle(self, frame: Frame, node: Node) -> bool:
        is_free = frame.particle is None and node.start > frame.verb.start
        return is_free and node.label in _ADVERBS and self.lone_word(node) in lexicon.PARTICLES

    def _is_subordinate(self, node: Node, verb: Node) -> bool:
        """Tell a clause with "because" or the like, even if it has no function tag."""
        if node.label == "PP":
            words = [leaf.word for leaf in self.leaves[node.start : node.start + 3]]
            return words[:2] == ["in", "order"] and words[2:] in (["to"], ["for"], ["that"])
        if node.label != "SBAR":
            return False
        word = self.leaves[node.start].word
        is_fronted = node.start < verb.start and not node.functions
        return word in lexicon.SUBORDINATORS or (is_fronted and word in ("if", "when", "as"))

    def _is_time(self, frame: Frame, node: Node) -> bool:
        """Tell whether a noun phrase that stands where an object might only tells the time."""
        first, last, verb = self.leaves[node.start], self.leaves[node.end - 1], frame.verb.word
        is_period = last.word in lexicon.TIME_NOUNS
        if is_period and verb in lexicon.INTRANSITIVE and verb not in lexicon.COPULAS:
            return True  # "slept ten hours"
        if self._is_tagged or node.end - node.start > 4 or node.child("PP", "SBAR", "VP"):
            return False
        if verb in lexicon.NEEDING_OBJECTS | lexicon.COPULAS and not (
            frame.objects or frame.predicate
        ):
            return False  # "spent last night"
        is_extra = bool(frame.objects) and verb not in lexicon.DITRANSITIVE
        is_dated = last.word in lexicon.DAYS or last.label == "NT" or first.word in lexicon.DAYS
        is_relative = first.word in lexicon.TIME_DETERMINERS and is_period
        return (is_dated and not node.child("NP")) or is_relative or (is_period and is_extra)

    def _is_only_negation(self, node: Node) -> bool:
        return (
            node.end - node.start < 3 and self.leaves[node.start].word in lexicon.NEGATIVE_OPENERS
        )

    def _is_comment(self, clause: Node) -> bool:
        """Tell whether a clause comments on the one before, as in "He lost, which annoyed her"."""
        is_set_off = self.leaves[clause.start - 1].label in PAUSES
        return is_set_off and self.lone_word(clause.children[0]) == "which"

    def _negation_among(self, nodes: Sequence[Node]) -> Node | None:
        """Return the negation, such as "not" or the "no" of "no longer", among the nodes."""
        for node in nodes:
            if node.label in ("RB", "ADVP", "CC", "CONJP") and node.end - node.start < 4:
                words = [leaf.word for leaf in self.leaves[node.start : node.end + 1]] + [""]
                for at in range(node.end - node.start):
                    word, following = words[at : at + 2]
                    is_denial = word in lexicon.NEGATIONS and following not in lexicon.FOCUSING
                    if is_denial or (word, following) == ("no", "longer"):
                        return self.leaves[node.start + at]
        return None


def is_predicate(node: Node) -> bool:
    return node.label == "VP" or node.is_verb or "PRD" in node.functions


def has_subject(node: Node) -> bool:
    return any("SBJ" in child.functions for child in node.children)


def _asks_for_subject(question: Node, verb: Node) -> bool:
    """Tell "Who [broke the window]?" without a verb phrase from "Who [is the owner]?"."""
    if not verb.is_verb or verb.word in lexicon.BE or question.child("VP"):
        return False
    return verb.label != "MD" and bool(question.parent and question.parent.child("WHNP"))


def _heads(node: Node, family: Sequence[Node]) -> list[int]:
    """Return the places of the children that are verbs, "to" or verb phrases."""
    heads = [at for at, each in enumerate(family) if each.label in ("VP", "TO") or each.is_verb]
    if heads or node.label != "VP":
        return heads
    # A word that opens a verb phrase is its verb, even if it was tagged as a noun.
    return [at for at, each in enumerate(family) if each.label in _MISTAKEN_TAGS][:1]


def _has_separator(between: Sequence[Node]) -> bool:
    return any(each.label in SEPARATORS for each in between)


def _after_last_separator(nodes: Sequence[Node]) -> int:
    places = [at for at, each in enumerate(nodes, 1) if each.label in SEPARATORS]
    joints = [at for at in places if nodes[at - 1].label in CONJUNCTIONS]
    return (joints or places or [len(nodes)])[-1]


def _is_main_clause(node: Node) -> bool:
    return node.label in CLAUSES and not node.is_adverbial


def _is_adverbial(node: Node) -> bool:
    """Tell whether a node is an adverb, or does an adverb's work without a preposition."""
    if node.label in _ADVERBS:
        return True
    return node.label != "PP" and not _ADVERBIAL_TAGS.isdisjoint(node.functions)


def _is_auxiliary(family: Sequence[Node], at: int, following: int) -> bool:
    """Tell whether the head at one place only supports the next head, as "has" does "eaten"."""
    word = family[at]
    if word.label in ("MD", "TO"):
        return True
    between = {each.label for each in family[at:following]}
    if word.label == "VP" or "CC" in between:
        return False
    if between & PAUSES and (word.word not in lexicon.AUXILIARIES or "NP" in between):
        return False  # the first of a list: "rent it, [sell it] or [lend it]"
    if family[following].label == "VP":  # Whatever it is, since "has" may be misspelt.
        return word.word not in lexicon.SERIAL
    return word.word in lexicon.AUXILIARIES


def _is_lone_be(phrase: Node) -> bool:
    return len(phrase.children) == 1 and phrase.children[0].word in lexicon.BE


def _is_fronted(node: Node) -> bool:
    """Tell whether a phrase before the verb can fill a role, as in "This I like"."""
    if node.label in ("PP", "S", "SBAR") or _is_adverbial(node):
        return True
    return "TPC" in node.functions or "PRD" in node.functions


def _shared_ending(node: Node, after: Sequence[Node]) -> list[Node]:
    """Return the phrases after the last verb or verb phrase that may fill its roles.

    A noun phrase outside the verb phrase, such as a hashtag, is no object.
    """
    phrases = takewhile(lambda each: each.label not in CONJUNCTIONS, after)
    return [each for each in phrases if node.label == "VP" or each.label != "NP"]


def _is_object(node: Node) -> bool:
    if node.label != "NP" and "NOM" not in node.functions:
        return False
    if node.functions == ("SBJ",):  # wrongly, in a "Who broke [the window]?" without a VP
        return node.parent is not None and node.parent.label == "SQ"
    return _OBJECT_TAGS.issuperset(node.functions) or node.functions == ("TPC",)


def _is_bare_predicate(clause: Node) -> bool:
    only = clause.children[0]
    is_predicative = "PRD" in only.functions or only.label == "ADJP"
    return clause.label == "S" and len(clause.children) == 1 and is_predicative


def _is_passive(frame: Frame) -> bool:
    verb, auxiliary = frame.verb, frame.auxiliary
    if verb.word in lexicon.BE or verb.label not in ("VBN", "VBD"):
        return False
    if not auxiliary:  # a participle on its own, as in "a book written in Latin"
        node = frame.clause.node
        is_modifier = node.label == "VP" and node.parent is not None and node.parent.label == "NP"
        is_active = frame.clause.own_subject and (frame.objects or frame.complements)  # "I seen it"
        return is_modifier or (verb.label == "VBN" and not is_active)
    if auxiliary in ("'s", "s"):  # "is" in "it's made here", but "has" in "she's made it"
        return not (frame.objects or frame.complements or verb.word in lexicon.INTRANSITIVE)
    return auxiliary in lexicon.PASSIVE_AUXILIARIES


def _add_prepositions(frame: Frame, phrase: Node) -> None:
    """Add each preposition of a PP with its object. In "out of", the first word counts."""
    pending: list[tuple[Node, Node | None]] = [(phrase, None)]
    while pending:
        phrase, outer = pending.pop()
        family = without_edge_punctuation(phrase.children)
        places = [at for at, child in enumerate(family) if child.label in _PREPOSITIONS]
        # "for this, and not [for that]" must not read as if the verb had both.
        denied = {after for before, after in pairwise(family) if before.word == "not"}
        inner = [child for child in family if child.label == "PP" and child not in denied]
        if family and family[0].word == "not" and phrase.parent and phrase.parent.label == "PP":
            continue
        if not places:
            pending += [(each, outer) for each in reversed(inner)]
            continue
        # "in or near" has two prepositions, and "due to" one that is tagged as an adjective.
        start = places[0] - (places[0] > 0 and family[places[0] - 1].label == "JJ")
        joined = [family[at] for at in places[1:] if family[at - 1].label in SEPARATORS]
        words = [outer or family[start], *joined]
        rest = without_edge_punctuation(family[places[-1] + 1 :])
        if not rest:
            frame.stranded.append(words[0])
        elif rest[0].label == "PP":
            pending += [(each, words[0]) for each in reversed(inner)]
        else:
            node = next((each for each in rest if each.label in ("NP", "S", "SBAR")), rest[0])
            role = Role.of(node) if node.children else Role(node, node.start, rest[-1].end)
            frame.prepositional += [(word, role) for word in words]

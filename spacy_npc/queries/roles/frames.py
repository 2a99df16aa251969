"""Giving each verb the roles that stand beside it, in its own verb phrase and clause."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from spacy_npc.queries.roles import lexicon
from spacy_npc.queries.roles.nodes import (
    CLAUSES,
    CONJUNCTIONS,
    PAUSES,
    LinkedTree,
    Node,
    Role,
    without_edge_punctuation,
)

# A noun phrase with any other function tag, such as TMP or PRD, is no object.
_OBJECT_TAGS = frozenset({"NOM", "CLR", "TTL", "DTV", "BNF", "UNF", "ETC", "OBJ", "IO", "PN"})
_SEPARATORS = CONJUNCTIONS | PAUSES
_COMPLEMENTS = CLAUSES | {"SBAR"}
_PREPOSITIONS = frozenset({"IN", "TO", "RP", "VBG", "VBN"})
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


class Frame:
    """One verb with its roles. `stranded` has its prepositions that lack an object."""

    def __init__(self, verb: Node, clause: Clause, auxiliary: str, is_negated: bool) -> None:
        self.verb = verb
        self.clause = clause
        self.auxiliary = auxiliary
        self.is_negated = is_negated
        self.objects: list[Role] = []
        self.predicate: Role | None = None
        self.complements: list[Node] = []
        self.prepositional: list[tuple[Node, Role]] = []
        self.stranded: list[Node] = []
        self.particle: Node | None = None
        self.is_passive = False
        self.has_manner = False  # as in "did well"


class _Above(NamedTuple):
    """What a verb phrase inherits: "not" and "be" in "will not be eaten", and shared phrases."""

    clause: Clause
    auxiliary: str = ""
    is_negated: bool = False
    shared: Sequence[Node] = ()


class Frames:
    """A tree's clauses by their nodes, parents first, and its verbs' frames by their leaves."""

    def __init__(self, tree: LinkedTree) -> None:
        self.leaves = tree.leaves
        self.clauses: dict[Node, Clause] = {}
        self.by_verb: dict[Node, Frame] = {}
        # For a verb phrase, its clause. For a phrase that depends on a verb, that verb's frame.
        self.clause_of: dict[Node, Clause] = {}
        self.governors: dict[Node, Frame] = {}
        self._above: dict[Node, _Above] = {}
        for node in tree.phrases:
            above = self._above.get(node)
            is_clause = node.label == "VP" or node.label in CLAUSES or has_subject(node)
            if is_clause and above is None and node not in self.clause_of:
                self.clauses[node] = Clause(node, self._subject(node))
                above = _Above(self.clauses[node])
            if above is not None:
                self.clause_of[node] = above.clause
                self._read(node, above)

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

    def _read(self, node: Node, above: _Above) -> None:
        """Make a frame for each main verb among the children, and note what each VP inherits."""
        clause, auxiliary, is_negated, inherited = above
        family = [child for child in node.children if child is not clause.own_subject]
        heads = _heads(node, family)
        if not heads:
            return
        clause.opener = clause.opener or (family[heads[0]].label if family[heads[0]].word else "")
        mains = []
        for at, following in zip(heads, [*heads[1:], None]):
            if following is not None and _is_auxiliary(family, at, following):
                auxiliary = family[at].word
            else:
                mains.append(at)
        if node.label == "SINV" and len(mains) == 2 and _is_lone_be(family[mains[1]]):
            auxiliary = family[mains[1]].children[0].word  # "Attached is the file."
            self.clause_of[family.pop(mains.pop())] = clause
        before, after = family[: mains[0]], family[mains[-1] + 1 :]
        fronted = [*filter(_is_fronted, before), *inherited]
        shared = [*_shared_ending(node, after), *fronted]
        is_denied = self._negates(before)
        for previous, at, following in zip([None, *mains], mains, [*mains[1:], None]):
            head, own = family[at], family[at + 1 : following]
            if previous is not None:
                # "not" covers all of "not eat or drink", but only the first of "not eat but drink".
                joint = family[previous + 1 : at]
                is_carried = is_denied and any(each.word == "or" for each in joint)
                is_denied = is_carried or self._negates(joint)
            if head.label == "VP":
                self._above[head] = _Above(clause, auxiliary, is_negated or is_denied, shared)
                continue
            frame = Frame(head, clause, auxiliary, is_negated or is_denied)
            if following is None:  # "is not cold"
                frame.is_negated |= self._negates(own, until_phrase=True)
            elif family[following].label == "VP" and not _has_separator(own):
                own.append(family[following])  # "go [get it]"
            is_bare = following is not None and not any(each.children for each in own)
            self._add(frame, own, shared if is_bare else fronted)  # "buy and sell cars"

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
            if is_open or not _is_object(child):
                self._attach(frame, child, takes_objects)
        frame.is_passive = _is_passive(frame)

    def _attach(self, frame: Frame, node: Node, takes_objects: bool) -> None:
        """Give one dependent of the verb its role, if it has one."""
        label = node.label
        if label in ("PRT", "RP"):
            frame.particle = frame.particle or self.leaves[node.start]
        if not node.children:
            return
        self.governors.setdefault(node, frame)
        frame.has_manner |= "MNR" in node.functions
        if label == "PP":
            _add_prepositions(frame, node)
        if "PRD" in node.functions or (label == "ADJP" and not node.functions):
            frame.predicate = frame.predicate or Role.of(node)
        elif _is_object(node):
            is_time = self.leaves[node.end - 1].word in lexicon.TIME_NOUNS
            if not takes_objects:
                frame.predicate = frame.predicate or Role.of(node)
            elif not (is_time and frame.verb.word in lexicon.INTRANSITIVE):  # "slept ten hours"
                frame.objects.append(Role.of(node))
        elif (label in _COMPLEMENTS or label == "VP") and not node.is_adverbial:
            if _is_bare_predicate(node):  # "seems [odd]"
                frame.predicate = frame.predicate or Role.of(node.children[0])
            elif not self._is_comment(node):
                frame.complements.append(node)

    def _is_comment(self, clause: Node) -> bool:
        """Tell whether a clause comments on the one before, as in "He lost, which annoyed her"."""
        is_set_off = self.leaves[clause.start - 1].label in PAUSES
        return is_set_off and self.lone_word(clause.children[0]) == "which"

    def _negates(self, nodes: Sequence[Node], until_phrase: bool = False) -> bool:
        """Tell whether one of the nodes is a negation, such as "not" or "no longer"."""
        for node in nodes:
            if node.label in ("RB", "ADVP", "CC", "CONJP") and node.end - node.start < 4:
                words = [leaf.word for leaf in self.leaves[node.start : node.end + 1]]
                for word, following in zip(words[: node.end - node.start], [*words[1:], ""]):
                    if word in lexicon.NEGATIONS and following not in lexicon.FOCUSING:
                        return True
                    if (word, following) == ("no", "longer"):
                        return True
            elif until_phrase and node.children:
                break
        return False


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
    return any(each.label in _SEPARATORS for each in between)


def _is_auxiliary(family: Sequence[Node], at: int, following: int) -> bool:
    """Tell whether the head at one place only supports the next head, as "has" does "eaten"."""
    word = family[at]
    if word.label in ("MD", "TO"):
        return True
    if word.label == "VP" or any(each.label == "CC" for each in family[at:following]):
        return False
    if family[following].label == "VP":  # Whatever it is, since "has" may be misspelt.
        return word.word not in lexicon.SERIAL
    return word.word in lexicon.AUXILIARIES


def _is_lone_be(phrase: Node) -> bool:
    return len(phrase.children) == 1 and phrase.children[0].word in lexicon.BE


def _is_fronted(node: Node) -> bool:
    """Tell whether a phrase before the verb can fill a role, as in "This I like"."""
    if node.label in ("PP", "S", "SBAR"):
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
    """Add each preposition of a PP with its object. Of several, as in "out of", the last counts."""
    pending = [phrase]
    while pending:
        family = without_edge_punctuation(pending.pop().children)
        inner = [child for child in family if child.label == "PP"]
        words = [at for at, child in enumerate(family) if child.label in _PREPOSITIONS]
        rest = without_edge_punctuation(family[words[-1] + 1 :]) if words else ()
        if words and not rest:
            frame.stranded.append(family[words[-1]])
        elif rest and rest[0].label != "PP":
            node = next((each for each in rest if each.label in ("NP", "S", "SBAR")), rest[0])
            role = Role.of(node) if node.children else Role(node, node.start, rest[-1].end)
            frame.prepositional.append((family[words[-1]], role))
        else:
            pending += reversed(inner)

"""Propositions: each verb of a tree with its subject, objects and other roles, as spaCy objects."""

from dataclasses import dataclass

from spacy.tokens import Span, Token

from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.queries.roles import Roles
from spacy_npc.queries.roles.frames import Frame
from spacy_npc.queries.roles.nodes import Node, Role
from spacy_npc.trees.functions import functions_of
from spacy_npc.trees.tree import Child


@dataclass(frozen=True, slots=True)
class Proposition:
    """One verb with its roles: who did what to whom.

    A role is found wherever it stands in the sentence. One that the sentence does not express is
    None or empty.

    Attributes:
        verb: The verb. It may be a copula such as "is", but is never an auxiliary.
        subject: The grammatical subject. For a passive, that is what was acted on.
        objects: The noun phrase objects, an indirect one first.
        predicate: What a copula or a verb such as "seem" says of the subject.
        complements: The clauses that complete the verb, such as "to call" in "promised to call".
        prepositional: Each of the verb's prepositions with its object, a passive's agent included.
        particle: The "up" of "gave up".
        is_negated: Whether "not", "never" or the like denies this verb.
        is_passive: Whether the verb is in the passive voice.

    Example:
        >>> met, keeps = nlp("I met a woman who keeps bees.")._.parse.propositions
        >>> keeps.subject, keeps.verb, keeps.objects
        (a woman, keeps, (bees,))
    """

    verb: Token
    subject: Span | None
    objects: tuple[Span, ...]
    predicate: Span | None
    complements: tuple[Span, ...]
    prepositional: tuple[tuple[Token, Span], ...]
    particle: Token | None
    is_negated: bool
    is_passive: bool


def propositions_within(sentence: Sentence, roles: Roles, node: Child) -> tuple[Proposition, ...]:
    """Return the proposition of each verb below a node, or say what the pipeline lacks."""
    doc = sentence.doc
    if not roles.is_english:
        raise NpcError(
            f"Propositions are found by rules for English, and this Doc's language is "
            f"'{doc.lang_}'. Use an English pipeline, or read `clauses` with their `subject`, "
            "`verb` and `objects`, which need only Penn Treebank style labels."
        )
    frames = roles.frames_within(roles.node(node))
    # An assigned tree may rightly have no tags, as for "Sit down", so the Doc's others count too.
    trees = (
        (placed.analysis.best for placed in storage.read_all(doc)) if not roles.is_tagged else ()
    )
    if frames and not roles.is_tagged and not any(any(functions_of(tree)) for tree in trees):
        raise NpcError(
            f"Propositions need function tags, such as NP-SBJ, and the tree of "
            f"{sentence.describe()} has none. Add nlp.add_pipe('npc_functions') after the "
            "parser, or call that component on a Doc whose trees you assigned."
        )
    return tuple([_proposition(sentence, frame) for frame in frames])


def _proposition(sentence: Sentence, frame: Frame) -> Proposition:
    doc, tokens = sentence.doc, sentence.tokens

    def span(role: Role | Node) -> Span:
        return Span(doc, tokens[role.start], tokens[role.end - 1] + 1)

    subject, predicate, particle = frame.clause.subject, frame.predicate, frame.particle
    in_order = sorted(frame.prepositional, key=lambda pair: pair[0].start)
    return Proposition(
        doc[tokens[frame.verb.start]],
        span(subject) if subject else None,
        tuple(map(span, frame.objects)),
        span(predicate) if predicate else None,
        tuple(map(span, frame.complements)),
        tuple([(doc[tokens[word.start]], span(role)) for word, role in in_order]),
        doc[tokens[particle.start]] if particle else None,
        frame.is_negated,
        frame.is_passive,
    )

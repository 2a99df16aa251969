"""Propositions: each verb of a tree with its subject, objects and other roles, as spaCy objects."""

from dataclasses import dataclass, fields
from typing import Any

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
        is_negated: Whether there is a `negation`.
        is_passive: Whether the verb is in the passive voice.
        modal: The "may" of "may have left".
        negation: The word that denies the verb: "not" or "never" beside it, "nobody" or "no" in
            its subject, or the "no" of "at no time did she ask".
        adverbials: Time phrases, adverbs, and clauses with "if", "because" and the like.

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
    modal: Token | None
    negation: Token | None
    adverbials: tuple[Span, ...]

    def to_json(self) -> dict[str, Any]:
        """Return the attributes as plain data, for a DataFrame or a web service.

        Each Token or Span is a dict of its "text", its character offsets "start" and "end", and
        "start_token" and "end_token". A pair in `prepositional` has "preposition" and "object".
        """
        data = {each.name: _plain(getattr(self, each.name)) for each in fields(self)}
        data["prepositional"] = [{"preposition": a, "object": b} for a, b in data["prepositional"]]
        return data


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    span = value.doc[value.i : value.i + 1] if isinstance(value, Token) else value
    if not isinstance(span, Span):
        return value
    offsets = {"start": span.start_char, "end": span.end_char}
    return {"text": span.text, **offsets, "start_token": span.start, "end_token": span.end}


def propositions_within(sentence: Sentence, roles: Roles, node: Child) -> tuple[Proposition, ...]:
    """Return the proposition of each verb below a node, or say what the pipeline lacks."""
    doc = sentence.doc
    if not roles.is_english:
        raise NpcError(
            f"Propositions are found by rules for English, and this Doc's language is "
            f"'{doc.lang_}'. Use an English pipeline, or find the roles with `tregex` patterns."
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

    def token(word: Node) -> Token:
        return doc[tokens[word.start]]

    subject, predicate = frame.clause.subject, frame.predicate
    in_order = sorted(frame.prepositional, key=lambda pair: pair[0].start)
    return Proposition(
        verb=token(frame.verb),
        subject=span(subject) if subject else None,
        objects=tuple(map(span, frame.objects)),
        predicate=span(predicate) if predicate else None,
        complements=(*map(span, frame.complements), *map(span, frame.reported)),
        prepositional=tuple([(token(word), span(role)) for word, role in in_order]),
        particle=token(frame.particle) if frame.particle else None,
        is_negated=frame.negation is not None,
        is_passive=frame.is_passive,
        modal=token(frame.modal) if frame.modal else None,
        negation=token(frame.negation) if frame.negation else None,
        adverbials=tuple(map(span, sorted(frame.adverbials, key=lambda each: each.start))),
    )

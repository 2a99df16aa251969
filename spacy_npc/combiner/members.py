"""The parsers that take part in a combination: their weights, and the maps of their labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import NamedTuple, TypeAlias

from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.tree import Bracket, numbered

# One sentence's analysis by each member, or one member's of each sentence. None is a failure.
Row: TypeAlias = Sequence[Analysis | None]
Column: TypeAlias = Row
LabelMap: TypeAlias = Mapping[str, str | None]

# A member that makes half as many errors weighs eight times as much.
_STEEPNESS = 3
_LEAST_ERROR = 0.02
# The bundled parsers never write this label, so it would come and go with the winning member.
_BUNDLED_SCHEME: LabelMap = {"NML": None}


class Ensemble(NamedTuple):
    """The analyses of the members that parsed one sentence, and those members' weights.

    `unrated` has the places of the members whose weight is not known. It is 1, or in training the
    one that a model should learn to guess. `reference` is the place of our own parser, whose
    probabilities are a fair yardstick. `mapped_away` has labels that a model must not add.
    """

    analyses: Sequence[Analysis]
    weights: Sequence[float]
    threshold: float = 0.5
    unrated: Sequence[int] = ()
    reference: int | None = None
    mapped_away: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Member:
    """One parser in a combination.

    `strength` is its F1 from 0 to 1, if that is known, and `weight` is one that the user gave.
    It `is_ours` if it is an `npc_parser`, and `is_added` if the combiner brought it along.
    """

    name: str
    strength: float | None = None
    weight: float | None = None
    label_map: LabelMap = field(default_factory=dict, hash=False)
    is_ours: bool = False
    is_added: bool = False
    is_tuned: bool = False


def weigh(members: Sequence[Member], steepness: float = _STEEPNESS) -> list[float | None]:
    """Return each member's weight, or None where nothing is known that could set it.

    A given weight is final, and the others follow the strengths: the strongest member weighs 1.
    One strength alone says nothing. Once any weight is given, a member without either weighs 1.
    """
    errors = [None if m.strength is None else max(1 - m.strength, _LEAST_ERROR) for m in members]
    known = list(filter(None, errors))
    default = 1.0 if any(each.weight is not None for each in members) else None
    derived = (
        float(f"{(min(known) / error) ** steepness:.3g}") if error and known[1:] else default
        for error in errors
    )
    return [own if each.weight is None else each.weight for each, own in zip(members, derived)]


def mapped(rows: Iterable[Row], members: Sequence[Member]) -> list[Row]:
    """Apply the members' label maps, and the scheme of a bundled parser that is among them."""
    has_bundled = len(members) > 1 and any(m.is_ours and not m.is_tuned for m in members)
    maps = [{**(_BUNDLED_SCHEME if has_bundled else {}), **each.label_map} for each in members]
    return [[map_labels(a, own) if a and own else a for a, own in zip(row, maps)] for row in rows]


def make_ensembles(
    rows: Iterable[Row], members: Sequence[Member], threshold: float = 0.5
) -> list[Ensemble]:
    """Turn the members' analyses of each sentence into what every method of combining takes.

    A member is left out where it failed. One that weighs 0 is heard only where all the rest did.
    """
    weights = weigh(members)
    mapped_away = frozenset(label for each in members for label in each.label_map)
    ours = [at for at, each in enumerate(members) if each.is_ours]
    ours.sort(key=lambda at: -(weights[at] or 0))
    ensembles = []
    for row in mapped(rows, members):
        parsed = {at: analysis for at, analysis in enumerate(row) if analysis}
        heard = [at for at in parsed if weights[at] != 0] or list(parsed)
        ensembles.append(
            Ensemble(
                [parsed[at] for at in heard],
                [weights[at] or 1.0 for at in heard],
                threshold,
                unrated=[place for place, at in enumerate(heard) if weights[at] is None],
                reference=next((heard.index(at) for at in ours if at in heard), None),
                mapped_away=mapped_away,
            )
        )
    return ensembles


def check_weights(weights: Sequence[float]) -> None:
    """Refuse weights that cannot share out a vote."""
    for weight in weights:
        if not isinstance(weight, Real) or not math.isfinite(weight) or weight < 0:
            raise NpcError(f"{weight!r} cannot be a weight. Give a finite number, 0 or more.")
    if not any(weights):
        raise NpcError("No member has any weight. Give at least one a weight above 0.")


def check_threshold(threshold: float) -> None:
    """Refuse a threshold that is no confidence."""
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise NpcError(f"{threshold!r} cannot be a threshold. Give a number from 0 to 1.")


def without_functions(analysis: Analysis) -> Analysis:
    """Cut the function tags, such as the SBJ of `NP-SBJ`, from an analysis's labels and tags."""
    bare = {label: strip_function_tags(label) for label, _, _ in analysis.brackets}
    trees = (c._replace(tags=tuple(map(strip_function_tags, c.tags))) for c in analysis.nbest)
    changed = {label: new for label, new in bare.items() if new != label}
    return map_labels(replace(analysis, nbest=tuple(trees)), changed)


def map_labels(analysis: Analysis, mapping: Mapping[str, str | None]) -> Analysis:
    """Rename phrases, or splice out those that map to None.

    Brackets that become alike pool their probability, unless one tree holds both: then they are
    a repeated label.
    """
    if not any(label in mapping for label, _, _ in analysis.brackets):
        return analysis
    renamed: dict[int, Bracket] = {
        node: (new, start, end)
        for node, (label, start, end) in enumerate(analysis.brackets)
        if (new := mapping.get(label, label)) is not None
    }
    places: dict[tuple[Bracket, int], int] = {}
    repeats = [repeat for _, repeat in numbered(analysis.brackets)]
    nbest = []
    for probability, tags, nodes in analysis.nbest:
        kept = [node for node in nodes if node in renamed]
        keys = numbered(renamed[node] for node in kept)
        for node, (_, repeat) in zip(kept, keys):
            repeats[node] = max(repeats[node], repeat)
        new_nodes = tuple(places.setdefault(key, len(places)) for key in keys)
        nbest.append(RankedTree(probability, tags, new_nodes))
    pooled = dict.fromkeys(places, 0.0)
    for node, bracket in renamed.items():
        key = bracket, repeats[node]
        probability = 1.0 if analysis.probabilities is None else analysis.probabilities[node]
        pooled[key] = min(1.0, pooled.get(key, 0.0) + probability)
    best = analysis.nbest[0].nodes
    return Analysis(
        analysis.words,
        tuple(bracket for bracket, _ in pooled),
        None if analysis.probabilities is None else tuple(pooled.values()),
        tuple(nbest),
        analysis.heads and tuple(h for h, node in zip(analysis.heads, best) if node in renamed),
    )

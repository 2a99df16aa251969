"""Which of the parsers in a pipeline, or on a Doc, are a combiner's members."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_npc.benepar import stock
from spacy_npc.bundled import describe_bundled_parsers
from spacy_npc.combiner.members import LabelMap, Member, check_weights
from spacy_npc.components.factories import MEMBER_MARK
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.errors import NpcError, warn

PARSER_FACTORY = "npc_parser"
# On the scale of our parsers' strengths: benepar is reported to make a ninth fewer errors on MCTB
# than `accurate` does, and its large model a fifth fewer again on the Penn Treebank.
_PUBLISHED = {"benepar_en3": 0.931, "benepar_en3_wsj": 0.931, "benepar_en3_large": 0.944}


def member_of(name: str, component: Any, model: str = "") -> Member:
    """Describe a component by what it carries. `model` names its benepar model, if it has one."""
    published = _PUBLISHED.get(Path(getattr(component, "model_name", model)).name)
    strength = getattr(component, "strength", published)
    if strength is not None and not 0 <= strength <= 1:
        raise NpcError(f"'{name}' has the strength {strength}. Give its F1 from 0 to 1.")
    return Member(
        name,
        strength,
        is_ours=isinstance(component, ShiftReduceParser),
        is_tuned=getattr(component, "is_tuned", False),
    )


def parsers_before(nlp: Language, combiner: Any) -> dict[str, Member]:
    """Describe the components that are known to parse, and come before a combiner."""
    found = {}
    for name, component in nlp.components:
        if component is combiner:  # by identity, since `add_pipe(source=...)` renames it
            break
        meta = nlp.get_pipe_meta(name)
        if meta.factory == stock.FACTORY:
            found[name] = member_of(name, component, nlp.get_pipe_config(name)["model"])
        elif MEMBER_MARK in meta.assigns or hasattr(component, "strength"):
            found[name] = member_of(name, component)
    return found


@dataclass(frozen=True, kw_only=True)
class Roster:
    """All that a combiner has been told of its members, by its config, training and saved files.

    With `is_fixed`, its model reads only the members that it was `trained_on`, in their order.
    `strengths` were measured on gold trees, and `saved` were its members when it was saved.
    """

    chosen: Sequence[str] | None
    weights: Mapping[str, float]
    label_maps: Mapping[str, LabelMap]
    trained_on: Sequence[str] | None = None
    is_fixed: bool = False
    strengths: Mapping[str, float] = field(default_factory=dict)
    saved: Sequence[str] = ()

    @property
    def listed(self) -> Sequence[str] | None:
        """The only members that may take part, or None if any may."""
        return self.trained_on if self.is_fixed and self.trained_on else self.chosen

    def describe(self, member: Member) -> Member:
        """Add what is known here to what a member carries itself."""
        return replace(
            member,
            strength=self.strengths.get(member.name, member.strength),
            weight=self.weights.get(member.name),
            label_map=self.label_maps.get(member.name, {}),
        )

    def resolve(
        self, combiner: str, nlp: Language, expected: Sequence[str], present: Sequence[Member]
    ) -> tuple[Member, ...]:
        """Choose among the parsers that are `present` on a Doc, and report those that are not.

        `expected` names the parsers of the pipeline.
        """
        by_name = {each.name: each for each in present}
        self._check_names(combiner, nlp, [*expected, *by_name])
        names = self.listed or list(dict.fromkeys([*expected, *by_name]))
        members = tuple(
            self.describe(by_name[name])
            for name in names
            if name in by_name and (name not in nlp.disabled or by_name[name].is_added)
        )
        if not members and set(names) <= set(nlp.disabled):
            cause = "all are disabled" if names else "it adds no bundled parser"
            if self.trained_on:
                cause = f"it was trained on {', '.join(self.trained_on)}"
            raise NpcError(
                f"'{combiner}' has no members: {cause}. Put a trained npc_parser, an npc_benepar "
                f"or a component that sets doc._.parses before it. {describe_bundled_parsers()}"
            )
        if members:
            check_weights([self.weights.get(name, 1) for name in names])
        for name in (each.name for each in members if each.is_added and each.name in expected):
            warn(f"'{name}' has not run before '{combiner}', so the bundled parser stands in.")
        wanted = [*names, *([] if self.chosen else [*by_name, *self.saved])]
        for name in sorted({*wanted} - {each.name for each in members}):
            cause = "it put no trees on the Doc"
            if name in nlp.disabled:
                cause = "it is disabled"
            elif name in by_name:
                cause = f"it was trained on {', '.join(names)} only"
            elif name in nlp.pipe_names and nlp.get_pipe_meta(name).factory == stock.FACTORY:
                cause = "stock benepar components overwrite each other's trees, so use npc_benepar"
            warn(f"'{combiner}' leaves out its member '{name}': {cause}.")
        return members

    def _check_names(self, combiner: str, nlp: Language, earlier: Sequence[str]) -> None:
        """Refuse names that are misspelt, come too late, or do not fit the model."""
        known = dict.fromkeys([*nlp.component_names, *earlier])
        fixed = {*(self.trained_on or ())} if self.is_fixed else set()
        if fixed and (fixed != {*self.chosen} if self.chosen else not fixed <= known.keys()):
            raise NpcError(
                f"'{combiner}' was trained on the members {', '.join(self.listed or ())}, and is "
                f"given {', '.join(self.chosen or earlier) or 'none'}. Put those parsers before it "
                "under those names, or train a combiner on the members that you have."
            )
        settings = {"members": self.chosen, "weights": self.weights, "label_maps": self.label_maps}
        for setting, names in settings.items():
            for name in names or ():
                if name not in [*known, *self.saved, *(self.trained_on or ())]:
                    raise NpcError(
                        f"'{name}', in the {setting} of '{combiner}', is not in the pipeline and "
                        "has put no trees in doc._.parses. Add it earlier, or correct the name. "
                        f"These are known: {', '.join(known)}."
                    )
        order = nlp.component_names
        later = order[order.index(combiner) :] if combiner in order else []
        for name in {*later}.intersection(self.chosen or ()).difference(earlier):
            raise NpcError(
                f"The member '{name}' does not come before '{combiner}' in the pipeline, so it "
                f"has no trees yet. Add it with before='{combiner}'."
            )

"""Which components of a pipeline are a combiner's members."""

from collections.abc import Sequence
from typing import NamedTuple

from spacy.language import Language

from spacy_npc.benepar import stock as stock_benepar
from spacy_npc.components.factories import MEMBER_MARK
from spacy_npc.errors import NpcError

PARSER_FACTORY = "npc_parser"


class FoundMembers(NamedTuple):
    """The members that the pipeline shows. Others may turn up on a Doc."""

    names: list[str]
    disabled: list[str]
    stock_benepars: list[str]
    needs_bundled_parser: bool

    def why_absent(self, name: str) -> str:
        """Explain why a member has no trees on a Doc."""
        if name in self.disabled:
            return "it is disabled"
        if name in self.stock_benepars[:-1]:
            return "stock benepar components overwrite each other's trees, so use npc_benepar"
        return "it is disabled, or put no trees on the Doc"


def components_before(nlp: Language, combiner: str) -> list[str]:
    """List the components that come before the combiner."""
    components = nlp.component_names
    return components[: components.index(combiner)] if combiner in components else components


def find_members(
    nlp: Language, combiner: str, chosen: Sequence[str] | None, *, may_add_parser: bool
) -> FoundMembers:
    """Find the `chosen` members, or else all the parsers that come before the combiner."""
    before = components_before(nlp, combiner)
    factories = {name: nlp.get_pipe_meta(name).factory for name in before}
    needs_bundled_parser = False
    if chosen is None:
        names = [
            name
            for name in before
            if factories[name] == stock_benepar.FACTORY
            or MEMBER_MARK in nlp.get_pipe_meta(name).assigns
        ]
        needs_bundled_parser = may_add_parser and PARSER_FACTORY not in factories.values()
    else:
        names = list(chosen)
    for name in names:
        if name not in before and name in nlp.component_names:
            raise NpcError(
                f"The member '{name}' does not come before '{combiner}' in the pipeline, so it "
                f"has no trees yet. Add it with before='{combiner}'."
            )
    disabled = [name for name in before if name in nlp.disabled and (not chosen or name in chosen)]
    stock = [name for name in before if factories[name] == stock_benepar.FACTORY]
    return FoundMembers(
        names, disabled, [name for name in stock if name not in nlp.disabled], needs_bundled_parser
    )

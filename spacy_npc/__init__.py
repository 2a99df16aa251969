"""Constituency parsing for spaCy.

The public surface is the names below, the registered factories and functions, the `_.parse` and
`_.parses` extensions and the `spacy-npc` command. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spacy_npc.errors import NpcError, NpcWarning

if TYPE_CHECKING:
    from spacy_npc.pipeline.benepar_extensions import (
        NonConstituentException,
        enable_benepar_extensions,
    )
    from spacy_npc.pipeline.constituents import Constituent, smallest_constituent
    from spacy_npc.pipeline.function_member import member
    from spacy_npc.pipeline.glossary import explain

__all__ = [
    "Constituent",
    "NonConstituentException",
    "NpcError",
    "NpcWarning",
    "enable_benepar_extensions",
    "explain",
    "member",
    "smallest_constituent",
]

# Imported on demand, since they bring in spaCy, which most subcommands do without.
_HOMES = {
    "Constituent": "constituents",
    "NonConstituentException": "benepar_extensions",
    "enable_benepar_extensions": "benepar_extensions",
    "explain": "glossary",
    "member": "function_member",
    "smallest_constituent": "constituents",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spacy_npc' has no attribute {name!r}")
    return getattr(import_module(f"spacy_npc.pipeline.{_HOMES[name]}"), name)

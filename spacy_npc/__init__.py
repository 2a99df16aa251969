"""Constituency parsing for spaCy.

The public surface is the names below, the registered factories and functions, the `_.parse` and
`_.parses` extensions and the `spacy-npc` command. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spacy_npc.errors import NpcError, NpcWarning

if TYPE_CHECKING:
    from spacy_npc.pipeline.constituents import Constituent

__all__ = ["Constituent", "NpcError", "NpcWarning"]

# Imported on demand, since they bring in spaCy, which most subcommands do without.
_HOMES = {"Constituent": "spacy_npc.pipeline.constituents"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spacy_npc' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

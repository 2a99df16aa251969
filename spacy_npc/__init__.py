"""Constituency parsing for spaCy.

The public surface is the names below, the registered factories and functions, the `_.parse` and
`_.parses` extensions and the `spacy-npc` command. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spacy_npc.about import __version__ as __version__
from spacy_npc.errors import NpcError, NpcWarning

if TYPE_CHECKING:
    from spacy_npc.api import combine, evaluate
    from spacy_npc.benepar.extensions import (
        NonConstituentException,
        enable_benepar_extensions,
    )
    from spacy_npc.components.outside_parsers import member
    from spacy_npc.doc.constituents import Constituent, smallest_constituent
    from spacy_npc.doc.glossary import explain

__all__ = [
    "Constituent",
    "NonConstituentException",
    "NpcError",
    "NpcWarning",
    "combine",
    "enable_benepar_extensions",
    "evaluate",
    "explain",
    "member",
    "smallest_constituent",
]

# Imported on demand, since they bring in spaCy, which most subcommands do without.
_HOMES = {
    "Constituent": "doc.constituents",
    "NonConstituentException": "benepar.extensions",
    "enable_benepar_extensions": "benepar.extensions",
    "combine": "api",
    "evaluate": "api",
    "explain": "doc.glossary",
    "member": "components.outside_parsers",
    "smallest_constituent": "doc.constituents",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spacy_npc' has no attribute {name!r}")
    return getattr(import_module(f"spacy_npc.{_HOMES[name]}"), name)

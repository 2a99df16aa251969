"""Register the extensions, whose code is imported only when one is first used.

spaCy imports this module for every pipeline, whether or not it has one of our components.
"""

from functools import partial
from typing import Any

from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab

from spacy_npc.errors import NpcError

# The Token extension in which trees are stored.
STORE = "npc_trees"

# The getter and setter of each, by their names in `doc_trees`.
_EXTENSIONS: list[tuple[Any, str, dict[str, str]]] = [
    (Doc, "parse", {"getter": "get_doc_parse", "setter": "set_doc_parse"}),
    (Doc, "parses", {"getter": "MemberTrees", "setter": "set_doc_parses"}),
    (Span, "parse", {"getter": "get_span_parse"}),
    (Token, "parse", {"getter": "get_token_parse"}),
]


def register_extensions(*, required: bool = True) -> None:
    """Register the extensions. A name that is taken stays so, which is an error if `required`."""
    Token.set_extension(STORE, default=None, force=True)
    for owner, name, accessors in _EXTENSIONS:
        if not owner.has_extension(name):
            owner.set_extension(name, **{k: partial(_call, v) for k, v in accessors.items()})
        elif required and getattr(owner.get_extension(name)[2], "func", None) is not _call:
            raise NpcError(
                f"{owner.__name__}._.{name} is already registered by other code, and spacy_npc "
                "needs that name for its trees. Rename the other extension or, if you do not need "
                f"its values, call {owner.__name__}.remove_extension('{name}') first."
            )


def provide_noun_chunks(vocab: Vocab) -> Any:
    """Have `doc.noun_chunks` give ours for this Vocab's Docs, unless they have dependencies."""
    own: Any = vocab.get_noun_chunks
    if getattr(own, "func", None) is not _call:
        vocab.get_noun_chunks = partial(_call, "get_noun_chunks", own)
    return vocab.get_noun_chunks


def _call(accessor: str, *arguments: Any) -> Any:
    from spacy_npc.doc import doc_trees

    return getattr(doc_trees, accessor)(*arguments)

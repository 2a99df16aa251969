import pytest
import spacy
from spacy.tokens import Doc, Span, Token

from spacy_npc import NpcError
from spacy_npc.doc.extensions import register_extensions


@pytest.mark.parametrize("owner", [Doc, Span, Token])
@pytest.mark.parametrize("kind", [{"default": "theirs"}, {"getter": lambda _: "theirs"}])
def test_another_packages_extension_is_not_overwritten(owner, kind):
    nlp = spacy.blank("en")
    owner.set_extension("parse", force=True, **kind)
    try:
        register_extensions(required=False)
        with pytest.raises(NpcError, match=rf"{owner.__name__}\._\.parse"):
            nlp.add_pipe("npc_parser")
        doc = nlp("Owls")
        assert {Doc: doc, Span: doc[:], Token: doc[0]}[owner]._.parse == "theirs"
    finally:
        owner.remove_extension("parse")
        register_extensions()

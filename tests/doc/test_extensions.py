import pytest
import spacy
from spacy.tokens import Doc, Span, Token

from spacy_npc import NpcError
from spacy_npc.doc.extensions import register_extensions
from spacy_npc.doc.sentences import sentences_of
from spacy_npc.doc.storage import annotate
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from tests.helpers import BLANK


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


def test_code_written_for_spacy_works(english):
    doc = english("She has said that\nthe cats and dogs are not here. Cats and dogs")
    expected = "PRON AUX VERB SCONJ SPACE DET NOUN CCONJ NOUN AUX PART ADV PUNCT NOUN CCONJ NOUN"
    assert [token.pos_ for token in doc] == expected.split()
    assert [chunk.text for chunk in doc[:9].noun_chunks] == ["She", "the cats", "dogs"]
    assert str(doc[6].morph) == "Number=Plur"
    assert doc[-3:]._.parse.head.text == "Cats"
    again = Doc(english.vocab).from_bytes(doc.to_bytes())
    assert [chunk.text for chunk in again.noun_chunks] == [c.text for c in doc._.parse.noun_chunks]


def test_what_another_component_provides_is_kept(english):
    given = {"pos": ["PROPN", "", ""], "heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "dep"]}
    doc = english(Doc(english.vocab, words=["Owls", "catch", "mice"], **given))
    assert [token.pos_ for token in doc] == ["PROPN", "VERB", "NOUN"]
    assert [chunk.text for chunk in doc.noun_chunks] == ["Owls"]


def test_a_later_tree_replaces_only_our_own_coarse_tags():
    doc = Doc(BLANK.vocab, words=["Owls", "hunt"], sent_starts=[True, False])
    for tree in ("(NP (NNS Owls) (NN hunt))", "(S (NNP Owls) (VBP hunt))"):
        annotate(doc, sentences_of(doc), [Analysis.from_tree(parse_tree(tree))])
        doc[0].pos_ = "X" if tree.startswith("(NP") else doc[0].pos_
    assert [token.pos_ for token in doc] == ["X", "VERB"]

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

TEXT = "The dogs ran home"


def behind_a_tagger_of_nouns(factory, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("dogs"), {"tags": ["NN"]})])
    nlp.add_pipe(factory, config={"pretrained": "fast", **config})
    return nlp


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner"])
def test_a_trained_taggers_tags_stay_on_the_tokens_and_out_of_the_tree(factory, tmp_path):
    blank = spacy.blank("en")
    blank.add_pipe(factory, config={"pretrained": "fast"})
    nlp = behind_a_tagger_of_nouns(factory)
    nlp.to_disk(tmp_path)
    for doc in (nlp(TEXT), spacy.load(tmp_path)(TEXT)):
        assert [token.tag_ for token in doc] == ["NN"] * 4
        assert str(doc._.parse) == str(blank(TEXT)._.parse)
        assert "(VBD ran)" in str(doc._.parse)


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner"])
def test_tags_bind_when_asked_or_when_they_came_with_the_doc(factory):
    assert "(NN ran)" in str(behind_a_tagger_of_nouns(factory, use_tags=True)(TEXT)._.parse)
    nlp = behind_a_tagger_of_nouns(factory)
    nlp.disable_pipe("tagger")
    assert "(NN ran)" in str(nlp(Doc(nlp.vocab, TEXT.split(), tags=["NN"] * 4))._.parse)

"""How `npc_sentences` behaves in a pipeline. `test_sentence_boundaries.py` has where it cuts."""

import random
import unicodedata

import pytest
import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

import spacy_npc
from spacy_npc import NpcError
from spacy_npc.components.sentences import MOST_WORDS

SMALL = {"word_width": 16, "spelling_width": 16, "lstm_width": 16, "depth": 1, "dropout": 0.0}


def pipeline(lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("npc_sentences", config=config)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


@pytest.fixture(scope="module")
def parser():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner", config={"pretrained": "fast"})
    nlp.add_pipe("npc_functions")
    return nlp


def sentences(doc):
    return [sentence.text.strip() for sentence in doc.sents]


def words(doc):
    return [token.text for token in doc if not token.is_space]


def test_set_starts_stay_and_only_unset_ones_are_filled(nlp):
    doc = nlp.make_doc("Owls hunt. Birds sing loudly. Cats sleep.")
    doc[3].is_sent_start, doc[5].is_sent_start = False, True
    assert sentences(nlp(doc)) == ["Owls hunt. Birds sing", "loudly.", "Cats sleep."]


def test_a_dependency_parse_decides(nlp):
    doc = Doc(nlp.vocab, words=["Go", ".", "Stay"], heads=[0, 0, 0], deps=["ROOT", "p", "x"])
    assert len(sentences(nlp(doc))) == 1


@pytest.mark.parametrize(
    "text", ["", " ", "\n\n", "a", "\n Go. \n", "\x00\u200b", "a\x1cb\x85c\n²"]
)
def test_any_text_gets_all_its_starts(nlp, text):
    doc = nlp(text)
    assert doc.text == text and "".join(each.text_with_ws for each in doc.sents) == text


def test_every_line_can_end_a_sentence_and_lines_are_still_divided():
    text = "We waited for the\r\nbus. It never came to\n\n  the stop\n"
    expected = ["We waited for the", "bus.", "It never came to", "the stop"]
    assert sentences(pipeline(line_ends_sentence=True)(text)) == expected


def test_a_language_without_a_model_gets_the_sentencizer(tmp_path):
    pipeline("de", line_ends_sentence=True).to_disk(tmp_path)
    doc = spacy.load(tmp_path)("Es regnet. Wir bleiben\nzu Hause")
    assert sentences(doc) == ["Es regnet.", "Wir bleiben", "zu Hause"]


@pytest.mark.parametrize("lang", ["en", "de"])
def test_only_punctuation_lets_a_sentence_be_very_long(lang):
    nlp = pipeline(lang)
    assert max(map(len, nlp("red " * 1000 + ".").sents)) <= MOST_WORDS
    assert len(sentences(nlp("We sell " + "red hats, old coats, " * 60 + "and boots."))) == 1


def test_a_doc_gets_the_same_sentences_in_any_batch(nlp):
    choose = random.Random(0).choices
    vocabulary = ["we", "it", "was", "left", "the", "dog", "So", "I", "think", ".", "\n", "no"]
    texts = [" ".join(choose(vocabulary, k=size)) for size in (900, 3, 40, 257, 0, 120) * 2]
    assert list(map(sentences, nlp.pipe(texts))) == [sentences(nlp(text)) for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("They recom-\nmended it.", "They recom-\nmended it ."),
        ("A well-\nknown pro-\r\n  posal, too", "A well - known pro-\r\n  posal , too"),
        ("The Anglo-\nSaxon kings", "The Anglo - Saxon kings"),
        ("It opened in 1932.[4] Yes,[5][6] it did", "It opened in 1932 . [4] Yes , [5] [6] it did"),
        ("Blood pressure.12 It fell", "Blood pressure . 12 It fell"),
        ("The treaty² was signed.³", "The treaty ² was signed . ³"),
        ("See Fig.12 for a[1] in 5 km² or 3.12", "See Fig.12 for a[1 ] in 5 km² or 3.12"),
    ],
)
def test_words_that_the_layout_broke_or_joined_are_mended(nlp, text, expected):
    doc = nlp(text)
    assert doc.text == text and " ".join(words(doc)) == expected
    assert words(nlp(doc)) == words(nlp(text))


@pytest.mark.parametrize("hyphen", "-‐\xad")
def test_a_broken_word_is_one_token_after_any_hyphen(nlp, hyphen):
    assert [token.norm_ for token in nlp(f"In par{hyphen}\nticular")] == ["in", "particular"]


def test_indonesian_doubled_words_are_one_token():
    doc = pipeline("id")("Sepatu-sepatu anak-anaknya dicuci berhari-hari di Bogor-Depok.")
    assert words(doc)[:4] == ["Sepatu-sepatu", "anak-anaknya", "dicuci", "berhari-hari"]
    assert "Bogor" in words(doc)


def test_decomposed_accents_give_the_same_tokens_and_sentences(nlp):
    text = "We met at a café. The naïve fiancé's résumé-writing pleased José/Zoë."
    composed, decomposed = nlp(text), nlp(unicodedata.normalize("NFD", text))
    for parts in (words, sentences):
        assert [unicodedata.normalize("NFC", each) for each in parts(decomposed)] == parts(composed)


def test_tokens_that_are_given_or_tagged_stay(nlp):
    given = ["They", "recom-", "\n", "mended", "it.[4]"]
    tagged = nlp.make_doc("They recom-\nmended it")
    tagged[0].tag_ = "PRP"
    spaced = Doc(nlp.vocab, words=given, spaces=[True, False, False, True, False])
    for doc in (Doc(nlp.vocab, words=given), spaced, tagged):
        before = words(doc)
        assert words(nlp(doc)) == before


def test_entities_and_span_groups_cover_the_same_text_after_mending(nlp):
    doc = nlp.make_doc("In 1932.[4] the govern-\nment of New York recom-\nmended it")
    doc.ents = [Span(doc, 8, 10, "GPE")]
    doc.spans["all"] = [
        Span(doc, 1, 2, "A", kb_id="Q1", span_id="x"),
        doc[4:10],
        doc[12:13],
        doc[9:9],
    ]
    doc.spans["all"].attrs["by"] = "hand"

    def described(doc):
        spans = [*doc.ents, *doc.spans["all"]]
        return [(s.text, s.start_char, s.label_, s.kb_id_, s.id_) for s in spans]

    before = described(doc)
    (stored,) = DocBin(docs=[nlp(doc)]).get_docs(nlp.vocab)
    assert described(doc) == described(stored) == before and doc.spans["all"].attrs == {
        "by": "hand"
    }
    assert "govern-\nment" in words(doc) and "mended" in words(doc)  # which a span covers alone


def test_the_parser_reads_a_broken_word_whole(parser):
    broken = parser("The committee recom-\nmended the pro-\nposal.")
    whole = parser("The committee recommended the proposal.")
    assert [(t.norm_, t.tag_) for t in broken] == [(t.norm_, t.tag_) for t in whole]
    assert broken._.parse[0].propositions[0].verb.text == "recom-\nmended"


def test_a_footnote_mark_is_in_no_role(parser):
    doc = parser("The bridge[3] carries two lines.[4] The drug lowered blood pressure.12")
    found = [each.propositions[0] for each in doc._.parse]
    assert [(each.subject.text, each.objects[0].text) for each in found] == [
        ("The bridge", "two lines"),
        ("The drug", "blood pressure"),
    ]
    assert [token.text for token in doc if token.tag_ == "NFP"] == ["[3]", "[4]", "12"]


def lessons(nlp):
    """Sentences that end at `stop`, as in a telegram."""
    choose = random.Random(0).choices
    for _ in range(16):
        tokens = choose(["send", "Money", "now", ".", "stop"], k=12)
        starts = [True, *(word == "stop" for word in tokens[:-1])]
        reference = Doc(nlp.vocab, words=tokens, sent_starts=starts)
        yield Example(nlp.make_doc(reference.text), reference)


def trained(lang, **config):
    spacy.util.fix_random_seed(0)
    nlp = pipeline(lang, **config)
    examples = list(lessons(nlp))
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    losses = [nlp.update(examples, sgd=optimizer)["npc_sentences"] for _ in range(40)]
    assert losses[-1] < losses[0] / 5
    return nlp, examples


def test_it_learns_from_docs_and_is_saved(tmp_path):
    nlp, examples = trained("de", model=SMALL)
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path), pipeline("de").from_bytes(nlp.to_bytes())):
        assert each.evaluate(examples)["sents_f"] == 1


def test_initialising_keeps_the_bundled_weights_unless_told_otherwise(nlp):
    other = pipeline(model=SMALL)
    component, examples = other.get_pipe("npc_sentences"), list(lessons(other))
    other.initialize(lambda: examples)
    assert component.model.to_bytes() == nlp.get_pipe("npc_sentences").to_files()["model"]
    component.initialize(lambda: examples, fresh=True)
    assert len(component.to_bytes()) < 100_000
    with pytest.raises(NpcError, match="sentence starts"):
        component.initialize(
            lambda: [Example(other.make_doc("a b"), other.make_doc("a b"))], fresh=True
        )


def test_spacy_trains_it_from_a_config_of_its_own_making(tmp_path):
    examples = list(lessons(spacy.blank("en")))
    DocBin(docs=[each.reference for each in examples]).to_disk(data := tmp_path / "docs.spacy")
    init_config(lang="en", pipeline=["npc_sentences"]).to_disk(config := tmp_path / "config.cfg")
    settings = {"paths.train": str(data), "paths.dev": str(data), "training.max_steps": 60}
    train(config, tmp_path / "trained", overrides=settings)
    assert pipeline().evaluate(examples)["sents_f"] < 0.5
    assert spacy.load(tmp_path / "trained/model-last").evaluate(examples)["sents_f"] > 0.9


@spacy_npc.member("one_phrase")
def one_phrase(words):
    return "(S " + " ".join(f"(X {word})" for word in words) + ")"


@pytest.mark.parametrize("name", ["npc_parser", "npc_combiner", "one_phrase"])
def test_a_saved_pipeline_brings_its_own_sentence_model(name, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe(name, config={} if name == "one_phrase" else {"pretrained": "fast"})
    nlp.to_disk(tmp_path)
    (folder,) = tmp_path.glob(f"{name}/**/sentences")
    trained("de", model=SMALL)[0].get_pipe("npc_sentences").to_disk(folder)
    doc = spacy.load(tmp_path)("send . Money stop now send")
    assert sentences(doc) == ["send . Money stop", "now send"]

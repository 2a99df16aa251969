import pytest
import spacy
from spacy.tokens import Doc, Span

from spacy_npc import NpcWarning
from spacy_npc.doc.words import merge_characters
from spacy_npc.training.readers import example_of
from spacy_npc.trees.reading import parse_tree
from tests.models.test_bert import over_bert

CHINESE = spacy.blank("zh")


def merged(doc, starts=""):
    """Merge as a model would for which only these units start a word."""
    text = doc.text
    merge_characters([doc], lambda passages: [[u in starts for u in each] for each in passages])
    assert doc.text == text
    return [token.text for token in doc]


def test_characters_become_words_and_latin_runs_stay_whole():
    assert merged(CHINESE("我们用iPhone15。"), ["用", "iPhone", "P", "5", "。"]) == [
        *("我们", "用", "iPhone15", "。")
    ]


def test_no_word_crosses_a_space_an_entity_or_a_sentence_start():
    assert merged(CHINESE(" 甲乙 丙\n\n丁戊")) == [" ", "甲乙", "丙", "\n\n", "丁戊"]
    doc = CHINESE("他去北京上海玩了好的")
    doc.ents = [Span(doc, 2, 4, "GPE"), Span(doc, 4, 6, "GPE")]
    doc[8].is_sent_start = True
    assert merged(doc) == ["他去", "北京", "上海", "玩了", "好的"]
    assert [each.text for each in doc.ents] == ["北京", "上海"] and doc[4].is_sent_start


def test_an_emoji_of_several_characters_is_one_token():
    family = "👩\u200d👧"
    assert merged(CHINESE(f"好{family}"), [family, "👧", "\u200d"]) == ["好", family]


@pytest.mark.parametrize("address", ["https://example.org/a?b=1", "a.b@x.com", "www.example.cn"])
def test_an_address_is_one_word(address):
    starts = ["看", "吧", address, *address, "example", "com", "org"]
    assert merged(CHINESE(f"看{address}吧"), starts) == ["看", address, "吧"]


def test_given_words_are_kept():
    for words, spaces in [(["北", "京"], None), (["我们", "北", "京"], [False] * 3), ([], None)]:
        assert merged(Doc(CHINESE.vocab, words=words, spaces=spaces)) == words


def test_characters_that_are_already_tagged_are_kept_with_a_warning():
    doc = CHINESE("字" * 40)
    doc[0].tag_ = "NN"
    with pytest.warns(NpcWarning):
        assert len(merged(doc)) == 40


def test_a_parser_learns_word_boundaries_and_keeps_them_when_saved(transformer, tmp_path):
    # Signs stand in for Chinese characters, which the tiny encoder's vocabulary lacks.
    golds = ["(TOP (IP (NN @#) (VP (VV %) (NN &+=))))", "(TOP (IP (NN &+=) (VP (VV %) (NN @#))))"]
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("npc_parser", config={"model": over_bert(transformer, boundary_layers=1)})
    examples = [example_of(nlp, parse_tree(gold)) for gold in golds]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(tmp_path / "saved")
    for each in (nlp, spacy.load(tmp_path / "saved")):
        assert [str(doc._.parse[0]) for doc in each.pipe(["@#%&+=", "&+=%@#"])] == golds
        assert [token.text for token in each("@#%&+=")] == ["@#", "%", "&+="]

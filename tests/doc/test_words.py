import pytest
import spacy
from spacy.tokens import Doc, Span

from spacy_npc import NpcError
from spacy_npc.doc.words import merge_characters, tokenise
from spacy_npc.training.readers import example_of
from spacy_npc.trees.reading import parse_tree
from tests.helpers import BLANK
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


def test_span_groups_cover_the_same_text():
    doc = CHINESE("我们在北京大学学习中文。")
    doc.spans["ruler"] = [Span(doc, 3, 7, "ORG"), doc[3:5], doc[9:11]]
    assert merged(doc, "在。") == ["我们", "在", "北京", "大学", "学习", "中文", "。"]
    for each in (doc, Doc(CHINESE.vocab).from_bytes(doc.to_bytes())):
        found = [(span.text, span.label_) for span in each.spans["ruler"]]
        assert found == [("北京大学", "ORG"), ("北京", ""), ("中文", "")]


def test_a_word_may_cross_the_break_of_a_wrapped_line():
    assert merged(CHINESE("委托\n代理人同\n意"), "代同") == ["委托", "\n", "代理人", "同\n意"]


def test_numbers_hyphenated_words_and_footnote_marks_stay_whole():
    starts = ["有", "12", ",", "000", "个", "Wi", "-", "Fi", "。", "4", "]"]
    expected = ["有", "12,000", "个", "Wi-Fi", "。", "[4]", "好"]
    assert merged(CHINESE("有12,000个Wi-Fi。[4]好"), starts) == expected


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


def test_characters_that_are_already_tagged_are_refused():
    doc = CHINESE("字" * 40)
    doc[0].tag_ = "NN"
    with pytest.raises(NpcError):
        merged(doc)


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


def test_a_long_run_is_one_token_and_the_text_is_kept():
    run = "=" * 20_000
    text = f"{run}\nOwls hunt. {run}  {run} Go!"
    doc = tokenise(BLANK, text)
    assert doc.text == text
    assert [t.text for t in doc if not t.is_space] == [
        run,
        "Owls",
        "hunt",
        ".",
        run,
        run,
        "Go",
        "!",
    ]


def test_a_shorter_run_of_marks_is_one_token_too():
    doc = tokenise(BLANK, f"Go!!! {'=' * 40} Title{'*' * 33}")
    assert [token.text for token in doc] == ["Go", "!", "!", "!", "=" * 40, f"Title{'*' * 33}"]

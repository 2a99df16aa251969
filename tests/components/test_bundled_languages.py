"""The bundled parsers of the languages other than English, as users meet them."""

import pytest
import spacy
from spacy.tokens import Doc

import spacy_npc
from spacy_npc import NpcError, NpcWarning
from spacy_npc.bundled import require_parser
from tests.helpers import bundled_pipeline, printed

TEXTS = {
    "zh": "我们在学校学习中文。",
    "id": "Saya membaca buku di rumah.",
    "es": "La niña lee un libro en el jardín.",
    "fr": "La fille lit un livre dans le jardin.",
}
PHRASES = {"zh": "在学校", "id": "di rumah", "es": "en el jardín", "fr": "dans le jardin"}


@pytest.fixture
def chinese():
    return bundled_pipeline("accurate", "zh")


def test_chinese_characters_become_words_and_sentences(chinese):
    text = "我们在学校学习中文。你喜欢这本书吗？"
    doc = chinese(text)
    assert [[token.text for token in sent] for sent in doc.sents] == [
        ["我们", "在", "学校", "学习", "中文", "。"],
        ["你", "喜欢", "这", "本", "书", "吗", "？"],
    ]
    assert doc.text == text and len(doc._.parse) == 2
    assert printed(Doc(chinese.vocab).from_bytes(doc.to_bytes())._.parse) == printed(doc._.parse)


@pytest.mark.parametrize("text", ["我们还没有吃饭啊", "他早就走了啦", "你吃饭了吗"])
def test_a_last_particle_without_a_stop_is_no_punctuation(chinese, text):
    assert chinese(text)[-1].tag_ == "SP"


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("zh", "在吗"),
        ("zh", "谢谢"),
        ("zh", "请看https://example.com/a"),
        ("id", "Orang-orang pergi"),
    ],
)
def test_a_word_of_letters_is_never_punctuation(lang, text):
    assert {"PUNCT", ""}.isdisjoint(
        token.pos_ for token in bundled_pipeline("accurate", lang)(text)
    )


def test_given_words_are_kept(chinese):
    words = ["我们", "在", "学", "校", "学习中文", "。"]
    doc = chinese(Doc(chinese.vocab, words=words, spaces=[False] * len(words)))
    assert [leaf.span.text for leaf in doc._.parse[0].leaves] == words


def test_either_width_of_punctuation_gives_the_same_tree(chinese):
    def shapes(text):
        return [
            (node.label, node.span.start_char, node.span.end_char)
            for root in chinese(text)._.parse
            for node in root.walk()
        ]

    assert shapes("天气很好，我们去公园（不远）吧！你来吗？") == shapes(
        "天气很好,我们去公园(不远)吧!你来吗?"
    )


@pytest.mark.parametrize("text", ["", " ", "\n\n", "。", "好" * 700, "我👍🏽 用iPhone 15\u200b。"])
def test_any_text_survives_in_chinese(chinese, text):
    doc = chinese(text)
    leaves = [leaf.span.text for root in doc._.parse for leaf in root.leaves]
    assert doc.text == text and "".join(leaves) == "".join(text.split())


@pytest.mark.parametrize("lang", TEXTS)
def test_the_commands_work_in_the_language(lang, cli, tmp_path):
    nlp = bundled_pipeline("accurate", lang)
    assert [node.span.text for node in nlp(TEXTS[lang])._.parse.find("PP")] == [PHRASES[lang]]
    trees = cli("parse", "--lang", lang, stdin=TEXTS[lang]).out
    assert trees.splitlines() == printed(nlp(TEXTS[lang])._.parse)

    (tmp_path / "flat.trees").write_text(trees.replace("(PP ", "(NP "), encoding="utf-8")
    (tmp_path / "also.trees").write_text(trees.replace("(PP ", "(VP "), encoding="utf-8")
    combined = cli("combine", tmp_path / "flat.trees", tmp_path / "also.trees", "--lang", lang)
    assert combined.out == trees


@pytest.mark.parametrize(
    ("lang", "text", "chunks"),
    [
        ("es", "¿Has visto mi bufanda roja? Está en el coche.", ["mi bufanda roja", "el coche"]),
        (
            "fr",
            "As-tu vu mon écharpe rouge ? Elle est dans l’auto.",
            ["mon écharpe rouge", "l’auto"],
        ),
    ],
)
def test_spanish_and_french_get_sentences_tags_chunks_and_glosses(lang, text, chunks):
    doc = bundled_pipeline("accurate", lang)(text)
    assert len(doc._.parse) == 2
    assert [chunk.text for chunk in doc.noun_chunks] == chunks
    assert [token.pos_ for token in next(doc.noun_chunks)] == ["DET", "NOUN", "ADJ"]
    assert all(token.pos_ for token in doc)
    assert all(node.explain() for root in doc._.parse for node in root.walk())


@pytest.mark.parametrize("lang", TEXTS)
def test_english_text_gets_a_warning(lang):
    bundled_pipeline("accurate", lang)
    nlp = spacy.blank(lang)
    nlp.add_pipe("npc_combiner")
    with pytest.warns(NpcWarning, match="The cat"):
        nlp("The cat sat on the mat, and it was very happy.")


@pytest.mark.parametrize(("lang", "config"), [("de", {}), ("zh", {"pretrained": "fast"})])
def test_a_missing_model_gets_a_list_of_those_there_are(lang, config):
    nlp = spacy.blank(lang)
    with pytest.raises(NpcError, match=r"id \(accurate\), zh \(accurate\)"):
        nlp.add_pipe("npc_combiner", config=config)
        nlp("好")


@pytest.mark.parametrize("lang", TEXTS)
def test_a_model_takes_at_most_8_mb(lang):
    assert sum(file.stat().st_size for file in require_parser(lang).iterdir()) <= 8e6


def test_a_function_is_not_given_characters_for_words():
    spacy_npc.member("flat_member")(lambda words: f"(IP {' '.join(f'(X {w})' for w in words)})")
    nlp = spacy.blank("zh")
    nlp.add_pipe("flat_member")
    with pytest.raises(NpcError, match=r"needs words.*npc_parser"):
        nlp("天气很好。")


@pytest.mark.filterwarnings("ignore:.*leaves out its member")
@pytest.mark.parametrize("is_component", [True, False])
def test_nothing_is_downloaded_to_join_the_users_members(is_component, monkeypatch):
    monkeypatch.setenv("SPACY_NPC_ENCODER", "no such folder")
    tree = "(TOP (IP (PN 我) (VV 来)))"
    nlp = spacy.blank("zh")
    doc = nlp("我 来")
    if is_component:
        spacy_npc.member("chinese_member")(lambda words: tree)
        nlp.add_pipe("chinese_member")
    else:
        doc._.parses["mine"] = [tree]
    nlp.add_pipe("npc_combiner")
    assert printed(nlp(doc)._.parse) == [tree]

import json
import pickle
import shutil
import sys
from unittest.mock import Mock

import pytest
import spacy
import torch
from spacy.tokens import Doc, DocBin, Span, Token

import spacy_npc
from spacy_npc import NpcError, NpcWarning
from spacy_npc.doc.building import doc_from_words
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.reading import read_trees
from tests.helpers import assert_covers, everything, gold_doc, printed

benepar = pytest.importorskip("benepar", reason="needs the [benepar] extra")
stock = benepar.integrations.spacy_extensions

TEXT = "Owls hunt (small) mice [at night]. Go. The assets are sold in May, and prices fell."


def pipeline(factory, folder, *after):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe(factory, config={"model": str(folder)})
    for name in after:
        nlp.add_pipe(name)
    return nlp


@pytest.fixture(scope="module")
def ours(tiny_benepar):
    return pipeline("npc_benepar", tiny_benepar)


@pytest.fixture(scope="module")
def theirs(tiny_benepar):
    return pipeline("benepar", tiny_benepar, "npc_combiner")


def test_it_gives_benepars_own_trees_with_probabilities(ours, theirs):
    doc = ours(TEXT)
    assert printed(doc._.parse) == printed(theirs(TEXT)._.parses["benepar"])
    analysis = doc._.parses["npc_benepar"].analyses[0]
    assert len(analysis.brackets) > len(analysis.best.brackets) > 1
    assert all(0 <= probability <= 1 for probability in analysis.probabilities)
    assert not any("_constituent_data" in key for key in doc.user_data)


def test_the_stock_component_is_a_member_and_its_docs_can_be_saved(theirs):
    doc = theirs(TEXT)
    strings = [stock.parse_string(sent) for sent in doc.sents]
    assert list(doc._.parses) == ["benepar", "npc_parser"] and strings[1].startswith("(")
    saved = DocBin(docs=[doc], store_user_data=True).to_bytes()
    for copy in (
        Doc(doc.vocab).from_bytes(doc.to_bytes()),
        next(DocBin().from_bytes(saved).get_docs(doc.vocab)),
        pickle.loads(pickle.dumps(doc)),
    ):
        assert everything(copy) == everything(doc)
        assert [sent._.parse_string for sent in copy.sents] == strings


def test_the_stock_components_whitespace_leaves_are_dropped(theirs):
    doc = theirs("Owls  hunt\n mice.")
    assert [leaf.span.text for leaf in doc._.parses["benepar"][0].leaves] == [
        "Owls",
        "hunt",
        "mice",
        ".",
    ]


def test_two_models_are_two_members(tiny_benepar):
    nlp = pipeline("npc_benepar", tiny_benepar)
    nlp.add_pipe("npc_benepar", name="second", config={"model": str(tiny_benepar)})
    nlp.add_pipe("npc_combiner")
    assert list(nlp(TEXT)._.parses) == ["npc_benepar", "second", "npc_parser"]


def test_a_model_is_found_by_name_and_a_published_one_outweighs_ours(
    tiny_benepar, tmp_path, monkeypatch
):
    shutil.copytree(tiny_benepar, tmp_path / "models/benepar_en3")
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    nlp = pipeline("npc_benepar", "benepar_en3", "npc_combiner")
    assert_covers(nlp(TEXT))
    weight = nlp.get_pipe("npc_combiner").weight
    assert weight("npc_benepar") == 1 > weight("npc_parser")


def test_a_saved_or_pickled_pipeline_stands_alone(tiny_benepar, ours, tmp_path):
    source = shutil.copytree(tiny_benepar, tmp_path / "source")
    pipeline("npc_benepar", source).to_disk(tmp_path / "saved")
    shutil.rmtree(source)
    loaded = spacy.load(tmp_path / "saved")
    loaded.to_disk(tmp_path / "saved")
    for nlp in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert everything(nlp(TEXT)) == everything(ours(TEXT))


def test_an_old_checkpoint_with_position_ids_loads(tiny_benepar, ours, theirs, tmp_path):
    weights = shutil.copytree(tiny_benepar, tmp_path / "old") / "benepar_model.bin"
    old = {"pretrained_model.embeddings.position_ids": torch.arange(512)[None]}
    torch.save(torch.load(weights) | old, weights)
    assert everything(pipeline("npc_benepar", weights.parent)(TEXT)) == everything(ours(TEXT))
    stock_doc = pipeline("benepar", weights.parent, "npc_combiner")(TEXT)
    assert everything(stock_doc) == everything(theirs(TEXT))


@pytest.mark.parametrize(
    ("language", "words", "text"),
    [
        ("zh", "“ 好 ” —— ‘ 走 ’ ……", "“好”——‘走’……"),
        ("de", "„ Ja “ — er ging .", "„ Ja “ — er ging."),
        ("he", "Owls do n't hunt .", "Owls do n't hunt ."),
        ("en", "Owls do n't hunt .", "Owls don't hunt."),
    ],
)
def test_tokenised_text_is_spelled_and_spaced_as_benepar_does_for_the_models_language(
    language, words, text, tiny_benepar, tmp_path, monkeypatch
):
    """benepar tells a model's language by its labels."""
    labels = benepar.integrations.nltk_plugin.LANGUAGE_GUESS[language]
    file = shutil.copytree(tiny_benepar, tmp_path / "model") / "config.json"
    config = json.loads(file.read_text())
    numbers = {name: min(number, 4) for number, name in enumerate(["", *labels, "X"])}
    config["benepar"]["label_vocab"] = numbers  # which must fit the model's five outputs
    file.write_text(json.dumps(config))
    nlp, read = pipeline("npc_benepar", file.parent), []
    encode = benepar.parse_chart.ChartParser.encode

    def recording(parser, example):
        read.append("".join(w + " " * s for w, s in zip(example.words, example.space_after)))
        return encode(parser, example)

    monkeypatch.setattr(benepar.parse_chart.ChartParser, "encode", recording)
    nlp(doc_from_words(nlp.vocab, [words.split()]))
    benepar.Parser(str(file.parent)).parse(words.split())
    assert [each.strip() for each in read] == [text, text]


def test_chinese_characters_are_not_taken_for_words(tiny_benepar):
    nlp = spacy.blank("zh")
    nlp.add_pipe("npc_benepar", config={"model": str(tiny_benepar)})
    with pytest.raises(NpcError, match=r"needs words.*npc_parser"):
        nlp("天气很好。")
    for words, spaces in ((["天气", "很", "好"], [False] * 3), (["我", "很", "好"], [True] * 3)):
        assert_covers(nlp(Doc(nlp.vocab, words, spaces)))
    parsed = Doc(nlp.vocab, ["我", "很", "好"], [False] * 3)
    parsed._.parses["earlier"] = ["(IP (PN 我) (AD 很) (VA 好))"]
    assert_covers(nlp(parsed))


def test_a_missing_library_is_not_blamed_on_the_model(tiny_benepar, ours, monkeypatch):
    ours(TEXT)  # so that benepar has imported its model
    missing = Mock(side_effect=ImportError("needs sentencepiece"))
    monkeypatch.setattr(benepar.parse_chart, "ChartParser", missing)
    with pytest.raises(ImportError, match="sentencepiece"):
        pipeline("npc_benepar", tiny_benepar)(TEXT)


def test_an_interrupted_save_keeps_the_earlier_copy(ours, tmp_path, monkeypatch):
    ours.to_disk(tmp_path)
    monkeypatch.setattr(shutil, "copyfile", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        ours.to_disk(tmp_path)
    assert everything(spacy.load(tmp_path)(TEXT)) == everything(ours(TEXT))


def test_missing_and_damaged_models_are_named(tiny_benepar, tmp_path, monkeypatch):
    for name in ("benepar_nothing", tmp_path / "nothing"):
        with pytest.raises(NpcError, match=r"nothing' was not found.*benepar\.download"):
            pipeline("npc_benepar", name)
    weights = shutil.copytree(tiny_benepar, tmp_path / "cut") / "benepar_model.bin"
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(NpcError, match=r"benepar_model\.bin cannot be loaded"):
        pipeline("npc_benepar", weights.parent)(TEXT)
    monkeypatch.setitem(sys.modules, "benepar.integrations.downloader", None)
    with pytest.raises(NpcError, match=r"\[benepar\] extra"):
        pipeline("npc_benepar", tiny_benepar)


def test_too_many_subwords_are_parsed_in_pieces(ours):
    with pytest.warns(NpcWarning, match="too long for 'npc_benepar'"):
        assert_covers(ours(f"{'0a1b' * 10} " * 60))


def test_a_real_model_gives_its_known_score_and_gains_from_combining(shared):
    gold = read_trees(shared / "treebanks/reference/dev.masc.trees")
    nlp = pipeline("npc_benepar", shared / "peers/benepar-minilm", "npc_combiner")
    docs = list(nlp.pipe(doc_from_words(nlp.vocab, [tree.words]) for tree in gold))
    alone = score_trees(gold, [doc._.parses["npc_benepar"].analyses[0].best for doc in docs])
    combined = score_trees(gold, [doc._.parse.analyses[0].best for doc in docs])
    assert combined.f1 > alone.f1 > 83


@pytest.fixture
def benepar_extensions():
    spacy_npc.enable_benepar_extensions()
    yield
    for owner in (Span, Token):
        for name in ("labels", "parse_string", "constituents", "children", "parent"):
            if owner.has_extension(name):
                owner.remove_extension(name)
    Doc.remove_extension("_constituent_data")
    stock.install_spacy_extensions()


def extents(spans):
    return [span and (span.start, span.end) for span in spans]


def test_our_extensions_answer_as_benepars_do(ours, tiny_benepar, benepar_extensions):
    doc, twin = ours(TEXT), pipeline("benepar", tiny_benepar)(TEXT)
    constituents = 0
    for start in range(len(doc)):
        for end in range(start + 1, len(doc) + 1):
            span, same = doc[start:end], twin[start:end]
            try:
                labels = stock.get_labels(same)
            except benepar.NonConstituentException:
                with pytest.raises(benepar.NonConstituentException):
                    span._.labels  # noqa: B018
                continue
            constituents += 1
            assert span._.labels == same._.labels == labels
            assert span._.parse_string == stock.parse_string(same)
            assert extents(span._.constituents) == extents(stock.get_subconstituents(same))
            assert extents(span._.children) == extents(stock.get_child_spans(same))
            assert extents([span._.parent]) == extents([stock.get_parent_span(same)])
    assert constituents > len(doc) + 3
    for token in doc:
        span = doc[token.i : token.i + 1]
        assert (token._.labels, token._.parse_string) == (span._.labels, span._.parse_string)
        assert token._.parent == span._.parent


def test_a_root_with_several_children_has_no_labels(benepar_extensions):
    doc = gold_doc("(TOP (NP (A a)) (B b))")
    assert (doc[:]._.labels, doc[:]._.parse_string) == ((), "(NP (A a)) (B b)")
    with pytest.raises(NpcError, match="no constituency parse"):
        spacy.blank("en")("a")[:]._.labels  # noqa: B018


@pytest.mark.parametrize(
    "text", ["Owls hunt but mice hide.\n", "Owls hunt.  Go.  ", "\n Go.\n\nGo"]
)
def test_a_sentence_with_whitespace_at_its_edges_is_its_childrens_parent(
    text, english, benepar_extensions
):
    for sent in english(text).sents:
        assert next(sent._.constituents) == sent and sent._.parent is None
        assert all(child._.parent == sent for child in sent._.children)


@pytest.mark.parametrize("text", ["\n", "Go.\n\nGo."])
def test_whitespace_answers_with_nothing(text, english, benepar_extensions):
    doc = english(text)
    blank = next(doc[token.i : token.i + 1] for token in doc if token.is_space)
    assert (blank._.labels, blank._.parse_string, blank._.parent) == ((), "", None)
    assert [*blank._.children, *blank._.constituents] == []

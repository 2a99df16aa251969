"""The Docs and pipelines that each release stored open whole, and give the output that they gave.

Never rewrite a fixture or its expected results: add a version. `v1` is what the first release,
fd9944e, stored. The models are tiny and barely trained, so that their confidences show a change.
"""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import spacy
import torch
from spacy.tokens import Doc, DocBin

import spacy_npc
from spacy_npc.training.readers import example_of
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from tests.helpers import combined_rows

V1 = Path(__file__).parent / "fixtures/v1"
SAVED = V1 / "architectures"
RELEASES = Path(__file__).parent / "fixtures/releases"

BARNS = (
    "(TOP (S (NP (DT The) (JJ old) (NNS owls)) (VP (VBP hide) (PP (IN in) (NP (NNS barns))))"
    " (. .)))"
)
# No model was trained on "voles", but those with word vectors have one for it.
VOLES = "(TOP (S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS voles))) (. .)))"
OWLS = VOLES.replace("voles", "mice")
RUN = "(TOP (S (VP (VB Run))))"
VOLES_TWICE = VOLES.replace("(NP (NNS voles))", "(NP (NP (NNS voles)))")


def assert_phrases(root, tree, confidences):
    """`confidences` are those of the phrases under the root, in pre-order."""
    assert str(root) == tree
    found = [node["confidence"] for node in root.to_json()["nodes"][1:] if not node["leaf"]]
    assert found == pytest.approx(confidences, abs=0.01)


def assert_parses(nlp, tree, confidences):
    [root] = nlp(" ".join(parse_tree(tree).words))._.parse
    assert_phrases(root, tree, confidences)


def test_the_first_releases_docs():
    doc, empty = DocBin().from_disk(V1 / "docs.spacy").get_docs(spacy.blank("xx").vocab)
    assert [str(tree) for tree in doc._.parse] == [
        "(TOP (S (NP (NNS Owls)) (VBP hunt) (NP (NNS mice)) (. .)))",
        RUN,
    ]
    assert doc._.parse[1].find("VP")[0].confidence == pytest.approx(0.87698, abs=1e-5)
    assert {name: len(trees) for name, trees in doc._.parses.items()} == {
        "other": 1,
        "npc_parser": 2,
    }
    root = doc._.parses["npc_parser"][0]
    assert (str(root), root.head.text, len(root.nbest)) == (OWLS, "hunt", 7)
    assert empty._.parse == ()


def assert_as_recorded(doc, folder):
    """Later releases may add keys to `to_json`."""
    recorded = json.loads((folder / "docs.json").read_text())
    for tree, expected in zip(doc._.parse, recorded["trees"], strict=True):
        found = tree.to_json()
        for node, old in zip(found.pop("nodes"), expected.pop("nodes"), strict=True):
            assert old.items() <= node.items()
        assert expected.items() <= found.items()
    assert [len(tree.nbest) for tree in doc._.parses["npc_parser"]] == recorded["nbest"]


@pytest.mark.parametrize("release", ["8c4a344", "05aecee"])
def test_the_later_releases_doc_bins(release):
    stored = DocBin().from_disk(RELEASES / release / "docs.spacy")
    doc, empty = stored.get_docs(spacy.blank("xx").vocab)
    assert_as_recorded(doc, RELEASES / release)
    assert empty._.parse == ()


def test_a_docs_own_bytes():
    doc = Doc(spacy.blank("xx").vocab).from_disk(RELEASES / "05aecee/doc.bin")
    assert_as_recorded(doc, RELEASES / "05aecee")
    assert list(doc._.parses) == ["flat_parser", "npc_parser"]


def test_a_pipeline_that_the_first_release_trained():
    doc = spacy.load(V1 / "pipeline")("Owls hunt mice. Run")
    assert [str(tree) for tree in doc._.parse] == [OWLS, RUN]
    assert [node.confidence for node in doc._.parse.find("VP")] == pytest.approx(
        [0.98734, 0.87698], abs=2e-3
    )


def test_a_pipeline_that_the_second_release_trained():
    nlp = spacy.load(RELEASES / "8c4a344/pipeline")
    assert nlp.pipe_names == ["npc_parser", "npc_combiner"]
    assert_parses(nlp, BARNS, [1.0, 1.0, 1.0, 0.962, 0.898])
    assert_parses(nlp, VOLES, [1.0, 0.908, 0.96, 0.96])


@spacy_npc.member("flat_parser")
def flat_parser(words):
    return "(S " + " ".join(f"(XX {word})" for word in words) + ")"


@pytest.mark.parametrize(
    "name",
    [
        "8c4a344/bare",  # the default pipeline, with a tiny BERT for its own parser
        "05aecee/bare",
        "05aecee/pipeline",  # a parser, a combiner and a function tagger
    ],
)
def test_a_saved_pipeline_gives_its_recorded_output_and_can_be_saved_again(name, tmp_path):
    """The tokenizer and the vocabulary, which are spaCy's and large, were not kept."""
    recorded = json.loads((RELEASES / f"{name}.json").read_text())
    nlp = spacy.load(RELEASES / name, exclude=["tokenizer", "vocab"])
    nlp.to_disk(tmp_path, exclude=["tokenizer", "vocab"])
    for each in (nlp, spacy.load(tmp_path, exclude=["tokenizer", "vocab"])):
        doc = each(recorded["text"])
        expected = zip(doc._.parse, recorded["trees"], recorded["confidences"], strict=True)
        for root, tree, confidences in expected:
            assert_phrases(root, tree, confidences)
        members = {name: list(map(str, trees)) for name, trees in doc._.parses.items()}
        assert members == recorded["members"]
        for root, tags in zip(doc._.parse, recorded.get("functions", ())):
            assert [list(node.functions) for node in root.walk() if not node.is_leaf] == tags


def test_the_feed_forward_parser():
    nlp = spacy.load(SAVED / "feed_forward")
    assert_parses(nlp, BARNS, [0.886, 1.0, 1.0, 0.824, 0.679])
    assert_parses(nlp, VOLES, [0.871, 1.0, 0.886, 0.714])


@pytest.mark.parametrize(
    ("folder", "binarisation", "tree"),
    [
        (SAVED / "feed_forward", "left", BARNS),
        (V1 / "pipeline", "head", VOLES),  # its cfg.json names none
    ],
    ids=["left", "absent"],
)
def test_further_training_keeps_the_binarisation(folder, binarisation, tree, tmp_path):
    nlp = spacy.load(folder)
    parser = nlp.get_pipe("npc_parser")
    assert parser.update([example_of(nlp, parse_tree(tree))])["npc_parser"] > 0
    parser.to_disk(tmp_path)
    assert json.loads((tmp_path / "cfg.json").read_text())["binarisation"] == binarisation


def test_the_word_encoder_with_its_own_copy_of_the_vectors():
    nlp = spacy.load(SAVED / "word_vectors")
    assert nlp.vocab.vectors_length == 0
    assert_parses(nlp, BARNS, [1.0, 1.0, 0.826, 0.863, 0.774])
    assert_parses(nlp, VOLES_TWICE, [1.0, 0.798, 1.0, 0.938, 0.7])


def test_the_tok2vec_encoder():
    nlp = spacy.load(SAVED / "tok2vec")
    assert_parses(nlp, BARNS, [0.979, 1.0, 1.0, 1.0, 0.733])
    assert_parses(nlp, VOLES.replace("(NP (NNS voles))", "(NNS voles)"), [0.979, 0.816, 0.938])


def test_the_transformer_encoder_without_the_model_that_it_started_from():
    pytest.importorskip("transformers", reason="needs the [transformers] extra")
    nlp = spacy.load(SAVED / "transformer")
    assert_parses(nlp, BARNS, [1.0, 1.0, 0.652, 0.696, 0.754])
    assert_parses(nlp, VOLES, [0.956, 0.887, 1.0, 0.956])


def test_a_bert_encoder_in_bytes_which_brings_its_own_config():
    """Format 2, as the bundled parsers are stored."""
    nlp = spacy.blank("en")
    parser = nlp.add_pipe("npc_parser")
    parser.from_disk(Path(__file__).parent / "components/fixtures/parser_2")
    assert parser.strength == 0.75
    tree = "(TOP (VP (DT Owls)) (NP (NP (DT hunt) (JJ voles) (NN .))))"
    assert_parses(nlp, tree, [0.875, 0.322, 0.645])


def test_a_chart_combiner_corrects_the_member_that_it_was_trained_on():
    combiner = spacy.load(SAVED / "chart").get_pipe("npc_combiner")
    assert combiner.roster.trained_on == ["blind"]
    member = Analysis.from_tree(parse_tree(BARNS.replace("(NP", "(PP")))
    [tree] = combined_rows(combiner, [[member]])
    assert tree.brackets == parse_tree(BARNS).brackets
    assert tree.confidences == pytest.approx([0.902, 0.719, 0.917, 0.863, 0.61], abs=0.01)


def test_a_bare_combiner_keeps_its_saved_parser_and_model_over_the_bundled_ones():
    """Laid out as the default English pipeline is saved: half precision, and folded vectors."""
    nlp = spacy.load(SAVED / "bare_combiner")
    assert (nlp.lang, nlp.pipe_names) == ("en", ["npc_combiner"])
    assert_parses(nlp, VOLES_TWICE, [0.867, 0.875, 0.884, 0.792, 0.58])


def test_benepar_from_the_pipelines_own_copy(tmp_path):
    """Its weights are random. Benepar's file for them is a pickle, so that is made here."""
    pytest.importorskip("benepar", reason="needs the [benepar] extra")
    folder = shutil.copytree(SAVED / "benepar", tmp_path / "pipeline")
    weights = safetensors.torch.load_file(SAVED / "benepar.safetensors")
    torch.save(weights, folder / "npc_benepar/model/benepar_model.bin")
    assert_parses(
        spacy.load(folder),
        "(TOP (NP (S (VP (NP (VB Owls)) (NN hunt))) (NP (NN voles) (NP (VB .)))))",
        [0.461, 0.727, 0.604, 0.405, 0.516, 0.328],
    )


def test_strengths_that_were_measured_on_a_sample_are_dropped():
    """It has `flat_parser`, which weighed 0.703, and a parser in "int16"."""
    recorded = json.loads((RELEASES / "05aecee/measured.json").read_text())
    nlp = spacy.load(RELEASES / "05aecee/measured", exclude=["tokenizer", "vocab"])
    doc, combiner = nlp(recorded["text"]), nlp.get_pipe("npc_combiner")
    assert {n: list(map(str, trees)) for n, trees in doc._.parses.items()} == recorded["members"]
    assert len(doc._.parse) == len(recorded["trees"])
    assert not combiner.roster.strengths and combiner.weight("flat_parser") == 1
    assert combiner.model.attrs["architecture"]["judge_width"]

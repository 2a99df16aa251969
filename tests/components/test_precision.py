"""The `precision` setting, and the arithmetic that a saved parser keeps."""

import json

import pytest
import spacy

from spacy_npc import NpcError
from spacy_npc.kernels.precision import HAS_AVX2
from tests.helpers import everything, gold_doc

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

TEXT = "The manager often sends reports on Monday. I saw the man with the telescope."
needs_kernels = pytest.mark.skipif(not HAS_AVX2, reason="without AVX2, everything runs in floats")


def pipeline(factory="npc_parser", **config):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory, config={"pretrained": "fast", **config})
    return nlp


def probabilities(nlp):
    """These show the least change of arithmetic, where the trees seldom do."""
    return [list(each.probabilities) for each in nlp(TEXT)._.parses["npc_parser"].analyses]


@pytest.fixture(scope="module")
def expected():
    return {name: probabilities(pipeline(precision=name)) for name in ("int8", "float32")}


@needs_kernels
def test_each_precision_is_its_own_arithmetic_and_the_default_is_8_bits(expected):
    assert expected["int8"] != expected["float32"]
    assert probabilities(pipeline()) == expected["int8"]


@pytest.mark.parametrize("pretrained", ["fast", "balanced"])
def test_float32_takes_the_path_of_a_processor_without_avx2(pretrained, monkeypatch):
    found = everything(pipeline("npc_combiner", pretrained=pretrained, precision="float32")(TEXT))
    monkeypatch.setattr("spacy_npc.kernels.precision.HAS_AVX2", False)
    assert everything(pipeline("npc_combiner", pretrained=pretrained)(TEXT)) == found


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner"])
def test_it_is_saved_with_the_weights_and_a_config_overrides_it(factory, expected, tmp_path):
    saved = pipeline(factory, precision="float32")
    saved.to_disk(tmp_path)
    nlp = pipeline(factory)
    assert probabilities(nlp) == expected["int8"]
    nlp.get_pipe(factory).from_bytes(saved.get_pipe(factory).to_bytes())
    assert probabilities(nlp) == expected["float32"]
    overridden = spacy.load(tmp_path, config={f"components.{factory}.precision": "int8"})
    assert probabilities(overridden) == expected["int8"]


@pytest.mark.parametrize(
    ("saved", "precision"),
    [({"format": 1}, "float32"), ({"format": 2}, "int8"), ({"precision": "int16"}, "float32")],
)
def test_a_parser_of_an_earlier_release_gets_the_nearest_arithmetic(
    saved, precision, expected, tmp_path
):
    parser = (nlp := pipeline()).get_pipe("npc_parser")
    parser.to_disk(tmp_path)
    settings = json.loads((tmp_path / "cfg.json").read_text())
    del settings["precision"]
    (tmp_path / "cfg.json").write_text(json.dumps(settings | saved))
    parser.from_disk(tmp_path)
    assert probabilities(nlp) == expected[precision]
    parser.from_bytes(parser.to_bytes())
    assert probabilities(nlp) == expected[precision]


@needs_kernels
def test_the_function_tagger_takes_it_too(monkeypatch):
    def scores(**config):
        tagger = spacy.blank("en").add_pipe("npc_functions", config=config)
        doc = tagger(gold_doc("(S (NP (NNS Prices)) (VP (VBD fell) (NP (NN today))))"))
        return tagger.model.predict(([doc._.parse.analyses[0].best],)).tolist()

    in_integers, in_floats = scores(), scores(precision="float32")
    monkeypatch.setattr("spacy_npc.kernels.precision.HAS_AVX2", False)
    assert in_integers != in_floats == scores()


def test_a_combiner_without_a_parser_of_its_own_does_not_ignore_it():
    (nlp := pipeline()).add_pipe("npc_combiner", config={"precision": "float32"})
    with pytest.raises(NpcError, match=r"precision.*npc_parser"):
        nlp(TEXT)


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner", "npc_functions"])
def test_an_unknown_precision_is_refused_at_once(factory):
    with pytest.raises(NpcError, match=r"'float16'.*int8 or float32"):
        spacy.blank("en").add_pipe(factory, config={"precision": "float16"})

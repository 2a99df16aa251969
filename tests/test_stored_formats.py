"""What earlier releases stored must open in this one. Never rewrite a fixture: add a version."""

from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

V1 = Path(__file__).parent / "fixtures/v1"
OWLS = "(TOP (S (NP (NNS Owls)) (VP (VBP hunt) (NP (NNS mice))) (. .)))"
RUN = "(TOP (S (VP (VB Run))))"


def test_docs_of_version_1_open_whole():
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


def test_a_pipeline_of_version_1_gives_the_same_output():
    doc = spacy.load(V1 / "pipeline")("Owls hunt mice. Run")
    assert [str(tree) for tree in doc._.parse] == [OWLS, RUN]
    assert [node.confidence for node in doc._.parse.find("VP")] == pytest.approx(
        [0.98734, 0.87698], abs=2e-3
    )

from pathlib import Path

import spacy

from spacy_npc.models.vocabulary import vector_keys
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

SAMPLE = REPOSITORY / "assets/sample"


def test_vectors_labelling_pre_training_and_fine_tuning(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sentences = [" ".join(tree.words) for tree in read_trees(SAMPLE / "train.trees")]
    (tmp_path / "text").write_text("\n".join(sentences), encoding="utf-16")
    assert "of width 8" in cli("vectors", "text", "--width", 8, "-o", "vectors").out
    vocab = spacy.load("vectors").vocab
    assert vocab.has_vector("the") and any(map(vocab.has_vector, vector_keys("Zyzzyva")))
    assert "parsed 0 " not in cli("label", "text", "-o", "parsed").err
    assert "parsed 0 " in cli("label", "text", "-o", "parsed").err

    common = ["fit", REPOSITORY / "configs/paper.cfg", "--vectors", "vectors", "--steps", 6]
    common += ["--dev", SAMPLE / "dev.trees"]
    gold = SAMPLE / "train.trees"
    assert cli(*common, "--train", "parsed", "--train", f"{gold}=0", "-o", "pre").code == 0
    tuned = cli(*common, "--train", gold, "--source", "pre/model-best", "-o", "tuned")
    assert tuned.code == 0 and "dev F1" in tuned.err
    before, after = (spacy.load(f"{name}/model-best") for name in ("pre", "tuned"))
    assert after.get_pipe("npc_parser").labels == before.get_pipe("npc_parser").labels
    assert after.meta["performance"]["parse_f"] > before.meta["performance"]["parse_f"]


def test_bad_input_is_explained(cli, tmp_path):
    (tmp_path / "empty").write_text("\n")
    output = ["-o", tmp_path / "out"]
    assert "--vars.text" in cli("label", "", *output).err
    assert "K/N" in cli("label", tmp_path / "empty", "--share", "3/2", *output).err
    assert "holds no text" in cli("label", tmp_path / "empty", *output).err
    assert "too few words" in cli("vectors", tmp_path / "empty", *output).err
    assert "other than a pipeline" in cli("vectors", tmp_path / "empty", "-o", tmp_path).err


def test_the_teacher_must_have_the_corpuss_language(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mrg").write_text("( (NN a))\n" * 10)
    assert cli("prepare", "custom", "--source", "a.mrg", "--lang", "de").code == 0
    refused = cli("label", "a.mrg", "--corpus", "corpus/custom", "-o", "parsed")
    assert "is in 'de', and the pipeline parses 'en'" in refused.err


def test_draws_come_from_the_n_best_and_never_from_a_combiner(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text").write_text("Police saw the man on the hill with a telescope in the park.\n")
    cli("label", "text", "--pretrained", "fast", "--draws", "20", "-o", "parsed")
    drawn = Path("parsed/000000.trees").read_text().splitlines()
    assert len(drawn) == 20 and len(set(drawn)) > 1
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner", config={"pretrained": "fast"})
    nlp.to_disk("combining")
    refused = cli("label", "text", "--model", "combining", "--draws", "4", "-o", "other")
    assert "has a combiner" in refused.err and not Path("other").exists()

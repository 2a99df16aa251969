import json
import shutil

import numpy as np
import pytest
import spacy

from spacy_npc.corpora.corpus import SPLITS, Corpus, write_corpus
from spacy_npc.training.candidate_corpus import read_candidates
from spacy_npc.training.combiner_workflow import train_combiner
from spacy_npc.training.experiment import collect_members
from spacy_npc.trees.reading import parse_tree
from tests.conftest import REPOSITORY

OWLS, BATS = (f"(S (NP (NNS {noun})) (VP (VBP hunt)))" for noun in ("Owls", "Bats"))
PARTS = {"train": [OWLS, BATS] * 2, "dev": [OWLS, BATS], "test": [OWLS, BATS]}
PARTS |= {"test.one": [OWLS], "test.another": [BATS]}
SEQUENCE = REPOSITORY / "configs/combiner_sequence.cfg"


def run(cli, arguments):
    return cli(*arguments.split())


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """One member is always right. The other mislabels, and has its test trees in two files."""
    folder = tmp_path_factory.mktemp("experiment")
    corpus = Corpus("tiny", "en", "en", 8, "", {part: len(PARTS[part]) for part in PARTS})
    parts = {part: [list(map(parse_tree, trees))] for part, trees in PARTS.items()}
    write_corpus(folder / "corpus", corpus, parts)
    for name, label in {"right": "VP", "wrong": "PP"}.items():
        (folder / "members" / name).mkdir(parents=True)
        for part in SPLITS if name == "right" else PARTS.keys() - {"test"}:
            text = "\n".join(PARTS[part]).replace("VP", label)
            (folder / f"members/{name}/{part}.trees").write_text(text)
    collect_members(folder / "corpus", folder / "members", folder / "candidates")
    train_combiner(folder / "corpus", SEQUENCE, folder / "candidates", folder / "combiner", steps=3)
    return folder


@pytest.fixture
def folder(experiment, tmp_path, monkeypatch):
    shutil.copytree(experiment, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_comparison_scores_each_system_s_own_trees(cli, folder):
    result = run(cli, "workflow compare candidates --model s=combiner/model-best --beam 1 -o out")
    assert result.code == 0, result.err
    report = json.loads((folder / "out/test.json").read_text())
    f1 = {name: scores["f1"] for name, scores in report["scores"].items()}
    assert list(f1) == ["right", "wrong", "reparsing", "s", "s-beam-1"]
    assert (f1["reparsing"], f1["wrong"]) == (100, pytest.approx(66.67, abs=0.01))
    own = cli("evaluate", "corpus/test.trees", "out/test/s.trees", "--json").out
    assert f1["s"] == pytest.approx(json.loads(own)["f1"], abs=0.01)
    assert (folder / "out/dev.html").is_file()


def test_a_parser_is_jackknifed_and_assembled_with_its_combiner(cli, folder):
    jackknife = ["jackknife", "corpus", REPOSITORY / "configs/efficiency.cfg", "-o", "own/train"]
    assert cli(*jackknife, "--steps", 4).out.splitlines() == [
        f"own/train/fold-{fold}: 2 sentences" for fold in (1, 2)
    ]
    assert cli(*jackknife, "--steps", 4).out.count("already done") == 2
    assert "--restart" in cli(*jackknife, "--steps", 6).err
    assert all(row.members["npc_parser"] for row in read_candidates(folder / "own/train"))

    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser")
    nlp.to_disk("parser")
    assert "no trained npc_combiner" in run(cli, "workflow assemble corpus parser parser -o x").err
    wrong = run(cli, "workflow assemble corpus parser combiner/model-best -o pipeline")
    assert "trained on the member right" in wrong.err
    run(cli, "candidates corpus/dev.trees --model parser -o own/dev")
    cli("workflow", "train-combiner", "corpus", SEQUENCE, "own", "-o", "new", "--steps", 2)
    result = run(cli, "workflow assemble corpus parser new/model-best -o pipeline")
    nlp = spacy.load("pipeline")
    combiner = nlp.get_pipe("npc_combiner")
    assert combiner.trained_on == ["npc_parser"]
    assert ("set to vote" in result.out) == (combiner.method == "vote")
    assert nlp("Owls hunt")._.parse[0].span.text == "Owls hunt"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("collect corpus absent -o out", "has no member's trees"),
        ("collect corpus members -o combiner", "other than candidates"),
        ("compare corpus --model s=combiner/model-best -o out", "not a folder of candidates"),
        ("compare candidates --model right=combiner/model-best -o out", "'right' is taken"),
        ("assemble corpus absent combiner/model-best -o members", "other than a pipeline"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, folder, arguments, message):
    assert message in run(cli, f"workflow {arguments}").err
    assert not (folder / "out").exists()


def test_the_papers_config_takes_vectors_in_the_workflow(cli, folder):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("Owls", np.ones(4, dtype="f"))
    nlp.to_disk("vectors")
    options = "corpus", REPOSITORY / "configs/paper.cfg", "--steps", 2, "--vectors", "vectors"
    assert cli("workflow", "train", *options, "-o", "parser").code == 0
    assert spacy.load("parser/model-best").vocab.vectors_length == 4
    assert cli("jackknife", *options, "-o", "folds").code == 0
    nlp.vocab.set_vector("Bats", np.ones(4, dtype="f"))
    nlp.to_disk("vectors")
    assert "--restart" in cli("jackknife", *options, "-o", "folds").err

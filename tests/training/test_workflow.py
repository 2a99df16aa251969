import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest
import spacy
from weasel.cli.run import project_run
from weasel.util import load_project_config

from tests.conftest import REPOSITORY


def run_project(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "spacy", "project", "run", *arguments],
        cwd=folder,
        env={**os.environ, "PIP_NO_INDEX": "1", "OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def copy_project(folder):
    shutil.copy(REPOSITORY / "project.yml", folder)
    shutil.copytree(REPOSITORY / "assets/sample", folder / "assets/sample")
    (folder / "spacy_npc").symlink_to(REPOSITORY / "spacy_npc")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    copy_project(folder)
    run = run_project(folder, "all", ".", "--vars.steps", "25")
    assert run.returncode == 0, run.stdout
    assert "SAMPLE" in run.stdout.strip().splitlines()[-1]
    return folder


def test_the_metrics_are_those_of_the_saved_pipeline(cli, project):
    from spacy_npc.doc.building import doc_from_words
    from spacy_npc.trees.reading import read_trees

    gold = project / "corpus/sample/test.trees"
    nlp = spacy.load(project / "training/sample/pipeline")
    docs = nlp.pipe(doc_from_words(nlp.vocab, [tree.words]) for tree in read_trees(gold))
    trees = "".join(f"{doc._.parse[0]}\n" for doc in docs)
    scores = json.loads(cli("evaluate", gold, "-", "--json", stdin=trees).out)
    metrics = json.loads((project / "metrics/sample.json").read_text())
    assert scores.items() <= metrics.items()
    assert metrics["f1"] > 20
    assert "SAMPLE" in metrics["note"]


def test_the_wheel_holds_a_pipeline_that_parses(project, tmp_path):
    (wheel,) = project.glob("packages/*/dist/en_npc_sample-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    assert "Requires-Dist: spacy-npc" in next(tmp_path.glob("*.dist-info/METADATA")).read_text()
    nlp = spacy.util.load_model_from_init_py(tmp_path / "en_npc_sample/__init__.py")
    assert nlp.pipe_names == ["npc_parser", "npc_combiner"]
    assert nlp("The dog slept.")._.parse[0].span.text == "The dog slept."


def test_a_corpus_with_a_hyphen_gives_a_name_that_can_be_imported(project, cli, tmp_path):
    corpus = shutil.copytree(project / "corpus/sample", tmp_path / "corpus")
    settings = json.loads((corpus / "corpus.json").read_text())
    (corpus / "corpus.json").write_text(json.dumps(settings | {"name": "mctb-zh"}))
    parser = project / "training/sample/parser/model-best"
    assert cli("workflow", "tune", corpus, parser, "--output", tmp_path / "voting").code == 0
    assert json.loads((tmp_path / "voting/meta.json").read_text())["name"] == "npc_mctb_zh"


def test_the_tuned_pipeline_votes_without_the_bundled_model(project):
    assert spacy.load(project / "training/sample/voting").get_pipe("npc_combiner").model is None


def test_variables_reach_the_recipe(tmp_path):
    copy_project(tmp_path)
    (tmp_path / "mes forêts").mkdir()
    (tmp_path / "mes forêts/a.mrg").write_text("( (NN a))\n" * 10 + "( (NN b)\n")
    options = ["--vars.corpus", "custom", "--vars.source", "mes forêts", "--vars.lang", "zh"]
    run = run_project(tmp_path, "prepare", ".", *options, "--vars.broken", "skip")
    assert run.returncode == 0, run.stdout
    assert json.loads((tmp_path / "corpus/custom/corpus.json").read_text())["head_rules"] == "zh"


def test_an_unknown_language_is_explained(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    cli("prepare", "sample", "--lang", "klingon", "-o", tmp_path)
    result = cli("workflow", "train", tmp_path, "configs/efficiency.cfg", "-o", tmp_path / "out")
    assert "cannot make the language 'klingon'" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent configs/efficiency.cfg -o out", "not a prepared corpus"),
        ("train corpus/sample configs/efficiency.cfg -o out --head-rules absent", "no such file"),
        ("train corpus/sample configs/efficiency.cfg -o out --gpu-id 99", "GPU 99 cannot be used"),
        ("tune corpus/sample absent -o out", "the project's `train` command"),
        ("tune corpus/sample training/sample/pipeline -o out", "npc_parser alone"),
        ("tune corpus/sample training/sample/parser/model-best -o corpus", "other than a pipeline"),
        ("evaluate corpus/sample absent -o out", "not a saved pipeline"),
        ("package absent -o out", "not a saved pipeline"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, project, monkeypatch, arguments, message):
    monkeypatch.chdir(project)
    result = cli("workflow", *arguments.split())
    assert result.code == 1
    assert message in result.err
    assert not (project / "out").exists()


def test_a_step_runs_as_spacy_splits_it_on_windows(tmp_path, monkeypatch):
    copy_project(tmp_path)
    monkeypatch.setattr("weasel.util.commands.is_windows", True)
    project_run(tmp_path, "prepare")
    assert (tmp_path / "corpus/sample/corpus.json").is_file()


@pytest.mark.parametrize(
    ("workflow", "result"), [("pre-train", "fine-tuned"), ("mix-train", "mixed")]
)
def test_the_papers_workflows_take_their_variables(cli, tmp_path, monkeypatch, workflow, result):
    """The commands run in this process, since each new one would take seconds to start."""
    copy_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my text").write_text("The dog slept. Prices fell.\n" * 9)
    (tmp_path / "my rules").write_text("* right\n")
    chosen = {"text": "my text", "head_rules": "my rules", "config": "configs/paper.cfg"}
    chosen |= {"vectors": "training/sample/vectors", "steps": 2, "parsed_steps": 2}
    overrides = {f"vars.{key}": value for key, value in chosen.items()}
    project = load_project_config(tmp_path, overrides=overrides | {"vars.fine_tuning_steps": 2})
    scripts = {command["name"]: command["script"] for command in project["commands"]}
    for name in project["workflows"]["paper-parser"] + project["workflows"][workflow]:
        for line in scripts[name]:
            done = cli(*shlex.split(line)[3:])
            assert done.code == 0, done.err
    for name in ("paper", result):
        saved = tmp_path / f"training/sample/{name}/model-best/npc_parser/cfg.json"
        assert "* right" in json.loads(saved.read_text())["head_rules"]
        assert json.loads((tmp_path / f"metrics/sample-{name}.json").read_text())["f1"] > 0

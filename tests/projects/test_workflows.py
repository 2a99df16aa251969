"""The workflows of the root project.yml, at toy size."""

import json
import runpy
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import spacy
from weasel.cli.run import project_run
from weasel.util import split_command

from spacy_npc.doc.building import doc_from_words
from spacy_npc.files import checksum
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

SAMPLE = (REPOSITORY / "assets/sample/train.trees").read_text().splitlines(keepends=True)
ALL = {"corpus": "custom", "source": "mes forêts", "lang": "xx", "broken": "skip"}
ALL |= {"steps": 4, "combiner_steps": 2}


def run_here(command, capture=False):
    """Run `python ...` in this process, since a new one takes seconds to start."""
    _, *arguments = command
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        is_module = arguments[0] == "-m"
        patch.setattr(sys, "argv", arguments[is_module:])
        run = runpy.run_module if is_module else runpy.run_path
        run(sys.argv[0], run_name="__main__")
    if stop.value.code:
        raise RuntimeError(stop.value.code)


@contextmanager
def project_in(folder):
    """Give a function that runs a workflow there, with some variables."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("weasel.cli.run.run_command", run_here)
        shutil.copy(REPOSITORY / "project.yml", folder)
        for name in ("spacy_npc", "projects"):
            if not (folder / name).exists():
                (folder / name).symlink_to(REPOSITORY / name)
        (folder / "mes forêts").mkdir(exist_ok=True)
        (folder / "mes forêts/a.mrg").write_text("".join(SAMPLE[:20]) + "( (NN b)\n")
        yield lambda name, **variables: project_run(
            folder, name, overrides={f"vars.{key}": value for key, value in variables.items()}
        )


@pytest.fixture(scope="module")
def finished(tmp_path_factory, quick_tokenizers):
    folder = tmp_path_factory.mktemp("project")
    with project_in(folder) as run:
        run("all", **ALL)
    return folder


@pytest.fixture
def run(tmp_path):
    with project_in(tmp_path) as run:
        yield run


def test_the_metrics_are_those_of_the_saved_pipeline(cli, finished):
    gold = finished / "corpus/custom/test.trees"
    nlp = spacy.load(finished / "training/custom/pipeline")
    docs = nlp.pipe(doc_from_words(nlp.vocab, [tree.words]) for tree in read_trees(gold))
    trees = "".join(f"{doc._.parse[0]}\n" for doc in docs)
    scores = json.loads(cli("evaluate", gold, "-", "--json", stdin=trees).out)
    assert scores == json.loads((finished / "metrics/custom.json").read_text())
    dev = nlp.meta["npc_dev_f1"]
    assert (nlp.get_pipe_config("npc_combiner")["method"] == "vote") == (
        dev["vote"] > dev["trained"]
    )


@pytest.mark.parametrize(
    ("step", "change", "result"),
    [
        ("train", {"steps": 2}, "parser/model-best"),
        ("jackknife", {"steps": 2}, "candidates/train"),
        ("train-combiner", {"combiner_steps": 1}, "combiner/model-best"),
    ],
)
def test_changed_settings_replace_finished_work_only_when_asked(
    finished, run, step, change, result
):
    for name in ("corpus", "training"):
        shutil.copytree(finished / name, name)
    before = checksum([Path("training")])
    run(step, **ALL)
    with pytest.raises(RuntimeError, match=r"--vars\.mode restart"):
        run(step, **ALL | change)
    assert checksum([Path("training")]) == before
    run(step, **ALL | change, mode="restart")
    assert checksum([Path("training/custom", result)]) != checksum(
        [finished / "training/custom" / result]
    )


def test_the_wheels_install_from_their_folder_alone_and_parse(finished, tmp_path):
    library, wheel = sorted(finished.glob("packages/*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (each for each in archive.namelist() if each.endswith("METADATA"))
        assert "spacy-npc" not in archive.read(name).decode().replace("_", "-")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path, library, wheel], check=True, capture_output=True)
    program = (
        "import spacy, spacy_npc; print(spacy_npc.__file__); nlp = spacy.load('xx_npc_custom');"
        "print(*nlp.pipe_names)"
    )
    shown = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert shown.splitlines() == [
        str(tmp_path / "spacy_npc/__init__.py"),
        "npc_parser npc_combiner",
    ]
    (points,) = tmp_path.glob("spacy_npc-*.dist-info/entry_points.txt")
    assert "npc_combiner" in points.read_text()


def test_without_a_trained_combiner_the_pipeline_votes(cli, finished, tmp_path):
    corpus = shutil.copytree(finished / "corpus/custom", tmp_path / "corpus")
    settings = json.loads((corpus / "corpus.json").read_text())
    (corpus / "corpus.json").write_text(json.dumps(settings | {"name": "mctb-zh"}))
    parser = finished / "training/custom/parser/model-best"
    assert cli("assemble", corpus, parser, "-o", tmp_path / "voting").code == 0
    nlp = spacy.load(tmp_path / "voting")
    assert (nlp.meta["name"], nlp.get_pipe_config("npc_combiner")["method"]) == (
        "npc_mctb_zh",
        "vote",
    )
    assert list(nlp("Owls hunt")._.parses) == ["npc_parser"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("assemble absent parser/model-best -o out", "absent is not a prepared corpus"),
        ("assemble CORPUS absent -o out", "absent"),
        ("assemble CORPUS parser/model-best parser/model-best -o out", "no trained npc_combiner"),
        ("assemble CORPUS parser/model-best -o candidates", "other than a pipeline"),
        ("assemble CORPUS parser/model-best -o combiner/model-best", "--restart"),
        ("assemble CORPUS parser/model-best -o parser/model-best --restart", "its input"),
        ("package absent -o out", "absent"),
        ("package pipeline --name my-parser -o out", "my-parser"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, finished, monkeypatch, arguments, message):
    monkeypatch.chdir(finished / "training/custom")
    result = cli(*arguments.replace("CORPUS", "../../corpus/custom").split())
    assert result.code == 1 and message in result.err
    assert not Path("out").exists()


def test_steps_run_as_spacy_splits_them_on_windows(run, monkeypatch):
    monkeypatch.setattr("weasel.util.commands.is_windows", True)
    assert split_command('a ""') == ["a", '""']
    for step in ("prepare", "train"):
        run(step, **ALL | {"steps": 1})
    assert Path("training/custom/parser/model-best").is_dir()


def test_the_parser_papers_workflows_take_their_variables(run):
    pytest.importorskip("gensim")
    Path("my text").write_text("The dog slept. Prices fell.\n" * 3)
    Path("my rules").write_text("* right\n")
    chosen = ALL | {"text": "my text", "head_rules": "my rules", "config": "configs/paper.cfg"}
    chosen |= {"vectors": "training/custom/vectors", "teacher": "training/custom/paper/model-best"}
    chosen |= {"steps": 2, "parsed_steps": 2, "fine_tuning_steps": 2}
    workflows = {"paper-parser": "paper", "pre-train": "fine-tuned", "mix-train": "mixed"}
    for workflow, name in workflows.items():
        run(workflow, **chosen)
        saved = Path(f"training/custom/{name}/model-best/npc_parser/cfg.json")
        assert "* right" in json.loads(saved.read_text())["head_rules"]
        assert "f1" in json.loads(Path(f"metrics/custom-{name}.json").read_text())
    Path("my text").write_text("Other text.\n")
    with pytest.raises(RuntimeError, match="--restart"):
        run("vectors", **chosen)


def test_the_combiner_papers_workflow_scores_each_systems_own_trees(cli, run, capsys):
    """One member is always right, and the other mislabels."""
    trees = "".join(f"(S (NP (NNS {noun})) (VP (VBP hunt)))\n" for noun in ("Owls", "Bats"))
    for name, label in {"right": "VP", "wrong": "PP"}.items():
        Path("members", name).mkdir(parents=True)
        for split in ("train", "dev", "test"):
            Path(f"members/{name}/{split}.trees").write_text(trees.replace("VP", label))
    # A file in the working folder comes before the bundled config of its name.
    for name in ("combiner_sequence", "combiner_sequence_aligned", "combiner_chart"):
        config = spacy.util.load_config(REPOSITORY / f"configs/{name}.cfg", {"vars.steps": 1})
        config.to_disk(name, interpolate=False)
    run("paper-combiner", paper_corpus="custom", source="members/right")
    report = json.loads(Path("metrics/paper/test.json").read_text())
    f1 = {name: scores["f1"] for name, scores in report["scores"].items()}
    assert " ".join(f1) == (
        "right wrong reparsing sequence local global chart sequence-beam-1 sequence-beam-5"
    )
    assert (f1["reparsing"], f1["wrong"]) == (100, pytest.approx(66.67, abs=0.01))
    capsys.readouterr()
    own = cli("evaluate", "corpus/custom/test.trees", "metrics/paper/test/local.trees", "--json")
    assert f1["local"] == pytest.approx(json.loads(own.out)["f1"], abs=0.01)
    collect = ["collect", "corpus/custom", "members", "-o", "members"]
    with pytest.raises(RuntimeError, match="other than candidates"):
        run_here(["python", "projects/papers/experiment.py", *collect])

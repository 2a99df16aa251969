import sys
from dataclasses import replace
from pathlib import Path

import pytest
import spacy
from spacy.cli.debug_config import debug_config
from spacy.cli.train import train
from spacy.util import load_config

from spacy_npc import NpcError, NpcWarning
from spacy_npc.bundled import BUNDLED_CONFIGS
from spacy_npc.training.data.mixture import Source
from spacy_npc.training.loop import Run
from spacy_npc.training.plans import Plan
from spacy_npc.training.tree_corpus import example_of
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

SAMPLE = REPOSITORY / "assets/sample"
CALLS = []
SMALL = {
    "paths.dev": str(SAMPLE / "dev.trees"),
    "vars.steps": 12,
    "vars.eval_frequency": 5,
    "training.batcher.size": 150,
    "components.npc_parser.model.hidden_width": 16,
    "components.npc_parser.model.encoder.lstm_width": 8,
}


def plan(**overrides):
    return Plan(
        config=REPOSITORY / "configs/efficiency.cfg",
        sources=[Source(SAMPLE / "train.trees", limit=8)],
        overrides=SMALL | overrides,
        augment=True,
    )


def weights(folder):
    return spacy.load(folder / "model-last").get_pipe("npc_parser").to_bytes()


def test_an_interrupted_run_ends_with_the_same_weights(tmp_path):
    assert [each.step for each in Run(plan(), tmp_path / "whole").train()] == [5, 10, 12]
    assert [next(Run(plan(), tmp_path / "cut").train()).step for _ in range(2)] == [5, 10]
    assert [each.step for each in Run(plan(), tmp_path / "cut").train()] == [12]
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")
    assert list(Run(plan(), tmp_path / "cut").train()) == []


def test_a_second_run_is_refused_and_the_first_goes_on(tmp_path):
    made_earlier, first = Run(plan(), tmp_path), Run(plan(), tmp_path).train()
    assert next(first).step == 5
    with pytest.raises(NpcError, match="another run"):
        Run(plan(**{"vars.rate": 0.1}), tmp_path, restart=True)
    with pytest.raises(NpcError, match="another run"):
        made_earlier.finish()
    assert [each.step for each in first] == [10, 12]
    assert list(made_earlier.train()) == []


def test_a_run_that_was_killed_while_swapping_its_checkpoint_resumes(tmp_path):
    next(Run(plan(), tmp_path).train())
    (scratch := tmp_path / ".checkpoint.x1y2.saving").joinpath("new").mkdir(parents=True)
    (tmp_path / "checkpoint").rename(scratch / "old")
    assert Run(plan(), tmp_path).progress.step == 5
    assert not scratch.exists()


def test_other_settings_need_restart(tmp_path):
    next(Run(plan(), tmp_path).train())
    other = plan(**{"vars.rate": 0.1})
    with pytest.raises(NpcError, match=r"other trees or settings.*--restart"):
        Run(other, tmp_path)
    assert Run(other, tmp_path, restart=True).progress.step == 0
    assert Run(plan(), tmp_path, restart=True).progress.step == 5


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("paths.dev", "(S (NN a))", "(S (NN b))"),
        ("initialize.components.npc_parser.head_rules", "* left", "* right"),
    ],
)
def test_a_changed_file_is_noticed(tmp_path, key, before, after):
    file = tmp_path / "file"
    file.write_text(before)
    next(Run(plan(**{key: str(file)}), tmp_path / "run").train())
    file.write_text(after)
    with pytest.raises(NpcError, match="other trees or settings"):
        Run(plan(**{key: str(file)}), tmp_path / "run")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--set", "steps"], "SECTION.KEY=VALUE"),
        (["--set", "nowhere.x=1"], "Correct the config"),
        (["--steps", "0", "--set", "training.max_steps=0"], "never stops"),
        (["--dev", "missing.trees"], "missing.trees does not exist"),
        (["--train", "missing.trees"], "missing.trees: no such file"),
        (["--vectors", "no_such_vectors"], "no_such_vectors"),
        (["--source", "no_such_parser"], "no_such_parser"),
    ],
)
def test_bad_input_is_explained(cli, tmp_path, arguments, message):
    trees = ["--train", SAMPLE / "dev.trees", "--dev", SAMPLE / "dev.trees"]
    result = cli("fit", REPOSITORY / "configs/efficiency.cfg", *trees, *arguments, "-o", tmp_path)
    assert result.code == 1 and message in result.err
    assert not list(tmp_path.iterdir())


def test_models_that_fit_did_not_make_or_that_it_reads_are_kept(tmp_path):
    (tmp_path / "model-best").mkdir()
    with pytest.raises(NpcError, match="--restart"):
        Run(plan(), tmp_path)
    for name in ("model-best", "checkpoint/pipeline"):
        source = {"initialize.components.npc_parser.source": str(tmp_path / name)}
        with pytest.raises(NpcError, match="would replace"):
            Run(plan(**source), tmp_path, restart=True)


@pytest.mark.parametrize("folder", ["checkpoint", "model-best", "model-last"])
def test_a_strange_file_is_refused_before_training(tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "epoch9.pt").touch()
    with pytest.raises(NpcError, match="holds something other than"):
        Run(plan(), tmp_path, restart=True)


def test_restart_replaces_a_checkpoint_of_zeros(tmp_path):
    (tmp_path / "checkpoint").mkdir()
    (tmp_path / "checkpoint/progress.json").write_bytes(bytes(120))
    with pytest.raises(NpcError, match="--restart"):
        Run(plan(), tmp_path)
    assert Run(plan(), tmp_path, restart=True).progress.step == 0


def test_a_run_that_stops_at_its_first_model_can_start_again(tmp_path, monkeypatch):
    def stop(_, folder):
        folder.mkdir()
        raise KeyboardInterrupt

    monkeypatch.setattr("spacy_npc.training.loop.save_pipeline", stop)
    with pytest.raises(KeyboardInterrupt):
        next(Run(plan(), tmp_path).train())
    assert Run(plan(), tmp_path).progress.step == 0


@spacy.registry.callbacks("noting.v1")
def make_noting(kind: str):
    return lambda nlp, *info: CALLS.append((kind, *info)) or nlp


def test_callbacks_the_logger_and_patience_are_honoured(tmp_path, capsys):
    CALLS.clear()
    config = load_config(REPOSITORY / "configs/efficiency.cfg")
    for key in ("before_update", "before_to_disk"):
        config["training"][key] = {"@callbacks": "noting.v1", "kind": key}
    config["training"]["logger"] = {"@loggers": "spacy.ConsoleLogger.v2"}
    config.to_disk(tmp_path / "own.cfg", interpolate=False)
    frozen = plan(**{"vars.rate": 0.0, "vars.eval_frequency": 2, "training.patience": 4})
    for _ in range(2):
        Run(replace(frozen, config=tmp_path / "own.cfg"), tmp_path / "run").finish()
    assert [call[1]["step"] for call in CALLS if call[0] == "before_update"] == list(range(6))
    assert CALLS.count(("before_to_disk",)) == 4
    assert "PARSE_F" in capsys.readouterr().err


def test_a_config_names_its_own_mixture_and_augmenter(tmp_path):
    """For `spacy train` too. Trees that are left out are counted."""
    config = load_config(REPOSITORY / "configs/efficiency.cfg", SMALL)
    config["corpora"]["train"] = {
        "@readers": "spacy_npc.TreeMixture.v1",
        "sources": [f"{SAMPLE / 'dev.trees'}=2"],
        "max_length": 6,
        "augmenter": {"@augmenters": "spacy_npc.everyday_variants.v1"},
    }
    config.to_disk(tmp_path / "own.cfg", interpolate=False)
    train(tmp_path / "own.cfg", tmp_path / "plain")
    longer = sum(len(tree) > 6 for tree in read_trees(SAMPLE / "dev.trees"))
    with pytest.warns(NpcWarning, match=f"left out: {longer} over 6 words"):
        Run(Plan(config=tmp_path / "own.cfg"), tmp_path / "ours").finish()
    for folder in ("plain", "ours"):
        nlp = spacy.load(tmp_path / folder / "model-last")
        losses = nlp.update([example_of(nlp, read_trees(SAMPLE / "dev.trees")[0])])
        assert losses["npc_parser"] > 0  # with the optimizer of a config that has variables


def test_a_limit_that_the_given_sources_replace_is_not_dropped_in_silence(tmp_path):
    sources, settings = [Source(SAMPLE / "dev.trees")], SMALL | {"corpora.train.limit": 3}
    with pytest.warns(NpcWarning, match="replaces corpora.train and its limit"):
        Run(Plan(config=Path("efficiency"), overrides=settings, sources=sources), tmp_path)


def test_epochs_end_a_run_and_gradients_accumulate(tmp_path):
    settings = {"paths.train": SMALL["paths.dev"], "training.max_epochs": 2, "vars.steps": 99}
    settings |= {"training.batcher.size": 9999, "training.accumulate_gradient": 2}
    run = Run(Plan(config=Path("efficiency"), overrides=SMALL | settings), tmp_path)
    assert [each.step for each in run.train()] == [2]
    assert (tmp_path / "model-last").is_dir()


@pytest.mark.skipif(sys.platform == "win32", reason="workers are forked")
def test_workers_change_no_weight(tmp_path):
    for workers in (0, 2):
        Run(plan(), tmp_path / str(workers)).finish(workers)
    assert weights(tmp_path / "0") == weights(tmp_path / "2")


def test_a_bundled_config_is_written_out_but_over_no_file(cli, tmp_path):
    assert cli("config", "paper", "-o", tmp_path / "my.cfg").code == 0
    assert load_config(tmp_path / "my.cfg") == load_config(REPOSITORY / "configs/paper.cfg")
    assert "would be lost" in cli("config", "fast", "-o", tmp_path / "my.cfg").err
    assert "efficiency" in cli("config", "quick").err


@pytest.mark.parametrize("path", sorted(BUNDLED_CONFIGS.glob("*.cfg")), ids=lambda path: path.stem)
def test_spacy_debug_config_accepts(path, tmp_path):
    paths = {f"paths.{name}": "unread" for name in load_config(path)["paths"]}
    if "npc_parser" in load_config(path)["components"] and path.stem != "teacher":
        paths["initialize.components.npc_parser.head_rules"] = "zh"  # as --head-rules does
    if "paths.transformer" in paths:  # a source, which is loaded
        nlp, paths["paths.transformer"] = spacy.blank("en"), str(tmp_path)
        nlp.add_pipe("npc_parser")
        nlp.to_disk(tmp_path)
    debug_config(path, overrides=paths)

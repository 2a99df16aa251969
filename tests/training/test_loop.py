import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import spacy
from spacy.cli.debug_config import debug_config
from spacy.cli.train import train
from spacy.util import load_config

from spacy_npc import NpcError, NpcWarning
from spacy_npc.bundled import BUNDLED_CONFIGS, find_config
from spacy_npc.corpora.corpus import Corpus, write_corpus
from spacy_npc.files import checksum
from spacy_npc.training.loop import fit
from spacy_npc.training.mixture import Source
from spacy_npc.training.plans import Plan, Setup
from spacy_npc.training.readers import example_of
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

DEV = REPOSITORY / "assets/sample/dev.trees"
CALLS = []
SMALL = {
    "paths.dev": str(DEV),
    "corpora.dev.limit": 2,
    "vars.steps": 7,
    "vars.eval_frequency": 3,
    "training.batcher.size": 60,
    "components.npc_parser.model.hidden_width": 16,
    "components.npc_parser.model.encoder.lstm_width": 8,
}


def plan(**overrides):
    sources = [Source(DEV, limit=4)]
    return Plan(config="efficiency", sources=sources, overrides=SMALL | overrides, augment=True)


def weights(folder):
    return (folder / "model-last/npc_parser/model").read_bytes()


@pytest.fixture(scope="module")
def whole(tmp_path_factory, quick_tokenizers):
    return fit(plan(), tmp_path_factory.mktemp("whole")).parent


def test_an_interrupted_run_ends_with_the_same_weights(whole, tmp_path, steps):
    steps.stops = [1, 5]  # before its first checkpoint, and after it
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fit(plan(), tmp_path)
    # As if it were killed between the two renames that swap its checkpoint.
    (scratch := tmp_path / "checkpoint/.state.x1y2.saving").joinpath("new").mkdir(parents=True)
    (tmp_path / "checkpoint/state").rename(scratch / "old")
    for _ in range(2):
        fit(plan(), tmp_path)
    assert steps == [0, 0, 1, 2, 3, 3, 4, 5, 6]
    assert weights(tmp_path) == weights(whole)
    assert [each.name for each in (tmp_path / "checkpoint").iterdir()] == ["progress.json"]


def test_restart_starts_again_with_the_same_settings_but_not_on_bad_input(tmp_path, steps):
    short = plan(**{"vars.steps": 2})
    fit(short, tmp_path)
    fit(short, tmp_path, restart=True)
    assert steps == [0, 1, 0, 1]
    before = checksum([tmp_path])
    with pytest.raises(NpcError, match="no_such_parser"):
        fit(replace(short, source="no_such_parser"), tmp_path, restart=True)
    assert checksum([tmp_path]) == before
    shutil.rmtree(tmp_path / "model-best")
    with pytest.raises(NpcError, match="--restart"):
        fit(short, tmp_path)


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("paths.dev", "(S (NN a))", "(S (NN b))"),
        ("initialize.components.npc_parser.head_rules", "* left", "* right"),
    ],
)
def test_a_file_counts_by_its_contents(tmp_path, key, before, after):
    def recipe(name, text):
        (tmp_path / name).write_text(text)
        return Setup(plan(**{key: str(tmp_path / name)})).recipe()

    assert recipe("moved", before) == recipe("file", before) != recipe("file", after)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set steps", "SECTION.KEY=VALUE"),
        ("--set nowhere.x=1", "nowhere"),
        ("--set training.max_steps=0", "never stops"),
        ("--set nlp.lang=klingon", "klingon"),
        ("--corpus absent", "absent is not a prepared corpus"),
        ("--dev missing.trees", "missing.trees"),
        ("--train missing.trees", "missing.trees"),
        ("--vectors no_such_vectors", "no_such_vectors"),
        ("--head-rules no_such_rules", "no_such_rules"),
        ("--gpu-id 99", "GPU 99"),
    ],
)
def test_bad_input_is_explained(cli, tmp_path, arguments, message):
    trees = ["--train", DEV, "--dev", DEV]
    result = cli("fit", "efficiency", *trees, *arguments.split(), "-o", tmp_path)
    assert result.code == 1 and message in result.err
    assert not list(tmp_path.iterdir())


def test_a_model_that_the_run_reads_is_kept(whole):
    with pytest.raises(NpcError, match="would replace"):
        fit(replace(plan(), source=str(whole / "model-best")), whole, restart=True)


@pytest.mark.parametrize("folder", ["checkpoint", "model-best", "model-last"])
def test_a_strange_file_is_refused_before_training(tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "epoch9.pt").touch()
    with pytest.raises(NpcError, match=r"epoch9\.pt"):
        fit(plan(), tmp_path, restart=True)


def test_options_reach_a_component_of_any_name_in_a_config_without_their_sections(tmp_path):
    text = find_config("efficiency").read_text().partition("[initialize.components.npc_parser]")[0]
    text = text.replace("components.npc_parser", "components.mine").replace(
        '["npc_parser"]', '["mine"]'
    )
    (tmp_path / "own.cfg").write_text(f"# [initialize.components.npc_combiner]\n{text}")
    setup = Setup(Plan(config=tmp_path / "own.cfg", source="fast", head_rules="zh"))
    assert setup.config["initialize"]["components"] == {
        "mine": {"source": "fast", "head_rules": "zh"}
    }
    with pytest.raises(NpcError, match="--head-rules"):
        Setup(Plan(config="combiner_forest", head_rules="zh"))


def test_a_corpus_gives_what_no_option_does(tmp_path):
    write_corpus(tmp_path, Corpus("c", "xx", "id", 600, "", {}), {})

    def settings(config="efficiency", **options):
        found = Setup(Plan(config=config, corpus=tmp_path, **options)).config
        (start,) = found["initialize"]["components"].values()
        assert (found["nlp"]["lang"], Path(found["paths"]["train"]).parent) == ("xx", tmp_path)
        return (
            found["training"]["max_steps"],
            found["training"]["eval_frequency"],
            start.get("head_rules"),
        )

    assert settings() == (600, 50, "id")
    assert settings(steps=9, head_rules="zh") == (9, 9, "zh")
    assert settings(overrides={"initialize.components.npc_parser.head_rules": "en"})[2] == "en"
    assert settings("combiner_forest") == (300, 100, None)


@spacy.registry.callbacks("noting.v1")
def make_noting(kind: str):
    return lambda nlp, *info: CALLS.append((kind, *info)) or nlp


def test_callbacks_the_logger_and_patience_are_honoured(tmp_path, capsys):
    CALLS.clear()
    config = load_config(find_config("efficiency"))
    for key in ("before_update", "before_to_disk"):
        config["training"][key] = {"@callbacks": "noting.v1", "kind": key}
    config["training"]["logger"] = {"@loggers": "spacy.ConsoleLogger.v2"}
    config.to_disk(tmp_path / "own.cfg", interpolate=False)
    frozen = plan(**{"vars.rate": 0.0, "vars.eval_frequency": 2, "training.patience": 4})
    for _ in range(2):
        fit(replace(frozen, config=tmp_path / "own.cfg"), tmp_path / "run")
    assert [call[1]["step"] for call in CALLS if call[0] == "before_update"] == list(range(6))
    assert CALLS.count(("before_to_disk",)) == 4
    assert "PARSE_F" in capsys.readouterr().err


def test_a_config_names_its_own_mixture_and_augmenter(tmp_path):
    """For `spacy train` too. Trees that are left out are counted."""
    config = load_config(find_config("efficiency"), SMALL | {"vars.steps": 2})
    config["corpora"]["train"] = {
        "@readers": "spacy_npc.TreeMixture.v1",
        "sources": [f"{DEV}=2"],
        "max_length": 6,
        "augmenter": {"@augmenters": "spacy_npc.everyday_variants.v1"},
    }
    config.to_disk(tmp_path / "own.cfg", interpolate=False)
    train(tmp_path / "own.cfg", tmp_path / "plain")
    longer = sum(len(tree) > 6 for tree in read_trees(DEV))
    with pytest.warns(NpcWarning, match=f"left out: {longer} over 6 words"):
        fit(Plan(config=tmp_path / "own.cfg"), tmp_path / "ours")
    assert (tmp_path / "plain/model-last").is_dir()
    nlp = spacy.load(tmp_path / "ours/model-last")
    losses = nlp.update([example_of(nlp, read_trees(DEV)[0])])
    assert losses["npc_parser"] > 0  # with the optimizer of a config that has variables


def test_the_configs_limit_holds_for_the_given_sources_that_have_none():
    limited = replace(plan(**{"corpora.train.limit": 3}), sources=[Source(DEV), Source(DEV, 1, 5)])
    assert [size for _, _, size, _ in Setup(limited).stream.describe()] == [3, 5]


def test_epochs_end_a_run_and_gradients_accumulate(tmp_path, steps):
    settings = {"paths.train": str(DEV), "training.max_epochs": 2, "vars.steps": 99}
    settings |= {"training.batcher.size": 9999, "training.accumulate_gradient": 2}
    fit(Plan(config="efficiency", overrides=SMALL | settings), tmp_path)
    assert steps == [0, 1]
    assert (tmp_path / "model-last").is_dir()


@pytest.mark.skipif(sys.platform == "win32", reason="workers are forked")
def test_workers_change_no_weight(whole, tmp_path):
    fit(plan(), tmp_path, workers=2)
    assert weights(tmp_path) == weights(whole)


def test_a_bundled_config_is_written_out_but_over_no_file(cli, tmp_path):
    assert cli("config", "paper", "-o", tmp_path / "my.cfg").code == 0
    assert cli("config", "fast", "-o", tmp_path / "my.cfg").code == 1
    assert load_config(tmp_path / "my.cfg") == load_config(find_config("paper"))
    assert "efficiency" in cli("config", "quick").err


@pytest.mark.parametrize("path", sorted(BUNDLED_CONFIGS.glob("*.cfg")), ids=lambda path: path.stem)
def test_spacy_debug_config_accepts(path):
    paths = {f"paths.{name}": "unread" for name in load_config(path)["paths"]}
    debug_config(path, overrides=paths)

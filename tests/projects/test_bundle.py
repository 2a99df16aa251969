"""The `bundle` workflow at toy size. The sample stands in for the pinned corpora, whose recipes
have tests of their own, and a tiny random transformer for the published ones."""

import re
import shlex
from pathlib import Path

import pytest
import spacy
from spacy.util import load_config
from weasel.util import load_project_config

from projects.bundle.combiner import train as train_combiner
from projects.bundle.install import install_component
from spacy_npc.bundled import PARSERS, find_config
from spacy_npc.files import checksum
from tests.conftest import REPOSITORY

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

TREE = "(TOP (S (NP-SBJ (NNS Owls)) (VP (VBP hunt) (NP-TMP (NN today))) (. .)))\n"
ENCODER = "components.npc_parser.model.encoder"


def write_inputs(recipe):
    sample = (REPOSITORY / "assets/sample/dev.trees").read_text().splitlines(keepends=True)
    for path in map(
        Path, re.findall(r"(?:corpus|members|languages)/[\w./-]+\.(?:trees|txt)", recipe)
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        trees = "".join(sample[-3:]) + TREE
        path.write_text(trees if path.suffix == ".trees" else "The dog slept. Prices fell.\n")


def write_small_configs(transformer):
    """A file in the working folder comes before the bundled config of its name."""
    tiny = {f"{ENCODER}.name": str(transformer), f"{ENCODER}.revision": None}
    tiny[f"{ENCODER}.layers"] = 1
    changes = {
        "accurate": tiny,
        "balanced": tiny,
        "chinese": {**tiny, f"{ENCODER}.boundary_layers": 1},
        "indonesian": tiny,
        "spanish": tiny,
        "french": tiny,
        "fast": {},
        "combiner_forest": {},
        "functions": {},
    }
    for name, own in changes.items():
        config = load_config(find_config(name), {"vars.steps": 2, **own})
        config.to_disk(name, interpolate=False)
    return "".join(Path(name).read_text() for name in changes)


def test_bundle_makes_every_model_and_a_second_run_changes_none(
    cli, transformer, tiny_benepar, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    weights = tmp_path / "weights"
    monkeypatch.setattr("spacy_npc.bundled.BUNDLED_WEIGHTS", weights)
    project = load_project_config(
        REPOSITORY / "projects/bundle", overrides={"vars.weights": "weights"}
    )
    scripts = {command["name"]: command["script"] for command in project["commands"]}
    lines = [line for name in project["workflows"]["bundle"] for line in scripts[name]]
    lines = [re.sub(r"(--steps |prune_to=)\d+", r"\g<1>2", line) for line in lines]
    write_inputs(" ".join(lines) + write_small_configs(transformer))
    benepar = spacy.blank("en")
    benepar.add_pipe("npc_benepar", "minilm", config={"model": str(tiny_benepar)})
    benepar.to_disk("members/minilm")
    commands = [
        [transformer if word == "FacebookAI/roberta-base" else word for word in words[1:]]
        for words in map(shlex.split, lines)
    ]

    def run(*skipped):
        for command in commands:
            if command[0] == "install.py":
                install_component(*map(Path, command[1:]))
            elif command[0] == "combiner.py":
                train_combiner(*map(Path, command[1:4]), 2, [Path(command[-1])], [])
            elif command[2] not in skipped:
                done = cli(*command[2:])
                assert done.code == 0, (command, done.err)
        return checksum(sorted(weights.glob("*/*")))

    assert run("prepare") == run("prepare", "transformer-vectors")
    assert {each.name for each in weights.iterdir()} == {
        f"en_{name}" for name in (*PARSERS, "functions")
    } | {f"{lang}_accurate" for lang in ("zh", "id", "es", "fr")} | {"mul_combiner"}
    for name in PARSERS:
        nlp = spacy.blank("en")
        nlp.add_pipe("npc_combiner", config={"pretrained": name})
        nlp.add_pipe("npc_functions")
        assert [leaf.span.text for leaf in nlp("Owls hunt")._.parse[0].leaves] == ["Owls", "hunt"]

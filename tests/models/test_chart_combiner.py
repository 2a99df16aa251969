from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train

from spacy_npc.components.loading import load_combiner
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from tests.helpers import combined_rows

CONFIG = Path(__file__).parents[2] / "configs" / "combiner_chart.cfg"
GOLD = [
    "(TOP (S (NP (DT The) (NN owl)) (VP (VBZ hunts) (NP (NNS mice))) (. .)))",
    "(TOP (S (VP (VB Feed) (NP (DT the) (NN owl)))))",
    "(TOP (S (NP (NNS Mice)) (VP (VBP hide) (PP (IN in) (NP (NNS barns))))))",
]
# A member that has never heard of noun phrases.
MEMBER = [tree.replace("(NP", "(PP") for tree in GOLD]


def run_training(folder, files, steps, source=None):
    (folder / "corpus").mkdir(parents=True)
    for name, trees in files.items():
        (folder / "corpus" / f"{name}.trees").write_text("\n".join(trees))
    sizes = {"word_width": 8, "spelling_width": 8, "lstm_width": 16, "span_width": 16, "depth": 1}
    model = sizes | {"dropout": 0.0, "word_dropout": 0.0, "reader_share": 0.0 if source else 1.0}
    overrides = {f"components.npc_combiner.model.{key}": value for key, value in model.items()}
    overrides |= {
        "paths.train": str(folder / "corpus"),
        "paths.dev": str(folder / "corpus"),
        "vars.steps": steps,
        "vars.eval_frequency": steps,
        "training.optimizer.learn_rate.initial_rate": 0.03,
        "training.optimizer.learn_rate.warmup_steps": 2,
        "initialize.components.npc_combiner.source": source and str(source / "npc_combiner"),
    }
    train(CONFIG, folder, overrides=overrides)
    return folder / "model-last"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The reader first, then the mixer, as the bundled model is made."""
    folder, files = tmp_path_factory.mktemp("chart"), {"gold": GOLD, "blind": MEMBER}
    return run_training(folder / "mixer", files, 40, run_training(folder / "reader", files, 100))


def test_overfits_saves_and_reloads(trained, tmp_path):
    rows = [[Analysis.from_tree(parse_tree(tree))] for tree in MEMBER]
    trees = combined_rows(load_combiner(trained), rows)
    assert [tree.brackets for tree in trees] == [parse_tree(tree).brackets for tree in GOLD]
    spacy.load(trained).to_disk(tmp_path)
    assert combined_rows(load_combiner(tmp_path), rows) == trees


def test_the_commands_take_the_pipeline_and_any_number_of_members(trained, cli, tmp_path):
    gold, member = tmp_path / "gold.trees", tmp_path / "member.trees"
    gold.write_text("\n".join(GOLD))
    member.write_text("\n".join(MEMBER))
    options = cli("tune", gold, member, member, "--model", trained).out.splitlines()[-1].split()
    assert options[:2] == ["--model", str(trained)]
    assert cli("combine", member, member, *options).out.splitlines() == GOLD
    assert "uses no model" in cli("combine", member, "--model", trained, "--method", "vote").err


def test_a_share_out_of_range():
    with pytest.raises(NpcError, match="reader_share is 80"):
        spacy.registry.architectures.get("spacy_npc.ChartCombiner.v1")(reader_share=80)

from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train

from spacy_npc.bundled import find_config
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from tests.helpers import combined_rows

GOLD = [
    "(TOP (S (NP (DT The) (NN owl)) (VP (VBZ hunts) (NP (NNS mice))) (. .)))",
    "(TOP (S (NP (NNS Mice)) (VP (VBP hide) (PP (IN in) (NP (NNS barns))))))",
]
WEAK = [tree.replace("(NP", "(PP") for tree in GOLD]


def assert_follows_the_strong_member(combiner):
    assert combiner.weight("strong") == 1 and combiner.weight("weak") < 0.01
    rows = [[Analysis.from_tree(parse_tree(tree)) for tree in pair] for pair in zip(GOLD, WEAK)]
    trees = combined_rows(combiner, rows)
    assert [tree.brackets for tree in trees] == [parse_tree(tree).brackets for tree in GOLD]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest")
    for name, trees in {"gold": GOLD, "weak": WEAK, "strong": GOLD}.items():
        (folder / f"{name}.trees").write_text("\n".join(trees))
    paths = {f"paths.{split}": str(folder) for split in ("train", "dev")}
    steps = {"vars.steps": 25, "vars.eval_frequency": 25}
    train(find_config("combiner_forest"), folder / "run", overrides=paths | steps)
    return folder


@pytest.mark.parametrize("names", [("weak", "strong"), ("strong", "weak")])
def test_combine_uses_the_saved_strengths(folder, cli, names):
    files = [folder / f"{name}.trees" for name in names]
    command = ("combine", *files, "--model", folder / "run/model-last")
    result = cli(*command)
    assert result.out.splitlines() == GOLD and "bundled" not in result.err


def test_a_named_parser_joins_a_trained_combiner(folder, cli, tmp_path):
    other = tmp_path / "other.trees"
    other.write_text("\n".join(tree.replace("(VP", "(ADJP") for tree in GOLD))
    command = ("combine", folder / "weak.trees", other, "--model", folder / "run/model-last")
    assert "bundled parser, fast" in cli(*command, "--pretrained", "fast").err


def test_weights_saved_in_the_first_format_load():
    combiner = spacy.blank("xx").add_pipe("npc_combiner")
    combiner.from_disk(Path(__file__).parents[1] / "components/fixtures/forest_combiner_1")
    assert_follows_the_strong_member(combiner)


def test_a_setting_out_of_range():
    with pytest.raises(NpcError, match="variety is 80"):
        spacy.registry.architectures.get("spacy_npc.ForestCombiner.v1")(variety=80)


def test_training_measures_the_members(folder):
    nlp = spacy.load(folder / "run/model-last")
    assert_follows_the_strong_member(nlp.get_pipe("npc_combiner"))

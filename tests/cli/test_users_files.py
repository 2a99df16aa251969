"""No command writes over what it reads, or over files that are not its own."""

from pathlib import Path

import pytest
import spacy

from spacy_npc import NpcError
from spacy_npc.files import checksum, require_apart

TREES = "".join(f"( (S (NP-SBJ (NN w{number})) (VP (VB is))))\n" for number in range(30))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.trees", "b.trees", "own/train.trees", "splits/train/a.mrg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(TREES)


def assert_refused(cli, command, message):
    before = checksum([Path()])
    result = cli(*command.split())
    assert result.code == 1 and message in result.err
    assert checksum([Path()]) == before


@pytest.mark.parametrize(
    "command",
    [
        "convert a.trees -o a.trees",
        "convert own -o own/train.trees",
        "combine a.trees b.trees -o ./b.trees",
        "tune a.trees a.trees b.trees -o b.trees",
        "evaluate a.trees b.trees -o a.trees",
        "report a.trees --member x=b.trees --html b.trees",
        "inspect a.trees -o a.trees",
        "inspect own -o own/train.trees",
        "search NP own -o own/train.trees",
        "parse own -o own/train.trees",
        "draw a.trees x=b.trees -o b.trees",
        "candidates a.trees --member b.trees -o .",
    ],
)
def test_an_input_is_not_the_output(cli, command):
    assert_refused(cli, command, "both an input and the output")


def test_prepare_keeps_a_treebank_that_it_did_not_write(cli):
    assert_refused(cli, "prepare custom --source splits/train/a.mrg -o own", "would be lost")


def test_standard_input_is_not_the_output(monkeypatch):
    with Path("a.trees").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        require_apart(["-"], Path("b.trees"))
        with pytest.raises(NpcError, match="both an input and the output"):
            require_apart(["-"], Path("a.trees"))


def test_prepare_knows_its_own_description(cli):
    command = "prepare custom --source a.trees -o new"
    assert cli(*command.split()).code == 0
    Path("new/train.documents").unlink()
    assert cli(*command.split()).code == 0
    Path("splits/corpus.json").write_text('{"mine": true}')
    assert_refused(cli, "prepare custom --source a.trees -o splits", "would be lost")


def test_candidates_keeps_a_gold_file(cli):
    Path("splits/gold.trees").write_text(TREES)
    Path("c.trees").write_text("(S (NN other))")
    assert_refused(cli, "candidates c.trees --member x=c.trees -o splits", "would be lost")
    assert cli("candidates", "splits/gold.trees", "--member", "b.trees", "-o", "splits").code == 0
    assert Path("splits/gold.trees").read_text() == TREES


@pytest.mark.parametrize("is_a_pipeline", [False, True])
def test_a_folder_with_a_config_and_other_files_is_not_replaced(cli, is_a_pipeline):
    Path("own/config.cfg").touch()
    if is_a_pipeline:
        spacy.blank("xx").to_disk("own")
    assert_refused(cli, "vectors a.trees -o own", "other than a pipeline")

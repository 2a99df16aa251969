import pytest
import spacy

from spacy_npc.training.candidates import read_candidates

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

GOLD = "(S (NP (NNS Owls)) (VP (VBP hunt)))\n(S (VP (VB Go) (ADVP (RB home))))\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gold.mrg").write_text(GOLD)
    (tmp_path / "theirs.mrg").write_text("(ROOT (NP (NNS Owls) (NN hunt)))\n(())\n")
    (tmp_path / "other.mrg").write_text("(NP (NN tea))\n")


def test_files_and_a_pipeline_s_members_gather_in_one_folder(cli, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser")
    nlp.to_disk("parser")
    assert cli("candidates", "-", "--member", "a=theirs.mrg", "-o", "out", stdin=GOLD).code == 0
    assert cli("candidates", "gold.mrg", "--model", "parser", "-o", "out").code == 0
    first, second = read_candidates(tmp_path / "out")
    assert first.members["a"].brackets == (("NP", 0, 2),)
    assert second.members["a"] is None
    assert second.members["npc_parser"].words == ("Go", "home")
    assert second.members["npc_parser"].probabilities


def test_a_folder_of_other_sentences_is_left_alone(cli, tmp_path):
    cli("candidates", "other.mrg", "--member", "b=other.mrg", "-o", "out")
    result = cli("candidates", "gold.mrg", "--member", "theirs.mrg", "-o", "out")
    assert "b.trees, which is not of these sentences" in result.err
    assert [row.gold.words for row in read_candidates(tmp_path / "out")] == [("tea",)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "No member"),
        ("--member a=other.mrg", "Tree 1 differs"),
        ("--member gold=theirs.mrg", "cannot name a member"),
        ("--member a/b=theirs.mrg", "cannot name a member"),
        ("--member a=theirs.mrg --member a=gold.mrg", "named 'a'"),
        ("--model absent", "cannot be loaded"),
        ("--model blank:en", "gave trees"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, tmp_path, options, message):
    assert message in cli("candidates", "gold.mrg", "-o", "out", *options.split()).err
    assert not (tmp_path / "out").exists()

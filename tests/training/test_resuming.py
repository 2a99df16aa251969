import json
import shutil
from pathlib import Path

import pytest
import spacy

from spacy_npc import NpcError
from spacy_npc.corpora.corpus import Corpus, read_corpus
from spacy_npc.files import checksum
from spacy_npc.training.candidates import read_candidates
from spacy_npc.training.jackknife import read_documents
from spacy_npc.training.mixture import Source, TreeMixture
from spacy_npc.training.resuming import Job, finished_meta, save_finished
from tests.conftest import REPOSITORY

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

FIXTURES = REPOSITORY / "tests/fixtures"
RELEASES = {"fd9944e": FIXTURES / "v1", "8c4a344": FIXTURES / "releases/8c4a344"}
FIT = "fit parser.cfg --train corpus/train.trees --dev corpus/dev.trees -o run"


def claim(folder, recipe="a", restart=False):
    return Job(folder, "job.json", ("part-*",), recipe).claimed(restart)


@pytest.fixture
def begun(tmp_path):
    with claim(tmp_path) as job:
        job.begin()
        (tmp_path / "part-1").mkdir()
        (tmp_path / "notes").write_text("mine")
    return tmp_path


def assert_refused(folder, message, **options):
    before = checksum([folder])
    with pytest.raises(NpcError, match=message), claim(folder, **options):
        pytest.fail("the folder was claimed")
    assert checksum([folder]) == before


def test_the_same_recipe_goes_on_and_another_is_refused(begun):
    assert_refused(begun, "--restart", recipe="b")
    with claim(begun) as job:
        job.begin()
        assert (job.is_new, job.is_finished, (begun / "part-1").exists()) == (False, False, True)
        job.finish()
    assert_refused(begun, "--restart", recipe="b")
    with claim(begun) as job:
        assert job.is_finished


@pytest.mark.parametrize("recipe", "ab")
def test_restart_discards_the_work_and_nothing_else(begun, recipe):
    with claim(begun, recipe, restart=True) as job:
        assert (begun / "part-1").exists()
        job.begin()
    assert sorted(each.name for each in begun.iterdir()) == ["job.json", "notes"]


def test_a_job_that_saved_nothing_gives_way(begun):
    (begun / "part-1").rmdir()
    with claim(begun, "b") as job:
        assert job.is_new


def test_a_second_run_is_refused(begun):
    with claim(begun):
        assert_refused(begun, "another run", restart=True)


def test_another_releases_work_counts_only_if_it_is_finished(begun, monkeypatch):
    record = json.loads((begun / "job.json").read_text()) | {"release": "0.9.1"}
    (begun / "job.json").write_text(json.dumps(record))
    assert_refused(begun, r"0\.9\.1.*--restart")
    (begun / "job.json").write_text(json.dumps(record | {"is_finished": True}))
    with claim(begun) as job:
        assert job.is_finished


def test_restart_replaces_a_damaged_record_but_no_later_format_nor_strange_files(begun):
    (begun / "job.json").write_text('{"version": 3}')
    assert_refused(begun, "Upgrade", restart=True)
    (begun / "job.json").unlink()
    assert_refused(begun, "part-1", restart=True)
    (begun / "job.json").write_bytes(bytes(120))
    assert_refused(begun, "--restart")
    with claim(begun, restart=True) as job:
        assert job.is_new


def test_a_saved_pipeline_is_replaced_only_on_request(tmp_path):
    assert finished_meta(tmp_path / "model", "a", restart=False) is None
    save_finished(spacy.blank("xx"), tmp_path / "model", "a")
    assert finished_meta(tmp_path / "model", "a", restart=False)["lang"] == "xx"
    assert finished_meta(tmp_path / "model", "a", restart=True) is None
    with pytest.raises(NpcError, match="--restart"):
        finished_meta(tmp_path / "model", "b", restart=False)


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    """A copy of the jobs that an earlier release left. Never rewrite a fixture."""
    monkeypatch.chdir(shutil.copytree(RELEASES[request.param] / "jobs", tmp_path / "jobs"))
    shutil.copytree(RELEASES[request.param] / "pipeline", "teacher")


@pytest.mark.parametrize(
    ("stored", "command"),
    [
        ("fd9944e", FIT),
        ("8c4a344", FIT),
        ("8c4a344", "jackknife corpus parser.cfg --steps 50 -o folds"),
        ("fd9944e", "label text.txt --model teacher -o labelled"),
        ("8c4a344", "fine-tune mine.trees --model teacher -o tuned --steps 9"),
    ],
    indirect=["stored"],
)
def test_an_earlier_releases_job_is_refused_and_kept_until_restart(cli, stored, command):
    before = checksum([Path()])
    refused = cli(*command.split())
    assert refused.code == 1 and "0.3 or earlier" in refused.err and "--restart" in refused.err
    assert checksum([Path()]) == before
    steps = [] if "label" in command else ["--steps", 2]
    assert cli(*command.split(), *steps, "--restart").code == 0
    assert "fine-tune" not in command or not Path("tuned.partial").exists()


@pytest.mark.parametrize("stored", ["fd9944e"], indirect=True)
def test_what_an_earlier_release_finished_still_opens(stored):
    parts = {"train": 4, "dev": 2, "test": 1}
    expected = Corpus("custom", "xx", "en", 200, "A treebank of your own.", parts)
    assert read_corpus(Path("corpus")) == expected
    documents = read_documents(Path("corpus/train.trees"), folds=2)
    assert [[tree.words[0] for tree in each] for each in documents] == [
        ["Owls", "Run", "The"],
        ["Feed"],
    ]
    rows = list(read_candidates(Path("folds")))
    assert [row.gold.words[0] for row in rows] == ["Owls", "Run", "The"]
    first = rows[0].members["npc_parser"].best
    assert first.brackets == (("S", 0, 4), ("VP", 0, 4), ("NP", 1, 4), ("NP", 2, 4))
    assert first.confidences == pytest.approx([1, 1, 1, 0.715], abs=1e-3)
    labelled = TreeMixture([Source(Path("labelled"))]).sample(spacy.blank("xx"))
    assert len(list(labelled)) == 500
    assert spacy.load("run/checkpoint/pipeline")("Owls hunt")._.parse[0].span.text == "Owls hunt"


@pytest.mark.parametrize("stored", ["fd9944e"], indirect=True)
def test_the_jsonl_of_convert_keeps_its_fields_and_can_be_parsed(cli, stored):
    old = [json.loads(line) for line in Path("converted.jsonl").read_text().splitlines()]
    written = cli("convert", "corpus/dev.trees", "--to", "jsonl").out.splitlines()
    assert len(written) == len(old)
    assert all(each.items() <= json.loads(new).items() for each, new in zip(old, written))
    parsed = cli("parse", "converted.jsonl", "--model", "teacher", "--to", "jsonl").out
    record = json.loads(parsed.splitlines()[0])
    assert record["fields"]["brackets"] == record["trees"][0]["brackets"] == old[0]["brackets"]

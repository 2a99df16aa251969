"""Corpora and interrupted jobs that an earlier release left must open and resume in this one.

Never rewrite a fixture or its expected results: add a version.
"""

import json
import shutil
from pathlib import Path

import pytest
import spacy

from spacy_npc.corpora.corpus import Corpus, read_corpus
from spacy_npc.files import checksum
from spacy_npc.training.candidate_corpus import read_candidates
from spacy_npc.training.jackknife import read_documents
from tests.test_stored import BARNS, OWLS, RUN, V1, VOLES, assert_parses

PROGRESS = Path(".parsed.jsonl.progress")
PARSE = ("parse", "records.jsonl", "--model", "teacher", "-o", "parsed.jsonl")
RELEASES = {"fd9944e": V1, "8c4a344": V1.parent / "releases/8c4a344"}
of_both_releases = pytest.mark.parametrize("_in_a_copy", RELEASES, indirect=True)
of_the_second_release = pytest.mark.parametrize("_in_a_copy", ["8c4a344"], indirect=True)


@pytest.fixture(autouse=True)
def _in_a_copy(request, tmp_path, monkeypatch):
    """The jobs were run in one folder, and know their inputs by relative paths."""
    stored = RELEASES[getattr(request, "param", "fd9944e")]
    monkeypatch.chdir(shutil.copytree(stored / "jobs", tmp_path / "jobs"))
    shutil.copytree(stored / "pipeline", "teacher")


def test_a_prepared_corpus():
    parts = {"train": 4, "dev": 2, "test": 1}
    expected = Corpus("custom", "xx", "en", 200, "A treebank of your own.", parts)
    assert read_corpus(Path("corpus")) == expected
    documents, are_real = read_documents(Path("corpus/train.trees"), folds=2)
    assert are_real
    assert [[tree.words[0] for tree in each] for each in documents] == [
        ["Owls", "Run", "The"],
        ["Feed"],
    ]


@of_both_releases
def test_fit_resumes_with_its_weights_momentum_and_averages(cli):
    trees = ("--train", "corpus/train.trees", "--dev", "corpus/dev.trees")
    result = cli("fit", "parser.cfg", *trees, "-o", "run")
    assert result.code == 0, result.err
    assert "25 of 30 steps were done" in result.err
    # What the same run gave without an interruption.
    nlp = spacy.load("run/model-last")
    assert_parses(nlp, BARNS, [1.0, 1.0, 1.0, 0.962, 0.898])
    assert_parses(nlp, VOLES, [1.0, 0.908, 0.96, 0.96])


@pytest.mark.parametrize(
    ("_in_a_copy", "stored"), [("fd9944e", 0.715), ("8c4a344", 0.699)], indirect=["_in_a_copy"]
)
def test_jackknife_keeps_its_finished_fold(cli, stored):
    result = cli("jackknife", "corpus", "parser.cfg", "--steps", 50, "-o", "folds")
    assert result.code == 0, result.err
    assert result.out.splitlines() == [
        f"{Path('folds/fold-1')}: 3 sentences (already done)",
        f"{Path('folds/fold-2')}: 1 sentences",
    ]
    rows = list(read_candidates(Path("folds")))
    assert [row.gold.words[0] for row in rows] == ["Owls", "Run", "The", "Feed"]
    first = rows[0].members["npc_parser"]
    assert first.best.brackets == (("S", 0, 4), ("VP", 0, 4), ("NP", 1, 4), ("NP", 2, 4))
    assert first.best.confidences == pytest.approx([1, 1, 1, stored], abs=1e-3)


def test_label_adds_only_the_missing_shard(cli):
    label = ("label", "text.txt", "--model", "teacher", "-o", "labelled")
    assert "other text or settings" in cli(*label).err
    result = cli(*label, "--min-confidence", 0.5)
    assert result.code == 0, result.err
    assert "parsed 1 sentences" in result.err
    shards = sorted(Path("labelled").glob("*.trees"))
    assert [shard.read_text().splitlines() for shard in shards] == [[RUN] * 500, [OWLS]]


@of_the_second_release
def test_fine_tune_resumes_in_another_folder_and_release(cli):
    tune = ("fine-tune", "mine.trees", "--model", "teacher", "-o", "tuned", "--steps")
    assert "other trees or settings" in cli(*tune, 10).err
    result = cli(*tune, 9)
    assert result.code == 0, result.err
    assert "of which 6 were done" in result.err
    # What the same run gave without an interruption. The starting model gave 0.908.
    [tree] = spacy.load("tuned")("Owls hunt voles .")._.parse
    assert (str(tree), tree.find("NP")[0].confidence) == (VOLES, pytest.approx(0.919, abs=0.004))
    assert not Path("tuned.partial").exists()


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("corpus/corpus.json", "jackknife corpus parser.cfg -o folds"),
        ("folds/jackknife.json", "jackknife corpus parser.cfg -o folds --overwrite"),
        ("labelled/.labelling.json", "label text.txt --model teacher -o labelled"),
        (
            "run/checkpoint/progress.json",
            "fit parser.cfg --train corpus/train.trees --dev corpus/dev.trees -o run --overwrite",
        ),
    ],
)
def test_a_later_releases_work_is_named_and_kept(cli, file, command):
    Path(file).write_text(json.dumps({**json.loads(Path(file).read_text()), "version": 2}))
    before = checksum([Path(), Path(file)])
    assert "format 2, and this release reads 1. Upgrade" in cli(*command.split()).err
    assert checksum([Path(), Path(file)]) == before


def test_the_jsonl_of_convert_keeps_its_fields_and_can_be_parsed(cli):
    stored = [json.loads(line) for line in Path("converted.jsonl").read_text().splitlines()]
    written = cli("convert", "corpus/dev.trees", "--to", "jsonl").out.splitlines()
    assert len(written) == len(stored)
    assert all(old.items() <= json.loads(new).items() for old, new in zip(stored, written))
    parsed = cli("parse", "converted.jsonl", "--model", "teacher", "--to", "jsonl").out
    record = json.loads(parsed.splitlines()[0])
    assert record["fields"]["brackets"] == record["trees"][0]["brackets"] == OWLS

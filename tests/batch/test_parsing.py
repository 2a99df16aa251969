import gzip
import os
import shutil
import signal
from pathlib import Path

import pytest

from spacy_npc.batch import parsing
from spacy_npc.batch.job import Job
from spacy_npc.batch.records import Origin, Record, read_docs
from spacy_npc.files import locked

PROGRESS = Path(".out.progress")
SETTINGS = PROGRESS / "job.json"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, limits or modes")


def names():
    return sorted(path.name for path in Path().iterdir())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", ["a.trees", "a.jsonl", "a.jsonl.gz", "a.spacy", "a.spacy.gz"])
def test_a_resumed_run_equals_a_whole_one(corpus, name):
    whole = corpus.parse("-o", f"whole-{name}")
    Path(name).write_text("old")
    corpus.interrupt("-o", name)
    assert Path(name).read_text() == "old"
    resumed = corpus.parse("-o", name)
    assert Path(name).read_bytes() == Path(f"whole-{name}").read_bytes()
    assert resumed.code == whole.code == 3
    assert resumed.err.replace("Resuming after 18 records.\n", "", 1) == whole.err != resumed.err
    assert names() == [name, "in.jsonl", f"whole-{name}"]


@posix_only
def test_sigkill_loses_nothing_and_leaves_no_worker(corpus):
    corpus.stop_by("kill parent")
    assert corpus.parse_in_a_process("-o", "out", "--n-process", "2").returncode == -signal.SIGKILL
    assert names() == [".out.progress", "in.jsonl"]
    assert "Resuming after" in corpus.parse("-o", "out").err
    assert Path("out").read_text() == corpus.parse().out


def test_a_broken_machine_stops_the_job_and_skips_nothing(corpus):
    corpus.stop_by("fail from now on")
    code, _, err = corpus.parse("-o", "out")
    assert (code, "line 20, the pipeline fails on any text (MemoryError" in err) == (1, True)
    (corpus.site / "broken").unlink()
    assert "Resuming after 18" in corpus.parse("-o", "out").err
    assert Path("out").read_text() == corpus.parse().out


def test_finished_records_are_not_parsed_again_and_their_skips_count(corpus):
    corpus.interrupt("-o", "out")
    Path("in.jsonl").write_text("".join(Path("in.jsonl").read_text().splitlines(True)[:19]))
    code, _, err = corpus.parse("-o", "out")
    assert (code, len(corpus.loads()), len(Path("out").read_text().splitlines())) == (3, 1, 17)
    assert "2 skipped" in err


@pytest.mark.parametrize(
    ("number", "damage"),
    [
        (8, lambda data: data[:-1]),
        (8, lambda data: b""),
        (2, lambda data: data[:20] + b"\0\0" + data[22:]),
        (0, lambda data: b"\0" * len(data)),
    ],
)
def test_a_shard_that_is_not_whole_is_parsed_again(corpus, number, damage):
    corpus.interrupt("-o", "out")
    shard = PROGRESS / f"{number:06}.shard"
    shard.write_bytes(damage(shard.read_bytes()))
    err = corpus.parse("-o", "out", "--batch-size", 5).err
    assert (f"Resuming after {2 * number} " in err) if number else ("Resuming" not in err)
    assert Path("out").read_text() == corpus.parse().out


def saved_work(folder=PROGRESS):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (("in.jsonl", "5 owls", "5 bats"), [], "at or before in.jsonl, line 7"),
        (None, ["--tokenized"], "an option for reading it"),
        (None, ["--to", "jsonl"], "format has changed"),
        (("../site/toy_pipeline/__init__.py", "no luck", "no joy"), [], "the pipeline"),
        ((SETTINGS, '"spacy-npc ', '"spacy-npc 0.0'), [], "release has changed from spacy-npc 0.0"),
        ((SETTINGS, "a processor", "a GPU or processor"), [], "device has changed"),
        ((SETTINGS, '"version"', "?"), [], "damaged"),
    ],
)
def test_another_job_is_refused_until_it_restarts(corpus, change, options, cause):
    corpus.interrupt("-o", "out")
    if change:
        edit(Path(change[0]), *change[1:])
    before = saved_work()
    code, _, err = corpus.parse("-o", "out", *options)
    assert (code, cause in err, "--restart" in err, saved_work()) == (1, True, True, before)
    assert corpus.parse("-o", "out", "--restart", *options).code == 3
    assert Path("out").read_text() == corpus.parse(*options).out


@pytest.mark.parametrize(
    "option", ["--gpu-id 0", "--functions", "--line-ends-sentence", "--least-sure 3"]
)
def test_an_option_that_changes_the_trees_is_refused(corpus, option):
    corpus.interrupt("-o", "out")
    assert "has changed" in corpus.parse("-o", "out", *option.split()).err


def test_an_earlier_releases_job_is_refused_and_kept(corpus):
    stored = Path(__file__).parents[1] / "fixtures/v1/jobs/.parsed.jsonl.progress"
    shutil.copytree(stored, PROGRESS)
    code, _, err = corpus.parse("-o", "out")
    assert (code, "release" in err, "--restart" in err) == (1, True, True)
    assert saved_work() == saved_work(stored)
    assert corpus.parse("-o", "out", "--restart").code == 3
    assert names() == ["in.jsonl", "out"]


def test_standard_input_resumes(corpus, cli):
    command, text = ["parse", "--lines", *corpus.arguments[2:]], "a\n\nb\nstop\nc\n"
    corpus.stop_by("interrupt")
    assert cli(*command, "-o", "out", stdin=text).code == 130
    assert cli(*command, "-o", "out", stdin=text) == (0, "", "Resuming after 2 records.\n")
    assert Path("out").read_text() == cli(*command, stdin=text).out


def test_a_run_that_parsed_nothing_leaves_nothing(corpus):
    assert corpus.parse("-o", "out", "--model", "./missing").code == 1
    Path("in.jsonl").write_text('{"text": "bad"}')
    assert "All of the input was skipped" in corpus.parse("-o", "out").err
    assert names() == ["in.jsonl"]


def test_two_runs_cannot_share_an_output(corpus):
    corpus.interrupt("-o", "out")
    with locked(PROGRESS):
        assert "another run" in corpus.parse("-o", "out", "--restart").err
        assert SETTINGS.exists()


def test_a_saved_pipeline_is_known_by_its_files_not_its_name(tmp_path):
    for name, weights in [("a", "1"), ("b", "1"), ("c", "2"), ("d", "1")]:
        (tmp_path / name / "parser").mkdir(parents=True)
        (tmp_path / name / "config.cfg").write_text('precision = "float32"' * (name == "d"))
        (tmp_path / name / "parser" / "model").write_text(weights)
    a, b, c, d = (Job(print, str(tmp_path / name)).fingerprint() for name in "abcd")
    assert c != a == b != d


def test_a_doc_is_known_whatever_the_order_of_its_strings():
    import srsly
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    def fingerprint(tag, order):
        fields = Doc(Vocab(), words=["Go"], tags=[tag]).to_dict()
        data = srsly.msgpack_dumps({**fields, "strings": fields["strings"][::order]})
        return parsing._digest([Record(data, Origin("a", 1), "a", None, 1)])

    assert fingerprint("VB", 1) == fingerprint("VB", -1) != fingerprint("NN", 1)


@posix_only
def test_a_full_disk_names_the_output_and_the_job_resumes(corpus):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    whole = corpus.parse("--to", "jsonl").out
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) // 2, limits[1]))
    try:
        code, _, err = corpus.parse("--to", "jsonl", "-o", "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1 and "out cannot be written" in err
    assert "Resuming after" in corpus.parse("--to", "jsonl", "-o", "out").err
    assert Path("out").read_text() == whole


@posix_only
def test_a_private_output_stays_private(corpus):
    Path("out").touch(0o600)
    corpus.interrupt("-o", "out")
    assert PROGRESS.stat().st_mode & 0o077 == 0
    corpus.parse("-o", "out")
    assert Path("out").stat().st_mode & 0o777 == 0o600


def test_the_bundled_parsers_are_told_apart():
    names = ["fast", "balanced", "accurate", None]
    found = [Job(print, None, name).fingerprint() for name in names]
    assert len(set(found)) == 3 and found[1] == found[3]


def shards(folder):
    return sorted(Path(folder).iterdir())


def test_shards_join_to_the_single_file_and_replace_earlier_ones(corpus):
    corpus.parse("-o", "out.jsonl.gz", "--shard-size", 2)
    corpus.interrupt("-o", "out.jsonl.gz", "--shard-size", 9)
    assert len(shards("out.jsonl.gz")) == 12
    assert corpus.parse("-o", "out.jsonl.gz", "--shard-size", 9).code == 3
    found = shards("out.jsonl.gz")
    assert [file.name for file in found] == [f"part-00000{n}.jsonl.gz" for n in range(3)]
    joined = b"".join(gzip.decompress(file.read_bytes()) for file in found)
    assert joined.decode() == corpus.parse("--to", "jsonl").out


def test_no_input_gives_files_that_open(corpus):
    Path("in.jsonl").write_text("")
    assert corpus.parse("-o", "out.gz").code == corpus.parse("-o", "out.spacy").code == 0
    assert Path("out.gz").read_bytes() and gzip.decompress(Path("out.gz").read_bytes()) == b""
    assert list(read_docs(Path("out.spacy"))) == []


def test_shards_replace_nothing_else(corpus, cli):
    assert "Name it with --output" in corpus.parse("--shard-size", 9).err
    assert "not a shard" in corpus.parse("--shard-size", 9, "-o", corpus.site).err
    Path("notes").touch()
    assert "is a file" in corpus.parse("--shard-size", 9, "-o", "notes").err
    corpus.parse("--shard-size", 9, "-o", "out")
    assert "is a folder" in corpus.parse("-o", "out").err
    assert "both an input and" in cli("parse", "out", "--shard-size", 9, "-o", "out").err
    assert len(shards("out")) == 3


def test_too_many_tokens_for_one_doc_bin_can_be_sharded_without_parsing_again(corpus, monkeypatch):
    monkeypatch.setattr(parsing, "_MAX_DOC_BIN_BYTES", 5000)
    assert "--shard-size" in corpus.parse("-o", "out.spacy").err
    assert corpus.parse("-o", "out.spacy", "--shard-size", 6).code == 3
    docs = [doc for file in shards("out.spacy") for doc in read_docs(file)]
    assert "".join(f"{doc._.parse[0]}\n" for doc in docs) == corpus.parse().out
    assert len(corpus.loads()) == 2  # the first run's, and the one just above

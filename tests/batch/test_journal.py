import json
import os
import signal
from pathlib import Path

import pytest

from spacy_npc.batch.fingerprints import (
    FIRST_BUNDLED_PIPELINE,
    pipeline_fingerprint,
    records_fingerprint,
)
from spacy_npc.batch.inputs.records import Origin, Record
from spacy_npc.batch.journal import Journal

LOG, RESULTS = Path(".out.progress/log.jsonl"), Path(".out.progress/results")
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
    ("file", "damage", "kept"),
    [
        (LOG, lambda data: data[:-1], 16),
        (LOG, lambda data: data[:-30] + b"\0\n", 16),
        (LOG, lambda data: data[:10], 0),
        (RESULTS, lambda data: data + b"(TOP (X", 18),
        (RESULTS, lambda data: data[:-1], 16),
        (RESULTS, lambda data: data.replace(b"5", b"6", 1), 4),
        (RESULTS, lambda data: b"", 0),
    ],
)
def test_what_was_not_written_whole_is_parsed_again(corpus, file, damage, kept):
    corpus.interrupt("-o", "out")
    file.write_bytes(damage(file.read_bytes()))
    corpus.interrupt("-o", "out", "--to", "trees")
    assert len(LOG.read_text().splitlines()) == 10
    file.write_bytes(damage(file.read_bytes()))
    err = corpus.parse("-o", "out", "--batch-size", 5).err
    assert (f"Resuming after {kept} " in err) if kept else ("Resuming" not in err)
    assert Path("out").read_text() == corpus.parse().out


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (("in.jsonl", "5 owls", "5 bats"), [], "changed at or before in.jsonl, line 7"),
        (None, ["--tokenized"], "an option for reading it, has changed"),
        (None, ["--to", "jsonl"], "format has changed"),
        (("../site/toy_pipeline/__init__.py", "no luck", "no joy"), [], "pipeline has changed"),
        ((LOG, '"version": 1', '"version": 2'), [], "is in format 2"),
        ((LOG, '"version"', "?"), [], "log is damaged"),
    ],
)
def test_another_job_is_refused_until_it_restarts(corpus, change, options, cause):
    corpus.interrupt("-o", "out")
    if change:
        edit(Path(change[0]), *change[1:])
    before = LOG.read_bytes(), RESULTS.read_bytes()
    code, _, err = corpus.parse("-o", "out", *options)
    assert (code, cause in err, "--restart" in err) == (1, True, True)
    assert (LOG.read_bytes(), RESULTS.read_bytes()) == before
    assert corpus.parse("-o", "out", "--restart", *options).code == 3
    assert Path("out").read_text() == corpus.parse(*options).out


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
    with Journal(Path("out"), {}):
        assert "another run" in corpus.parse("-o", "out", "--restart").err
        assert LOG.exists()


def test_the_logs_format(corpus):
    corpus.interrupt("-o", "out")
    header, first, *_ = map(json.loads, LOG.read_text().splitlines())
    assert header["version"] == 1
    assert first.keys() == {"records", "failures", "fingerprint", "place", "size", "crc32"}


def test_a_saved_pipeline_is_known_by_its_files_not_its_name(tmp_path):
    for name, weights in [("a", "1"), ("b", "1"), ("c", "2")]:
        (tmp_path / name / "parser").mkdir(parents=True)
        (tmp_path / name / "config.cfg").touch()
        (tmp_path / name / "parser" / "model").write_text(weights)
    a, b, c = (pipeline_fingerprint(str(tmp_path / name)) for name in "abc")
    assert a == b != c


def test_a_doc_is_known_whatever_the_order_of_its_strings():
    import srsly
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    def fingerprint(tag, order):
        fields = Doc(Vocab(), words=["Go"], tags=[tag]).to_dict()
        data = srsly.msgpack_dumps({**fields, "strings": fields["strings"][::order]})
        return records_fingerprint([Record(data, Origin("a", 1), "a", 1, 2)])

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
    assert code == 1 and "out cannot be written" in err and "which resumes" in err
    assert "Resuming after" in corpus.parse("--to", "jsonl", "-o", "out").err
    assert Path("out").read_text() == whole


@posix_only
def test_a_private_output_stays_private(corpus):
    Path("out").touch(0o600)
    corpus.interrupt("-o", "out")
    assert LOG.parent.stat().st_mode & 0o077 == 0
    corpus.parse("-o", "out")
    assert Path("out").stat().st_mode & 0o777 == 0o600


def test_the_bundled_parsers_are_told_apart():
    names = ["fast", "balanced", "accurate", None]
    found = [pipeline_fingerprint(None, name) for name in names]
    assert len(set(found)) == 3 and found[1] == found[3]


def test_a_job_of_the_first_releases_default_model_goes_on(corpus, cli, request):
    corpus.interrupt("-o", "out")
    request.getfixturevalue("loaded")
    edit(LOG, pipeline_fingerprint("toy_pipeline"), FIRST_BUNDLED_PIPELINE)
    assert (
        "pipeline has changed" in cli("parse", "in.jsonl", "--pretrained", "fast", "-o", "out").err
    )
    assert "has changed" in cli("parse", "in.jsonl", "--functions", "-o", "out").err
    err = cli("parse", "in.jsonl", "-o", "out").err
    assert "earlier release's bundled model" in err and "Resuming after 18" in err


def test_a_job_goes_on_with_newer_weights_but_not_in_another_language(corpus, cli, request):
    corpus.interrupt("-o", "out")
    request.getfixturevalue("loaded")
    edit(LOG, pipeline_fingerprint("toy_pipeline"), "fast 01234567")
    command = ("parse", "in.jsonl", "-o", "out")
    assert "pipeline has changed" in cli(*command).err
    assert "--lang has changed" in cli(*command, "--pretrained", "fast", "--lang", "id").err
    assert "Resuming after 18" in cli(*command, "--pretrained", "fast").err


def test_a_job_that_read_markdown_as_plain_text_goes_on_so(corpus, cli):
    Path("a.md").write_text("# We saw\n\n**two** owls\n\nstop\n\n## Go on\n")
    command = ("parse", "a.md", "--model", "toy_pipeline", "--batch-size", 2)
    whole = cli(*command, "--from", "text").out
    corpus.stop_by("interrupt")
    assert cli(*command, "--from", "text", "-o", "out").code == 130
    edit(LOG, '"reading": 2, ', "")
    assert "Resuming after 2" in cli(*command, "-o", "out").err
    assert Path("out").read_text() == whole != cli(*command).out

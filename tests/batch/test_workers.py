"""Each Ray here is real, is started by its test, and keeps to loopback."""

import os
import socket
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path

import pytest

from spacy_npc.batch import job, workers
from spacy_npc.batch.records import Origin, Record
from spacy_npc.batch.workers import batches
from spacy_npc.errors import NpcError


def record(text, file="notes"):
    return Record(text, Origin(file, 1), file, 1, 1)


def test_a_batch_ends_at_its_size_its_characters_or_a_pause(monkeypatch):
    monkeypatch.setattr(workers, "must_wait_for_input", lambda: True)
    kinds = [record("Go."), record("a" * 40_000), record("Go.", "standard input")]
    assert [len(next(batches(repeat(each), 10))) for each in kinds] == [10, 3, 1]


def test_a_grown_vocabulary_is_dropped(monkeypatch):
    import spacy

    def load(*_):
        nlp = spacy.blank("xx")
        nlp.add_pipe("npc_combiner")
        nlp.pipe = lambda docs, batch_size: map(flat, docs)
        return nlp

    def flat(doc):
        doc._.parse = [f"(X (XX {doc.text}))"]
        return doc

    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", load)
    monkeypatch.setattr(job, "_MAX_NEW_WORDS", 1)
    remembers = job.Job(lambda _, doc: "owl" in doc.vocab)
    seen = [remembers.run([record(word)])[0].value for word in ["owl", "lark", "wren"]]
    assert seen == [True, True, False]


def test_processes_take_a_batch_in_shares_and_give_it_back_whole():
    def reply(share):
        return [job.Outcome((each.content[0], len(share))) for each in share], [], None

    records = [record(letter * 7000) for letter in "abcde"]
    two = workers.Workers(job.Job(print), 2, 10)
    two._submit = lambda share: partial(reply, share)
    [(batch, outcomes)] = two.run_batches(records)
    assert batch == records
    assert [each.value for each in outcomes] == list(zip("abcde", [2, 2, 2, 2, 1]))


def test_a_workers_error_reaches_the_user(monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    monkeypatch.setattr(workers, "set_command_running", lambda _: None)
    two = workers.Workers(job.Job(print, "./missing"), 2)
    two._submit = lambda share: partial(workers._Worker(two.job).run, share)
    with pytest.raises(NpcError, match="cannot be loaded"):
        list(two.run([record("Go.")]))


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_process_that_dies_stops_the_job_which_then_resumes(corpus):
    corpus.stop_by("kill self")
    code, _, err = corpus.parse("-o", "out", "--n-process", 2)
    assert (code, "process died" in err) == (1, True)
    assert corpus.parse("-o", "out").code == 3
    assert Path("out").read_text() == corpus.parse().out


needs_ray = pytest.mark.skipif(
    find_spec("ray") is None or os.name == "nt", reason="needs the ray extra and SIGKILL"
)

# It runs until its standard input is closed.
CLUSTER = """
import sys
from spacy_npc.batch.workers import ray_session

with ray_session("local", 1) as context:
    import ray

    processes = ray._private.worker._global_node.all_processes
    print(context.address_info["gcs_address"], *processes, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def _ray_environment(monkeypatch):
    monkeypatch.setenv("RAY_worker_niceness", "0")  # or a busy machine starves the workers
    with tempfile.TemporaryDirectory() as folder:  # pytest's names are too long for sockets
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.setenv("HOME", folder)  # Ray saves a token there
        yield


def joined(folder):
    return "".join(file.read_text() for file in sorted(Path(folder).iterdir()))


def skips(err):
    return sorted(line for line in err.splitlines() if line.startswith(("skipped:", "error:")))


@needs_ray
@pytest.mark.usefixtures("_ray_environment")
def test_a_killed_worker_loses_and_repeats_nothing(corpus):
    corpus.stop_by("kill self")
    options = ["--to", "jsonl", "--shard-size", "10", "-o", "out"]
    run = corpus.parse_in_a_process("--ray", "--n-process", "2", *options)
    assert run.returncode == 3, run.stderr
    assert not (corpus.site / "stop").exists()
    loads = corpus.loads()
    assert 2 <= len(loads) == len(set(loads)) <= 3
    alone = corpus.parse("--to", "jsonl")
    assert (joined("out"), skips(run.stderr)) == (alone.out, skips(alone.err))
    assert len(list(Path("out").iterdir())) == 3


@needs_ray
@pytest.mark.usefixtures("_ray_environment")
def test_a_cluster_resumes_a_job_that_began_without_it(corpus, monkeypatch):
    corpus.interrupt("-o", "out")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], text=True, **pipes) as cluster:
        address, *processes = cluster.stdout.readline().split()
        assert address.startswith("127.0.0.1:")
        assert "raylet" in processes
        assert "dashboard" not in processes
        # Otherwise Ray takes a loopback address to mean this machine's outer one, and seeks that.
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        run = corpus.parse_in_a_process("--ray-address", address, "-o", "out")
    assert (run.returncode, "Resuming after 18" in run.stderr) == (3, True), run.stderr
    alone = corpus.parse()
    assert (joined("out"), skips(run.stderr)) == (alone.out, skips(alone.err))


@needs_ray
def test_what_ray_cannot_do_is_refused_before_it_starts(corpus):
    assert "Name it with --output" in corpus.parse("--ray").err
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "No Ray answers" in corpus.parse("--ray-address", address, "-o", "out").err
        assert "cannot be" in corpus.parse("--ray-address", f"ray://{address}", "-o", "out").err
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


def test_without_ray_the_extra_is_named(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    code, _, err = corpus.parse("--ray", "-o", "out")
    assert (code, ".[ray]" in err) == (1, True)

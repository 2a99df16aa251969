"""Each Ray here is real, is started by its test, and keeps to loopback."""

import os
import socket
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from spacy_npc.batch import ray_workers
from spacy_npc.batch.chunks import Encoder, Format
from spacy_npc.batch.inputs.reading import Inputs
from spacy_npc.batch.job import Job
from spacy_npc.errors import NpcError

needs_ray = pytest.mark.skipif(
    find_spec("ray") is None or os.name == "nt", reason="needs the ray extra and SIGKILL"
)

# It runs until its standard input is closed.
CLUSTER = """
import sys
from spacy_npc.batch.ray_session import ray_session

with ray_session(None, 1) as context:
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
def test_what_ray_cannot_do_is_refused_before_it_starts(corpus, cli):
    assert "Ray cannot read standard input" in cli("parse", "--ray", "-o", "out").err
    assert "Name it with --output" in corpus.parse("--ray").err
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "No Ray answers" in corpus.parse("--ray-address", address, "-o", "out").err
        assert "cannot be" in corpus.parse("--ray-address", f"ray://{address}", "-o", "out").err
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


@needs_ray
def test_a_workers_error_reaches_the_user(corpus, monkeypatch):
    import pyarrow

    monkeypatch.setattr(ray_workers, "use_one_thread", lambda: None)
    encoder = Encoder(Format.TREES)
    parser = ray_workers._Parser(Job(encoder.render, "./missing"), encoder)
    block = next(ray_workers._Reader(Inputs([Path("in.jsonl")], print), 0, 2).blocks({}))
    parcel = ray_workers._Parcel.from_block(pyarrow.table(parser(pyarrow.table(block))))
    with pytest.raises(NpcError, match="cannot be loaded"):
        next(ray_workers._unpack(parcel, print))


def test_without_ray_the_extra_is_named(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    code, _, err = corpus.parse("--ray", "-o", "out")
    assert (code, ".[ray]" in err) == (1, True)

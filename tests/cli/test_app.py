import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from typer.main import get_command

import spacy_npc
from spacy_npc.cli.app import app

GROUP = get_command(app)
COMMANDS = [[], *([name] for name in GROUP.commands)]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_help_has_an_example(cli, command):
    code, out, _ = cli(*command, "--help")
    assert code == 0
    assert " ".join(["spacy-npc", *command]) in " ".join(out.partition("Example")[2].split())


def test_help_lists_every_command_with_a_whole_description(cli):
    listing = cli("--help").out.partition("Options")[2]
    assert [name for name in GROUP.commands if f" {name}  " not in listing] == []
    assert "..." not in listing and "…" not in listing


def test_the_version_is_the_same_everywhere(cli):
    assert cli("--version").out == f"spacy-npc {spacy_npc.__version__}\n"
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser")
    assert nlp.meta["spacy_npc_version"] == spacy_npc.__version__


def test_the_manual_lists_every_command():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?:\| |(?<=`), )`([\w-]+)`", manual)
    assert [name for name in GROUP.commands if name not in listed] == []


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_is_quiet_and_leaves_no_file(cli, monkeypatch, tmp_path, stop, status):
    def interrupted(*_, **__):
        yield "(NN tea)"
        signal.raise_signal(stop)

    monkeypatch.setattr("spacy_npc.batch.reading.read_lines", interrupted)
    # A job in the background starts with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert cli("search", "NN", "-o", tmp_path / "out.trees") == (status, "", "")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="pipes close differently")
def test_a_live_pipe_is_answered_and_may_close_all_without_spacy():
    script = "import sys; sys.modules['spacy'] = None; from spacy_npc.cli.app import main; main()"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script, "search", "NN"], **pipes) as process:
        process.stdin.write(b"(NP (NN tea))\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"(NN tea)\n"
        process.stdout.close()
        process.stdin.write(b"(NP (NN more))\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)

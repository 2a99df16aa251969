import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOY = Path(__file__).parents[1] / "cli/fixtures" / "toy_pipeline.py"


class Corpus:
    """`in.jsonl` in the current folder, with faults on both sides of a record that can stop."""

    arguments = ("parse", "in.jsonl", "--model", "toy_pipeline", "--batch-size", "2")

    def __init__(self, cli, site):
        self._cli, self.site = cli, site
        texts = [f"We saw {number} owls" for number in range(24)]
        texts[2], texts[18], texts[21] = "bad", "stop", "bad"
        lines = [json.dumps({"text": text}) for text in texts]
        Path("in.jsonl").write_text("\n".join([lines[0], "{broken", *lines[1:], "7"]))

    def parse(self, *options):
        return self._cli(*self.arguments, *options)

    def stop_by(self, how):
        (self.site / "stop").write_text(how)

    def interrupt(self, *options):
        self.stop_by("interrupt")
        assert self.parse(*options).code == 130

    def parse_in_a_process(self, *options):
        """This returns only once every process that shares the command's pipes has ended."""
        command = [sys.executable, "-m", "spacy_npc", *self.arguments, *options]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    def loads(self):
        return (self.site / "loads").read_text().split()


@pytest.fixture
def corpus(cli, tmp_path, monkeypatch):
    site, work = tmp_path / "site", tmp_path / "work"
    for folder in (site / "toy_pipeline", site / "toy_pipeline-1.0.dist-info", work):
        folder.mkdir(parents=True)
    shutil.copy(TOY, site / "toy_pipeline" / "__init__.py")
    (site / "toy_pipeline-1.0.dist-info" / "METADATA").write_text(
        "Name: toy_pipeline\nVersion: 1.0"
    )
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("TOY_FOLDER", str(site))
    monkeypatch.chdir(work)
    yield Corpus(cli, site)
    sys.modules.pop("toy_pipeline", None)

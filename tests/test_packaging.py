"""The wheel is whole, and works as in an image: read-only, and for a user who is not root."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from spacy_npc import __version__
from tests.conftest import REPOSITORY

# Root may write anywhere, so it becomes `nobody`, who may still read the Python under /root.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
AS_NOBODY += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
PARSE = "import spacy_npc.cli.app as app; print(app.__file__); app.main()"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel's contents."""
    source, site = (tmp_path_factory.mktemp(name) for name in ("source", "site"))
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "spacy_npc", source / "spacy_npc", ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob(f"dist/*-{__version__}-*.whl"))) as wheel:
        wheel.extractall(site)
    return site


def test_the_wheel_holds_every_file_of_the_package(site):
    files = (file for file in (REPOSITORY / "spacy_npc").rglob("*") if file.is_file())
    names = {file.relative_to(REPOSITORY) for file in files if "__pycache__" not in file.parts}
    assert [name for name in names if not (site / name).is_file()] == []


def can_become_nobody():
    if os.name != "posix" or os.geteuid() != 0 or not shutil.which("setpriv"):
        return False
    return subprocess.run([*AS_NOBODY, "true"]).returncode == 0


def test_an_image_built_as_the_manual_says_parses_without_compiling(site, tmp_path):
    home, cache = tmp_path / "home", tmp_path / "compiled"
    home.mkdir(), cache.mkdir()
    places = {"HOME": home, "PYTHONPATH": site, "NUMBA_CACHE_DIR": cache}
    environment = os.environ | {name: str(path) for name, path in places.items()}
    how = {"cwd": home, "env": environment, "capture_output": True, "text": True}
    subprocess.run([sys.executable, "-m", "spacy_npc", "compile"], check=True, **how)
    for path in (cache, *cache.rglob("*")):
        path.chmod(0o777)
    folders = [home, site, *(path for path in site.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    try:
        user = AS_NOBODY if can_become_nobody() else []
        done = subprocess.run(
            [*user, sys.executable, "-c", PARSE, "parse"], input="Prices fell.", **how
        )
    finally:
        for folder in folders:
            folder.chmod(0o755)
    assert done.stderr == "" and "(VBD fell)" in done.stdout
    assert done.stdout.startswith(str(site))


def test_the_bundled_weights_keep_to_their_budgets():
    weights = REPOSITORY / "spacy_npc/weights"
    parsers = {"en_fast": 30, "en_balanced": 27, "en_accurate": 15}
    budgets = {**parsers, "mul_combiner": 5, "en_functions": 4, "en_*": 68, "*": 90}
    budgets |= {"en_sentences": 8} | {f"{lang}_sentences": 2 for lang in ("zh", "id", "es", "fr")}
    for name, megabytes in budgets.items():
        assert 0 < sum(file.stat().st_size for file in weights.glob(f"{name}/*")) <= megabytes * 1e6
    for folder in weights.glob("*_*"):
        assert f"`{folder.name}`" in (weights / "README.md").read_text()

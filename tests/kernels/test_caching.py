import runpy

import numba
import pytest

from spacy_npc.errors import NpcWarning
from spacy_npc.kernels import caching

SOURCE = """
from spacy_npc.kernels.caching import cached_kernel

@cached_kernel
def double(number):
    return 2 * number
"""


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Gives the kernel as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (file := tmp_path / "kernel.py").write_text(SOURCE)

    def launch():
        caching._announce_compiling.cache_clear()
        return runpy.run_path(str(file), run_name=__name__)["double"]

    caching._warn_of_no_cache.cache_clear()
    return launch


def test_only_the_first_launch_says_that_it_compiles(launch, capsys):
    assert launch()(2) == 4
    assert "compiling" in capsys.readouterr().err
    assert launch()(3) == 6
    assert capsys.readouterr().err == ""


DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    # Such a file still unpickles, and its machine code would crash the process.
    "zeroed": lambda data: data[:200] + bytes(len(data[200:1200])) + data[1200:],
    "one bit": lambda data: data[:-20] + bytes([data[-20] ^ 1]) + data[-19:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(launch, tmp_path, capsys, suffix, damage):
    launch()(2)
    (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    capsys.readouterr()
    assert launch()(2) == 4
    assert "compiling" in capsys.readouterr().err
    assert launch()(2) == 4
    assert capsys.readouterr().err == ""


def test_one_warning_where_no_folder_is_writable(launch, tmp_path, monkeypatch):
    (blocked := tmp_path / "__pycache__").touch()  # no folder can be made here, even by root
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    with pytest.warns(NpcWarning, match="NUMBA_CACHE_DIR") as caught:
        assert launch()(2) == launch()(2) == 4
    assert len(caught) == 1


def test_a_cache_that_cannot_be_read_is_done_without(launch, tmp_path):
    launch()(2)
    (index,) = tmp_path.glob("__pycache__/*.nbi")
    index.unlink()
    index.mkdir()
    with pytest.warns(NpcWarning, match="NUMBA_CACHE_DIR"):
        assert launch()(2) == 4

import bz2
import errno
import gzip
import lzma
import re
import subprocess
import sys
from pathlib import Path

import pytest

from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.files import (
    FileKind,
    delete_entries,
    find_files,
    locked,
    open_output,
    read_lines,
    read_text,
    recover_folder,
    replacing_folder,
    write_text,
)

TEXT = "first café\n\nthird 第三\n"


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("a", TEXT.rstrip().encode(), None),
        ("s3:a?b#c", TEXT.encode("utf-8-sig"), None),
        ("a", TEXT.encode("utf-8-sig"), "utf-8"),
        ("a", TEXT.replace("\n", "\r\n").encode(), None),
        ("a", TEXT.replace("\n", "\r").encode(), None),
        ("a", TEXT.replace("\n", "\r\n").encode("utf-16"), "utf-16"),
        ("a", TEXT.encode("gb18030"), "gb18030"),
        ("a.GZ", gzip.compress(TEXT.encode()), None),
        ("a.gz", gzip.compress(TEXT.encode("utf-16")), "utf-16"),
        ("a.bz2", bz2.compress(TEXT.encode()), None),
        ("a.xz", lzma.compress(TEXT.encode()), None),
    ],
    ids=range(11),
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, name, data, encoding):
    if ":" in name and sys.platform == "win32":
        pytest.skip("not a name on Windows")
    (tmp_path / name).write_bytes(data)
    assert read_text(tmp_path / name, encoding=encoding) == TEXT


@pytest.mark.parametrize(
    ("encoding", "line"),
    [("mac_roman", 3001), ("cp1252", 3001), ("gb18030", 3001), ("utf-16", 1), ("utf-16-le", 1)],
)
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding, line):
    text = "plain words\n" * 3000 + "déjà vu\n"
    (tmp_path / "a").write_bytes(text.encode(encoding))
    with pytest.raises(NpcError, match=f"a, line {line} is not UTF-8"):
        read_text(tmp_path / "a")
    assert read_text(tmp_path / "a", encoding=encoding) == text


@pytest.mark.parametrize(
    ("name", "data", "encoding", "message"),
    [
        ("a.gz", gzip.compress(b"words\n" * 50)[:-12], None, "cannot be read"),
        ("a.gz", b"words", None, "cannot be read"),
        ("a.xz", b"words, and some more", None, "cannot be read"),
        ("a", gzip.compress(b"words"), None, "line 1"),
        ("a", b"words\n", "utf-16", "not utf-16"),
        ("a", b"words\n", "klingon", "not an encoding"),
    ],
    ids=range(6),
)
def test_unreadable_data_is_explained(tmp_path, name, data, encoding, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(NpcError, match=message):
        read_text(tmp_path / name, encoding=encoding)


def test_a_line_or_a_text_past_its_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_npc.files.MAX_LINE_LENGTH", 10)
    (tmp_path / "a").write_bytes(b"a" * 10 + b"\r" + b"b" * 11)
    with pytest.raises(NpcError, match="line 2 is over 10 characters"):
        read_text(tmp_path / "a")
    monkeypatch.setattr("spacy_npc.files.MAX_FILE_SIZE", 5)
    with pytest.raises(NpcError, match="over 5 characters"):
        read_text(tmp_path / "a")


def test_only_line_ends_end_a_line(tmp_path):
    (tmp_path / "a").write_text("a\u2028b\x85c\x0cd\n", encoding="utf-8")
    assert list(read_lines(tmp_path / "a")) == ["a\u2028b\x85c\x0cd"]


def test_a_wrong_path_is_explained(tmp_path):
    with pytest.raises(NpcError, match="absent: no such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(NpcError, match="is a folder"):
        read_text(tmp_path)
    with pytest.raises(NpcError, match="is a folder"):
        write_text(tmp_path, "text")


def test_output_makes_folders_and_gzips_by_name(tmp_path):
    write_text(tmp_path / "new" / "a.gz", TEXT)
    assert gzip.decompress((tmp_path / "new" / "a.gz").read_bytes()) == TEXT.encode()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a", "old\n")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "a") as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old\n"}


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    write_text(tmp_path / "model" / "old", "")
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "model") as folder:
        (folder / "half").touch()
        raise KeyboardInterrupt
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "old"]
    with replacing_folder(tmp_path / "model") as folder:
        (folder / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "new"]


def contents(folder):
    return [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*"))]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, PermissionError])
@pytest.mark.parametrize(("moment", "kept"), [(0, "old"), (1, "old"), (2, "old"), (3, "new")])
def test_one_whole_folder_remains_wherever_the_swap_stops(
    tmp_path, monkeypatch, failure, moment, kept
):
    """The moments are before and after each of the two renames."""
    rename, moments = Path.rename, iter(range(9))

    def failing(path, target):
        if next(moments) == moment:
            raise failure
        rename(path, target)
        if next(moments) == moment:
            raise failure

    write_text(tmp_path / "model/old", "")
    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(failure), replacing_folder(tmp_path / "model") as folder:
        (folder / "new").touch()
    assert contents(tmp_path) == ["model", f"model/{kept}"]


KILLED_BETWEEN_THE_RENAMES = """
import os, pathlib, sys
from spacy_npc.files import replacing_folder
pathlib.Path.rename = lambda path, target: (os.rename(path, target), os._exit(9))
with replacing_folder(sys.argv[1]) as folder:
    (folder / "new").touch()
"""


def test_a_folder_comes_back_after_a_kill_between_the_renames(tmp_path):
    write_text(tmp_path / "model.v2/old", "")
    command = [sys.executable, "-c", KILLED_BETWEEN_THE_RENAMES, tmp_path / "model.v2"]
    assert subprocess.run(command).returncode == 9
    recover_folder(tmp_path / "model")  # another folder, whose name begins alike
    assert not (tmp_path / "model").exists() and not (tmp_path / "model.v2").exists()
    recover_folder(tmp_path / "model.v2")
    assert contents(tmp_path) == ["model.v2", "model.v2/old"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_that_is_replaced_keeps_its_mode(tmp_path, mode):
    write_text(tmp_path / "a", "old")
    (tmp_path / "a").chmod(mode)
    write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == mode


def test_a_full_disk_names_the_file(tmp_path):
    refusal = pytest.raises(NpcError, match=r"a cannot be written: No space.*Make room")
    with refusal, open_output(tmp_path / "a"):
        raise OSError(errno.ENOSPC, "No space left on device")


NOTES = FileKind("notes", re.compile(r".*\.pdf"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ["a/2.txt", "a/1.txt", "a/deep/3.txt", "a/.git/x", "b/4.txt", "c/5.pdf", "[x].txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["b", "-", "a"], ["b/4.txt", "-", "a/1.txt", "a/2.txt", "a/deep/3.txt"]),
        (["a/*.txt"], ["a/1.txt", "a/2.txt"]),
        (["a/**"], ["a/1.txt", "a/2.txt", "a/deep/3.txt"]),
        (["[ab]"], ["a/1.txt", "a/2.txt", "a/deep/3.txt", "b/4.txt"]),
        (["[x].txt", "c/5.pdf", "c/*"], ["[x].txt", "c/5.pdf", "c/5.pdf"]),
    ],
)
def test_files_folders_and_globs_are_expanded(folder, given, expected):
    assert find_files(given, NOTES) == list(map(Path, expected))


def test_a_glob_takes_the_folders_beside_its_files(folder):
    assert find_files(["a/*"], NOTES) == list(map(Path, ["a/1.txt", "a/2.txt", "a/deep/3.txt"]))


@pytest.mark.parametrize(
    ("given", "message"),
    [(["a", "d"], "d: no such file"), (["*.mrg"], "none matches"), (["-", "-"], "only once")],
)
def test_a_path_that_gives_no_file_is_refused(folder, given, message):
    with pytest.raises(NpcError, match=message):
        find_files(given, NOTES)


def test_other_files_in_a_folder_are_named(folder):
    with pytest.warns(NpcWarning, match=r"5\.pdf"), pytest.raises(NpcError, match="holds no notes"):
        find_files(["c"], NOTES)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_link_that_gives_no_file_is_named(folder, tmp_path):
    for name, target in {"gone.txt": "nowhere", "more": "../a", "same.txt": "4.txt"}.items():
        (tmp_path / "b" / name).symlink_to(target)
    with pytest.warns(NpcWarning, match=r"gone\.txt, more\.$"):
        assert [file.name for file in find_files(["b"], NOTES)] == ["4.txt", "same.txt"]


HOLDER = """
import pathlib, sys
from spacy_npc.files import locked
with locked(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_another_process_is_refused_until_the_holder_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        for _ in range(2):  # a refusal leaves the lock as it was
            with pytest.raises(NpcError, match="another run"), locked(tmp_path):
                pass
        holder.kill()
    with locked(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_a_folder_that_was_made_only_for_the_lock_is_removed(tmp_path):
    with locked(tmp_path / "unused"), locked(tmp_path / "used"):
        (tmp_path / "used/work").touch()
    assert [each.name for each in tmp_path.rglob("*")] == ["used", "work"]


def test_emptying_a_folder_keeps_it_locked(tmp_path):
    (tmp_path / "job/inner").mkdir(parents=True)
    with locked(tmp_path / "job", output=tmp_path / "out"):
        delete_entries((tmp_path / "job").iterdir())
        with pytest.raises(NpcError, match="another run"), locked(tmp_path / "job"):
            pass
    assert not list(tmp_path.iterdir())


def test_a_file_in_the_folders_place_is_named(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(NpcError, match="out cannot be written"), locked(tmp_path / "out"):
        pass
    assert (tmp_path / "out").read_text() == "mine"


def test_a_file_system_without_locks_still_works(tmp_path, monkeypatch):
    def unsupported(*_, **__):
        raise NotImplementedError

    monkeypatch.setattr("filelock.FileLock.acquire", unsupported)
    with locked(tmp_path):
        (tmp_path / "work").touch()
    assert [each.name for each in tmp_path.iterdir()] == ["work"]

"""Finding and reading the files that users name, and writing ours whole or not at all."""

import errno
import glob
import gzip
import io
import json
import lzma
import os
import re
import select
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from spacy_npc.errors import NpcError, advice, newer_format, warn

STANDARD_STREAM = "-"
MAX_LINE_LENGTH = 50_000_000
MAX_FILE_SIZE = 10**9

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # surrogates stand for bytes that did not decode
_SCRATCH, _OLD, _NEW = ".saving", "old", "new"
_LOCK = ".run.npc-lock"

Value = TypeVar("Value")


def is_standard(path: str | Path | None) -> bool:
    """Tell whether a path stands for standard input or output, as `-` and None do."""
    return path is None or str(path) == STANDARD_STREAM


def display_name(source: str | Path) -> str:
    """Return what messages and tables call an input file."""
    name = "standard input" if is_standard(source) else str(source)
    return os.fsencode(name).decode(errors="replace")


# Finding


class FileKind(NamedTuple):
    """Says which of a folder's files a command wants.

    `plural` names the wanted files in messages, and `others` matches the names of files to skip.
    """

    plural: str
    others: re.Pattern[str]


def find_files(paths: Iterable[str | Path], kind: FileKind) -> list[Path]:
    """List every file that the paths stand for, in order. A path that gives none is an error.

    `kind` filters only the contents of folders: a file that is named, or that a glob matches, is
    taken whatever its name. `-`, for standard input, is kept as it is.
    """
    files: list[Path] = []
    require_one_stream(paths := list(paths))
    for path in map(Path, paths):
        matches = [path] if is_standard(path) or path.exists() else _matches_of(path)
        found = (_wanted_in(match, kind) if match.is_dir() else [match] for match in matches)
        files += dict.fromkeys(file for each in found for file in each)
    return files


def require_one_stream(paths: Iterable[str | Path]) -> None:
    """Refuse to read standard input for more than one of the files."""
    if sum(map(is_standard, paths)) > 1:
        raise NpcError("Standard input can be read only once. Give '-' for one file at most.")


def _matches_of(pattern: Path) -> list[Path]:
    # Path.glob takes no absolute pattern.
    matches = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    if not matches:
        as_glob = ", and none matches it as a glob" * (glob.escape(str(pattern)) != str(pattern))
        raise NpcError(f"{pattern}: no such file{as_glob}. Check the path.")
    if "**" in pattern.parts:  # it has looked into the folders itself
        return [match for match in matches if not match.is_dir()] or matches
    return matches


def _wanted_in(folder: Path, kind: FileKind) -> list[Path]:
    found = files_in(folder, with_links=True)
    wanted = [file for file in found if file.is_file() and not kind.others.fullmatch(file.name)]
    if ignored := [file.name for file in sorted({*found} - {*wanted})]:
        warn(f"{folder}: not read, as they are not {kind.plural}: {', '.join(ignored)}.")
    if not wanted:
        raise NpcError(f"{folder} holds no {kind.plural}. Name a folder of them, or the files.")
    return wanted


def files_in(folder: Path, *, with_links: bool = False) -> list[Path]:
    """List a folder's files at any depth, in name order, without hidden ones.

    `with_links` adds broken links, and links to folders, which are never followed.
    """
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() or (with_links and path.is_symlink())
        if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def is_output(file: Path, output: Path | None) -> bool:
    """Tell whether writing to `output` would overwrite the input `file`.

    The shell may have tied either standard stream to a file, so names cannot tell.
    """
    try:
        written = os.fstat(sys.stdout.fileno()) if is_standard(output) else Path(str(output)).stat()
        read = os.fstat(sys.stdin.fileno()) if is_standard(file) else file.stat()
        return stat.S_ISREG(written.st_mode) and os.path.samestat(read, written)
    except OSError:
        return False


def require_apart(inputs: Iterable[str | Path | None], *outputs: Path | None) -> None:
    """Raise NpcError if any of the inputs is also one of the outputs."""
    for file in filter(None, inputs):
        if any(is_output(Path(file), output) for output in outputs):
            raise NpcError(
                f"{display_name(file)} is both an input and the output. Write elsewhere, or delete "
                "it if it is an earlier result."
            )


def checksum(paths: Iterable[Path]) -> int:
    """Return one CRC-32 of the contents of these files, and of the files in these folders."""
    total = 0
    for file in (file for path in paths for file in (files_in(path) if path.is_dir() else [path])):
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                total = zlib.crc32(block, total)
    return total


# Reading


@contextmanager
def open_input(source: str | Path, mode: str = "rb", **how: Any) -> Iterator[IO[Any]]:
    """Open a file, which is unpacked if its suffix says so, or for `-` standard input.

    A failure to read it within the block becomes an NpcError that names it.
    """
    import smart_open

    name = display_name(source)
    try:
        if not is_standard(source):
            # An absolute path, which smart_open cannot take for a web address.
            with smart_open.open(Path(source).absolute(), mode, **how) as stream:
                yield stream
        elif "b" in mode:
            yield sys.stdin.buffer
        else:
            text = io.TextIOWrapper(sys.stdin.buffer, **how)
            try:
                yield text
            finally:
                if not text.closed:
                    text.detach()  # or it would close standard input
    except FileNotFoundError:
        raise NpcError(f"{name}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise NpcError(f"{name} is a folder. Name a file in it.") from None
    except (OSError, EOFError, ImportError, zlib.error, lzma.LZMAError) as error:
        raise NpcError(
            f"{name} cannot be read: {error}. Check that it is whole, and is what its suffix says."
        ) from None


def read_lines(source: str | Path, *, encoding: str | None = None) -> Iterator[str]:
    """Stream a text file's lines, without their ends. It must be UTF-8, or else `encoding`."""
    name, number, line = display_name(source), 0, ""
    try:
        with open_input(
            source, "r", encoding=encoding or "utf-8", errors="surrogateescape"
        ) as text:
            while line := text.readline(MAX_LINE_LENGTH + 1):
                line = line.removesuffix("\n")
                if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                    raise UnicodeError
                number += 1
                if len(line) > MAX_LINE_LENGTH:
                    raise NpcError(
                        f"{name}, line {number} is over {MAX_LINE_LENGTH:,} characters, the most "
                        "that is read. Break it into lines."
                    )
                yield line.lstrip("\ufeff")  # on any line, since joined files keep these marks
    except LookupError:
        raise NpcError(f"{encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        hint = (
            ", or name its encoding: --encoding cp1252 for what Excel and Word save on Windows, "
            "utf-16 for their Unicode text, mac_roman on a Mac, or gb18030 for Chinese"
        )
        cause = ", as it holds a zero byte" * ("\0" in line)
        raise NpcError(
            f"{name}, line {number + 1} is not {encoding or 'UTF-8'} text{cause}. Save the file as "
            f"plain text in UTF-8{advice(command=hint)}."
        ) from None


def read_text(source: str | Path, *, encoding: str | None = None) -> str:
    """Read a whole file as `read_lines` does."""
    return joined_lines(source, read_lines(source, encoding=encoding))


def joined_lines(source: str | Path, lines: Iterable[str]) -> str:
    """Join the lines of `source` into one text, and refuse one so large as to fill the memory."""
    text = io.StringIO()
    for line in lines:
        text.write(f"{line}\n")
        if text.tell() > MAX_FILE_SIZE:
            raise NpcError(
                f"{display_name(source)} is over {MAX_FILE_SIZE:,} characters, the most that is "
                "read whole. Split it into smaller files."
            )
    return text.getvalue()


def must_wait_for_input() -> bool | None:
    """Tell whether reading standard input would mean waiting, or return None if unknown."""
    try:
        if sys.stdin.isatty():
            return True
        return not (sys.stdin.seekable() or select.select([sys.stdin], [], [], 0)[0])
    except (OSError, ValueError):  # Windows cannot ask this of a pipe
        return None


# Writing


def is_stream(output: Path | None) -> bool:
    """Tell whether an output is written as it comes, like a pipe, and is not replaced."""
    return output is None or is_standard(output) or output.is_char_device() or output.is_fifo()


@contextmanager
def naming_full_disk(path: str | Path | None) -> Iterator[None]:
    """Turn a full disk or quota within the block into an error that names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        name = "Standard output" if is_standard(path) else path
        raise NpcError(
            f"{name} cannot be written: {error.strerror}. Make room, and run the command again."
        ) from None


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Give a temporary file name that becomes `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise NpcError(f"{path} is a folder. Name a file to write.")
    with naming_full_disk(path):
        if is_stream(Path(path)):
            yield Path(path)
            return
        with _scratch_for(path) as (scratch, target):
            (new := scratch / _NEW).touch()
            yield new
            _finish(new, target)
            new.replace(target)


@contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Give an empty folder that takes the place of `path` only if the block succeeds.

    One whole copy always remains. Swapping folders takes two renames, and an error between them
    puts the old folder back. If the process is killed just then, both copies are in a hidden
    `.NAME.*.saving` folder beside `path`, from which `recover_folder` restores the old one.
    """
    if Path(path).is_file():
        raise NpcError(f"{path} is a file. Name a folder to write.")
    with naming_full_disk(path), _scratch_for(path) as (scratch, target):
        (new := scratch / _NEW).mkdir()
        yield new
        _finish(new, target)
        if target.exists():
            target.rename(scratch / _OLD)
        new.rename(target)


def recover_folder(path: Path) -> None:
    """Put back a folder that a killed `replacing_folder` had moved aside, and clear its scratch.

    The caller must hold the job's lock, since a save that is under way looks the same.
    """
    target = path.resolve()
    for scratch in list(target.parent.glob(f".*{_SCRATCH}")):
        if scratch.name.rsplit(".", 2)[0] == f".{target.name}":
            _clear_scratch(scratch, target)


@contextmanager
def _scratch_for(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """Give a private folder beside the real place of `path`, and that place."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(_SCRATCH, f".{target.name}.", target.parent))
    except OSError as error:
        raise NpcError(f"{path} cannot be written: {error.strerror}. Choose another.") from None
    try:
        yield scratch, target
    finally:
        _clear_scratch(scratch, target)


def _clear_scratch(scratch: Path, target: Path) -> None:
    # Both copies are here only between the two renames. If the old one cannot be moved back, the
    # error leaves both where they are.
    if (scratch / _OLD).exists() and (scratch / _NEW).exists() and not target.exists():
        (scratch / _OLD).rename(target)
    shutil.rmtree(scratch, ignore_errors=True)


def _finish(new: Path, target: Path) -> None:
    """Flush `new`, or a power cut could leave it empty, and give it the old one's permissions."""
    for file in filter(Path.is_file, [new, *new.rglob("*")]):
        with suppress(OSError), file.open("rb+") as stream:  # not every file system can
            os.fsync(stream.fileno())
    with suppress(OSError):  # there is no old one, or its file system has no modes
        shutil.copymode(target, new)


@contextmanager
def open_binary_output(path: str | Path | None) -> Iterator[IO[bytes]]:
    """Open a file that appears under its name only once it is complete.

    `None` and `-` are standard output, and a name that ends in `.gz` is gzipped.
    """
    with ExitStack() as stack:
        stack.enter_context(naming_full_disk(path))
        stream: Any = sys.stdout.buffer
        if not is_standard(path):
            stream = stack.enter_context(stack.enter_context(replacing(str(path))).open("wb"))
        if str(path).lower().endswith(".gz"):
            # Without a name or a time, so that the same text gives the same bytes.
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        yield stream
        sys.stdout.flush()


@contextmanager
def open_output(path: str | Path | None) -> Iterator[IO[str]]:
    """Open a file for UTF-8 text, as `open_binary_output` does for bytes."""
    with open_binary_output(path) as raw:
        if is_standard(path):
            yield sys.stdout
        else:
            with io.TextIOWrapper(raw, encoding="utf-8", newline="\n") as stream:
                yield stream


def write_text(path: str | Path | None, text: str) -> None:
    """Write a whole text through `open_output`."""
    with open_output(path) as stream:
        stream.write(text)


# What a job keeps for a later run


@contextmanager
def locked(folder: Path, *, output: Path | None = None) -> Iterator[None]:
    """Hold a job's folder for the block, or raise NpcError if another run holds it.

    The lock ends with its process, however that ends. The folder is made if need be. If it was, or
    only holds the work for an `output`, it is removed again when left empty.
    """
    from filelock import FileLock, Timeout

    name, lock = output or folder, FileLock(folder / _LOCK, thread_local=False)
    is_temporary = output is not None or not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise NpcError(
            f"{name} is being written by another run. Wait for it, or stop it."
        ) from None
    except NotImplementedError:
        pass  # some network file systems have no locks, and a job must still run there
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise NpcError(f"{name} cannot be written: {error.strerror}. Choose another.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # before the release, after which the file may be another run's
            (folder / _LOCK).unlink()
        lock.release()
        if is_temporary:
            with suppress(OSError):
                folder.rmdir()


def delete_entries(entries: Iterable[Path]) -> None:
    """Delete files and folders of a locked folder, but never its lock."""
    for entry in list(entries):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != _LOCK:
            entry.unlink()


def write_versioned(path: Path, version: int, fields: Mapping[str, Any]) -> None:
    """Write the fields as a JSON object, together with their format's version."""
    write_text(path, json.dumps({"version": version, **fields}, indent=2) + "\n")


def read_versioned(path: Path, version: int, build: Callable[..., Value], remedy: str) -> Value:
    """Read what `write_versioned` wrote, and return `build(**fields)`.

    A damaged file raises NpcError, whose message ends with `remedy`. A newer format is refused.
    """
    try:
        fields = dict(json.loads(read_text(path)))
        found = fields.pop("version", None)
        if found == version:
            return build(**fields)
        if not isinstance(found, int) or found < version:
            raise ValueError(f"its version is {found}")
    except NpcError:
        raise NpcError(f"{path} cannot be read as text. {remedy}") from None
    except (ValueError, TypeError) as error:
        raise NpcError(f"{path} is damaged ({error}). {remedy}") from None
    raise newer_format(path, found, version)

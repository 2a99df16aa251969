"""Saving a component as named files, the same on disk and in bytes, with a format version."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import srsly
from safetensors import SafetensorError
from srsly.msgpack.exceptions import UnpackException

from spacy_npc.errors import NpcError, newer_format
from spacy_npc.files import replacing

SETTINGS_FILE = "cfg.json"
# Held while a component takes its bundled weights, which the first of several threads does.
FIRST_USE = RLock()

# Other errors, such as a lack of memory or a missing library, are no fault of the file.
_BAD_DATA = (ValueError, LookupError, TypeError, AttributeError, SafetensorError, UnpackException)
_MISFIT = "does not fit the model in the config"

_Saved = TypeVar("_Saved", bound="SavedAsFiles")


class SavedFiles:
    """Holds a saved component's files by name, and names the file in any error from reading one."""

    def __init__(self, contents: Mapping[str, bytes], place: str) -> None:
        self.contents, self.place = contents, place

    @classmethod
    def from_folder(cls, folder: Path, pattern: str = "*") -> "SavedFiles":
        """Read the files at any depth of `folder` whose names match `pattern`."""
        files = (file for file in folder.rglob(pattern) if file.is_file())
        contents = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
        return cls(contents, str(folder))

    def within(self, folder: str) -> "SavedFiles":
        """Return the files of one subfolder."""
        prefix = f"{folder}/"
        names = (name for name in self.contents if name.startswith(prefix))
        contents = {name.removeprefix(prefix): self.contents[name] for name in names}
        return SavedFiles(contents, f"{self.place}/{folder}")

    @contextmanager
    def reading(self, name: str) -> Iterator[bytes]:
        """Give a file's contents, and name the file if the block cannot make sense of them."""
        remedy, fault = "Copy or train the pipeline again.", "is truncated or damaged"
        if name not in self.contents:
            raise NpcError(f"{self.place}/{name} is missing. {remedy}")
        try:
            if self._verify(name):
                fault, remedy = f"is whole, but {_MISFIT}", "Use the config that it was saved with."
            elif name != SETTINGS_FILE:
                fault += f", or {_MISFIT}"
            yield self.contents[name]
        except NpcError:
            raise
        except _BAD_DATA as error:
            cause = " ".join(str(error).split())[:200]
            raise NpcError(
                f"{self.place}/{name} {fault} ({type(error).__name__}: {cause}). {remedy}"
            ) from error

    def _verify(self, name: str) -> bool:
        """Tell whether a file has a checksum, and raise if that has changed.

        Damage that keeps a file's size would otherwise load, and parse worse.
        """
        settings = srsly.json_loads(self.contents.get(SETTINGS_FILE, b"{}"))
        expected = settings.get("checksums", {}).get(name)
        if expected not in (None, zlib.crc32(self.contents[name])):
            raise ValueError("its checksum has changed")
        return expected is not None

    @contextmanager
    def settings(self, newest_format: int) -> Iterator[dict[str, Any]]:
        """Give the contents of cfg.json, as `reading` does, unless its format is too new."""
        with self.reading(SETTINGS_FILE) as data:
            settings = srsly.json_loads(data)
            if settings["format"] > newest_format:
                name = f"{self.place}/{SETTINGS_FILE}"
                raise newer_format(name, settings["format"], newest_format)
            yield settings


def settings_file(format_version: int, **settings: Any) -> dict[str, bytes]:
    """Return cfg.json with these settings, in the form that `to_files` returns."""
    return {SETTINGS_FILE: srsly.json_dumps({"format": format_version, **settings}).encode()}


def _with_checksums(files: dict[str, bytes]) -> dict[str, bytes]:
    """Add to each folder's cfg.json the checksums of the files beside it."""
    signed = dict(files)
    for name in files:
        folder, _, own = name.rpartition("/")
        if own == SETTINGS_FILE:
            beside = (each for each in files if each != name and each.rpartition("/")[0] == folder)
            sums = {each.rpartition("/")[2]: zlib.crc32(files[each]) for each in beside}
            settings = {**srsly.json_loads(files[name]), "checksums": sums}
            signed[name] = srsly.json_dumps(settings).encode()
    return signed


class SavedAsFiles:
    """Gives a component spaCy's four serialisation methods, from `to_files` and `from_files`."""

    def to_files(self) -> dict[str, bytes]:
        """Return the contents of the component's files, by name."""
        raise NotImplementedError

    def from_files(self, files: SavedFiles) -> None:
        """Take the component's state from the files that `to_files` returned."""
        raise NotImplementedError

    def to_bytes(self, *, exclude: Any = ()) -> bytes:
        """Return the component's settings and weights as bytes. `exclude` is ignored."""
        return srsly.msgpack_dumps(_with_checksums(self.to_files()))

    def from_bytes(self: _Saved, bytes_data: bytes, *, exclude: Any = ()) -> _Saved:
        """Load what `to_bytes` returned, and return the component. `exclude` is ignored."""
        with SavedFiles({"bytes": bytes_data}, "The component").reading("bytes") as data:
            self.from_files(SavedFiles(srsly.msgpack_loads(data), "The component's bytes"))
        return self

    def to_disk(self, path: str | Path, *, exclude: Any = ()) -> None:
        """Save the component in the folder `path`. `exclude` is ignored."""
        # No file is replaced until all are written, since old and new ones do not load together.
        with ExitStack() as written:
            for name, data in _with_checksums(self.to_files()).items():
                written.enter_context(replacing(Path(path) / name)).write_bytes(data)

    def from_disk(self: _Saved, path: str | Path, *, exclude: Any = ()) -> _Saved:
        """Load what `to_disk` saved in `path`, and return the component. `exclude` is ignored."""
        self.from_files(SavedFiles.from_folder(Path(path)))
        return self

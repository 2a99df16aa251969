"""The one rule by which `fit`, `jackknife`, `fine-tune` and the other long commands resume.

A job records its recipe, which is a digest of all that decides its result. When it is run again:

- With the same recipe, it goes on from what it saved, or does nothing if it had finished.
- With another recipe, or unfinished work of another release, it refuses and changes nothing.
- With `restart`, it discards its work and begins again.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_npc.about import __version__
from spacy_npc.components.loading import require_room_for_pipeline, save_pipeline
from spacy_npc.errors import NpcError, newer_format
from spacy_npc.files import delete_entries, locked, recover_folder, write_versioned

_VERSION = 2
_FIRST_RELEASES = "0.3 or earlier"  # which wrote version 1, without their own number
_META_KEY = "npc_recipe"
_REMEDY = (
    "Choose another folder, or start again with --restart (--vars.mode restart in `spacy project "
    "run`)."
)


def digest(*values: object) -> str:
    """Make a recipe of plain data."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


@dataclass
class Job:
    """A job that keeps its recipe in the file `record`, and its work where the globs `work` match.

    Both are relative to `folder`. Nothing else there is ever touched.
    """

    folder: Path
    record: str
    work: tuple[str, ...]
    recipe: str
    is_new: bool = True
    is_finished: bool = False

    @contextmanager
    def claimed(self, restart: bool, output: Path | None = None) -> Iterator["Job"]:
        """Lock the folder and apply the rule. Nothing is discarded before `begin`.

        Given the `output` that it leads to, the folder is temporary, and goes once it is empty.
        """
        with locked(self.folder, output=output):
            for pattern in self.work:
                recover_folder(self.folder / pattern)
            saved, work = self._read(restart), self._entries()
            # A saved pipeline is work whoever made it, which `restart` may discard.
            if saved is None and (other := [e for e in work if not (e / "meta.json").is_file()]):
                raise NpcError(f"{other[0]} is not this command's work. Choose another folder.")
            if work and not restart:
                self._require_own(saved or {})
            yield self

    def _require_own(self, saved: dict[str, Any]) -> None:
        is_same = saved.get("recipe") == self.recipe
        self.is_new, self.is_finished = False, is_same and saved.get("is_finished", False)
        release = saved.get("release", _FIRST_RELEASES)
        if saved and release != __version__ and not self.is_finished:
            raise NpcError(
                f"{self.folder} holds work of spacy-npc {release}, which {__version__} cannot go "
                f"on with. {_REMEDY}"
            )
        if not is_same:
            raise NpcError(f"{self.folder} was made from other data or settings. {_REMEDY}")

    def _read(self, restart: bool) -> dict[str, Any] | None:
        path = self.folder / self.record
        if not path.is_file():
            return None
        try:
            saved = json.loads(path.read_bytes())
            is_newer = saved["version"] > _VERSION
        except (ValueError, TypeError, KeyError):
            if restart:
                return {}
            raise NpcError(f"{path} is damaged. {_REMEDY}") from None
        if is_newer:
            raise newer_format(path, saved["version"], _VERSION)
        return saved

    def _entries(self) -> list[Path]:
        found = {entry for pattern in self.work for entry in self.folder.glob(pattern)}
        return sorted(e for e in found if not (self.folder / self.record).is_relative_to(e))

    def begin(self) -> None:
        """Make room for a new job. Call it once the inputs have proved sound."""
        if self.is_new:
            self.discard()
            self._write(self.recipe)

    def finish(self) -> None:
        self.is_finished = True
        self._write(self.recipe)

    def discard(self) -> None:
        """Delete the work. The record is voided first, so that a remnant is never resumed."""
        self._write(None)
        delete_entries(self._entries())

    def _write(self, recipe: str | None) -> None:
        fields = {"release": __version__, "recipe": recipe, "is_finished": self.is_finished}
        write_versioned(self.folder / self.record, _VERSION, fields)


def finished_meta(output: Path, recipe: str, restart: bool) -> dict[str, Any] | None:
    """Apply the rule to a pipeline that is saved in one go. Return its meta if it is done."""
    if output.is_file():
        raise NpcError(f"{output} is a file. Name a folder for the pipeline.")
    require_room_for_pipeline(output)
    if restart or not (output / "meta.json").is_file():
        return None
    meta = json.loads((output / "meta.json").read_bytes())
    if meta.get(_META_KEY) != recipe:
        raise NpcError(f"{output} was made from other data or settings. {_REMEDY}")
    return meta


def save_finished(nlp: Language, output: Path, recipe: str) -> None:
    """Save such a pipeline with its recipe."""
    nlp.meta[_META_KEY] = recipe
    save_pipeline(nlp, output)

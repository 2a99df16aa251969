"""Deciding whether a job may go on with the work that an earlier run left in its folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy_npc.errors import NpcError
from spacy_npc.files import DamagedFile, read_versioned, write_versioned

_RESTART = "start again with --restart"


@dataclass(frozen=True)
class JobRecord:
    """A small file that marks its folder as a job's, and says what the job was given.

    For messages, `contents` names what the folder holds and `inputs` what that is made from.
    """

    path: Path
    version: int
    contents: str
    inputs: str

    def resume(
        self,
        recipe: dict[str, Any],
        *,
        has_work: Callable[[dict[str, Any]], bool],
        restart: bool,
    ) -> dict[str, Any] | None:
        """Return the saved record if the job can resume, or None if it should start afresh.

        The caller should hold the folder's lock (see `locking.py`). A folder of other files is
        always refused.

        Args:
            recipe: All that decides the job's result. The record must have the same values.
            has_work: Tells, from a record that differs, whether starting afresh would lose work.
            restart: Allow such work to be lost. Otherwise it is an error.
        """
        folder, saved = self.path.parent, dict[str, Any]()
        if self.path.is_file():
            try:
                saved = self.read()
            except DamagedFile:
                if not restart:
                    raise
        elif folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
            raise NpcError(
                f"{folder} holds something other than {self.contents}. Choose another folder."
            )
        if all(saved.get(key) == value for key, value in recipe.items()):
            return saved
        if has_work(saved) and not restart:
            raise NpcError(
                f"The work in {folder} was done with other {self.inputs} or settings. Choose "
                f"another folder, or {_RESTART}."
            )
        return None

    def read(self) -> dict[str, Any]:
        """Return the saved record, which is empty if there is none."""
        if not self.path.is_file():
            return {}
        return read_versioned(self.path, self.version, dict, f"Mend it, or {_RESTART}.")

    def write(self, fields: dict[str, Any]) -> None:
        """Save the record, whole or not at all."""
        write_versioned(self.path, self.version, fields)

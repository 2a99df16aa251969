"""Keep the results so far beside the output, so that a job can resume after any kind of stop.

Two files only ever grow. `results` has each chunk's data. `log.jsonl` has a header, then a line for
each chunk with its checksum, so whatever a kill or a power cut left unfinished shows as such.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import IO, NoReturn

from spacy_npc.batch.chunks import Chunk
from spacy_npc.batch.fingerprints import is_later_bundled_parser, records_fingerprint
from spacy_npc.batch.inputs.reading import Inputs
from spacy_npc.batch.inputs.records import Record
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import empty_folder, locked, naming_full_disk

FORMAT_VERSION = 1
READING_VERSION = 2  # of how files become records; logs of version 1 do not state it
# The settings that an upgrade changes, which must cost no work.
RELEASES, PIPELINE, FUNCTIONS = "the release of spacy-npc or spaCy", "the pipeline", "--functions"
RESUME = "run the same command again, which resumes"


class Journal:
    """The saved progress of one job, as a context manager.

    Its folder stays only if the block fails with work worth keeping.
    `settings` is what the results depend on besides the records, by its name in messages.
    """

    def __init__(self, output: Path, settings: dict[str, str], *, restart: bool = False) -> None:
        self._output, self._settings, self._restart = output, settings, restart
        target = output.resolve()
        self.folder = target.with_name(f".{target.name}.progress")
        self.records = 0
        self._worth_keeping = True

    def __enter__(self) -> "Journal":
        with ExitStack() as held, ExitStack() as files:
            try:
                # The results are as private as the file that they will replace may be.
                self.folder.mkdir(0o700 if self._output.exists() else 0o777, True, exist_ok=True)
                held.enter_context(locked(self.folder, output=self._output, temporary=True))
                self._log = files.enter_context((self.folder / "log.jsonl").open("a+b"))
                self._results = files.enter_context((self.folder / "results").open("a+b"))
            except OSError as error:
                raise NpcError(
                    f"{self._output} cannot be written: {error.strerror}. Choose another."
                ) from None
            self._held, self._files = held.pop_all(), files.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._held:
            with suppress(OSError):  # a full disk fails again on what it did not take
                self._files.close()
            if failure is None or not self._worth_keeping:
                empty_folder(self.folder)

    def resume(self, inputs: Inputs, records: Iterator[Record]) -> Iterator[Chunk]:
        """Give the chunks of earlier runs, taking their records from `records` and checking them.

        `records` must not have started to read `inputs`, which are set to be read as they were.
        """
        log_end = results_end = parsed = 0
        self._log.seek(0)
        if not self._restart and self._check_header(header := self._log.readline()):
            inputs.takes_any_text = "reading" not in json.loads(header)
            for chunk in self.chunks():
                if records_fingerprint(islice(records, chunk.records)) != chunk.fingerprint:
                    self._refuse(
                        f"the input, or an option for reading it, has changed at or before "
                        f"{chunk.place}"
                    )
                log_end, results_end = self._log.tell(), self._results.tell()
                self.records += chunk.records
                parsed += chunk.parsed
                yield chunk
        self._worth_keeping = parsed > 0
        for file, end in ((self._log, log_end), (self._results, results_end)):
            file.seek(end)
            file.truncate()

    def append(self, chunk: Chunk) -> None:
        """Save a chunk: its data first, and then the line of the log that vouches for it."""
        entry = chunk._asdict()
        data = entry.pop("data")
        with naming_full_disk(self._output):
            if not self.records:
                header = {"version": FORMAT_VERSION, "reading": READING_VERSION}
                _append(self._log, _line({**header, "settings": self._settings}))
            _append(self._results, data)
            _append(self._log, _line({**entry, "size": len(data), "crc32": zlib.crc32(data)}))
        self.records += chunk.records
        self._worth_keeping |= chunk.parsed > 0

    def chunks(self) -> Iterator[Chunk]:
        """Read the saved chunks from the first, and stop at one that is damaged or unfinished."""
        self._results.seek(0)
        self._log.seek(0)
        for line in islice(self._log, 1, None):
            try:
                entry = json.loads(line)
                data = self._results.read(entry.pop("size"))
                if zlib.crc32(data) != entry.pop("crc32") or not line.endswith(b"\n"):
                    return
                chunk = Chunk(data, **entry)
            except (ValueError, KeyError, TypeError, AttributeError):
                return
            yield chunk

    def close_results(self) -> Path:
        """Flush the file of all the chunks' data to the disk, close it, and return its path."""
        os.fsync(self._results.fileno())
        self._results.close()
        return self.folder / "results"

    def _check_header(self, line: bytes) -> bool:
        """Refuse a log that was begun with other settings, and return whether it has a header."""
        if not line.endswith(b"\n"):
            return False
        try:
            header = json.loads(line)
            version = header["version"]
            settings = dict(header["settings"]) if version == FORMAT_VERSION else {}
        except (ValueError, KeyError, TypeError):
            self._refuse("its log is damaged")
        if version != FORMAT_VERSION:
            self._refuse(
                f"its log is in format {version}, and this release reads format {FORMAT_VERSION}"
            )
        for name, value in {**dict.fromkeys(settings), **self._settings}.items():
            if settings.get(name) == value:
                continue
            if _are_newer_weights(name, settings.get(name), value):
                warn(
                    f"{self._output} was begun with an earlier release's bundled model, and goes "
                    "on with this one's. To have all its trees from one model, add --restart."
                )
                continue
            if name != RELEASES:
                self._refuse(f"{name} has changed")
            warn(
                f"{self._output} was begun under {settings.get(name)}, and goes on under {value}. "
                "To have all its trees from one release, add --restart."
            )
        return True

    def _refuse(self, cause: str) -> NoReturn:
        raise NpcError(
            f"The unfinished {self._output} in {self.folder} cannot be resumed: {cause}. Run the "
            "job as it was, or add --restart to discard that work."
        ) from None


def _are_newer_weights(name: str, old: str | None, new: str | None) -> bool:
    """Tell whether a setting names the same bundled model as before, with other weights."""
    if not (old and new) or name not in (PIPELINE, FUNCTIONS):
        return False
    return name == FUNCTIONS or is_later_bundled_parser(old, new)


def _line(entry: dict[str, object]) -> bytes:
    return f"{json.dumps(entry)}\n".encode()


def _append(file: IO[bytes], data: bytes) -> None:
    file.write(data)
    file.flush()

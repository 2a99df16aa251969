"""Count what is done and what is skipped, for the progress line and the exit status."""

import sys
from pathlib import Path

import typer

from spacy_npc.batch.chunks import Chunk
from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.job import Outcome
from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM

SKIPPED_STATUS = 3


class Tally:
    """A command's counts, as a context manager. If anything was skipped, it exits with 3."""

    def __init__(self, output: Path | None, *, prints_as_it_goes: bool = True) -> None:
        from tqdm import tqdm

        to_stdout = output is None or str(output) == STANDARD_STREAM
        # Results on the terminal are progress enough, and a bar would garble them.
        shows_results = prints_as_it_goes and to_stdout and sys.stdout.isatty()
        self._bar = tqdm(
            unit=" records", leave=False, disable=shows_results or not sys.stderr.isatty()
        )
        self.done = self.skipped = 0

    def __enter__(self) -> "Tally":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._bar.close()
        if failure is None and self.skipped:
            print(
                f"error: {self.skipped:,} skipped, as listed above. The results for the other "
                f"{self.done:,} were written.",
                file=sys.stderr,
            )
            raise typer.Exit(SKIPPED_STATUS)

    def skip(self, message: str) -> None:
        self.skipped += 1
        self._bar.write(f"skipped: {message}", file=sys.stderr)

    def count(self, record: Record, outcome: Outcome) -> bool:
        """Count a record as done or skipped, and return whether it has a result."""
        if outcome.error is not None:
            self.skip(f"{record.place}: {outcome.error}")
            return False
        self._advance(1, record.place)
        return True

    def count_chunk(self, chunk: Chunk) -> None:
        for message in chunk.failures:
            self.skip(message)
        self._advance(chunk.parsed, chunk.place)

    def _advance(self, records: int, place: str) -> None:
        self.done += records
        self._bar.set_postfix_str(place, refresh=False)
        self._bar.update(records)

    def note(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def require_results(self) -> None:
        """Fail if everything was skipped. Call it before the output replaces an older file."""
        if self.skipped and not self.done:
            raise NpcError("All of the input was skipped, for the reasons above.")

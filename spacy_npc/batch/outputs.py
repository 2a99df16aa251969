"""Write the chunks of `parse` to a stream, a file, or a folder of shards."""

import gzip
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, cast

from spacy_npc.batch.chunks import Chunk, Encoder, Format
from spacy_npc.batch.doc_bin_merging import merge_doc_bins
from spacy_npc.batch.journal import Journal
from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, naming_full_disk

_SHARD_NAME = re.compile(r"part-\d{6,}\.(?:trees|jsonl|spacy)(?:\.gz)?")


def is_stream(output: Path) -> bool:
    return str(output) == STANDARD_STREAM or output.is_char_device() or output.is_fifo()


def write_stream(chunks: Iterator[Chunk], output: Path, encoder: Encoder) -> None:
    to_stdout = str(output) == STANDARD_STREAM
    if to_stdout and encoder.format == Format.SPACY and sys.stdout.isatty():
        raise NpcError("A .spacy file is binary. Name it with --output.")
    with (
        naming_full_disk(output),
        nullcontext(sys.stdout.buffer) if to_stdout else output.open("wb") as stream,
    ):
        _write(chunks, stream, encoder, scratch=None)


@dataclass
class Destination:
    """A file, or with `shard_size` a folder. It takes its name only once it is complete."""

    path: Path
    encoder: Encoder
    shard_size: int | None = None

    def check(self, inputs: Sequence[Path] = ()) -> None:
        """Refuse a destination whose replacement would lose something."""
        if self.shard_size is None:
            if self.path.is_dir():
                raise NpcError(f"{self.path} is a folder. Name a file, or add --shard-size.")
        elif self.path.is_dir():
            for found in self.path.iterdir():
                if not (_SHARD_NAME.fullmatch(found.name) and found.is_file()):
                    raise NpcError(
                        f"{self.path} would be replaced, but {found.name} in it is not a shard. "
                        "Name a new folder."
                    )
            if any(file.resolve().parent == self.path.resolve() for file in inputs):
                raise NpcError(f"{self.path} is both an input and the output. Write elsewhere.")
        elif self.path.exists():
            raise NpcError(f"{self.path} is a file. Name a folder for the shards.")

    def publish(self, journal: Journal, chunks: Iterator[Chunk] | None = None) -> None:
        """Put the journal's results, or else `chunks` as one file, at the destination."""
        with naming_full_disk(self.path):
            if self.shard_size is not None:
                finished = self._shards(journal, self.shard_size)
            elif chunks or self.encoder.format == Format.SPACY or not journal.records:
                finished = journal.folder / "finished"
                self._write_file(chunks or journal.chunks(), finished, journal.folder)
            else:
                finished = journal.close_results()
        self.check()  # hours may have passed
        target = self.path.resolve()
        if target.is_dir():
            shutil.copymode(target, finished)
            target.rename(_vacated(journal.folder / "replaced"))
        finished.replace(target)

    def _shards(self, journal: Journal, size: int) -> Path:
        folder = _vacated(journal.folder / "shards")
        folder.mkdir()
        for number, shard in enumerate(_groups(journal.chunks(), size)):
            name = f"part-{number:06}{self.encoder.suffix}"
            self._write_file(shard, folder / name, journal.folder)
        return folder

    def _write_file(self, chunks: Iterator[Chunk], path: Path, scratch: Path) -> None:
        with path.open("wb") as stream:
            _write(chunks, stream, self.encoder, scratch)
            stream.flush()
            os.fsync(stream.fileno())


def _vacated(folder: Path) -> Path:
    """Remove the folder, which a run that was killed as it finished may have left."""
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def _groups(chunks: Iterator[Chunk], size: int) -> Iterator[Iterator[Chunk]]:
    """Group chunks into runs that reach `size` records. Use up each before taking the next."""

    def run_from(first: Chunk) -> Iterator[Chunk]:
        records = 0
        for chunk in chain([first], chunks):
            yield chunk
            records += chunk.records
            if records >= size:
                return

    return map(run_from, chunks)


def _write(
    chunks: Iterator[Chunk], stream: IO[bytes], encoder: Encoder, scratch: Path | None
) -> None:
    parts = _at_least_one(chunks, encoder)
    if encoder.format != Format.SPACY:
        for part in parts:
            stream.write(part)
            stream.flush()  # a person or a program may be waiting for it
    elif encoder.gzipped:
        with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as zipped:
            merge_doc_bins(parts, cast(IO[bytes], zipped), scratch)
    else:
        merge_doc_bins(parts, stream, scratch)


def _at_least_one(chunks: Iterator[Chunk], encoder: Encoder) -> Iterable[bytes]:
    """Give the chunks' data, or an empty batch's: no bytes would be neither gzip nor a DocBin."""
    first = next(chunks, None)
    return chain([first.data if first else encoder.encode([])], (chunk.data for chunk in chunks))

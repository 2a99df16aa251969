"""Parse a corpus into a stream, a file or a folder, so that a job that stops can resume.

There is one rule for resuming. Each batch's results are saved as a shard in a hidden folder beside
the output, and a run with the same settings and input takes over every shard that reads whole.
"""

import gzip
import hashlib
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from spacy_npc import files
from spacy_npc.about import __version__
from spacy_npc.batch.job import Job, Outcome
from spacy_npc.batch.outputs import Tally, write_lines
from spacy_npc.batch.records import LANGUAGE_KEY, ORIGIN_KEY, Record, doc_bin_bytes, json_line
from spacy_npc.batch.workers import Workers
from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc

_PROGRESS_VERSION = 2
_MAX_DOC_BIN_BYTES = 2**32 - 1  # of its tokens, by msgpack's format
_PART_NAME = re.compile(r"part-\d{6,}\.(?:trees|jsonl|spacy)(?:\.gz)?")


Format = Literal["trees", "jsonl", "spacy"]


def render(record: Record, doc: "Doc", *, to: Format, functions: bool) -> str | bytes:
    """Make what `parse` writes for one record."""
    trees = doc._.parse or ()
    if to == "spacy":
        doc.user_data |= {ORIGIN_KEY: record.origin.to_json(), LANGUAGE_KEY: doc.lang_}
        return doc.to_bytes(exclude=["tensor"])
    if to == "jsonl":
        described = [tree.to_json() for tree in trees]
        return json_line({**record.origin.to_json(), "text": doc.text, "trees": described})
    return "".join(f"{tree.brackets(functions=functions)}\n" for tree in trees)


def parse_corpus(
    records: Iterable[Record],
    workers: Workers,
    output: Path | None,
    tally: Tally,
    *,
    to: Format = "trees",
    shard_size: int | None = None,
    restart: bool = False,
    settings: Mapping[str, Any] | None = None,
    finish: Callable[[Iterator[bytes]], Iterable[bytes]] = iter,
) -> None:
    """Write what the workers' job renders for each record, and resume unless it is a stream.

    Args:
        to: The format of what the job renders.
        shard_size: Make the output a folder of files of about this many records.
        restart: Discard the work of an earlier run, which is otherwise resumed or refused.
        settings: What else the rendering depends on, by its name in messages.
        finish: Makes a single file's contents from the results of all the batches.
    """
    records = iter(records)
    new = (_shard(*results, to) for results in workers.run_batches(records))
    if output is None or files.is_stream(output):
        if shard_size:
            raise NpcError("--ray and --shard-size write a folder. Name it with --output.")
        with workers:
            write_parts(finish(each.data for each in _counted(new, tally)), output, to)
        return
    _require_room(output, bool(shard_size))
    settings = {**_settings_of(workers.job), "the output's format": to, **(settings or {})}
    with _progress_of(output, settings, restart) as progress:
        with workers:
            shards = chain(progress.resume(records, tally), map(progress.save, new))
            for shard in _counted(shards, tally):
                progress.is_worth_keeping |= shard.records > len(shard.failures)
        if not shard_size:
            write_parts(finish(each.data for each in progress.shards()), output, to)
            return
        with files.replacing_folder(output) as folder:
            suffix = f".{to}{'.gz' * (output.suffix == '.gz')}"
            for number, group in enumerate(_groups(progress.shards(), shard_size)):
                write_parts(group, folder / f"part-{number:06}{suffix}", to)
            _require_room(output, True)  # hours may have passed


class _Shard(NamedTuple):
    """The results of one batch, with a digest of its records and the place of the last."""

    data: bytes
    records: int
    failures: list[str]
    digest: str
    place: str


def _shard(batch: Sequence[Record], outcomes: Sequence[Outcome], to: Format) -> _Shard:
    pairs = list(zip(batch, outcomes))
    failures = [f"{record.place}: {each.error}" for record, each in pairs if each.error]
    if to == "spacy":
        from spacy.tokens import Doc
        from spacy.vocab import Vocab

        vocab = Vocab()
        data = doc_bin_bytes(Doc(vocab).from_bytes(each.value) for each in outcomes if each.value)
    else:
        blank = "\n" if to == "trees" else ""  # so that lines of input and output pair up
        data = "".join(each.value or blank * record.one_sentence for record, each in pairs).encode()
    return _Shard(data, len(batch), failures, _digest(batch), batch[-1].place)


def _digest(records: Iterable[Record]) -> str:
    """Digest the records' content and origins, the same in every process."""
    digest = hashlib.sha256()
    for record in records:
        content: Any = record.content
        if isinstance(content, Tree):
            content = content.words
        elif isinstance(content, bytes):
            import srsly

            # The order of a Doc's strings differs between processes. Its array has their hashes.
            content = srsly.msgpack_dumps({**srsly.msgpack_loads(content), "strings": None})
        parts = content, record.text, record.origin, record.place, record.one_sentence
        digest.update(ascii(parts).encode())
    return digest.hexdigest()


def _counted(shards: Iterable[_Shard], tally: Tally) -> Iterator[_Shard]:
    for shard in shards:
        for message in shard.failures:
            tally.skip(message)
        tally.advance(shard.records - len(shard.failures), shard.place)
        yield shard
    tally.require_results()


# Resuming


def _settings_of(job: Job) -> dict[str, Any]:
    """List what a job's trees depend on. With any other, one file would mix two parsers' trees."""
    from spacy_npc.kernels.precision import HAS_AVX2

    processor = f"a processor {'with' if HAS_AVX2 else 'without'} AVX2"
    return {
        "the release": f"spacy-npc {__version__} with spaCy {metadata.version('spacy')}",
        "the pipeline, or its precision,": job.fingerprint(),
        "the device": "a GPU" if job.gpu_id >= 0 else processor,
        "--functions": job.functions,
        "--line-ends-sentence": job.line_ends_sentence,
    }


class _Progress:
    """The finished shards of one output, in a folder that the caller has locked."""

    def __init__(self, folder: Path, output: Path, settings: dict[str, Any]) -> None:
        self._folder, self._output, self._settings = folder, output, settings
        self._count = 0
        self.is_worth_keeping = True  # until it is known to be this job's

    def resume(self, records: Iterator[Record], tally: Tally) -> Iterator[_Shard]:
        """Give the shards of earlier runs, taking their records from `records` to check them."""
        self._require_same_settings()
        taken = 0
        for shard in self.shards():
            if _digest(islice(records, shard.records)) != shard.digest:
                raise self._refusal(
                    f"the input, or an option for reading it, differs at or before {shard.place}"
                )
            self._count, taken = self._count + 1, taken + shard.records
            yield shard
        for file in self._folder.glob("*.shard"):
            if int(file.stem) >= self._count:  # it is damaged, or follows one that is
                file.unlink()
        if taken:
            tally.note(f"Resuming after {taken:,} records.")
        self.is_worth_keeping = tally.done > 0
        files.write_versioned(self._folder / "job.json", _PROGRESS_VERSION, self._settings)

    def _require_same_settings(self) -> None:
        if {file.name for file in files.files_in(self._folder)} <= {"job.json"}:
            return  # there is no work to lose
        if not (self._folder / "job.json").exists():
            raise self._refusal("it was begun by a release before 0.4")
        remedy = "Add --restart to discard that work."
        saved: dict = files.read_versioned(
            self._folder / "job.json", _PROGRESS_VERSION, dict, remedy
        )
        for name in {**saved, **self._settings}:
            if (old := saved.get(name)) != (new := self._settings.get(name)):
                raise self._refusal(f"{name} has changed from {old} to {new}")

    def _refusal(self, cause: str) -> NpcError:
        return NpcError(
            f"The unfinished {self._output} in {self._folder} cannot be resumed: {cause}. Run the "
            "job as it was, or add --restart to discard that work."
        )

    def save(self, shard: _Shard) -> _Shard:
        """Add a shard. Gzip's checksum will show whether it was written whole."""
        packed = gzip.compress(f"{json.dumps(shard[1:])}\n".encode() + shard.data, 1)
        with files.naming_full_disk(self._output):
            (self._folder / f"{self._count:06}.shard").write_bytes(packed)
        self._count += 1
        return shard

    def shards(self) -> Iterator[_Shard]:
        """Read the shards from the first, and stop at one that is missing or damaged."""
        for number in count():
            try:
                packed = (self._folder / f"{number:06}.shard").read_bytes()
                facts, _, data = gzip.decompress(packed).partition(b"\n")
                shard = _Shard(data, *json.loads(facts))
            except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValueError):
                if number < self._count:
                    raise NpcError(
                        f"{self._folder} was damaged while the job ran. Run the command again."
                    ) from None
                return
            yield shard


@contextmanager
def _progress_of(output: Path, settings: dict[str, Any], restart: bool) -> Iterator[_Progress]:
    """Hold an output's progress folder, which stays only if the block fails with work to keep."""
    target = output.resolve()
    folder = target.with_name(f".{target.name}.progress")
    with files.locked(folder, output=output):
        if output.exists():  # the results are as private as the file that they replace may be
            with suppress(OSError):
                folder.chmod(0o700)
        files.recover_folder(output)
        if restart:
            files.delete_entries(folder.iterdir())
        progress = _Progress(folder, output, settings)
        try:
            yield progress
            progress.is_worth_keeping = False
        finally:
            if not progress.is_worth_keeping:
                files.delete_entries(folder.iterdir())


# Writing


def _require_room(output: Path, is_folder: bool) -> None:
    """Refuse an output whose replacement would lose something."""
    if output.is_dir() and not is_folder:
        raise NpcError(f"{output} is a folder. Name a file, or add --shard-size.")
    if output.is_file() and is_folder:
        raise NpcError(f"{output} is a file. Name a folder for the shards.")
    for found in output.iterdir() if output.is_dir() else ():
        if not (_PART_NAME.fullmatch(found.name) and found.is_file()):
            raise NpcError(
                f"{output} would be replaced, but {found.name} in it is not a shard. Name a new "
                "folder."
            )


def _groups(shards: Iterator[_Shard], size: int) -> Iterator[Iterator[bytes]]:
    """Group the shards' data into runs that reach `size` records. Use up each before the next."""

    def run_from(first: _Shard) -> Iterator[bytes]:
        records = 0
        for shard in chain([first], shards):
            yield shard.data
            if (records := records + shard.records) >= size:
                return

    return map(run_from, shards)


def write_parts(parts: Iterable[bytes], output: Path | None, to: Format) -> None:
    """Write pieces of text, or DocBins, as one file."""
    if to == "spacy" and files.is_standard(output) and sys.stdout.isatty():
        raise NpcError("A .spacy file is binary. Name it with --output.")
    write_lines(map(_merged, [parts]) if to == "spacy" else parts, output)


def _merged(parts: Iterable[bytes]) -> bytes:
    from spacy.tokens import DocBin

    whole, size = DocBin(store_user_data=True), 0
    for part in parts:
        whole.merge(added := DocBin(store_user_data=True).from_bytes(part))
        if (size := size + sum(each.nbytes for each in added.tokens)) > _MAX_DOC_BIN_BYTES:
            raise NpcError("That is more than one .spacy file can hold. Add --shard-size.")
    return whole.to_bytes()

"""`spacy-npc parse`"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import starmap
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.batch.chunks import Chunk, Encoder, Format, format_of
from spacy_npc.batch.fingerprints import bundled_fingerprint, pipeline_fingerprint, releases
from spacy_npc.batch.inputs.reading import Inputs, input_files
from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.job import Job
from spacy_npc.batch.journal import FUNCTIONS, PIPELINE, RELEASES, Journal
from spacy_npc.batch.outputs import Destination, is_stream, write_stream
from spacy_npc.batch.ray_session import require_ray
from spacy_npc.batch.ray_workers import RayWorkers
from spacy_npc.batch.tally import Tally
from spacy_npc.batch.workers import Workers
from spacy_npc.batch.worksheet import WorksheetEncoder, worksheet
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Output
from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, display_name

_RAY_SHARD_SIZE = 100_000


@options.grouped
def parse(
    files: options.Files = None,
    *,
    reading: options.Reading,
    to: Annotated[
        Format | None, typer.Option(help="The format. Default: by the output's suffix, else trees.")
    ] = None,
    output: Output = None,
    parsing: options.Parsing,
    functions: options.Functions = False,
    least_sure: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Write only the N least sure trees, for correcting."),
    ] = None,
    restart: Annotated[
        bool,
        typer.Option(
            "--restart", "--overwrite", help="Discard an interrupted run's work on this output."
        ),
    ] = False,
    shard_size: Annotated[
        int | None,
        typer.Option(min=1, help="Make the output a folder of files of about this many records."),
    ] = None,
    ray: Annotated[
        bool, typer.Option("--ray", help="Parse on a local Ray, with --n-process workers.")
    ] = False,
    ray_address: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Parse on this Ray cluster.")
    ] = None,
) -> None:
    """Parse text into brackets, JSONL or a .spacy file.

    By default: blank lines end paragraphs, and one tree a line is printed. A record or file that
    cannot be read is reported and skipped, and the exit status is then 3. With --output, the same
    command resumes a run that was interrupted.

    \b
    Examples:
      echo "The assets are sold. Prices fell." | spacy-npc parse
      spacy-npc parse --tokenized sentences.txt -o sentences.trees
      spacy-npc parse reviews/ "mail/*.txt.gz" --n-process 4 -o parsed.jsonl
      spacy-npc parse survey.csv --field answer --pretrained accurate -o parsed.jsonl
      spacy-npc parse corpus/ --least-sure 200 -o to-correct.trees
      spacy-npc parse corpus/ --ray-address auto --n-process 64 --to jsonl -o parsed/
    """
    found = input_files(files, output)
    output = output or Path(STANDARD_STREAM)
    on_ray = ray or ray_address is not None
    if on_ray:
        _check_for_ray(found)
        shard_size = shard_size or (None if least_sure else _RAY_SHARD_SIZE)
    if (shard_size or on_ray) and is_stream(output):
        raise NpcError("--ray and --shard-size write a folder of shards. Name it with --output.")
    to = to or format_of(output)
    if least_sure and (to != Format.TREES or shard_size):
        raise NpcError("--least-sure writes one file of trees. Name it with --output NAME.trees.")
    written = Encoder(to, output.suffix == ".gz", functions)
    encoder = WorksheetEncoder(Format.JSONL, functions=functions) if least_sure else written
    job = parsing.job(encoder.render, gpu_id=parsing.gpu_id, functions=functions)

    def chosen(chunks: Iterator[Chunk]) -> Iterator[Chunk] | None:
        return worksheet(chunks, least_sure, written) if least_sure else None

    with Tally(output) as tally:
        inputs = reading.inputs(found, tally.skip)
        records = iter(inputs)
        chunks = _chunks(parsing.workers(job, inputs), records, encoder)
        if is_stream(output):
            with closing(chunks):
                counted = _counted(chunks, tally)
                write_stream(chosen(counted) or counted, output, written)
            return
        destination = Destination(output, written, shard_size)
        destination.check(found)
        with Journal(output, _settings(encoder, job), restart=restart) as journal:
            _resume(journal, inputs, records, tally)
            if on_ray:
                cluster = RayWorkers(
                    job, encoder, parsing.n_process, parsing.batch_size, ray_address
                )
                chunks = cluster.run(inputs, start=journal.records)
            with closing(chunks):
                for chunk in _counted(chunks, tally):
                    journal.append(chunk)
            destination.publish(journal, chosen(journal.chunks()))


def _check_for_ray(files: Sequence[Path]) -> None:
    require_ray()
    for file in files:
        if str(file) == STANDARD_STREAM or not file.is_file():
            raise NpcError(
                f"Ray cannot read {display_name(file)}, as it may need to read it twice. Save it "
                "in a file and name that."
            )


def _settings(encoder: Encoder, job: Job) -> dict[str, str]:
    return {
        "the output's format": encoder.suffix,
        **({"--lang": job.lang} if job.lang and job.lang != "en" and not job.model else {}),
        PIPELINE: pipeline_fingerprint(job.model, job.pretrained, job.lang),
        **({FUNCTIONS: bundled_fingerprint("functions")} if job.functions else {}),
        RELEASES: releases(),
    }


def _resume(journal: Journal, inputs: Inputs, records: Iterator[Record], tally: Tally) -> None:
    for chunk in journal.resume(inputs, records):
        tally.count_chunk(chunk)
    if journal.records:
        tally.note(f"Resuming after {journal.records:,} records.")


def _chunks(
    workers: Workers, records: Iterator[Record], encoder: Encoder
) -> Generator[Chunk, None, None]:
    with workers:
        yield from starmap(encoder.chunk, workers.run_batches(records))


def _counted(chunks: Iterator[Chunk], tally: Tally) -> Iterator[Chunk]:
    for chunk in chunks:
        tally.count_chunk(chunk)
        yield chunk
    tally.require_results()

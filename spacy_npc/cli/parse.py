"""`spacy-npc parse`"""

from functools import partial
from typing import Annotated, get_args

import typer

from spacy_npc.batch.least_sure import render_for_choosing, worksheet
from spacy_npc.batch.outputs import Tally
from spacy_npc.batch.parsing import Format, parse_corpus, render
from spacy_npc.batch.reading import input_files
from spacy_npc.batch.workers import LOCAL_RAY
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Output, Restart
from spacy_npc.errors import NpcError
from spacy_npc.formats import format_by_name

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
    restart: Restart = False,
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
    found, to = input_files(files, output), to or format_by_name(output, get_args(Format))
    if output and any(file.resolve().parent == output.resolve() for file in found):
        raise NpcError(f"{output} is both an input and the output. Write elsewhere.")
    if least_sure and (to != "trees" or shard_size):
        raise NpcError("--least-sure writes one file of trees. Name it with --output NAME.trees.")
    address = ray_address or (LOCAL_RAY if ray else None)
    if address and not least_sure:
        shard_size = shard_size or _RAY_SHARD_SIZE
    renderer = partial(render_for_choosing) if least_sure else partial(render, to=to)
    with Tally(output) as tally:
        parse_corpus(
            reading.inputs(found, tally.skip),
            parsing.workers(
                partial(renderer, functions=functions), ray=address, functions=functions
            ),
            output,
            tally,
            to=to,
            shard_size=shard_size,
            restart=restart,
            settings={"--least-sure": bool(least_sure)},
            finish=partial(worksheet, count=least_sure) if least_sure else iter,
        )

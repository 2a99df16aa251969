"""`spacy-npc measure`"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.batch.inputs.reading import input_files
from spacy_npc.batch.matches import json_rows
from spacy_npc.batch.measuring import By, Measurer
from spacy_npc.batch.tally import Tally
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Output
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output, require_apart
from spacy_npc.formats import csv_lines, format_by_name
from spacy_npc.queries.complexity import COUNTS, PATTERNS
from spacy_npc.queries.patterns.pattern_files import read_patterns


class Format(str, Enum):
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"


@options.grouped
def measure(
    files: options.Files = None,
    *,
    by: Annotated[By | None, typer.Option(help="What each row is for. Default: file.")] = None,
    listed: Annotated[
        list[str] | None,
        typer.Option("--list", metavar="COUNT", help="List the text behind a count, such as DC."),
    ] = None,
    patterns: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Redefine counts, as 'C: TREGEX' lines.")
    ] = None,
    to: Annotated[
        Format | None, typer.Option(help="The format. Default: by the output's suffix, else csv.")
    ] = None,
    output: Output = None,
    reading: options.Reading,
    parsing: options.Parsing,
) -> None:
    """Measure syntactic complexity: clauses, T-units, depth and more.

    It gives the nine counts and fourteen ratios of Lu (2010), tree depth, and Yngve and Frazier
    scores. Tree files and .spacy files are measured as they are. Other input is parsed first.

    \b
    Examples:
      spacy-npc measure essays/ -o complexity.csv
      spacy-npc measure answers.csv --field essay --by record
      spacy-npc measure essays/ann.txt --list DC
    """
    if listed and by:
        raise NpcError("--list writes a row for each thing that is counted. Leave out --by.")
    listed = [name.strip().upper() for names in listed or () for name in names.split(",")]
    if unknown := [name for name in listed if name not in COUNTS]:
        raise NpcError(f"--list: {unknown[0]!r} is no count. Choose from {', '.join(COUNTS)}.")
    found, defined = input_files(files, output), dict(PATTERNS)
    if patterns:
        require_apart([patterns], output)
        found = [file for file in found if file.resolve() != patterns.resolve()]
        defined |= {name: [pattern.text] for name, pattern in read_patterns(patterns).items()}
        if unknown := [name for name in defined if name not in PATTERNS]:
            raise NpcError(
                f"{patterns}: {unknown[0]!r} is none of {', '.join(PATTERNS)}. Rename it, or count "
                "it with `spacy-npc search --patterns`."
            )
    to = to or format_by_name(output, {f".{each.value}": each for each in Format}, Format.CSV)
    as_it_goes = bool(listed) or by not in (None, By.FILE)
    with Tally(output, prints_as_it_goes=as_it_goes) as tally, open_output(output) as stream:
        inputs, measurer = reading.inputs(found, tally.skip), Measurer(defined, tally.skip)
        with parsing.trees(inputs, tally) as trees:
            rows = measurer.listing(trees, listed) if listed else measurer.table(trees, by, found)
            tabs = to == Format.TSV
            for line in (
                json_rows(rows) if to == Format.JSONL else csv_lines(rows, output, tabs=tabs)
            ):
                stream.write(line)
                if inputs.is_live:
                    stream.flush()

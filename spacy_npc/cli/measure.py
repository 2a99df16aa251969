"""`spacy-npc measure`"""

from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from spacy_npc.batch.measuring import Measurer
from spacy_npc.batch.outputs import TableFormat, Tally, table_lines, write_lines
from spacy_npc.batch.reading import input_files
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Output
from spacy_npc.errors import NpcError
from spacy_npc.formats import format_by_name
from spacy_npc.queries.complexity import COUNTS, PATTERNS
from spacy_npc.queries.patterns.pattern_files import read_patterns

_By = Literal["file", "record", "sentence", "word"]


@options.grouped
def measure(
    files: options.Files = None,
    *,
    by: Annotated[_By | None, typer.Option(help="What each row is for. Default: file.")] = None,
    listed: Annotated[
        list[str] | None,
        typer.Option("--list", metavar="COUNT", help="List the text behind a count, such as DC."),
    ] = None,
    patterns: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Redefine counts, as 'C: TREGEX' lines.")
    ] = None,
    to: options.TableTo = None,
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
    if parsing.lang not in (None, "en") and (patterns or set(listed) & PATTERNS.keys()):
        raise NpcError("Only W and S are counted outside English. Use `spacy-npc search`.")
    found, defined = input_files(files, output, beside=patterns), dict(PATTERNS)
    if patterns:
        defined |= {name: [pattern.text] for name, pattern in read_patterns(patterns).items()}
        if unknown := [name for name in defined if name not in PATTERNS]:
            raise NpcError(
                f"{patterns}: {unknown[0]!r} is none of {', '.join(PATTERNS)}. Rename it, or count "
                "it with `spacy-npc search --patterns`."
            )
    to = to or format_by_name(output, get_args(TableFormat))
    with (
        Tally(output, prints_as_it_goes=bool(listed) or by == "word") as tally,
        parsing.corpus(reading.inputs(found, tally.skip), tally) as corpus,
    ):
        measurer = Measurer(corpus, defined)
        rows = measurer.listing(listed) if listed else getattr(measurer, f"by_{by or 'file'}")()
        write_lines(table_lines(rows, to, output), output)

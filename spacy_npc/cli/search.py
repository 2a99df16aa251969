"""`spacy-npc search`"""

from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from spacy_npc.batch.outputs import TableFormat, Tally, table_lines, write_lines
from spacy_npc.batch.reading import input_files
from spacy_npc.batch.searching import Patterns, Search, label_with_functions
from spacy_npc.bundled import DEFAULT_LANGUAGE, bundled_folder
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import KeepFunctionTags, KeepTraces, Output
from spacy_npc.errors import NpcError
from spacy_npc.formats import format_by_name, suffix_of
from spacy_npc.queries.patterns.pattern_files import read_patterns
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.heads import load_head_rules

Format = Literal["trees", "text", "jsonl", "csv", "tsv"]
_NAMED_FORMATS: list[Format] = ["trees", "jsonl", "csv", "tsv"]


@options.grouped
def search(
    pattern: Annotated[
        str | None,
        typer.Argument(help="TGrep2, such as 'NP < PP'. Left out with --tregex or --patterns."),
    ] = None,
    files: options.Files = None,
    tregex: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="A Tregex pattern, such as 'VP <# VBZ'.")
    ] = None,
    patterns: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Tregex, a 'name: pattern' on each line.")
    ] = None,
    *,
    reading: options.Reading,
    keep_function_tags: KeepFunctionTags = False,
    keep_traces: KeepTraces = False,
    head_rules: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="For <#. Default: those of the trees' language."),
    ] = None,
    to: Annotated[
        Format | None, typer.Option(help="The format. Default: by the output's suffix, else trees.")
    ] = None,
    with_source: Annotated[
        bool, typer.Option("--with-source", "-H", help="Begin each line with FILE:TREE and a tab.")
    ] = False,
    count: Annotated[
        bool, typer.Option("--count", "-c", help="Only count. As csv, a row for each file.")
    ] = False,
    by_record: Annotated[
        bool, typer.Option("--by-record", help="Count as csv, with a row for each record.")
    ] = False,
    output: Output = None,
    parsing: options.Parsing,
    functions: options.Functions = False,
) -> None:
    """Find or count constituents by pattern, in trees or in text.

    Tree files and .spacy files are searched as they are. Other input is parsed first.

    \b
    Examples:
      spacy-npc search "NP < PP" wsj/23 --count
      spacy-npc search --tregex "VP <# VBZ" notes.txt --to text
      spacy-npc search "NP-SBJ" reviews/ -o subjects.jsonl
      spacy-npc search --patterns patterns.txt essays/ --count -o counts.csv
    """
    wanted = _compiled(pattern, tregex, patterns)
    if pattern is not None and (tregex is not None or patterns):
        files = [pattern, *(files or ())]
    found = input_files(files, output, beside=patterns)
    to = to or format_by_name(output, _NAMED_FORMATS)
    if by_record and to in ("trees", "text"):
        to = "csv"
    is_table = to in ("csv", "tsv")
    count |= by_record
    rules = load_head_rules(head_rules) if head_rules else None
    tagged = functions or bool(label_with_functions(wanted))
    can_tag = not parsing.model and bundled_folder(parsing.lang or DEFAULT_LANGUAGE, "functions")
    shown = functions or keep_function_tags
    with Tally(output, prints_as_it_goes=not count) as tally:
        inputs = reading.inputs(found, tally.skip, keep_traces=keep_traces)
        inputs.keep_function_tags = tagged or keep_function_tags
        with parsing.corpus(inputs, tally, functions=tagged if can_tag else functions) as corpus:
            corpus.functions_beside = tagged and not keep_function_tags
            finder = Search(corpus, wanted, rules)
            names_jsonl = to == "jsonl" and suffix_of(output) in (".jsonl", ".ndjson")
            if is_table or by_record or (count and names_jsonl):
                rows = finder.count_table(by_record) if count else finder.match_table()
                lines = table_lines(rows, cast(TableFormat, to), output)
            elif count:
                lines = finder.total_lines()
            elif to == "jsonl":
                lines = (
                    each.json_line(functions=shown) for each in finder.matches(with_names=True)
                )
            else:
                how = {"as_text": to == "text", "with_source": with_source, "functions": shown}
                lines = (each.line(**how) for each in finder.matches())
            write_lines(lines, output)


def _compiled(tgrep: str | None, tregex: str | None, file: Path | None) -> Patterns:
    if tregex is not None and file:
        raise NpcError("Give --tregex or --patterns, not both. A file's patterns are Tregex.")
    if file:
        return read_patterns(file)
    if tregex is not None:
        return {"": compile_tregex(tregex)}
    if tgrep is None:
        raise typer.BadParameter("give a pattern, --tregex PATTERN or --patterns FILE.")
    from spacy_npc.queries.patterns.tgrep import compile_pattern

    return {"": compile_pattern(tgrep)}

"""`spacy-npc search`"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_npc.batch.inputs.reading import input_files
from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.matches import (
    Match,
    Searched,
    count_table,
    json_rows,
    match_table,
    total_lines,
)
from spacy_npc.batch.searched_trees import TreeInText
from spacy_npc.batch.tally import Tally
from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Output
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import open_output, require_apart
from spacy_npc.formats import csv_lines, format_by_name, suffix_of
from spacy_npc.queries.patterns.nodes import Nodes, TooLargeError
from spacy_npc.queries.patterns.pattern_files import read_patterns
from spacy_npc.queries.patterns.tregex import Tregex, compile_tregex
from spacy_npc.trees.functions import functions_of
from spacy_npc.trees.heads import HeadRules, load_head_rules, rules_for_language

if TYPE_CHECKING:
    from spacy_npc.queries.patterns.tgrep import Pattern

# By name. A pattern on the command line has the empty name.
_Patterns = Mapping[str, "Tregex | Pattern"]


class Format(str, Enum):
    TREES = "trees"
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    TSV = "tsv"


_SUFFIXES = {f".{each.value}": each for each in Format if each != Format.TEXT}
_SUFFIXES[".ndjson"] = Format.JSONL
_TABLES = (Format.CSV, Format.TSV)
_INDEXED = re.compile(r"[A-Z]{2,}(?:-[A-Z]{3})*[-=]\d$")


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
    keep_function_tags: Annotated[
        bool, typer.Option("--keep-function-tags", help="In tree files, keep NP-SBJ, not NP.")
    ] = False,
    keep_traces: Annotated[
        bool, typer.Option("--keep-traces", help="In tree files, keep empty elements.")
    ] = False,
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
      spacy-npc search "NP-SBJ" reviews/ --functions -o subjects.jsonl
      spacy-npc search --patterns patterns.txt essays/ --count -o counts.csv
    """
    wanted = _compiled(pattern, tregex, patterns)
    if pattern is not None and (tregex is not None or patterns):
        files = [pattern, *(files or ())]
    found = input_files(files, output)
    if patterns:
        require_apart([patterns], output)
        found = [file for file in found if file.resolve() != patterns.resolve()]
    to = to or format_by_name(output, _SUFFIXES, Format.TREES)
    if by_record and to not in (*_TABLES, Format.JSONL):
        to = Format.CSV
    count |= by_record
    rules = load_head_rules(head_rules) if head_rules else None
    labels = [label for each in wanted.values() for label in each.labels]
    _warn_of_what_is_cleaned([label.text for label in labels], keep_function_tags, keep_traces)
    tagged = next((label.text for label in labels if label.names_functions), None)
    beside = bool(tagged or functions) and not keep_function_tags
    with Tally(output, prints_as_it_goes=not count) as tally, open_output(output) as stream:
        inputs = reading.inputs(found, tally.skip)
        inputs.keep_function_tags, inputs.keep_traces = keep_function_tags, keep_traces
        with parsing.trees(inputs, tally, functions=functions, tags_beside=beside) as trees:
            trees = _checked_for_functions(trees, tagged) if tagged else trees
            with_names = not count and to in (Format.JSONL, *_TABLES)
            results = (_searched(*each, wanted, rules, tally, with_names) for each in trees)
            if to in _TABLES:
                counts = count_table(results, list(wanted), found, by_record)
                rows = counts if count else match_table(results, _node_names(wanted))
                written = csv_lines(rows, output, tabs=to == Format.TSV)
            elif not count:
                written = _lines(results, to, with_source, functions or keep_function_tags)
            elif to == Format.JSONL and (by_record or suffix_of(output) in _SUFFIXES):
                written = json_rows(count_table(results, list(wanted), found, by_record))
            else:
                written = total_lines(results, list(wanted))
            for line in written:
                stream.write(line)
                if inputs.is_live:
                    stream.flush()


def _compiled(tgrep: str | None, tregex: str | None, file: Path | None) -> _Patterns:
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


def _warn_of_what_is_cleaned(labels: list[str], function_tags: bool, traces: bool) -> None:
    for label in labels:
        if ("-NONE-" in label or "*T*" in label.replace("\\", "")) and not traces:
            warn(f"{label} can match a trace only in tree files, with --keep-traces.")
        elif _INDEXED.match(label) and not function_tags:
            warn(f"{label} can match a phrase only in tree files, with --keep-function-tags.")


def _checked_for_functions(
    records: Iterator[tuple[Record, list[TreeInText]]], label: str
) -> Iterator[tuple[Record, list[TreeInText]]]:
    seen = False
    for record, sentences in records:
        seen = seen or any(any(functions_of(each.tree)) for each in sentences)
        yield record, sentences
    if not seen:
        warn(
            f"{label} asks for a function tag, and no tree has any. Search the text with "
            "--functions, or what `parse --functions` wrote."
        )


def _searched(
    record: Record,
    sentences: list[TreeInText],
    patterns: _Patterns,
    rules: HeadRules | None,
    tally: Tally,
    with_names: bool,
) -> Searched:
    result = Searched(record, [], [])
    for sentence in sentences:
        try:
            nodes = Nodes(sentence.tree, rules or rules_for_language(sentence.lang))
            for name, pattern in patterns.items():
                if not isinstance(pattern, Tregex):
                    found: dict = dict.fromkeys(pattern.matches(sentence.tree), ())
                elif with_names and pattern.names:
                    found = pattern.named(nodes)
                else:
                    found = dict.fromkeys(pattern.matches(nodes), ())
                result.matches.extend(
                    Match(record.origin, sentence, name, *e) for e in found.items()
                )
        except TooLargeError as error:
            tally.skip(f"{record.place}: {error}")
        else:
            result.sentences.append(sentence)
    return result


def _node_names(patterns: _Patterns) -> list[str]:
    return list({name: None for each in patterns.values() for name in getattr(each, "names", ())})


def _lines(
    results: Iterable[Searched], to: Format, with_source: bool, functions: bool
) -> Iterator[str]:
    for match in (match for each in results for match in each.matches):
        if to == Format.JSONL:
            yield match.json_line(functions=functions)
        else:
            as_text = to == Format.TEXT
            yield match.line(as_text=as_text, with_source=with_source, functions=functions)

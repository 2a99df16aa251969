"""`spacy-npc report`: what combining gained, and where."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_npc.cli.named_files import name_files
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.combiner.outputs import read_rows, usable_rows
from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, display_name, require_apart, write_text
from spacy_npc.formats import format_by_name
from spacy_npc.trees.parallel import read_parallel, with_gold


def report(
    gold: Annotated[Path | None, typer.Argument(help="The gold trees, if there are any.")] = None,
    trees: Annotated[list[str] | None, typer.Argument(help="Each member's trees.")] = None,
    members: Annotated[
        list[str] | None,
        typer.Option("--member", metavar="[NAME=]TREES", help="A member's trees. Repeatable."),
    ] = None,
    combined: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]TREES", help="A combination's trees. Repeatable."),
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Also write a page with plots here.")] = None,
    json_file: Annotated[
        Path | None, typer.Option(help="Also write the figures here; - is stdout.")
    ] = None,
    resamples: Annotated[
        int, typer.Option(min=100, max=1_000_000, help="For the bootstrap.")
    ] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="For the bootstrap.")] = 0,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Compare members and their combinations with gold trees.

    Gives F1 with significance, F1 by length, precision by label, kinds of error, label confusions
    and the worst sentences. Without gold trees, it shows how far the members agree, and where not.

    \b
    Example:
      spacy-npc report test.trees berkeley.trees zpar.trees \\
        --combined vote=voted.trees --html report.html
    """
    from spacy_npc.render.comparison_page import comparison_page
    from spacy_npc.render.comparison_tables import format_comparison

    format_by_name(output, ["txt"], option="--html FILE or --json-file FILE")
    targets = [str(path) for path in (html, json_file, output) if path]
    if len(set(targets)) < len(targets):
        raise NpcError("Two of --html, --json-file and --output name one place. Give each its own.")
    members = [*(trees or ()), *(members or ())]
    if not members:
        raise NpcError("There are no members to report on. Name their files after the gold one.")
    files = name_files([*members, *(combined or ())])
    require_apart([*filter(None, [gold]), *files.values()], output, html, json_file)
    if gold:
        figures = _against_gold(gold, files, len(members), encoding, resamples=resamples, seed=seed)
    elif combined or len(files) < 2:
        raise NpcError(
            "Without gold trees, only members can be compared, with each other. Name the gold "
            "trees, or give --member at least twice and no --combined."
        )
    else:
        figures = _against_each_other(files, encoding)
    if json_file:
        write_text(json_file, json.dumps(figures, indent=2, ensure_ascii=False) + "\n")
    if html:
        write_text(html, comparison_page(figures))
    if output or STANDARD_STREAM not in targets:
        write_text(output, format_comparison(figures))


def _against_gold(
    gold: Path, files: dict[str, str], members: int, encoding: str | None, **bootstrap: int
) -> dict[str, Any]:
    from spacy_npc.scoring.comparison import compare_systems

    rows = with_gold(read_parallel([gold, *files.values()], encoding=encoding), display_name(gold))
    golds = [row[0] for row in rows]
    systems = [(name, [row[at] for row in rows]) for at, name in enumerate(files, 1)]
    return compare_systems(golds, dict(systems[:members]), dict(systems[members:]), **bootstrap)


def _against_each_other(files: dict[str, str], encoding: str | None) -> dict[str, Any]:
    from spacy_npc.combiner.disagreement import compare_members

    paths = list(files.values())
    rows = list(usable_rows(read_rows(paths, encoding), list(files)))
    if not any(map(any, rows)):
        raise NpcError(f"{display_name(paths[0])} holds no trees. Name files of bracketed trees.")
    return compare_members(list(files), rows)

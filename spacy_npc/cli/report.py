"""`spacy-npc report`: what combining gained, and where."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_npc.cli.combining_options import BundledLang, BundledMember
from spacy_npc.cli.named_files import name_files
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.combiner.members.reading import read_rows
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import STANDARD_STREAM, display_name, require_apart, write_text
from spacy_npc.formats import format_by_name
from spacy_npc.trees.parallel import read_parallel


def report(
    gold: Annotated[Path | None, typer.Argument(help="The gold trees, if there are any.")] = None,
    *,
    members: Annotated[
        list[str],
        typer.Option("--member", metavar="[NAME=]TREES", help="A member's trees. Repeatable."),
    ],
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
    pretrained: BundledMember = None,
    lang: BundledLang = None,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Compare members and their combinations with gold trees.

    Gives F1 with significance, F1 by length, precision by label, kinds of error, label confusions
    and the worst sentences. Without gold trees, it ranks the members and shows where they disagree.

    \b
    Example:
      spacy-npc report test.trees --member berkeley.trees --member zpar.trees \\
        --combined vote=voted.trees --html report.html
    """
    from spacy_npc.render.comparison_page import comparison_page
    from spacy_npc.render.comparison_tables import format_comparison

    format_by_name(output, {".txt": None}, None, option="--html FILE or --json-file FILE")
    targets = [str(path) for path in (html, json_file, output) if path]
    if len(set(targets)) < len(targets):
        raise NpcError("Two of --html, --json-file and --output name one place. Give each its own.")
    files = name_files([*members, *(combined or ())])
    require_apart([*filter(None, [gold]), *files.values()], output, html, json_file)
    if gold and (pretrained or lang):
        raise NpcError(
            "With gold trees, no parser judges the members. Leave out --pretrained and --lang."
        )
    if gold:
        figures = _against_gold(gold, files, len(members), encoding, resamples=resamples, seed=seed)
    elif combined or len(files) < 2:
        raise NpcError(
            "Without gold trees, only members can be compared, with each other. Name the gold "
            "trees, or give --member at least twice and no --combined."
        )
    else:
        figures = _against_each_other(files, encoding, pretrained, lang)
    if json_file:
        write_text(json_file, json.dumps(figures, indent=2, ensure_ascii=False) + "\n")
    if html:
        write_text(html, comparison_page(figures))
    if output or STANDARD_STREAM not in targets:
        write_text(output or STANDARD_STREAM, format_comparison(figures))


def _against_gold(
    gold: Path, files: dict[str, str], members: int, encoding: str | None, **bootstrap: int
) -> dict[str, Any]:
    from spacy_npc.scoring.comparison import compare_systems

    rows = read_parallel([gold, *files.values()], encoding=encoding)
    golds = [row[0] for row in rows if row[0]]
    if not golds:
        raise NpcError(f"{display_name(gold)} holds no trees. Name a file of bracketed trees.")
    if left_out := sum(any(row) and not row[0] for row in rows):
        warn(f"{display_name(gold)}: sentences without a gold tree are left out: {left_out}.")
    systems = [(name, [row[at] for row in rows if row[0]]) for at, name in enumerate(files, 1)]
    return compare_systems(golds, dict(systems[:members]), dict(systems[members:]), **bootstrap)


def _against_each_other(
    files: dict[str, str], encoding: str | None, pretrained: str | None, lang: str | None
) -> dict[str, Any]:
    from spacy_npc.combiner.members.disagreement import compare_members
    from spacy_npc.components.combining import Combination

    paths = list(files.values())
    combination = Combination(
        read_rows(paths, encoding), list(files), pretrained=pretrained, lang=lang
    )
    rows = [row[: len(files)] for batch in combination.batches() for row in batch]
    if not any(map(any, rows)):
        raise NpcError(f"{display_name(paths[0])} holds no trees. Name files of bracketed trees.")
    return compare_members(combination.members, combination.weights(), rows)

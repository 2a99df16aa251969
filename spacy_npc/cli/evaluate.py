"""`spacy-npc evaluate`: the scores of a parser's trees against gold ones."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_npc.cli.options import Encoding, Output
from spacy_npc.files import display_name, require_apart, require_one_stream, write_text
from spacy_npc.formats import wants_json
from spacy_npc.render.pages import Table
from spacy_npc.scoring.evalb import read_params, score_files
from spacy_npc.scoring.reports import format_evalb, format_table, score_output, summarise
from spacy_npc.trees.parallel import ParserOutput


def evaluate(
    gold: Annotated[Path, typer.Argument(help="The gold trees.")],
    predicted: Annotated[Path, typer.Argument(help="A parser's trees for the same tokens.")],
    params: Annotated[
        Path | None,
        typer.Option(help="An EVALB parameter file: score, skip and reject as EVALB does."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write the scores as JSON.")] = False,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Score predicted trees against gold ones.

    The measures are EVALB's with COLLINS.prm. Gold tags decide what is punctuation, and no
    sentence is skipped. If both files have function tags, those are scored too.

    Example: spacy-npc evaluate test.trees predicted.trees --json
    """
    require_one_stream(filter(None, [gold, predicted, params]))
    require_apart([gold, predicted, params], output)
    as_json = wants_json(output, as_json)
    if params is None:
        outputs = (ParserOutput.of_file(path, encoding, True) for path in (gold, predicted))
        summary = score_output(*outputs)
        text = format_table(summary)
        if "functions" in summary:
            text += "\n" + _function_table(summary["functions"]).text()
    else:
        settings = read_params(params)
        outcomes = score_files(gold, predicted, settings, encoding=encoding)
        summary = summarise(outcomes, display_name(gold), settings.cutoff_len)
        text = format_evalb(outcomes, summary)
    write_text(output, json.dumps(summary, indent=2) + "\n" if as_json else text)


def _function_table(scores: dict[str, Any]) -> Table:
    keys, by_tag = ("gold", "recall", "precision", "f1"), {"All": scores, **scores["tags"]}
    rows = [[name, *map(own.get, keys)] for name, own in by_tag.items()]
    header, note = ["", *map(str.capitalize, keys)], f"Exact match: {scores['exact_match']:.2f}"
    return Table("Function tags, on rightly bracketed phrases", header, rows, note)

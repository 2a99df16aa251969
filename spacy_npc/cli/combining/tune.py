"""`spacy-npc tune`: the weights and threshold that suit some parsers."""

import json
import shlex
from typing import Annotated

import typer

from spacy_npc.cli.combining.member_files import (
    LabelMaps,
    member_rows,
    read_analyses,
    read_label_maps,
)
from spacy_npc.cli.combining.methods import Combination, Method, MethodOption, ModelOption
from spacy_npc.cli.options import Encoding, Judge, Output
from spacy_npc.errors import NpcError, warn
from spacy_npc.io.files import display_name, open_output
from spacy_npc.io.paths import require_apart
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.tree import Tree

_JSON_VERSION = 1


def tune(
    gold: Annotated[str, typer.Argument(help="Gold trees that no member was trained on.")],
    trees: Annotated[
        list[str], typer.Argument(help="Each parser's trees of the same sentences; - is stdin.")
    ],
    method: MethodOption = None,
    model: ModelOption = None,
    judge: Judge = None,
    label_maps: LabelMaps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Find the weights and threshold to give `combine`.

    \b
    Example:
      spacy-npc tune dev.trees berkeley-dev.trees zpar-dev.trees
    """
    from spacy_npc.combiner import tuning

    if method is Method.select:
        raise NpcError("Selection is not tuned. Use --method vote, and give select its weights.")
    require_apart([gold, *trees], output)
    maps = read_label_maps(label_maps, len(trees))
    table = read_analyses([gold, *trees], encoding)
    golds = [row[0].best for row in table if row[0]]
    if len(golds) < len(table):
        warn(f"{display_name(gold)} has no tree for {len(table) - len(golds)} sentences: skipped.")
    rows = member_rows([row[1:] for row in table if row[0]], trees, maps)
    combination = Combination(method, model, rows, maps, judge)
    if combination.combiner is not None:
        option, value = ("model", model) if model else ("method", Method.chart.value)
        tuned = tuning.tune_any(golds, rows, lambda _, *each: list(combination.trees(*each)))
    else:
        option, value = "method", Method.vote.value
        tuned = tuning.tune(golds, rows)
    alone = [
        score_trees(golds, (each.best if each else Tree.flat([]) for each in column)).f1
        for column in zip(*rows)
    ]
    with open_output(output) as stream:
        if as_json:
            report: dict[str, object] = {"version": _JSON_VERSION, "method": None, "model": None}
            report |= {option: value, **tuned._asdict(), "members": trees, "member_f1": alone}
            print(json.dumps(report, indent=2), file=stream)
            return
        for name, f1 in [*zip(map(display_name, trees), alone), ("combined", tuned.f1)]:
            print(f"F1 {f1:6.2f}  {name}", file=stream)
        weights = ",".join(f"{weight:g}" for weight in tuned.weights)
        options = [f"--{option}", value, "--weights", weights, "--threshold", str(tuned.threshold)]
        print(shlex.join([*options, "--pretrained", judge] if judge else options), file=stream)

"""`spacy-npc combine`: one tree from several parsers' trees."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import typer

from spacy_npc.cli.combining.member_files import (
    LabelMaps,
    Row,
    member_rows,
    read_analyses,
    read_label_maps,
)
from spacy_npc.cli.combining.methods import Combination, Method, MethodOption, ModelOption
from spacy_npc.cli.options import Encoding, Judge, Output
from spacy_npc.combiner.cores import Cores
from spacy_npc.combiner.members.labels import map_labels
from spacy_npc.combiner.members.tiebreaking import Tiebreaking
from spacy_npc.combiner.voting import check_threshold, check_weights
from spacy_npc.errors import NpcError
from spacy_npc.io.files import display_name, open_output
from spacy_npc.io.formats import suffix_of
from spacy_npc.io.paths import require_apart
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.cleaning import strip_function_tags
from spacy_npc.trees.functions import join_functions, with_functions_of
from spacy_npc.trees.tree import Tree
from spacy_npc.trees.writing import FAILED_PARSE, format_tree

_JSON_VERSION = 1
_OUTCLASSED = (
    "A member seems stronger than its judges, and the result can be worse than it. Give --weights, "
    "or --pretrained accurate."
)


def combine(
    trees: Annotated[
        list[str], typer.Argument(help="Each parser's trees of the same sentences; - is stdin.")
    ],
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="1,2", help="A weight for each file. [default: estimated; equal for vote]"
        ),
    ] = None,
    method: MethodOption = None,
    model: ModelOption = None,
    judge: Judge = None,
    threshold: Annotated[
        float | None, typer.Option(help="The confidence that a phrase needs. [default: 0.5]")
    ] = None,
    label_maps: LabelMaps = None,
    functions: Annotated[
        bool, typer.Option("--functions", help="Keep the members' function tags, as in NP-SBJ.")
    ] = False,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Merge several parsers' trees into one tree a line.

    A file may also be an n-best list of BLLIP or the Berkeley parser. -o NAME.jsonl gives each
    phrase's confidence and the members that proposed it.

    \b
    Example:
      spacy-npc combine berkeley.trees zpar.trees -o combined.trees
    """
    require_apart(trees, output)
    member_weights = None if weights is None else _read_weights(weights, len(trees))
    if threshold is not None:
        check_threshold(threshold)
        if method is Method.select:
            raise NpcError("--method select keeps a whole tree. Leave out --threshold.")
    maps = read_label_maps(label_maps, len(trees))
    written = read_analyses(trees, encoding, keep_function_tags=functions)
    bare = (
        [[each and _without_functions(each) for each in row] for row in written]
        if functions
        else written
    )
    rows = member_rows(bare, trees, maps)
    combination = Combination(method, model, rows, maps, judge)
    names = [display_name(path) for path in trees]
    standing = member_weights or [1.0] * len(trees)
    if combination.tiebreaking and not member_weights:
        print(_findings(combination.tiebreaking, names), file=sys.stderr)
        standing = combination.tiebreaking.weights()
    seniority = sorted(range(len(trees)), key=lambda seat: -standing[seat])
    as_records = suffix_of(output) == ".jsonl"
    with open_output(output) as stream:
        for tree, row, own in zip(combination.trees(member_weights, threshold), rows, written):
            if tree and functions:
                tree = with_functions_of(tree, [a.best for seat in seniority if (a := own[seat])])
            if as_records:
                print(json.dumps(_record(tree, row, names), ensure_ascii=False), file=stream)
            else:
                print(format_tree(join_functions(tree)) if tree else FAILED_PARSE, file=stream)


def _without_functions(analysis: Analysis) -> Analysis:
    bare = {label: strip_function_tags(label) for label, _, _ in analysis.brackets}
    candidates = tuple(
        c._replace(tags=tuple(map(strip_function_tags, c.tags))) for c in analysis.candidates
    )
    return map_labels(replace(analysis, candidates=candidates), bare)


def _findings(tiebreaking: Tiebreaking, names: Sequence[str]) -> str:
    if not all(tiebreaking.strengths):
        return (
            "These trees are unlike the bundled English parsers', and two members cannot judge "
            "each other. The first is taken to be the stronger; give --weights or a third member."
        )
    judges = "the bundled parsers" if tiebreaking.references else "each other"
    names = [
        f"{name}, a bundled parser: it votes once, as a judge"
        if seat in tiebreaking.echoes
        else name
        for seat, name in enumerate(names)
    ]
    lines = [
        f"  F1 about {100 * (strength or 0):4.1f}  weight {weight:<7g} {name}"
        for name, strength, weight in zip(names, tiebreaking.strengths, tiebreaking.weights())
    ]
    if tiebreaking.is_outclassed:
        lines.append(_OUTCLASSED)
    return "\n".join([f"Strengths, estimated from the members' agreement with {judges}:", *lines])


def _record(tree: Tree | None, row: Row, names: Sequence[str]) -> dict[str, Any]:
    """A phrase's `members` are those whose best tree has it, whatever its edge punctuation."""
    if tree is None:
        return {"version": _JSON_VERSION, "brackets": None, "words": [], "tags": [], "phrases": []}
    bests = {seat: each.best.brackets for seat, each in enumerate(row) if each}
    cores = Cores(
        tree.tags, [bracket for own in (tree.brackets, *bests.values()) for bracket in own]
    )
    proposed = {seat: set(cores.proposals(own)) for seat, own in bests.items()}
    phrases = [
        {
            "label": label,
            "start": start,
            "end": end,
            "confidence": round(confidence, 4),
            "members": [names[seat] for seat, own in proposed.items() if proposal in own],
        }
        for (label, start, end), confidence, proposal in zip(
            tree.brackets, tree.confidences or (), cores.proposals(tree.brackets)
        )
    ]
    for phrase, own in zip(phrases, tree.functions or ()):
        phrase["functions"] = list(own)
    return {
        "version": _JSON_VERSION,
        "brackets": format_tree(join_functions(tree)),
        "words": tree.words,
        "tags": tree.tags,
        "phrases": phrases,
    }


def _read_weights(text: str, members: int) -> list[float]:
    try:
        weights = [float(part) for part in text.split(",")]
    except ValueError:
        raise NpcError(f"--weights {text!r} is not a list of numbers. Write it as 2,1.") from None
    check_weights(weights, members)
    return weights

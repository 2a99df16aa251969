"""`spacy-npc combine`: one tree from several parsers' trees."""

import json
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from spacy_npc.cli import combining_options as options
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.combiner.cores import Cores
from spacy_npc.combiner.members import Member, Row, mapped
from spacy_npc.combiner.outputs import read_rows
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name, open_output, require_apart
from spacy_npc.formats import format_by_name
from spacy_npc.trees.functions import join_functions, split_functions
from spacy_npc.trees.tree import FAILED_PARSE, Tree

_JSON_VERSION = 1


def combine(
    trees: options.MemberFiles,
    weights: Annotated[
        str | None,
        typer.Option(metavar="1,2", help="A weight for each file, and one for the bundled parser."),
    ] = None,
    method: options.MethodOption = "auto",
    model: options.ModelOption = None,
    pretrained: options.BundledMember = None,
    lang: options.BundledLang = None,
    threshold: Annotated[
        float | None, typer.Option(help="The confidence that a phrase needs. [default: 0.5]")
    ] = None,
    label_maps: options.LabelMaps = None,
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
    from spacy_npc.components.combining import Combination

    require_apart(trees, output)
    as_records = format_by_name(output, ("trees", "jsonl"), option="") == "jsonl"
    if threshold is not None and method == "select":
        raise NpcError("--method select keeps a whole tree. Leave out --threshold.")
    combination = Combination(
        read_rows(trees, encoding, keep_function_tags=functions),
        list(map(display_name, trees)),
        weights=None if weights is None else _read_weights(weights),
        method=method,
        model=model,
        pretrained=pretrained,
        lang=lang,
        threshold=threshold,
        label_maps=options.read_label_maps(label_maps, len(trees)),
        functions=functions,
    )
    if (last := combination.members[-1]).is_added:
        print(f"The bundled parser, {last.name}, joins the files as a member.", file=sys.stderr)
    with open_output(output) as stream:
        for batch in combination.batches():
            for tree, row in zip(combination.combine(batch), batch):
                if as_records:
                    record = _record(tree, row, combination.members)
                    print(json.dumps(record, ensure_ascii=False), file=stream)
                else:
                    print(join_functions(tree) if tree else FAILED_PARSE, file=stream)


def _record(tree: Tree | None, row: Row, members: Sequence[Member]) -> dict[str, Any]:
    """Describe a tree as JSON data. A phrase's `members` are the files whose best tree has it."""
    if tree is None:
        return {"version": _JSON_VERSION, "brackets": None, "words": [], "tags": [], "phrases": []}
    pairs = [(m, a) for m, a in zip(members, mapped([row], members)[0]) if a and not m.is_added]
    bests = [split_functions(analysis.best) for _, analysis in pairs]
    cores = Cores([tree, *bests])
    proposed = [set(cores.proposals(best.brackets)) for best in bests]
    phrases = [
        {
            "label": label,
            "start": start,
            "end": end,
            "confidence": round(confidence, 4),
            "members": [m.name for (m, _), own in zip(pairs, proposed) if proposal in own],
        }
        for (label, start, end), confidence, proposal in zip(
            tree.brackets, tree.confidences or (), cores.proposals(tree.brackets)
        )
    ]
    for phrase, own in zip(phrases, tree.functions or ()):
        phrase["functions"] = list(own)
    return {
        "version": _JSON_VERSION,
        "brackets": str(join_functions(tree)),
        "words": tree.words,
        "tags": tree.tags,
        "phrases": phrases,
    }


def _read_weights(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise NpcError(f"--weights {text!r} is not a list of numbers. Write it as 2,1.") from None

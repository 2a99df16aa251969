"""`spacy-npc combine`: one tree from several parsers' trees."""

from enum import Enum
from typing import Annotated

import typer

from spacy_npc.cli.member_files import LabelMaps, member_rows, read_label_maps
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.combiner.selection import select
from spacy_npc.combiner.voting import check_threshold, check_weights, vote
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output
from spacy_npc.trees.parallel import read_parallel
from spacy_npc.trees.writing import format_tree

_FAILED_PARSE = "(())"


class Method(str, Enum):
    vote = "vote"
    select = "select"


def combine(
    trees: Annotated[
        list[str], typer.Argument(help="Each parser's trees of the same sentences; - is stdin.")
    ],
    weights: Annotated[
        str | None, typer.Option(metavar="1,2", help="A weight for each file. [default: equal]")
    ] = None,
    method: Annotated[Method, typer.Option(help="How to combine.")] = Method.vote,
    threshold: Annotated[
        float | None, typer.Option(help="The confidence that a phrase needs. [default: 0.5]")
    ] = None,
    label_maps: LabelMaps = None,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Merge several parsers' trees into one tree a line.

    \b
    Example:
      spacy-npc combine berkeley.trees zpar.trees --weights 2,1 -o combined.trees
    """
    from spacy_npc.combiner.tuning import present

    member_weights = _read_weights(weights, len(trees))
    if threshold is not None:
        check_threshold(threshold)
        if method is Method.select:
            raise NpcError("--method select keeps a whole tree. Leave out --threshold.")
    maps = read_label_maps(label_maps, len(trees))
    rows = member_rows(read_parallel(trees, encoding=encoding), trees, maps)
    with open_output(output) as stream:
        for row in rows:
            analyses, shares = present(row, member_weights)
            if not analyses:
                print(_FAILED_PARSE, file=stream)
                continue
            if method is Method.select:
                tree = select(analyses, shares)
            else:
                tree = vote(analyses, shares, threshold=0.5 if threshold is None else threshold)
            print(format_tree(tree), file=stream)


def _read_weights(text: str | None, members: int) -> list[float]:
    if text is None:
        return [1.0] * members
    try:
        weights = [float(part) for part in text.split(",")]
    except ValueError:
        raise NpcError(f"--weights {text!r} is not a list of numbers. Write it as 2,1.") from None
    check_weights(weights, members)
    return weights

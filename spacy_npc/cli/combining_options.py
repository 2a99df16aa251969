"""Options that `combine`, `tune` and `report` share."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from spacy_npc.errors import NpcError

Method = Literal["auto", "vote", "select"]

MemberFiles = Annotated[
    list[str], typer.Argument(help="Each parser's trees of the same sentences; - is stdin.")
]
MethodOption = Annotated[Method, typer.Option(help="How to combine. auto is the trained model.")]
ModelOption = Annotated[
    str | None,
    typer.Option(metavar="PIPELINE", help="Use this pipeline's combiner, not the bundled one."),
]
BundledMember = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The bundled parser that joins as a member: fast, balanced, accurate or none. "
        "[default: balanced, for English trees and the bundled model]",
    ),
]
BundledLang = Annotated[
    str | None, typer.Option(metavar="CODE", help="Add this language's bundled parser.")
]
LabelMaps = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="[N:]OLD=[NEW]",
        help="Rename a label, or splice it out if NEW is left off, in every member or only in "
        "the Nth. May be repeated.",
    ),
]


def read_label_maps(options: Sequence[str] | None, members: int) -> list[dict[str, str | None]]:
    """Turn the values of `--map` into a label map for each member."""
    maps: list[dict[str, str | None]] = [{} for _ in range(members)]
    for option in options or ():
        number, colon, rest = option.partition(":")
        numbered = bool(colon) and number.isdecimal()
        old, equals, new = (rest if numbered else option).partition("=")
        if not old or not equals:
            raise NpcError(
                f"--map {option!r} is not a label map. Write NML=NP to rename a label, NML= to "
                "splice it out, or 2:NML= for the second member only."
            )
        if numbered and not 1 <= int(number) <= members:
            raise NpcError(f"--map {option!r} names no member. Give a number from 1 to {members}.")
        for mapping in [maps[int(number) - 1]] if numbered else maps:
            mapping[old] = new or None
    return maps

"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.bundled import DEFAULT_LANGUAGE, bundled_languages

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write to this file instead of standard output."),
]
Encoding = Annotated[
    str | None, typer.Option(help="The input's encoding, if it is not UTF-8: cp1252, say.")
]
Pretrained = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The bundled parser: fast, balanced (default) or accurate."),
]
Lang = Annotated[
    str | None,
    typer.Option(
        "--lang",
        metavar="CODE",
        help=f"The language: {', '.join(bundled_languages())}. Default: {DEFAULT_LANGUAGE}.",
    ),
]
KeepFunctionTags = Annotated[
    bool, typer.Option("--keep-function-tags", help="In tree files, keep NP-SBJ, not NP.")
]
KeepTraces = Annotated[bool, typer.Option("--keep-traces", help="Keep trees' empty elements.")]
Restart = Annotated[
    bool, typer.Option("--restart/--resume", help="Discard an earlier run's work, or resume it.")
]


def unquoted(value: str) -> str:
    """Take off the quotes that `spacy project run` leaves around a variable on Windows."""
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else value

"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write to this file instead of standard output."),
]
Encoding = Annotated[
    str | None, typer.Option(help="The input's encoding, where it cannot be told.")
]

"""The command's entry point: its subcommands, and how errors and warnings are shown."""

import io
import os
import sys
import warnings
from typing import Any

import typer

from spacy_npc.cli.candidates import candidates
from spacy_npc.cli.combine import combine
from spacy_npc.cli.convert import convert
from spacy_npc.cli.evaluate import evaluate
from spacy_npc.cli.parse import parse
from spacy_npc.cli.prepare import prepare
from spacy_npc.cli.report import report
from spacy_npc.cli.tune import tune
from spacy_npc.cli.workflow import workflow
from spacy_npc.errors import NpcError, NpcWarning

# Subcommands import spaCy, torch and Numba when they run, so that `--help` is instant.
app = typer.Typer(
    help="Constituency parsing for spaCy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(parse)
app.command()(combine)
app.command()(tune)
app.command()(evaluate)
app.command()(report)
app.command()(convert)
app.command()(prepare)
app.command()(candidates)
app.add_typer(workflow, name="workflow")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        warnings.simplefilter("default", NpcWarning)
        try:
            app(prog_name="spacy-npc")
        except BrokenPipeError:
            # The reader has gone; keep Python from failing again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except (NpcError, OSError) as error:
            sys.exit(f"error: {error}")

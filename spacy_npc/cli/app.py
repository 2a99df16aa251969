"""The command's entry point: its subcommands, and how errors and warnings are shown."""

import io
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from spacy_npc.about import __version__
from spacy_npc.cli.assemble import assemble, package
from spacy_npc.cli.candidates import candidates, jackknife
from spacy_npc.cli.combine import combine
from spacy_npc.cli.compiling import compile_ahead
from spacy_npc.cli.draw import draw
from spacy_npc.cli.evaluate import evaluate
from spacy_npc.cli.extract import extract
from spacy_npc.cli.fit import fine_tune, fit, write_config
from spacy_npc.cli.measure import measure
from spacy_npc.cli.parse import parse
from spacy_npc.cli.raw_text import label, transformer_vectors, vectors
from spacy_npc.cli.report import report
from spacy_npc.cli.search import search
from spacy_npc.cli.treebanks import convert, inspect, prepare
from spacy_npc.cli.tune import tune
from spacy_npc.errors import NpcError, NpcWarning, set_command_running

# The statuses that a shell reports for a program that the signal ended.
_PIPE_CLOSED, _TERMINATED = 141, 143

# The commands by job, with the line that `--help` shows for each.
_GROUPS: dict[str, dict[str, tuple[Any, str]]] = {
    "Working with text": {
        "parse": (parse, "Parse text into trees."),
        "search": (search, "Find or count phrases by pattern."),
        "extract": (extract, "List who did what to whom."),
        "measure": (measure, "Measure syntactic complexity."),
        "draw": (draw, "Draw trees as text, pictures or LaTeX."),
    },
    "Combining and scoring parsers": {
        "combine": (combine, "Merge several parsers' trees into one."),
        "tune": (tune, "Choose weights for `combine`; trains no model."),
        "evaluate": (evaluate, "Score one parser's trees against gold trees."),
        "report": (report, "Compare several parsers and their errors."),
    },
    "Preparing treebanks": {
        "inspect": (inspect, "Check a treebank for faults."),
        "convert": (convert, "Clean tree files and write them in one form."),
        "prepare": (prepare, "Split a treebank into train, dev and test."),
    },
    "Training": {
        "fine-tune": (fine_tune, "Adapt a trained parser to a few of your own trees."),
        "fit": (fit, "Train a new model on a treebank, from a config."),
        "config": (write_config, "Write out a bundled config for `fit`."),
        "label": (label, "Parse raw text to make more training trees."),
        "vectors": (vectors, "Train word vectors on raw text."),
        "transformer-vectors": (transformer_vectors, "Take word vectors from a transformer."),
        "candidates": (candidates, "Collect parsers' trees to train a combiner on."),
        "jackknife": (jackknife, "Make such trees by cross-validation."),
        "assemble": (assemble, "Put a combiner after trained parsers."),
    },
    "Deploying": {
        "compile": (compile_ahead, "Compile now, so that the first parse need not."),
        "package": (package, "Build wheels of a pipeline, to install elsewhere."),
    },
}


class _Command(TyperCommand):
    """Has plain help, since Typer's tables cut long options' names short in a narrow window."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.rich_markup_mode = None


class _Commands(TyperGroup):
    """Ends a command with the status that a shell expects."""

    def invoke(self, ctx: Any) -> Any:
        # Typer would give a closed pipe the status of a failure.
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            # Keep Python from failing again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(_PIPE_CLOSED) from None


# Subcommands import spaCy, torch and Numba when they run, so that `--help` is instant.
app = typer.Typer(
    cls=_Commands,
    help='Constituency parsing for spaCy.\n\nExample: echo "Prices fell." | spacy-npc parse',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for title, group in _GROUPS.items():
    for name, (command, summary) in group.items():
        app.command(name, cls=_Command, short_help=summary, rich_help_panel=title)(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print(f"spacy-npc {__version__}")
        raise typer.Exit


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from tqdm import tqdm

    tqdm.write(f"warning: {message}", file=sys.stderr)  # above a progress bar, if there is one


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    # As an exception, `kill` also removes unfinished files and ends worker processes.
    handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        warnings.simplefilter("default", NpcWarning)
        set_command_running(True)
        try:
            app(prog_name="spacy-npc")
        except (NpcError, OSError) as error:
            sys.exit(f"error: {error}")
        finally:
            set_command_running(False)
            signal.signal(signal.SIGTERM, handler)

"""The options that commands which read text and parse it have in common."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spacy_npc.batch.corpus import Corpus, trees_of_doc
from spacy_npc.batch.job import Job
from spacy_npc.batch.outputs import TableFormat, Tally
from spacy_npc.batch.reading import DEFAULT_ID_FIELD, InputFormat, Inputs
from spacy_npc.batch.records import Record
from spacy_npc.batch.workers import Workers
from spacy_npc.cli.options import Encoding, Lang, Pretrained

if TYPE_CHECKING:
    from spacy.tokens import Doc

Render = Callable[[Record, "Doc"], Any]

Files = Annotated[
    list[str] | None,
    typer.Argument(help="Files, folders or globs, packed or not. Default, or '-': stdin."),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="PIPELINE", help="A name or folder. Default: the bundled one."),
]
Functions = Annotated[bool, typer.Option("--functions", help="Add function tags, as in NP-SBJ.")]
NProcess = Annotated[int, typer.Option(min=1, help="Processes to parse in, each on one core.")]
GpuId = Annotated[int, typer.Option(min=-1, help="The GPU to use, or -1 for the CPU.")]
TableTo = Annotated[
    TableFormat | None, typer.Option(help="The format. Default: by the output's suffix, else csv.")
]


@dataclass(frozen=True)
class Reading:
    """The options that say how to read the input files."""

    from_: Annotated[
        InputFormat | None,
        typer.Option("--from", help="The input's format. Default: by each file's suffix."),
    ] = None
    lines: Annotated[bool, typer.Option("--lines", help="Each line is one sentence.")] = False
    tokenized: Annotated[
        bool,
        typer.Option("--tokenized", help="Each line is one sentence, its tokens between spaces."),
    ] = False
    field: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The field or column to parse. Default: text, tokens or words."
        ),
    ] = None
    id_field: Annotated[
        str, typer.Option(metavar="NAME", help="The field or column with the id.")
    ] = DEFAULT_ID_FIELD
    header: Annotated[
        bool | None,
        typer.Option(
            "--header/--no-header", help="The input is a table. Without a header, number --field."
        ),
    ] = None
    encoding: Encoding = None

    def inputs(self, files: list[Path], skip: Callable[[str], None], **more: Any) -> Inputs:
        """Prepare to read the files. `more` sets other fields of `Inputs`, as `look_for_trees`."""
        own = {name.replace("from_", "format"): value for name, value in vars(self).items()}
        return Inputs(files, skip, **own, **more)


@dataclass(frozen=True)
class Pipeline:
    """The options that choose the pipeline."""

    model: Model = None
    pretrained: Pretrained = None
    lang: Lang = None
    line_ends_sentence: Annotated[
        bool,
        typer.Option(
            "--line-ends-sentence", help="No sentence runs past a line's end, as in chat."
        ),
    ] = False

    def job(self, render: Render, **more: Any) -> Job:
        """Describe a job for this pipeline. `more` sets other fields of `Job`, as `functions`."""
        more["line_ends_sentence"] = self.line_ends_sentence
        return Job(render, self.model, self.pretrained, self.lang, **more)


@dataclass(frozen=True)
class Parsing(Pipeline):
    """The options that choose the pipeline, and the processes and device that it runs on."""

    n_process: NProcess = 1
    batch_size: Annotated[int, typer.Option(min=1, help="The most records to parse at once.")] = 256
    gpu_id: GpuId = -1

    def workers(self, render: Render, *, ray: str | None = None, **more: Any) -> Workers:
        """Prepare the processes that will run a job. `more` sets other fields of `Job`."""
        job = self.job(render, gpu_id=self.gpu_id, **more)
        return Workers(job, self.n_process, self.batch_size, ray)

    @contextmanager
    def corpus(self, inputs: Inputs, tally: Tally, *, functions: bool = False) -> Iterator[Corpus]:
        """Open the inputs' trees: those that they hold, or else the pipeline's."""
        inputs.look_for_trees = True
        with self.workers(trees_of_doc, keep_stored_trees=True, functions=functions) as workers:
            yield Corpus(inputs, workers, tally)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass among a command's parameters into one option for each of its fields.

    The command receives the filled dataclass. Typer has no groups of options of its own.
    """
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {e.name: e.annotation for e in own if is_dataclass(e.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [
        option.replace(kind=option.KEYWORD_ONLY)
        for each in own
        for option in (fields[each.name].values() if each.name in groups else [each])
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in flat}
    return run

"""`spacy-npc draw`"""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from spacy_npc.batch.outputs import write_lines
from spacy_npc.batch.reading import input_files
from spacy_npc.cli import job_options as options
from spacy_npc.cli.named_files import name_files
from spacy_npc.cli.options import KeepFunctionTags, KeepTraces, Output
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import STANDARD_STREAM, display_name, is_standard, require_apart
from spacy_npc.formats import format_by_name
from spacy_npc.render import galleries
from spacy_npc.render.drawing import to_png
from spacy_npc.render.galleries import Figure, ParsedSentence, Section, has_disagreement, marked
from spacy_npc.trees.functions import as_shown

_RANGE = re.compile(r"\s*([0-9]{1,12})(?:-([0-9]{1,12}))?\s*")
_COLUMNS_OF_A_FILE = 100


Format = Literal["text", "svg", "html", "png", "forest", "qtree"]
_UNSURE_BELOW = 0.7


@options.grouped
def draw(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="One file of trees, Docs or text; or several parsers' trees of the same "
            "sentences, each as [NAME=]TREES. Default, or '-': stdin."
        ),
    ] = None,
    no_root: Annotated[bool, typer.Option("--no-root", help="Leave out TOP.")] = False,
    no_tags: Annotated[bool, typer.Option("--no-tags", help="Leave out the words' tags.")] = False,
    keep_function_tags: KeepFunctionTags = False,
    keep_traces: KeepTraces = False,
    members: Annotated[
        bool, typer.Option("--members", help="Set a Doc's or a pipeline's members beside its tree.")
    ] = False,
    combined: Annotated[
        str | None,
        typer.Option(metavar="[NAME=]TREES", help="Their combination. Default: their vote."),
    ] = None,
    sentences: Annotated[
        str | None, typer.Option(metavar="1,4-6", help="Only these sentences, counted from 1.")
    ] = None,
    differing: Annotated[
        bool, typer.Option("--differing", help="Only sentences whose trees differ.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, help="The most sentences to draw; 0 is all.")] = 100,
    unsure_below: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Mark phrases of less confidence. Default: 0.7 beside members."
        ),
    ] = None,
    to: Annotated[
        Format | None, typer.Option(help="The format. Default: by the output's suffix, else text.")
    ] = None,
    output: Output = None,
    *,
    reading: options.Reading,
    pipeline: options.Pipeline,
    functions: options.Functions = False,
) -> None:
    """Draw trees as text, SVG, PNG, LaTeX or a page.

    Where several parsers' trees stand side by side, NP* is a phrase that not all of them have. A
    number is a low confidence.

    \b
    Examples:
      echo "The assets are sold." | spacy-npc draw
      echo "[S [NP the cat] [VP sat]]" | spacy-npc draw --no-root -o tree.png
      spacy-npc draw test.trees --sentences 12 --no-tags -o tree.tex
      spacy-npc draw berkeley.trees zpar.trees benepar.trees --differing -o trees.html
    """
    from spacy_npc.cli import drawn_rows

    files = files or [STANDARD_STREAM]
    to = to or _format_of(output)
    members |= differing or len(files) > 1 or bool(combined)
    functions_shown = functions or keep_function_tags
    if len(files) > 1 or combined:
        is_text = reading.from_ or reading.lines or reading.tokenized
        has_docs = any(".spacy" in Path(file).suffixes for file in files)
        if is_text or pipeline.model or pipeline.pretrained or has_docs:
            raise NpcError(
                "Several files are taken as parsers' trees of the same sentences. To draw Docs or "
                "to parse text, give one file, folder or quoted glob."
            )
        if functions_shown or keep_traces:
            raise NpcError("Trees are compared without function tags or traces. Give one file.")
        named = name_files([*files, combined] if combined else files)
        require_apart(named.values(), output)
        parsed = drawn_rows.sentences_of_members(named, bool(combined), reading.encoding)
    else:
        inputs = reading.inputs(input_files(files, output), warn, look_for_trees=True)
        inputs.keep_function_tags, inputs.keep_traces = functions_shown, keep_traces
        job = pipeline.job(
            drawn_rows.trees_and_members, keep_stored_trees=True, functions=functions
        )
        parsed = drawn_rows.sentences_of_input(inputs, job)
    if not members:
        parsed = (sentence._replace(members=()) for sentence in parsed)
    if unsure_below is None:
        unsure_below = _UNSURE_BELOW * members
    if sentences:
        parsed = _numbered(parsed, _read_ranges(sentences))
    sections = (marked(sentence, unsure_below) for sentence in parsed)
    chosen = _first(filter(has_disagreement, sections) if differing else sections, limit)
    if not chosen:
        which = " whose trees differ" * differing + f" numbered {sentences}" * bool(sentences)
        remedy = "Choose others." if which else "Give trees, Docs or text."
        raise NpcError(f"{', '.join(map(display_name, files))}: no sentence{which}. {remedy}")

    def shown(figure: Figure) -> Figure:
        tree = figure.tree and as_shown(figure.tree, tags=not no_tags, functions=functions_shown)
        return figure._replace(tree=tree, root=not no_root)

    _write([e._replace(figures=list(map(shown, e.figures))) for e in chosen], to, output)


def _format_of(output: Path | None) -> Any:
    if str(output).lower().endswith(".qtree.tex"):
        return "qtree"
    named = format_by_name(output, ("txt", "svg", "png", "html", "tex", "forest", "qtree"))
    return {"txt": "text", "tex": "forest"}.get(named, named)


def _write(sections: list[Section], to: Format, output: Path | None) -> None:
    on_screen = is_standard(output) and sys.stdout.isatty()
    if to == "png" and on_screen:
        raise NpcError("A terminal cannot show a PNG. Name a file with --output.")
    write_lines(_render(sections, to, on_screen), output)


def _render(sections: list[Section], to: Format, on_screen: bool) -> Iterable[str | bytes]:
    if to == "text":
        columns = shutil.get_terminal_size().columns if on_screen else _COLUMNS_OF_A_FILE
        return galleries.as_text(sections, columns)
    if to in ("forest", "qtree"):
        return [galleries.as_latex(sections, to)]
    if to == "html":
        return galleries.as_page(sections)
    picture = galleries.as_picture(sections)
    return [to_png(picture) if to == "png" else picture.svg() + "\n"]


def _read_ranges(text: str) -> list[range]:
    matches = [_RANGE.fullmatch(part) for part in text.split(",")]
    ranges = [range(int(m[1]), int(m[2] or m[1]) + 1) if m else range(0) for m in matches]
    if not all(each and each.start for each in ranges):
        raise NpcError(f"--sentences {text!r} is not a list of numbers from 1. Write it as 1,4-6.")
    return ranges


def _numbered(sentences: Iterable[ParsedSentence], ranges: list[range]) -> Iterator[ParsedSentence]:
    """Yield the sentences with these numbers, and read no further than the last of them."""
    last = max(each[-1] for each in ranges)
    for sentence in sentences:
        if any(sentence.number in each for each in ranges):
            yield sentence
        if sentence.number >= last:
            return


def _first(sections: Iterator[Section], limit: int) -> list[Section]:
    chosen = list(islice(sections, limit or None))
    if next(sections, None):
        warn(f"Only the first {limit} are drawn. Choose with --sentences, or give --limit 0.")
    return chosen

"""`spacy-npc parse`."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Annotated

import typer

from spacy_npc.cli.options import Encoding, Output
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output, read_lines
from spacy_npc.trees.writing import unescape

_TOKEN = re.compile(r"[^ \t\f\v]+")
_BATCH_DOCS = 256


def parse(
    file: Annotated[str, typer.Argument(help="The text; '-' is standard input.")] = "-",
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="A sentence a line, its tokens between spaces.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="A pipeline's name or folder; else the bundled English one.")
    ] = None,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Parse text, and print one tree a line.

    \b
    Example:
      echo "The assets are sold. Prices fell." | spacy-npc parse
    """
    from spacy_npc.pipeline.docs import doc_from_words
    from spacy_npc.pipeline.loading import load_pipeline

    nlp = load_pipeline(model)
    lines = read_lines(file, encoding=encoding)
    inputs = (
        (doc_from_words(nlp.vocab, [_tokens(line)]) for line in lines)
        if tokenized
        else _paragraphs(lines)
    )
    with open_output(output) as stream:
        for doc in nlp.pipe(inputs, batch_size=_BATCH_DOCS):
            if doc._.parse is None:
                raise NpcError(f"'{model}' sets no doc._.parse. Add npc_combiner to the pipeline.")
            stream.write("\n".join(map(str, doc._.parse)) + "\n")


def _tokens(line: str) -> list[str]:
    return [unescape(token) for token in _TOKEN.findall(line) if not token.isspace()]


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    for has_text, group in groupby(lines, key=lambda line: bool(line.strip())):
        if has_text:
            yield "\n".join(group)

"""`spacy-npc convert`"""

import json
import sys
from collections.abc import Iterator
from enum import Enum
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.cli.options import Encoding, Output
from spacy_npc.corpora.treebanks import TreebankReader, tree_line, treebank_files
from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, display_name, open_output, replacing
from spacy_npc.trees.tree import Tree

_JSONL_VERSION = 1

SkipBroken = Annotated[
    bool,
    typer.Option("--skip-broken/--refuse-broken", help="Skip and count malformed trees, or stop."),
]


class Format(str, Enum):
    TREES = "trees"
    SPACY = "spacy"
    JSONL = "jsonl"


def convert(
    treebanks: Annotated[list[Path], typer.Argument(help="Files or folders of bracketed trees.")],
    to: Annotated[
        Format | None, typer.Option(help="The format. Default: by the output's suffix, else trees.")
    ] = None,
    keep_function_tags: Annotated[
        bool, typer.Option("--keep-function-tags", help="Keep NP-SBJ rather than NP.")
    ] = False,
    delete_tag: Annotated[
        list[str] | None, typer.Option(help="Also delete words with this tag. Repeatable.")
    ] = None,
    splice: Annotated[
        list[str] | None, typer.Option(help="Replace such phrases by their children. Repeatable.")
    ] = None,
    skip_broken: SkipBroken = False,
    sentences_per_doc: Annotated[int, typer.Option(min=1, help="For --to spacy.")] = 1,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Clean treebank files and write them in one form.

    By default: one tree a line, under TOP, without empty elements, ID nodes or function tags.

    Example: spacy-npc convert wsj/23 -o test.trees
    """
    reader = TreebankReader(
        encoding, skip_broken, keep_function_tags, delete_tag or (), splice or ()
    )
    trees = reader.read([file for path in treebanks for file in treebank_files(path)])
    first = next(trees, None)
    if first is None:
        names = ", ".join(map(display_name, treebanks))
        raise NpcError(f"There is no tree with a word in {names}. Give bracketed trees.")
    trees = chain([first], trees)
    to = to or _format_of(output)
    if to == Format.SPACY:
        _write_docs(trees, sentences_per_doc, output)
    else:
        with open_output(output) as stream:
            stream.writelines(map(_json_line if to == Format.JSONL else tree_line, trees))
    reader.warn_of_skipped()


def _format_of(output: Path | None) -> Format:
    suffix = Path(str(output).removesuffix(".gz")).suffix
    return next((each for each in Format if suffix == f".{each.value}"), Format.TREES)


def _json_line(tree: Tree) -> str:
    record = {
        "version": _JSONL_VERSION,
        "words": tree.words,
        "tags": tree.tags,
        "brackets": tree.brackets,
        "tree": tree_line(tree).rstrip("\n"),
    }
    return json.dumps(record, ensure_ascii=False) + "\n"


def _write_docs(trees: Iterator[Tree], sentences_per_doc: int, output: Path | None) -> None:
    to_stdout = output is None or str(output) == STANDARD_STREAM
    if to_stdout and sys.stdout.isatty():
        raise NpcError("A .spacy file is binary. Name it with --output.")

    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    from spacy_npc.pipeline.docs import doc_from_trees

    vocab, docs = Vocab(), DocBin(store_user_data=True)
    while batch := list(islice(trees, sentences_per_doc)):
        docs.add(doc_from_trees(vocab, batch))
    if to_stdout:
        sys.stdout.buffer.write(docs.to_bytes())
    else:
        with replacing(str(output)) as part:
            part.write_bytes(docs.to_bytes())

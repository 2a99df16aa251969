"""`spacy-npc convert`"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_npc.batch.parsing import Format, format_of, write_docs
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.corpora import repairs
from spacy_npc.corpora.treebanks import TreebankReader, tree_line, treebank_files
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name, open_output, require_apart
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc

_JSONL_VERSION = 1

SkipBroken = Annotated[
    bool,
    typer.Option("--skip-broken/--refuse-broken", help="Skip and count malformed trees, or stop."),
]


def convert(
    treebanks: Annotated[list[Path], typer.Argument(help="Files, folders or globs of trees.")],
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
    repair: Annotated[
        bool, typer.Option("--repair", help="Bring English trees to Penn Treebank conventions.")
    ] = False,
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
    files = treebank_files(*treebanks)
    require_apart(files, output)
    trees = reader.read(files)
    first = next(trees, None)
    if first is None:
        names = ", ".join(map(display_name, treebanks))
        raise NpcError(f"There is no tree with a word in {names}. Give bracketed trees.")
    trees, counts = chain([first], trees), Counter[str]()
    if repair:
        trees = (repairs.repair(tree, counts) for tree in trees)
    to = to or format_of(output)
    if to == Format.SPACY:
        write_docs(_as_docs(trees, sentences_per_doc), output)
    else:
        with open_output(output) as stream:
            stream.writelines(map(_json_line if to == Format.JSONL else tree_line, trees))
    reader.warn_of_skipped()
    if repair:
        print(repairs.format_counts(counts), file=sys.stderr)


def _json_line(tree: Tree) -> str:
    record = {
        "version": _JSONL_VERSION,
        "words": tree.words,
        "tags": tree.tags,
        "spans": tree.brackets,
        "brackets": tree_line(tree).rstrip("\n"),
    }
    return json.dumps(record, ensure_ascii=False) + "\n"


def _as_docs(trees: Iterator[Tree], sentences_per_doc: int) -> Iterator["Doc"]:
    from spacy.vocab import Vocab

    from spacy_npc.doc.building import doc_from_trees

    vocab = Vocab()
    while batch := list(islice(trees, sentences_per_doc)):
        yield doc_from_trees(vocab, batch)

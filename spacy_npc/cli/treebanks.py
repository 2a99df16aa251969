"""`spacy-npc convert`, `inspect` and `prepare`, which clean, check and split treebanks."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from spacy_npc.batch.parsing import Format, write_parts
from spacy_npc.batch.records import doc_bin_bytes
from spacy_npc.cli.options import Encoding, KeepFunctionTags, Output, unquoted
from spacy_npc.corpora import repairs
from spacy_npc.corpora.corpus import part_path
from spacy_npc.corpora.inspection import compare_schemes, find_splits, inspect_splits
from spacy_npc.corpora.treebanks import TreebankReader, tree_line, treebank_files
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name, open_output, require_apart, write_text
from spacy_npc.formats import format_by_name, wants_json
from spacy_npc.render.inspection_tables import format_inspection, format_schemes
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
    keep_function_tags: KeepFunctionTags = False,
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
    to = to or format_by_name(output, get_args(Format))
    if to == "spacy":
        write_parts(map(doc_bin_bytes, [_as_docs(trees, sentences_per_doc)]), output, to)
    else:
        with open_output(output) as stream:
            stream.writelines(map(_json_line if to == "jsonl" else tree_line, trees))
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


def inspect(
    treebanks: Annotated[
        list[Path], typer.Argument(help="Files or folders of trees, or a prepared corpus.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Write every finding as JSON.")] = False,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="List the rules and tags in which the treebanks differ."),
    ] = False,
    keep_function_tags: KeepFunctionTags = False,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Check a treebank before training on it.

    Gives counts, lengths, labels, labels missing from train, sentences shared between splits, and
    broken trees with file and line. Files and folders named train, dev or test are those splits.

    \b
    Examples:
      spacy-npc inspect my-treebank/
      spacy-npc inspect train.trees dev.trees test.trees --json
      spacy-npc inspect my-treebank/ another-treebank/ --compare
    """
    as_json = wants_json(output, as_json)
    if compare:
        _compare(treebanks, TreebankReader(encoding, False, keep_function_tags), as_json, output)
        return
    splits = find_splits(treebanks)
    require_apart([file for files in splits.values() for file in files], output)
    found = inspect_splits(splits, encoding=encoding, keep_function_tags=keep_function_tags)
    if not any(split["trees"] for split in found["splits"].values()):
        names = ", ".join(map(display_name, treebanks))
        first = next(iter(found["broken"]), {"line": None, "cause": "Give bracketed trees."})
        place = f"{first['file']}, line {first['line']}: " if first["line"] else ""
        raise NpcError(f"There is no tree with a word in {names}. {place}{first['cause']}")
    write_text(output, _json(found) if as_json else format_inspection(found))


def _compare(paths: list[Path], reader: TreebankReader, as_json: bool, output: Path | None) -> None:
    files = {display_name(path): list(chain(*find_splits([path]).values())) for path in paths}
    if len(files) < 2:
        raise NpcError("--compare needs two treebanks or more. Give a file or folder for each.")
    require_apart(list(chain(*files.values())), output)
    found = compare_schemes({name: reader.read(each) for name, each in files.items()})
    text = _json(found) if as_json else format_schemes(found, list(files))
    write_text(output, text)


def _json(found: dict[str, Any]) -> str:
    return json.dumps(found, indent=2, ensure_ascii=False) + "\n"


def prepare(
    name: Annotated[
        str,
        typer.Argument(
            help="sample, english, everyday, ancora, sequoia, icon, mctb-zh, "
            "ptb, ctb, sinica, custom or text."
        ),
    ],
    # Text, not paths, since project.yml passes an empty one for none.
    source: Annotated[
        str, typer.Option(callback=unquoted, help="The files' folder. Default: a download.")
    ] = "",
    lang: Annotated[
        str, typer.Option(callback=unquoted, help="The language. Default: the corpus's, or en.")
    ] = "",
    exclude: Annotated[
        list[Path] | None,
        typer.Option(
            help="For text: a prepared corpus whose dev, test and held-out sentences are left out, "
            "or a file of such sentences. Repeatable. Default: corpus/english, corpus/everyday."
        ),
    ] = None,
    keep_function_tags: Annotated[
        bool,
        typer.Option("--keep-function-tags", help="For ptb, ctb and custom: keep NP-SBJ, not NP."),
    ] = False,
    skip_broken: SkipBroken = False,
    encoding: Annotated[
        str, typer.Option(callback=unquoted, help="The files' encoding, if not UTF-8.")
    ] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder. Default: corpus/NAME.")
    ] = None,
) -> None:
    """Clean a treebank and split it into train, dev and test, or gather unlabelled text.

    Example: spacy-npc prepare ptb --source treebank_3/parsed/mrg/wsj
    """
    from spacy_npc.corpora.pinned import PinnedFiles  # which takes a while to import requests
    from spacy_npc.corpora.recipes import prepare_corpus
    from spacy_npc.corpora.text import prepare_text

    folder = output or Path("corpus", name)
    files = Path(source).expanduser() if source else None
    if name == "text":
        corpora = exclude or [Path("corpus/english"), Path("corpus/everyday")]
        for path, words in prepare_text(PinnedFiles.of(name, files), corpora, folder).items():
            print(f"{path}: {words:,} words")
        return
    if exclude:
        raise NpcError(f"--exclude is for the corpus `text`. Leave it out for `{name}`.")
    reader = TreebankReader(encoding or None, skip_broken, keep_function_tags)
    corpus = prepare_corpus(name, files, folder, reader, lang)
    reader.warn_of_skipped()
    print(corpus.note, file=sys.stderr)
    for part, size in corpus.parts.items():
        print(f"{part_path(folder, part)}: {size:,} trees")

"""`spacy-npc prepare`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spacy_npc.cli.convert import SkipBroken
from spacy_npc.corpora.corpus import part_path
from spacy_npc.corpora.treebanks import TreebankReader
from spacy_npc.errors import NpcError


def unquoted(value: str) -> str:
    """Take off the quotes that `spacy project run` leaves around a variable on Windows."""
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else value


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
        str,
        typer.Option(callback=unquoted, help="The files' folder. Default: a download."),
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
    from spacy_npc.corpora.pinned import PinnedFiles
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

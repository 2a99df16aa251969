"""`spacy-npc inspect`"""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_npc.cli.options import Encoding, Output
from spacy_npc.corpora.inspection import compare_schemes, find_splits, inspect_splits
from spacy_npc.corpora.treebanks import TreebankReader
from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, display_name, require_apart, write_text
from spacy_npc.formats import wants_json
from spacy_npc.render.inspection_tables import format_inspection, format_schemes


def inspect(
    treebanks: Annotated[
        list[Path], typer.Argument(help="Files or folders of trees, or a prepared corpus.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Write every finding as JSON.")] = False,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="List the rules and tags in which the treebanks differ."),
    ] = False,
    keep_function_tags: Annotated[
        bool, typer.Option("--keep-function-tags", help="Count NP-SBJ apart from NP.")
    ] = False,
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
    write_text(output or STANDARD_STREAM, _json(found) if as_json else format_inspection(found))


def _compare(paths: list[Path], reader: TreebankReader, as_json: bool, output: Path | None) -> None:
    files = {display_name(path): list(chain(*find_splits([path]).values())) for path in paths}
    if len(files) < 2:
        raise NpcError("--compare needs two treebanks or more. Give a file or folder for each.")
    require_apart(list(chain(*files.values())), output)
    found = compare_schemes({name: reader.read(each) for name, each in files.items()})
    text = _json(found) if as_json else format_schemes(found, list(files))
    write_text(output or STANDARD_STREAM, text)


def _json(found: dict[str, Any]) -> str:
    return json.dumps(found, indent=2, ensure_ascii=False) + "\n"

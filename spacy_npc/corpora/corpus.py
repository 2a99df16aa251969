"""A prepared corpus: a folder of tree files, and what training on them should start from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output, read_text, write_text
from spacy_npc.trees.cleaning import with_head_marks
from spacy_npc.trees.tree import Tree

SPLITS = ("train", "dev", "test")

_DESCRIPTION_FILE = "corpus.json"
_VERSION = 1


@dataclass(frozen=True)
class Corpus:
    """`parts` maps the name of each `NAME.trees` file to its number of trees."""

    name: str
    lang: str
    head_rules: str
    steps: int
    note: str
    parts: dict[str, int]


def part_path(folder: Path, part: str) -> Path:
    return folder / f"{part}.trees"


def write_corpus(
    folder: Path, corpus: Corpus, parts: Mapping[str, Sequence[Tree]], documents: Sequence[int] = ()
) -> None:
    """`documents` has the number of trees in each document of the train part."""
    # The description goes first and returns last, so an interrupted folder is never trained on.
    (folder / _DESCRIPTION_FILE).unlink(missing_ok=True)
    for part, trees in parts.items():
        with open_output(part_path(folder, part)) as stream:
            stream.writelines(tree_line(with_head_marks(tree)) for tree in trees)
    listing = part_path(folder, "train").with_suffix(".documents")
    write_text(listing, "".join(f"{size}\n" for size in documents))
    description = {"version": _VERSION, **asdict(corpus)}
    write_text(folder / _DESCRIPTION_FILE, json.dumps(description, indent=2) + "\n")


def is_corpus(folder: Path) -> bool:
    return (folder / _DESCRIPTION_FILE).is_file()


def read_corpus(folder: Path) -> Corpus:
    path = folder / _DESCRIPTION_FILE
    remedy = "Run the project's `prepare` command, or `spacy-npc prepare`."
    if not path.is_file():
        raise NpcError(f"{folder} is not a prepared corpus: it has no {path.name}. {remedy}")
    text = read_text(path)
    try:
        fields = dict(json.loads(text))
        version = fields.pop("version", None)
        if version == _VERSION:
            return Corpus(**fields)
    except (ValueError, TypeError) as error:
        raise NpcError(f"{path} is damaged ({error}). {remedy}") from None
    raise NpcError(f"{path} has format {version}, and this release reads {_VERSION}. {remedy}")

"""A prepared corpus: a folder of tree files, and what training on them should start from."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from spacy_npc.corpora.treebanks import Parts, tree_line
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output, read_versioned, write_text, write_versioned
from spacy_npc.trees.cleaning import with_head_marks
from spacy_npc.trees.tree import Tree

SPLITS = ("train", "dev", "test")

_DESCRIPTION_FILE = "corpus.json"
_VERSION = 1


@dataclass(frozen=True)
class Corpus:
    """What `corpus.json` holds. `parts` has the number of trees in each file `PART.trees`."""

    name: str
    lang: str
    head_rules: str
    steps: int
    note: str
    parts: dict[str, int]


def part_path(folder: Path, part: str) -> Path:
    return folder / f"{part}.trees"


def write_corpus(
    folder: Path, corpus: Corpus, parts: Parts, line: Callable[[Tree], str] = tree_line
) -> None:
    """Write the trees and their description. `train.documents` gets each document's size."""
    listing = part_path(folder, "train").with_suffix(".documents")
    files = [*(part_path(folder, part) for part in parts), folder / _DESCRIPTION_FILE]
    taken = [file for file in files if file.exists()]
    if taken and not listing.is_file() and not _is_described(folder):
        raise NpcError(
            f"{taken[0]} is not from a prepared corpus, and would be lost. Choose another folder."
        )
    # The description goes first and returns last, so an interrupted folder is never trained on.
    (folder / _DESCRIPTION_FILE).unlink(missing_ok=True)
    write_text(listing, "".join(f"{len(each)}\n" for each in parts.get("train", ()) if each))
    for part, documents in parts.items():
        with open_output(part_path(folder, part)) as stream:
            stream.writelines(line(with_head_marks(tree)) for each in documents for tree in each)
    write_versioned(folder / _DESCRIPTION_FILE, _VERSION, asdict(corpus))


def _is_described(folder: Path) -> bool:
    try:
        return bool(read_corpus(folder))
    except NpcError:
        return False


def is_corpus(folder: Path) -> bool:
    return (folder / _DESCRIPTION_FILE).is_file()


def read_corpus(folder: Path) -> Corpus:
    path = folder / _DESCRIPTION_FILE
    remedy = "Run the project's `prepare` command, or `spacy-npc prepare`."
    if not path.is_file():
        raise NpcError(f"{folder} is not a prepared corpus: it has no {path.name}. {remedy}")
    return read_versioned(path, _VERSION, Corpus, remedy)

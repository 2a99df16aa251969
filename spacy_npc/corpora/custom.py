"""Any folder of bracketed files, in its own splits if it has them."""

import re
from pathlib import Path

from spacy_npc.corpora.corpus import SPLITS
from spacy_npc.corpora.treebanks import TreebankReader, treebank_files
from spacy_npc.errors import NpcError, warn
from spacy_npc.trees.tree import Tree

_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_ROTA = ["train"] * 8 + ["dev", "test"]
_LARGEST_BLOCK = 50


def read_custom(source: Path, reader: TreebankReader) -> dict[str, list[Tree]]:
    files = treebank_files(source)
    named: dict[str | None, list[Path]] = {}
    for file in files:
        named.setdefault(split_of(file.relative_to(source)), []).append(file)
    if "train" not in named:
        if len(named) > 1 or None not in named:
            warn(f"{source} has no file or folder named train, so all its files are split anew.")
        return deal(list(reader.read(files)), source)
    if missing := [split for split in SPLITS if split not in named]:
        raise NpcError(
            f"{source} has a train split but no {' or '.join(missing)} split. Add files or folders "
            "so named, or give the one file to have it split."
        )
    if None in named:
        warn(
            f"{source}: files named for no split are not used: {len(named[None])}, the first "
            f"{named[None][0].name}."
        )
    return {split: list(reader.read(named[split])) for split in SPLITS}


def split_of(path: Path) -> str | None:
    """The split that a word of the path names, as in `dev/a.mrg` or `en-dev.trees`."""
    words = re.findall(r"[a-z]+", str(path).lower())
    return next((_SPLIT_NAMES[word] for word in words if word in _SPLIT_NAMES), None)


def deal(trees: list[Tree], source: Path) -> dict[str, list[Tree]]:
    """80, 10 and 10 per cent. Blocks keep neighbouring sentences, which are alike, together."""
    if len(trees) < len(_ROTA):
        raise NpcError(
            f"{source} holds {len(trees)} trees, too few to split. Give at least {len(_ROTA)}."
        )
    block = min(max(len(trees) // 100, 1), _LARGEST_BLOCK)
    parts: dict[str, list[Tree]] = {split: [] for split in SPLITS}
    for index, tree in enumerate(trees):
        parts[_ROTA[index // block % len(_ROTA)]].append(tree)
    return parts

"""Treebanks of which users have their own copy, and how each is split."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from spacy_npc.corpora.corpus import SPLITS
from spacy_npc.corpora.treebanks import Document, Parts, TreebankReader, treebank_files
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import files_in, read_lines
from spacy_npc.trees.cleaning import HEAD_MARK
from spacy_npc.trees.reading import parse_tree

_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_ROTA = ["train"] * 8 + ["dev", "test"]
_LARGEST_BLOCK = 50

# An identifier, the tree, and the punctuation that followed it, which is not part of the tree.
_SINICA_LINE = re.compile(r"#\S+\s+(?P<tree>[^#]+\))\s*#.*")
_SINICA_ITEM = re.compile(r"(?P<fields>[^()|]+)(?P<opens>\()?|(?P<closes>\))")
_SINICA_FEATURES = re.compile(r"\[[^]]*\]")


def read_custom(source: Path, reader: TreebankReader) -> Parts:
    """Read any bracketed files, in the splits that their names give, or else in new ones."""
    files = treebank_files(source)
    named: dict[str | None, list[Path]] = {}
    for file in files:
        named.setdefault(split_of(file.relative_to(source)), []).append(file)
    if "train" not in named:
        if len(named) == 1:
            return _deal(reader.documents(files), source)
        named["train"] = named.pop(None, [])  # splitting anew would train on the held-out files
    if missing := [split for split in SPLITS if not named.get(split)]:
        raise NpcError(
            f"{source} has files named for a split, but no {' or '.join(missing)} split. Add files "
            "or folders so named, or give one file, or files with other names, to have them split."
        )
    if None in named:
        warn(
            f"{source}: files named for no split are not used: {len(named[None])}, the first "
            f"{named[None][0].name}."
        )
    return {split: reader.documents(named[split]) for split in SPLITS}


def split_of(path: Path) -> str | None:
    """The split that a word of the path names, as in `dev/a.mrg` or `en-dev.trees`."""
    words = re.findall(r"[a-z]+", str(path).lower())
    return next((_SPLIT_NAMES[word] for word in words if word in _SPLIT_NAMES), None)


def _deal(documents: Sequence[Document], source: Path) -> Parts:
    """80, 10 and 10 per cent. Blocks keep neighbouring sentences, which are alike, together."""
    total, numbers = sum(map(len, documents)), count()
    if total < len(_ROTA):
        raise NpcError(
            f"{source} holds {total} trees, too few to split. Give {len(_ROTA)} or more."
        )
    block = min(max(total // 100, 1), _LARGEST_BLOCK)
    parts: Parts = {split: [[] for _ in documents] for split in SPLITS}
    for place, document in enumerate(documents):
        for tree, number in zip(document, numbers):
            parts[_ROTA[number // block % len(_ROTA)]][place].append(tree)
    return parts


@dataclass(frozen=True)
class StandardSplit:
    """A licensed treebank. `file_name` captures a file's number, and `numbers` has their ranges."""

    title: str
    example: str
    file_name: str
    numbers: Mapping[str, Sequence[tuple[int, int]]]
    usual_sizes: Mapping[str, int]

    def __call__(self, folder: Path, reader: TreebankReader) -> Parts:
        numbered, parts = self._numbered_files(folder), Parts()
        for split, ranges in self.numbers.items():
            numbers = [n for n in sorted(numbered) if any(low <= n <= high for low, high in ranges)]
            if not numbers:
                wanted = " and ".join(f"{low} to {high}" for low, high in ranges)
                raise NpcError(
                    f"{folder} has none of the {split} files of {self.title}: those numbered "
                    f"{wanted}, named like {self.example}. Give the folder of your whole licensed "
                    "copy, or use the corpus `custom`."
                )
            parts[split] = reader.documents(numbered[number] for number in numbers)
        for split, usual in self.usual_sizes.items():
            if (size := sum(map(len, parts[split]))) != usual:
                warn(
                    f"The {split} split has {size:,} trees, and the standard one {usual:,}. Scores "
                    "will not be comparable with published ones."
                )
        return parts

    def _numbered_files(self, folder: Path) -> dict[int, Path]:
        match = re.compile(self.file_name, re.IGNORECASE).fullmatch
        found = [(int(m[1]), file) for file in files_in(folder) if (m := match(file.name))]
        # Releases keep raw, segmented and tagged text under the same names as the trees.
        bracketed = [pair for pair in found if "bracketed" in pair[1].relative_to(folder).parts]
        numbered: dict[int, Path] = {}
        for number, file in bracketed or found:
            if numbered.setdefault(number, file) != file:
                raise NpcError(
                    f"{numbered[number]} and {file} are the same document. Give a folder that "
                    "holds only one copy."
                )
        return numbered


PTB = StandardSplit(
    "the Penn Treebank",
    "wsj_0200.mrg",
    r"wsj_(\d{4})\.(?:mrg|tree)(?:\.gz)?",
    {"train": [(200, 2199)], "dev": [(2200, 2299)], "test": [(2300, 2399)]},
    {"train": 39832, "dev": 1700, "test": 2416},
)
CTB = StandardSplit(
    "the Chinese Treebank",
    "chtb_001.fid",
    r"chtb_(\d{3,4})\.(?:fid|mrg|nw|mz)(?:\.utf8)?(?:\.gz)?",
    {"train": [(1, 270), (400, 1151)], "dev": [(301, 325)], "test": [(271, 300)]},
    {},
)


def read_sinica(source: Path, reader: TreebankReader) -> Parts:
    """Read the Sinica Treebank, whose notation is `role:LABEL(child|child)` and `role:TAG:word`."""
    trees = []
    for file in treebank_files(source):
        for number, line in enumerate(read_lines(file, encoding=reader.encoding), 1):
            try:
                if line.strip():
                    trees.append(parse_tree(_sinica_as_brackets(line.strip())))
            except NpcError as error:
                raise NpcError(f"{file}, line {number}: {error}") from None
    return _deal([trees], source)


def _sinica_as_brackets(line: str) -> str:
    if not (match := _SINICA_LINE.fullmatch(line)):
        raise NpcError(
            "this is not a Sinica tree. Give lines like `#1:1.[1] NP(Head:Na:word)#`, or use the "
            "corpus `custom` for bracketed trees."
        )
    parts = []
    for item in _SINICA_ITEM.finditer(match["tree"]):
        if item["closes"]:
            parts.append(")")
            continue
        fields = item["fields"].split(":")
        word = "" if item["opens"] else f" {fields.pop()})"
        *roles, label = fields or [""]
        mark = HEAD_MARK if roles[:1] == ["Head"] else ""
        parts.append(f"({_SINICA_FEATURES.sub('', label)}{mark}{word}")
    return " ".join(parts)

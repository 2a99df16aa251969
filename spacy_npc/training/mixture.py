"""An endless, shuffled, repeatable stream of trees from files that need not fit in memory."""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.training import Example

from spacy_npc.components.analysing import SOURCE_MARK
from spacy_npc.corpora.treebanks import treebank_files
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum
from spacy_npc.training.augmenting import EverydayVariants, without_stop
from spacy_npc.training.readers import SpacyAugmenter, example_of
from spacy_npc.trees.reading import parse_tree, read_trees
from spacy_npc.trees.tree import Tree

_BLOCK_TREES = 2000
_VARIED_TREES = 10_000


@dataclass(frozen=True)
class Source:
    """A file or folder of training trees, and how to use them.

    A tree of weight 2 comes twice as often as one of weight 1. `limit` keeps the first trees.
    `mark` is a word that tells the encoder that these trees follow conventions of their own.
    """

    path: Path
    weight: float = 1.0
    limit: int | None = None
    mark: str = ""

    @classmethod
    def parse(cls, text: str) -> "Source":
        """Read PATH or PATH=WEIGHT[,LIMIT][@MARK]."""
        path, equals, settings = text.rpartition("=")
        if not equals or Path(text).exists():
            return cls(Path(text))
        settings, _, mark = settings.partition("@")
        weight, _, limit = settings.partition(",")
        try:
            source = cls(Path(path), float(weight), int(limit) if limit else None, mark)
            if 0 <= source.weight < math.inf and (source.limit is None or source.limit > 0):
                return source
        except ValueError:
            pass
        raise NpcError(
            f"{text!r} is not a source of trees. Write PATH, PATH=WEIGHT or PATH=WEIGHT,LIMIT, "
            "such as gold.trees=2 or parsed=1,50000. A weight can be followed by @MARK."
        )


class _Shelf:
    """A source's trees, of which only each one's file, place and number of words are in memory.

    A file in any other form than `spacy-npc convert` writes is read whole, and kept.
    """

    def __init__(self, source: Source) -> None:
        self.source, self.files = source, treebank_files(source.path)
        self._loaded: dict[int, list[Tree]] = {}
        index = array("q")
        for number, file in enumerate(self.files):
            entries = _index_lines(file)
            if entries is None:
                self._loaded[number] = trees = read_trees(file)
                entries = list(enumerate(map(len, trees)))
            index.extend(value for entry in entries for value in (number, *entry))
        if not index:
            raise NpcError(f"{source.path} holds no trees. Give files of bracketed trees.")
        self._index = np.asarray(index).reshape(-1, 3)[: source.limit]
        self.sizes = self._index[:, 2]

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: int) -> Tree:
        number, place, _ = self._index[index]
        if number in self._loaded:
            return self._loaded[number][place]
        with self.files[number].open("rb") as stream:
            stream.seek(place)
            try:
                return parse_tree(stream.readline().decode())
            except NpcError as error:
                stream.seek(0)
                line = stream.read(place).count(b"\n") + 1
                raise NpcError(f"{self.files[number]}, line {line}: {error}") from None


def _index_lines(file: Path) -> list[tuple[int, int]] | None:
    """Find each tree's offset and number of words, if the file has a whole tree on each line."""
    entries, offset = [], 0
    with file.open("rb") as stream:
        for line in stream:
            try:
                text = line.decode().strip()
            except UnicodeDecodeError:
                return None
            if text:
                if text.rfind("(TOP ") != 0 or text.count("(") != text.count(")"):
                    return None
                entries.append((offset, text.count(") (") + 1 - text.count("(-NONE- ")))
            offset += len(line)
    return entries


@dataclass
class TreeMixture:
    """The reader `spacy_npc.TreeMixture.v1`. Each call gives the next epoch.

    The stream comes in numbered blocks, and a block depends on its number alone. Every block has
    its share of each source, and each source is read in a new order on every pass.
    """

    sources: Sequence[Any]  # each a Source, or text for `Source.parse`
    max_length: int = 150
    sample_trees: int = 100_000
    seed: int = 0
    augmenter: SpacyAugmenter | None = None

    def __post_init__(self) -> None:
        self.sources = [Source.parse(e) if isinstance(e, str) else e for e in self.sources]
        self._numbers = count()
        self._orders: dict[int, tuple[int, np.ndarray]] = {}

    @cached_property
    def _shelves(self) -> list[_Shelf]:
        """Read when they are needed, since spaCy builds every corpus of a config to get any."""
        if not any(source.weight for source in self.sources):
            raise NpcError("Every source of trees has the weight 0. Give one a positive weight.")
        return list(map(_Shelf, self.sources))

    @property
    def _epoch_size(self) -> float:
        return sum(shelf.source.weight * len(shelf) for shelf in self._shelves)

    @property
    def _block_size(self) -> int:
        return min(_BLOCK_TREES, 10 * sum(map(len, self._shelves)))

    def __call__(self, nlp: Language) -> Iterator[Example]:
        for number in islice(self._numbers, max(round(self._epoch_size / self._block_size), 1)):
            yield from self.block(nlp, number, Random(number))

    def epoch(self, block: int) -> int:
        return int(block * self._block_size / self._epoch_size)

    def describe(self) -> list[object]:
        """Give plain data that changes if the trees or their weights do."""
        return [(s.source.weight, s.source.mark, len(s), checksum(s.files)) for s in self._shelves]

    def left_out(self) -> list[str]:
        """Give a count and a reason for each kind of tree that never comes."""
        sizes = np.concatenate([shelf.sizes for shelf in self._shelves])
        counts = {
            f"over {self.max_length} words": np.sum(sizes > (self.max_length or math.inf)),
            "without words": np.sum(sizes == 0),
        }
        return [f"{number:,} {reason}" for reason, number in counts.items() if number]

    def sample(self, nlp: Language) -> Iterator[Example]:
        """Give evenly spaced trees of every source, whatever its weight, to set the vocabulary."""
        trees = [
            tree
            for shelf in self._shelves
            for index in range(0, len(shelf), math.ceil(len(shelf) / self.sample_trees))
            if (tree := shelf[index]).words
        ]
        if not trees:
            raise NpcError("No training tree has a word. Check the files.")
        if isinstance(self.augmenter, EverydayVariants):  # which can call for actions of its own
            varied = trees[:: 1 + len(trees) // _VARIED_TREES]
            trees += map(without_stop, map(self.augmenter.for_trees(nlp).retokenised, varied))
        return (example_of(nlp, tree) for tree in trees)

    def block(self, nlp: Language, number: int, random: Random) -> Iterator[Example]:
        longest, augmenter = self.max_length or math.inf, self.augmenter
        trees = [
            each for each in self.draw(number, self._block_size) if 0 < len(each[0]) <= longest
        ]
        if not trees:
            raise NpcError(
                f"The training trees are all empty or over {self.max_length} words. Give trees of "
                "single sentences."
            )
        if isinstance(augmenter, EverydayVariants):  # faster on trees, before they are Docs
            vary, augmenter = augmenter.for_trees(nlp), None
            trees = [(vary(tree, random), mark) for tree, mark in trees]
        random.shuffle(trees)
        for tree, mark in trees:
            example = example_of(nlp, tree)
            for each in augmenter(nlp, example) if augmenter else [example]:
                if mark:
                    each.reference.user_data[SOURCE_MARK] = mark
                yield each

    def draw(self, number: int, size: int) -> Iterator[tuple[Tree, str]]:
        """Yield a block of about `size` trees, each with its source's mark."""
        for place, shelf in enumerate(self._shelves):
            share = shelf.source.weight * len(shelf) / self._epoch_size
            for position in range(int(number * size * share), int((number + 1) * size * share)):
                passes, rank = divmod(position, len(shelf))
                if place not in self._orders or self._orders[place][0] != passes:
                    random = np.random.default_rng([self.seed, place, passes])
                    self._orders[place] = passes, random.permutation(len(shelf))
                yield shelf[self._orders[place][1][rank]], shelf.source.mark

"""An endless, shuffled, repeatable stream of trees from files that need not fit in memory."""

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from spacy_npc.corpora.treebanks import treebank_files
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum
from spacy_npc.trees.reading import parse_tree, read_trees
from spacy_npc.trees.tree import Tree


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


class _Lines:
    """Where each of a source's trees begins: 12 bytes a tree.

    A file in any other form than `spacy-npc convert` writes is read whole, and kept in memory.
    """

    def __init__(self, source: Source) -> None:
        self.files = treebank_files(source.path)
        self._files, self._places = array("i"), array("q")
        self._loaded: dict[int, list[Tree]] = {}
        for number, file in enumerate(self.files):
            places = _line_starts(file)
            if places is None:
                self._loaded[number] = read_trees(file)
                places = array("q", range(len(self._loaded[number])))
            self._files += array("i", [number]) * len(places)
            self._places += places
        self._count = min(len(self._places), source.limit or len(self._places))
        if not self._count:
            raise NpcError(f"{source.path} holds no trees. Give files of bracketed trees.")

    def __len__(self) -> int:
        return self._count

    def count(self, is_counted: Callable[[int], bool]) -> int:
        """Trees by their number of words, without building those that lie a line each."""
        sizes = (
            map(len, self._loaded[number]) if number in self._loaded else _line_sizes(file)
            for number, file in enumerate(self.files)
        )
        return sum(map(is_counted, islice(chain.from_iterable(sizes), self._count)))

    def __getitem__(self, index: int) -> Tree:
        number, place = self._files[index], self._places[index]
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


def _line_sizes(file: Path) -> Iterator[int]:
    with file.open("rb") as stream:
        for line in filter(bytes.strip, stream):
            yield line.count(b") (") + 1 - line.count(b"(-NONE- ")


def _line_starts(file: Path) -> "array[int] | None":
    starts, offset = array("q"), 0
    with file.open("rb") as stream:
        for line in stream:
            try:
                text = line.decode().strip()
            except UnicodeDecodeError:
                return None
            if text:
                if (
                    not text.startswith("(TOP ")
                    or text.count("(TOP ") > 1
                    or text.count("(") != text.count(")")
                ):
                    return None
                starts.append(offset)
            offset += len(line)
    return starts


class Mixture:
    """Each source is read in a new order on every pass, and every block has its share of each."""

    def __init__(self, sources: Sequence[Source], seed: int) -> None:
        self._sources, self._seed = sources, seed
        self._lines = [_Lines(source) for source in sources]
        masses = [source.weight * len(lines) for source, lines in zip(sources, self._lines)]
        if not any(masses):
            raise NpcError("Every source of trees has the weight 0. Give one a positive weight.")
        self.weight = sum(masses)
        self._shares = [mass / sum(masses) for mass in masses]
        self._orders: dict[int, tuple[int, np.ndarray]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def describe(self) -> list[list[object]]:
        """Plain data that changes if the stream would."""
        return [
            [source.weight, len(lines), checksum(lines.files), *filter(None, [source.mark])]
            for source, lines in zip(self._sources, self._lines)
        ]

    def count_longer(self, words: int) -> int:
        return sum(lines.count(lambda size: 0 < words < size) for lines in self._lines)

    def count_wordless(self) -> int:
        return sum(lines.count(lambda size: not size) for lines in self._lines)

    def sample(self, most_each: int) -> Iterator[Tree]:
        """Evenly spaced trees of every source, whatever its weight."""
        for lines in self._lines:
            for index in range(0, len(lines), math.ceil(len(lines) / most_each)):
                if (tree := lines[index]).words:
                    yield tree

    def block(self, number: int, size: int) -> list[tuple[Tree, str]]:
        """Return about `size` trees, each with its source's mark.

        The result depends on the arguments alone, so a run can resume anywhere.
        """
        return [
            (self._tree(source, position), self._sources[source].mark)
            for source, share in enumerate(self._shares)
            for position in range(int(number * size * share), int((number + 1) * size * share))
        ]

    def _tree(self, source: int, position: int) -> Tree:
        lines = self._lines[source]
        passes, rank = divmod(position, len(lines))
        if source not in self._orders or self._orders[source][0] != passes:
            random = np.random.default_rng([self._seed, source, passes])
            self._orders[source] = passes, random.permutation(len(lines))
        return lines[self._orders[source][1][rank]]

"""Training data in numbered blocks. A block depends on its number alone, so a run can resume at
any block, and other processes can prepare the next ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, islice
from random import Random
from typing import Protocol

from spacy.language import Language
from spacy.training import Example

from spacy_npc.components.analysing import SOURCE_MARK
from spacy_npc.errors import NpcError
from spacy_npc.training.data.augmenting import Augmenter, EverydayVariants, without_stop
from spacy_npc.training.data.mixture import Mixture, Source
from spacy_npc.training.tree_corpus import SpacyAugmenter, example_of

_BLOCK_TREES = 2000
_VARIED_TREES = 10_000


class Stream(Protocol):
    def sample(self, nlp: Language) -> Iterable[Example]:
        """From which to find the labels and the vocabulary."""

    def block(self, nlp: Language, number: int, random: Random) -> Iterable[Example]: ...

    def epoch(self, block: int) -> int: ...

    def left_out(self) -> list[str]:
        """A count and a reason for each kind of tree that is never given."""


class Epochs:
    """Any corpus reader. A block is a pass over all its examples."""

    def __init__(self, corpus: Callable[[Language], Iterable[Example]]) -> None:
        self._corpus = corpus

    def sample(self, nlp: Language) -> Iterable[Example]:
        return self._corpus(nlp)

    def block(self, nlp: Language, number: int, random: Random) -> list[Example]:
        if not (examples := list(self._corpus(nlp))):
            raise NpcError("The training corpus gives no example. Check its path and max_length.")
        random.shuffle(examples)
        return examples

    def epoch(self, block: int) -> int:
        return block

    def left_out(self) -> list[str]:
        return getattr(self._corpus, "left_out", list)()


class TreeMixture:
    """The reader `spacy_npc.TreeMixture.v1`. Each call gives the next epoch of the mixture."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        max_length: int = 150,
        sample_trees: int = 100_000,
        seed: int = 0,
        augmenter: SpacyAugmenter | None = None,
    ) -> None:
        self._sources, self._seed = sources, seed
        self._max_length, self._sample_trees, self._augmenter = max_length, sample_trees, augmenter
        self._numbers = count()

    @cached_property
    def mixture(self) -> Mixture:
        """Read when it is needed, since spaCy builds every corpus of a config to get any."""
        return Mixture(self._sources, self._seed)

    @property
    def _size(self) -> int:
        return min(_BLOCK_TREES, 10 * len(self.mixture))

    def __call__(self, nlp: Language) -> Iterator[Example]:
        for number in islice(self._numbers, max(round(self.mixture.weight / self._size), 1)):
            yield from self.block(nlp, number, Random(number))

    def epoch(self, block: int) -> int:
        return int(block * self._size / self.mixture.weight)

    def left_out(self) -> list[str]:
        counts = {
            f"over {self._max_length} words": self.mixture.count_longer(self._max_length),
            "without words": self.mixture.count_wordless(),
        }
        return [f"{number:,} {reason}" for reason, number in counts.items() if number]

    def sample(self, nlp: Language) -> Iterator[Example]:
        trees = list(self.mixture.sample(self._sample_trees))
        if vary := self._varier(nlp):  # which can call for actions of its own
            trees += map(
                without_stop, map(vary.retokenised, trees[:: 1 + len(trees) // _VARIED_TREES])
            )
        if not trees:
            raise NpcError("No training tree has a word. Check the files.")
        return (example_of(nlp, tree) for tree in trees)

    def block(self, nlp: Language, number: int, random: Random) -> Iterator[Example]:
        block = self.mixture.block(number, self._size)
        trees = [each for each in block if 0 < len(each[0]) <= (self._max_length or len(each[0]))]
        if not trees:
            raise NpcError(
                f"The training trees are all empty or over {self._max_length} words. Give trees "
                "of single sentences."
            )
        if vary := self._varier(nlp):
            trees = [(vary(tree, random), mark) for tree, mark in trees]
        random.shuffle(trees)
        for tree, mark in trees:
            example = example_of(nlp, tree)
            for each in (
                self._augmenter(nlp, example) if self._augmenter and not vary else [example]
            ):
                if mark:
                    each.reference.user_data[SOURCE_MARK] = mark
                yield each

    def _varier(self, nlp: Language) -> Augmenter | None:
        """Our own augmenter can work on the trees, before they are Docs."""
        is_ours = isinstance(self._augmenter, EverydayVariants)
        return self._augmenter.for_trees(nlp) if is_ours else None  # type: ignore[union-attr]


def make_tree_mixture(
    sources: list[str],
    max_length: int = 150,
    sample_trees: int = 100_000,
    seed: int = 0,
    augmenter: Callable | None = None,
) -> Callable[[Language], Iterable[Example]]:
    """Build the reader that mixes several sources, each PATH or PATH=WEIGHT[,LIMIT][@MARK]."""
    return TreeMixture(
        [Source.parse(each) for each in sources],
        max_length=max_length,
        sample_trees=sample_trees,
        seed=seed,
        augmenter=augmenter,
    )

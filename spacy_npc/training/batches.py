"""Cut the training data into shuffled batches, here or ahead of time in other processes.

The data comes in numbered blocks, each of which depends on its number alone. So a run can resume at
any block, and workers can prepare the next ones.
"""

import multiprocessing
import random as python_random
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Any

from spacy.language import Language
from spacy.training import Example
from torch.utils.data import DataLoader, Dataset

from spacy_npc.components.parser import Derivations, ShiftReduceParser
from spacy_npc.errors import NpcError
from spacy_npc.training.mixture import TreeMixture

Batch = list[Example]


@dataclass(frozen=True)
class Epochs:
    """Gives any corpus reader the methods of a `TreeMixture`. A block is a pass over it."""

    sample: Callable[[Language], Iterable[Example]]

    def block(self, nlp: Language, number: int, random: Random) -> list[Example]:
        if not (examples := list(self.sample(nlp))):
            raise NpcError("The training corpus gives no example. Check its path and max_length.")
        random.shuffle(examples)
        return examples

    def epoch(self, block: int) -> int:
        return block

    def left_out(self) -> list[str]:
        return getattr(self.sample, "left_out", list)()


@dataclass(frozen=True)
class Batches:
    nlp: Language
    stream: TreeMixture | Epochs
    batcher: Callable[[Iterable[Example]], Iterable[Batch]]
    seed: int

    def block(self, number: int) -> list[Batch]:
        python_random.seed(f"{self.seed} {number}")  # which spaCy's augmenters draw from
        random = Random(f"{self.seed} {number}")
        batches = list(self.batcher(self.stream.block(self.nlp, number, random)))
        random.shuffle(batches)
        return batches

    def blocks(self, first: int, workers: int = 0) -> Iterator[list[Batch]]:
        """Give the blocks from `first` on. Workers change no result, and keep a GPU busy."""
        if not workers:
            return map(self.block, count(first))
        parser = require_workers_suit(self.nlp)
        loader = DataLoader(
            _DerivedBlocks(self, parser),
            batch_size=None,
            sampler=range(first, sys.maxsize),
            num_workers=workers,
            collate_fn=list,
            multiprocessing_context="fork",
        )
        return ([[parser.example_of(each)] for each in block] for block in loader)


class _DerivedBlocks(Dataset):
    def __init__(self, batches: Batches, parser: ShiftReduceParser) -> None:
        self._batches, self._parser = batches, parser

    def __getitem__(self, number: int) -> list[Derivations]:
        return [self._parser.derive(batch) for batch in self._batches.block(number)]


def require_workers_suit(nlp: Language) -> Any:
    pipes = [pipe for _, pipe in nlp.pipeline]
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    if len(pipes) != 1 or not isinstance(pipes[0], ShiftReduceParser) or not can_fork:
        raise NpcError(
            "Workers prepare batches only for a pipeline of npc_parser alone, and not on Windows. "
            "Leave out --workers."
        )
    return pipes[0]

"""What a trained combiner is given, and what it must be able to do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from torch import Tensor


class Panel(NamedTuple):
    """The members that parsed one sentence: their analyses, after label maps, and weights."""

    analyses: Sequence[Analysis]
    weights: Sequence[float]


class CombinerNetwork(Protocol):
    """The torch module inside an architecture of `npc_combiner`."""

    def loss(self, panels: Sequence[Panel], gold: Sequence[Tree]) -> "Tensor":
        """One number for the batch."""

    def combine(self, panels: Sequence[Panel]) -> list[Tree | None]:
        """A tree with confidences for each sentence, or None to leave it to the vote."""

"""A vector for each word from our own `Bert`: the mean of its pieces'."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_npc.models.bert import Bert, BertShape
from spacy_npc.models.bert_files import adapted_weights, published_bert_of
from spacy_npc.models.pieces import Splitter
from spacy_npc.trees.spelling import plain_spelling

_CASES = 4
# One for special pieces and mere context; then each case, on a word's first piece or a later one.
_MARKS = 1 + 2 * _CASES
# A larger tokenizer, such as a multilingual one, is left out of bundled weights.
_LARGEST_TOKENIZER = 5_000_000


def _case(word: str) -> int:
    """Number a word's case: lower, title, upper or mixed."""
    word = plain_spelling(word)  # or `-LRB-` would differ from `(`
    if word[:1].isupper():
        return 2 if len(word) > 1 and word.isupper() else 1
    return 0 if word == word.lower() else 3


class Layout(NamedTuple):
    """A batch of sentences as windows of pieces that lie end to end."""

    pieces: Tensor  # (pieces,)
    marks: Tensor  # (pieces,)
    owners: Tensor  # (pieces,): each piece's word, or `count` if it belongs to none
    lengths: list[int]  # of the windows
    count: int  # type: ignore[assignment]  # of the words


def mean_by_row(states: Tensor, rows: Tensor, count: int) -> Tensor:
    """Average the states that share a row, for `count` rows. Those of row `count` are dropped."""
    totals = states.new_zeros(count + 1, states.shape[1]).index_add(0, rows, states)
    sizes = torch.bincount(rows, minlength=count)[:count, None].float()
    return totals[:count] / sizes


class BertEncoder(nn.Module):
    """Encodes sentences of words with a `Bert`.

    `origin` says which published model it began with. A `tokenizer` of None is that model's.
    """

    is_transformer = True

    def __init__(
        self,
        *,
        shape: Sequence[Any],
        tokenizer: str | None,
        origin: dict[str, Any],
        adapter_rank: int,
        train_embeddings: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.bert = Bert(BertShape(*shape), marks=_MARKS, rank=adapter_rank, dropout=dropout)
        self.bert.pieces.requires_grad_(train_embeddings and not adapter_rank)
        # Whatever was fetched is saved, so that a saved pipeline needs no download.
        self.saved_sizes = {"tokenizer": tokenizer or published_bert_of(origin).tokenizer()}
        self.splitter = Splitter(self.saved_sizes["tokenizer"])
        self.origin, self.adapter_rank = origin, adapter_rank
        self.width = self.bert.shape.width

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return a vector for each word: (words of all sentences, width)."""
        layout = self.lay_out(sentences, [self.splitter.split(words) for words in sentences])
        states = self.bert(layout.pieces, layout.marks, layout.lengths)
        return mean_by_row(states, layout.owners, layout.count)

    def lay_out(
        self, sentences: Sequence[Sequence[str]], pieces: Sequence[Sequence[list[int]]]
    ) -> Layout:
        """Arrange the sentences for `Bert`, given the pieces of each word of each sentence."""
        *firsts, count = accumulate(map(len, sentences), initial=0)
        windows = [
            window
            for by_word, first in zip(pieces, firsts)
            for window in self.splitter.lay_out(by_word, self.bert.shape.positions, first)
        ]
        numbers, owners = (np.fromiter(chain(*each), np.int64) for each in zip(*windows))
        cases = np.fromiter(map(_case, chain(*sentences)), np.int64)
        is_owned = owners >= 0
        marks = is_owned * (1 + 2 * cases[owners] + (np.diff(owners, prepend=-1) == 0))
        arrays = numbers, marks, np.where(is_owned, owners, count)
        ids, kinds, rows = (torch.from_numpy(a).to(self.bert.pieces.device) for a in arrays)
        return Layout(ids, kinds, rows, [len(window.pieces) for window in windows], count)

    def published_names(self) -> list[str]:
        """List the weights that are still as published, which a bundled file leaves out."""
        frozen = (name for name, each in self.named_parameters() if not each.requires_grad)
        return list(frozen) if self.adapter_rank else []

    def bundled_sizes(self) -> dict[str, Any]:
        """Return the arguments that differ in a bundled file, which relies on published files."""
        files = published_bert_of(self.origin).describe_files()
        sizes = {"origin": {**self.origin, "files": files}}
        is_large = len(self.saved_sizes["tokenizer"]) > _LARGEST_TOKENIZER
        return {**sizes, "tokenizer": None} if is_large else sizes

    def published_weights(self) -> dict[str, Tensor]:
        """Read the weights that a bundled file leaves out."""
        weights = adapted_weights(self.origin, self.bert.shape.positions)
        if self.bert.pieces.is_cpu:
            # They stay mapped from their file, so only the pieces that are met take up memory.
            self.bert.pieces.data = weights["pieces"]
        return {name: weights[name.removeprefix("bert.")] for name in self.published_names()}

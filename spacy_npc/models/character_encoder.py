"""A BERT encoder for text that is written without spaces, which also finds where words start.

The encoder reads a sentence as units: single characters, except that a web address, or a run of
Latin letters or of digits, is one unit. Its lower layers never see where the words start, so a
small classifier on them can learn to tell. The upper layers are told, and give the parser a vector
for each word. Finding the words of raw text therefore costs only the lower layers.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.errors import NpcError
from spacy_npc.kernels.layers import Linear
from spacy_npc.models.batching import batches_by_length
from spacy_npc.models.bert_encoder import BertEncoder, Layout, mean_by_row
from spacy_npc.trees.spelling import plain_spelling

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏＡ-Ｚａ-ｚ"
# Accents, variation selectors, skin tones, and whatever follows an emoji's joiner.
_ATTACHED = "[\u0300-\u036f\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]|\u200d."
_ADDRESS = r"https?://[!-~]*[A-Za-z0-9/]|(?a:[\w.+-]{1,64}@)?(?a:[\w-]{1,64}\.){1,5}[a-z]{2,6}"
_UNIT = re.compile(rf"(?:{_ADDRESS}|[{_LETTERS}]+|[0-9０-９]+|.)(?:{_ATTACHED})*", re.DOTALL)
# The encoder was pretrained on text with these forms.
_FULL_WIDTH = dict(zip(",.;:!?()", "，。；：！？（）"))
_STOPS = frozenset("。！？")
_HIDDEN_WIDTH = 128
_BATCH_UNITS = 800


def units_of(text: str) -> list[str]:
    """Cut text into characters, keeping whole each address and each run of letters or digits."""
    return _UNIT.findall(text) or [text]


def _unescaped(word: str) -> str:
    """Undo a treebank's escapes, such as -LRB-, which are all in ASCII."""
    return plain_spelling(word) if word.isascii() else word


@lru_cache(maxsize=2**14)
def _half_width(unit: str) -> str:
    return plain_spelling(unicodedata.normalize("NFKC", unit))


def _spellings(units: Sequence[str]) -> list[str]:
    """Spell units as the encoder reads them, which is the same for either width of punctuation."""
    plain = [_half_width(unit) for unit in units]
    spelled = []
    for before, unit, after in zip(["", *plain], plain, [*plain[1:], ""]):
        around = before[-1:] + after[:1]
        is_inside = len(around) == 2 and around.isascii() and around.isalnum()
        # As in 3.5, example.org, 1,200 and 10:30.
        is_part = is_inside and (unit == "." or (unit in (",", ":") and around.isdigit()))
        spelled.append(unit if is_part else _FULL_WIDTH.get(unit, unit))
    return spelled


def _sentences(units: Sequence[str]) -> list[Sequence[str]]:
    """Cut units roughly into sentences, as in training: before the first word after each stop."""
    starts, has_stopped = [], True
    for at, unit in enumerate(_spellings(units)):
        if not at or (has_stopped and unit.isalnum()):
            starts.append(at)
            has_stopped = False
        has_stopped |= unit in _STOPS
    return [units[start:end] for start, end in pairwise([*starts, len(units)])]


class _WithLoss(torch.autograd.Function):
    """Passes vectors through, and makes their backward pass minimise a further loss too."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, loss: Tensor) -> Tensor:
        return vectors.view_as(vectors)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.new_ones(())


class CharacterEncoder(BertEncoder):
    """Encodes words from their characters, and learns their boundaries as the parser trains.

    `boundary_layers` is the number of lower layers, from which the boundaries are predicted.
    """

    def __init__(self, *, boundary_layers: int, **settings: Any) -> None:
        super().__init__(**settings)
        if not 0 < boundary_layers <= self.bert.shape.layers:
            raise NpcError(
                f"The encoder's boundary_layers is {boundary_layers}, and it has "
                f"{self.bert.shape.layers} layers. Set it from 1 to that number, or to 0 for none."
            )
        self.boundary_layers = boundary_layers
        self.sides = Linear(self.width, 2 * _HIDDEN_WIDTH)
        self.boundary = nn.Linear(_HIDDEN_WIDTH, 1)
        # For the pieces of no word, those that go on with a word, and those that start one.
        self.start_marks = nn.Parameter(torch.zeros(3, self.width))

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return a vector for each word: (words of all sentences, width)."""
        by_word = [[units_of(_unescaped(word)) for word in words] for words in sentences]
        layout, states = self._read([list(chain(*each)) for each in by_word])
        sizes = [len(units) for units in chain(*by_word)]
        # Each unit's word, and then a row for the pieces that belong to no unit.
        owners = np.repeat(np.arange(len(sizes) + 1), [*sizes, 1])
        kinds = np.append(1 + np.diff(owners[:-1], prepend=-1), 0)
        words, marks = (torch.from_numpy(each).to(states.device) for each in (owners, kinds))
        marked = states + functional.embedding(marks[layout.owners], self.start_marks)
        upper = self.bert.transform(marked, layout.lengths, slice(self.boundary_layers, None))
        vectors = mean_by_row(upper, words[layout.owners], len(sizes))
        if not self.training:
            return vectors
        logits = self._start_logits(layout, states, [sum(map(len, each)) for each in by_word])
        loss = functional.binary_cross_entropy_with_logits(logits, (marks[:-1] == 2).float())
        return _WithLoss.apply(vectors, loss)

    def word_starts(self, passages: Sequence[Sequence[str]]) -> list[list[bool]]:
        """Predict whether each unit of each passage starts a word."""
        by_passage = [_sentences(units) for units in passages]
        sentences = list(chain(*by_passage))
        found: dict[int, list[bool]] = {}
        for indices in batches_by_length(map(len, sentences), _BATCH_UNITS):
            batch = [sentences[index] for index in indices]
            lengths = list(map(len, batch))
            starts = (self._start_logits(*self._read(batch), lengths) > 0).split(lengths)
            found |= {index: [True, *each[1:].tolist()] for index, each in zip(indices, starts)}
        in_order = (found[index] for index in range(len(sentences)))
        return [list(chain(*islice(in_order, len(each)))) for each in by_passage]

    def _read(self, sentences: Sequence[Sequence[str]]) -> tuple[Layout, Tensor]:
        """Run the lower layers over sentences of units."""
        spelled = [_spellings(units) for units in sentences]
        # Chinese BERT's vocabulary has no capitals. The layout's marks tell it of those.
        pieces = [[self.splitter.split_text(unit.lower()) for unit in each] for each in spelled]
        layout = self.lay_out(spelled, pieces)
        embedded = self.bert.embed(layout.pieces, layout.marks, layout.lengths)
        return layout, self.bert.transform(embedded, layout.lengths, slice(self.boundary_layers))

    def _start_logits(self, layout: Layout, states: Tensor, lengths: Sequence[int]) -> Tensor:
        """Score each unit as a word's start, from its own state and the previous unit's."""
        units = mean_by_row(states, layout.owners, layout.count)
        own, as_previous = self.sides(units).chunk(2, dim=1)
        has_previous = own.new_ones(len(own), 1)
        has_previous[np.cumsum([0, *lengths[:-1]]).tolist()] = 0
        hidden = functional.relu(own + has_previous * as_previous.roll(1, dims=0))
        return self.boundary(hidden)[:, 0].float()

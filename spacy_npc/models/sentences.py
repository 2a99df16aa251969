"""The network that finds where sentences start, from a text's words, spaces and line breaks.

It reads *units*, which do not depend on any tokenizer: runs of letters, of digits or of one mark,
and single Chinese characters.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from thinc.api import Model
from torch import Tensor, nn

from spacy_npc.kernels.layers import Linear
from spacy_npc.models.torch_layer import shim_of, torch_layer
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_encoder import WordEncoder

# What stands before a unit.
START, NOTHING, SPACE, LINE_BREAK, BLANK_LINE = 0, 1, 2, 4, 5  # as the weights know them

_LETTERS = r"(?:[^\W\d_²\u2e80-\u9fff][\u0300-\u036f\xad]*)+"
_BREAK = r"(?:[-‐]|(?<=\xad))(?:[ \t\r]*\n){1,2}[ \t]*(?=[a-z])"
_UNIT = re.compile(
    rf"""(\s*)({_LETTERS}(?:{_BREAK}{_LETTERS})?  # a word, perhaps broken
    | \d+ | (?<=\w)['’](?i:[sdmt]|re|ve|ll)\b | -[LR][RSC]B- | [!?]+ | (\W)\3* | \S)""",
    re.VERBOSE,
)
_LINE = re.compile(r"([^\S\n]*)(\S+)(?:.*\S)?")
_EMOJI = re.compile("[\u2600-\u27bf\u2b50\ufe0f\u200d\U0001f000-\U0001faff]")
_SUPERSCRIPT = re.compile("[¹³⁰⁴-⁹]")
_NEARBY_LINES = 3
_WINDOW, _CONTEXT = 256, 32  # in units
_FEATURES, _VALUES = 6, 16
# The encoder reads all quotes alike.
_SIDES = dict.fromkeys("“‘«‹", 1) | dict.fromkeys("”’»›", 2)


class Reading(NamedTuple):
    """A text as the network reads it."""

    units: list[str]
    offsets: np.ndarray  # of each unit's first character
    # (units, 6): the gap before a unit, a quote's side and, at a line's start, `_line_shapes`
    layout: np.ndarray

    def part(self, start: int, end: int) -> "Reading":
        return Reading(self.units[start:end], self.offsets[start:end], self.layout[start:end])


class Window(NamedTuple):
    """A part of a reading, with the place in it and in the text of the units that it decides."""

    seen: Reading
    in_window: slice
    in_text: slice


def windows(reading: Reading) -> Iterator[Window]:
    """Divide a reading into parts that overlap, which bounds memory and lets them run together."""
    for start in range(0, len(reading.units), _WINDOW):
        first, end = max(start - _CONTEXT, 0), min(start + _WINDOW, len(reading.units))
        seen = reading.part(first, end + _CONTEXT)
        yield Window(seen, slice(start - first, end - first), slice(start, end))


def read(text: str) -> Reading:
    """Cut a text into units, and describe the layout at each."""
    plain = _SUPERSCRIPT.sub("²", _EMOJI.sub("☺", text.rstrip()))
    gaps, units, _ = zip(*_UNIT.findall(plain)) if plain else ((), (), ())
    sizes = np.fromiter(map(len, chain.from_iterable(zip(gaps, units))), np.int64)
    offsets = sizes.cumsum()[::2]
    layout = np.zeros((len(units), _FEATURES), np.int64)
    layout[1:, 0] = list(map(_kind_of_gap, gaps[1:]))
    layout[:, 1] = list(map(_SIDES.get, units, repeat(0)))
    if len(at_line := np.flatnonzero(layout[:, 0] >= LINE_BREAK)):
        shapes = _line_shapes(plain)
        layout[at_line, 2:] = [shapes[offset] for offset in offsets[at_line].tolist()]
    return Reading(list(units), offsets, layout)


@lru_cache(maxsize=256)
def _kind_of_gap(gap: str) -> int:
    if breaks := gap.count("\n"):
        return LINE_BREAK if breaks == 1 else BLANK_LINE
    # A wide gap counts as one space, since justified text has such gaps between any two words.
    return SPACE if gap else NOTHING


def _line_shapes(text: str) -> dict[int, list[int]]:
    """Give, by the offset of each line's first unit, the signs that the line above was wrapped.

    They are how far that line would reach with the next word, against the longest line nearby; its
    length; how many lines nearby are about full; and the change of indent.
    """
    lines = list(_LINE.finditer(text))
    lengths = [len(unicodedata.normalize("NFC", line[0])) for line in lines]
    shapes = {}
    for rank, (above, line) in enumerate(pairwise(lines)):
        nearby = lengths[max(rank - _NEARBY_LINES, 0) : rank + _NEARBY_LINES + 1]
        length, width = lengths[rank], max(nearby)
        reach = (length + 1 + min(len(line[2]), width // 4)) / width
        full = sum(each > 0.8 * width for each in nearby)
        indent = np.sign(len(line[1]) - len(above[1]))
        shape = min(int(10 * reach), 11), min(int(length**0.5), 14), full, indent + 1
        shapes[line.start(2)] = [value + 1 for value in shape]
    return shapes


class SentenceNetwork(nn.Module):
    """A bidirectional LSTM over units. A score over 0 says that a unit starts a sentence."""

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.encoder = WordEncoder(**settings)
        width = settings["word_width"] + settings["spelling_width"]
        self.layout = nn.EmbeddingBag(_FEATURES * _VALUES, width, mode="sum")
        nn.init.normal_(self.layout.weight, std=0.04)
        self.output = nn.Sequential(Linear(self.encoder.width, 64), nn.ReLU(), Linear(64, 1))

    def forward(self, readings: Sequence[Reading]) -> Tensor:
        """Score the units of all the readings, none of which may be empty: (units,)."""
        rows = np.concatenate([each.layout for each in readings]) + _VALUES * np.arange(_FEATURES)
        layout = self.layout(torch.from_numpy(rows).to(self.layout.weight.device))
        return self.output(self.encoder([each.units for each in readings], layout))[:, 0]


def build_sentence_model(
    *,
    word_width: int = 96,
    spelling_width: int = 32,
    lstm_width: int = 128,
    depth: int = 2,
    max_words: int = 36000,
    max_spellings: int = 8000,
    dropout: float = 0.15,
    word_dropout: float = 4.0,
) -> Model:
    """Build `spacy_npc.SentenceModel.v1`, which is initialised on units and scores `Reading`s.

    The arguments are those of `spacy_npc.WordEncoder.v1`. They are saved with the weights, so a
    model that is loaded has the sizes that it was trained with.
    """
    sizes = {"word_width": word_width, "spelling_width": spelling_width, "lstm_width": lstm_width}
    sizes |= {"depth": depth}
    network = partial(SentenceNetwork, dropout=dropout, word_dropout=word_dropout)
    limits = {"max_words": max_words, "max_spellings": max_spellings}
    return torch_layer("sentences", network, init=partial(_initialize, sizes, limits))


def _initialize(sizes: dict, limits: dict, model: Model, X: Sequence[str], Y: Any = None) -> None:
    shim_of(model).build(**sizes, **count_vocabulary(X, **limits))

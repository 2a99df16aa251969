"""From sentences' candidates to the tensors that the network reads."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from spacy_npc.combiner.sequence.states import Symbols, Writer
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Tree

_MOST_BRACKETS = 5
_REPEATS = re.compile(r"(.)\1\1+")


class Source(NamedTuple):
    """One member's linearised trees."""

    symbols: Tensor  # (sentences, symbols)
    positions: Tensor  # (sentences, symbols): the words that come before each
    lengths: Tensor  # (sentences,)


class Batch(NamedTuple):
    writers: list[Writer]
    sources: list[Source]
    spellings: Tensor  # (sentences, words, spellings), the word itself first
    marks: Tensor  # (sentences, words, marks): what the candidates say at each word
    lengths: Tensor  # (sentences,)


@lru_cache(maxsize=2**16)
def spellings(word: str) -> tuple[str, ...]:
    """List the word, its two affixes and its shape, each behind a letter that marks its kind."""
    plain = plain_spelling(word)
    lower = re.sub(r"\d", "0", plain.lower())
    shape = "".join("X" if c.isupper() else "x" if c.isalpha() else c for c in plain[:20])
    shape = _REPEATS.sub(r"\1\1", re.sub(r"\d", "0", shape))
    return f"w{lower}", f"p{lower[:3]}", f"s{lower[-3:]}", f"h{shape}"


def frequent_spellings(words: Iterable[str]) -> list[str]:
    """List the spellings seen more than once, so that training meets unknown words too."""
    counts = Counter(spelling for word in words for spelling in spellings(word))
    return sorted(spelling for spelling, count in counts.items() if count > 1)


def mark_sizes(symbols: Symbols, candidates: int) -> list[int]:
    """Count the values that each of a word's marks takes."""
    labels = len(symbols.labels) + 1
    return [len(symbols.tags), *[labels] * 4, *[_MOST_BRACKETS + 1] * 2] * candidates


def _marks(writer: Writer) -> list[list[int]]:
    none = len(writer.symbols.labels)
    rows: list[list[int]] = [[] for _ in range(writer.length)]
    for outline in writer.outlines:
        for position, row in enumerate(rows):
            opening, closing = outline.opening[position], outline.closing[position + 1]
            row += (
                outline.tags[position],
                opening[0][0] if opening else none,
                opening[-1][0] if opening else none,
                closing[0] if closing else none,
                outline.across[position][0],
                min(len(opening), _MOST_BRACKETS),
                min(len(closing), _MOST_BRACKETS),
            )
    return rows


def pad(rows: Sequence[Sequence], value: int = 0) -> Tensor:
    tensors = [torch.from_numpy(np.array(row, dtype=np.int64)) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=value)


def make_batch(
    sentences: Sequence[Sequence[Tree]],
    symbols: Symbols,
    vocabulary: dict[str, int],
    device: torch.device,
) -> Batch:
    """Turn one tree from each member into tensors. Spellings outside `vocabulary` get 0."""
    writers = [Writer(candidates, symbols) for candidates in sentences]
    sources = []
    for trees in zip(*sentences):
        sequences = [symbols.linearise(tree) for tree in trees]
        padded = pad(sequences, symbols.start).to(device)
        is_word = (padded < symbols.first_opening).long()
        lengths = torch.tensor([len(sequence) for sequence in sequences], device=device)
        sources.append(Source(padded, is_word.cumsum(1) - is_word, lengths))
    spelled = [
        [[vocabulary.get(spelling, 0) for spelling in spellings(word)] for word in trees[0].words]
        for trees in sentences
    ]
    return Batch(
        writers,
        sources,
        pad(spelled).to(device),
        pad([_marks(writer) for writer in writers]).to(device),
        torch.tensor([writer.length for writer in writers], device=device),
    )

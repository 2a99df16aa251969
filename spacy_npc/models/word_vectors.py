"""Look words up in a pipeline's vectors."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from spacy.vocab import Vocab
from thinc.api import to_numpy

from spacy_npc.models.vocabulary import vector_keys


def words_with_vectors(vocab: Vocab, forms: Iterable[str], most: int) -> list[str]:
    """List the first `most` words that have vectors, which are usually the commonest.

    A floret table lists no words, and has a vector for anything, so for that `forms` are used.
    """
    if not vocab.vectors_length:
        return []
    if vocab.vectors.mode != "floret":
        forms = (vocab.strings[key] for key in vocab.vectors.key2row if key in vocab.strings)
    return list(islice(forms, most))


def unit_vectors(vocab: Vocab, words: Sequence[str]) -> np.ndarray:
    """Give each word's vector scaled to length 1, or zeros for a word without one."""
    table = vocab.vectors
    if table.mode == "floret":
        vectors = table.get_batch(words)
    else:
        rows = np.array([_row(vocab, word) for word in words])
        vectors = table.data[rows]
        vectors[rows < 0] = 0
    vectors = to_numpy(vectors).astype(np.float32, copy=False)
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-8)[:, None]


def _row(vocab: Vocab, word: str) -> int:
    known, strings = vocab.vectors.key2row, vocab.strings
    for key in vector_keys(word):
        if (row := known.get(strings[key])) is not None:
            return row
    return -1

"""Number words and their spellings for embedding tables, and look up their word vectors."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice
from typing import Any

import numpy as np
from spacy.vocab import Vocab
from thinc.api import to_numpy

from spacy_npc.trees.spelling import plain_spelling

UNKNOWN = 0
_AFFIX_LENGTHS = (1, 2, 3, 4)
_DIGIT = re.compile(r"\d")
_CACHE_LIMIT = 100_000


def word_form(word: str) -> str:
    return _DIGIT.sub("0", plain_spelling(word).lower())


@lru_cache(maxsize=2**16)
def vector_key(word: str) -> str:
    """Spell a word as our word vectors do. They keep its case, which the paper's parser needs."""
    return _DIGIT.sub("0", plain_spelling(word)) or "_"


def vector_keys(word: str) -> Iterator[str]:
    """Yield the spellings under which to look for a word's vector, the best first."""
    yield word
    yield (key := vector_key(word))
    yield key.lower()
    yield from rare_word_keys(key)


def rare_word_keys(word: str) -> list[str]:
    """List the keys that stand for a word without a vector, from the most specific."""
    shape = _shape(word)[:4]
    return [f"<{shape}|{word[-2:].lower()}>", f"<{shape}>", "<rare>"]


def _shape(word: str) -> str:
    """Give a word's shape, such as "Xxx" or "00.0", with each run cut to two characters."""
    plain = plain_spelling(word)
    if len(plain) > 2 and plain.isascii() and plain.isalpha() and plain[1:].islower():
        return "Xxx" if plain[0].isupper() else "xx"  # most words, at a tenth of the cost
    classes = (
        "X" if char.isupper() else "x" if char.isalpha() else "0" if char.isdigit() else char
        for char in plain
    )
    return "".join(kind * min(len(list(run)), 2) for kind, run in groupby(classes))


def spelling_features(word: str) -> list[str]:
    """List a word's shape, and its prefixes and suffixes of 1 to 4 characters."""
    form = word_form(word)
    return [
        f"={_shape(word)[:8]}",
        *(f"^{form[:length]}" for length in _AFFIX_LENGTHS),
        *(f"${form[-length:]}" for length in _AFFIX_LENGTHS),
    ]


def count_vocabulary(words: Iterable[str], *, max_words: int, max_spellings: int) -> dict[str, Any]:
    """Find the commonest forms and spelling features, as JSON data for `Vocabulary`."""
    forms: Counter[str] = Counter()
    spellings: Counter[str] = Counter()
    for word, count in Counter(words).items():
        forms[word_form(word)] += count
        # By type, since spelling matters most for the words that were never seen.
        spellings.update(spelling_features(word))
    return {
        "forms": dict(forms.most_common(max_words)),
        "spellings": [feature for feature, _ in spellings.most_common(max_spellings)],
    }


class Vocabulary:
    def __init__(
        self, forms: dict[str, int], spellings: Sequence[str], vector_words: Sequence[str]
    ) -> None:
        self.form_counts = [0, *forms.values()]
        self.spelling_count = len(spellings) + 1
        self._forms = {form: number for number, form in enumerate(forms, 1)}
        self._spellings = {feature: number for number, feature in enumerate(spellings, 1)}
        self._vectors = {word: number for number, word in enumerate(vector_words, 1)}
        self._cache: dict[str, bytes] = {}

    def encode(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        """Give a row for each word: the numbers of its form, vector and spelling features."""
        cached = self._cache.get
        rows = [cached(word) or self._row(word) for words in sentences for word in words]
        return np.frombuffer(b"".join(rows), dtype=np.int32).reshape(len(rows), -1).astype(np.int64)

    def knows(self, word: str) -> bool:
        return word_form(word) in self._forms

    def _row(self, word: str) -> bytes:
        if len(self._cache) >= _CACHE_LIMIT:
            self._cache.clear()
        vector = next(filter(None, map(self._vectors.get, vector_keys(word))), UNKNOWN)
        numbers = [self._forms.get(word_form(word), UNKNOWN), vector]
        numbers += [self._spellings.get(feature, UNKNOWN) for feature in spelling_features(word)]
        row = self._cache[word] = np.array(numbers, dtype=np.int32).tobytes()
        return row


def survey_words(
    words: Iterable[str], vocab: Vocab, *, max_vectors: int, **limits: int
) -> dict[str, Any]:
    """Give a `WordEncoder` its sizes: `count_vocabulary`'s, and the words whose vectors it keeps.

    Those are the first that have vectors, which are usually the commonest. A floret table lists no
    words, and has a vector for anything, so there they are the training words.
    """
    sizes = count_vocabulary(words, **limits)
    listed = (vocab.strings[key] for key in vocab.vectors.key2row if key in vocab.strings)
    forms = sizes["forms"] if vocab.vectors.mode == "floret" else listed
    known = list(islice(forms, max_vectors if vocab.vectors_length else 0))
    return sizes | {"vector_words": known, "vector_width": vocab.vectors_length}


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

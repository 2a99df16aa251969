"""Word vectors: word2vec's from unlabelled text, or a transformer's."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.vectors import Vectors
from spacy.vocab import Vocab

from spacy_npc.doc.sentences import sentences_of
from spacy_npc.errors import NpcError
from spacy_npc.models.transformer import require_transformers
from spacy_npc.models.vocabulary import rare_word_keys, vector_key

# The occurrences that a class of rare words needs to get a vector.
_CLASS_COUNT = 30
# About the most lines of each kind that `_write_contexts` gives one word.
_NEIGHBOUR_LINES, _SPELLING_LINES = 2000, 10


def _write_tokens(docs: Iterable[Doc], folder: Path, min_count: int) -> Path:
    """A sentence a line. Rare words give way to their class, so that unknown ones have a vector."""
    words, tokens, counts = folder / "words", folder / "tokens", Counter[str]()
    with words.open("w", encoding="utf-8") as stream:
        for sentence in (each for doc in docs for each in sentences_of(doc)):
            counts.update(keys := list(map(vector_key, sentence.words)))
            print(*keys, file=stream)
    rare = {word: rare_word_keys(word) for word, count in counts.items() if count < min_count}
    sizes = Counter(key for word, keys in rare.items() for key in keys * counts[word])
    classes = {
        word: next((key for key in keys if sizes[key] >= _CLASS_COUNT), keys[-1])
        for word, keys in rare.items()
    }
    with words.open(encoding="utf-8") as lines, tokens.open("w", encoding="utf-8") as stream:
        for line in lines:
            print(*(classes.get(word, word) for word in line.split()), file=stream)
    return tokens


def _write_contexts(tokens: Path) -> Path:
    """Lines of a word between two contexts, which tell its left from its right as word2vec's own
    window does not. Contexts begin with control characters, which no key has."""
    contexts, random = tokens.with_name("contexts"), Random(0)
    with tokens.open(encoding="utf-8") as lines:
        counts = Counter(word for line in lines for word in line.split())
    with tokens.open(encoding="utf-8") as lines, contexts.open("w", encoding="utf-8") as stream:
        for words in map(str.split, lines):
            for before, word, after in zip(["", *words], words, [*words[1:], ""]):
                draw = random.random() * counts[word]
                if draw < _NEIGHBOUR_LINES:
                    stream.write(f"\1{before} {word} \2{after}\n")
                if draw < _SPELLING_LINES and not word.startswith("<"):
                    ending, shape = word[-random.randint(1, 3) :], rare_word_keys(word)[1]
                    stream.write(f"\3{ending} {word} \4{shape}\n")
    return contexts


def _skip_grams(lines: Path, *, epochs: int, **settings: int) -> Any:
    from gensim.models import Word2Vec

    model = Word2Vec(sg=1, sample=0, **settings)
    model.build_vocab(corpus_file=str(lines))
    if not len(model.wv):
        raise NpcError("The text has too few words to train vectors on. Give more.")
    model.train(corpus_file=str(lines), total_words=model.corpus_total_words, epochs=epochs)
    return model.wv


def train_vectors(
    docs: Iterable[Doc],
    vocab: Vocab,
    *,
    width: int,
    epochs: int,
    min_count: int,
    sided: bool,
    threads: int,
) -> None:
    """Give `vocab` skip-gram vectors. A narrow window that keeps the function words groups words by
    their syntax. If `sided`, the second half of each comes from `_write_contexts`."""
    if not find_spec("gensim"):
        raise NpcError(
            "Training vectors needs gensim. Install spacy_npc with the extra: "
            'pip install ".[vectors]"'
        )
    train = partial(_skip_grams, epochs=epochs, min_count=min_count, workers=threads)
    with tempfile.TemporaryDirectory() as folder:
        tokens = _write_tokens(docs, Path(folder), min_count)
        parts = [train(tokens, vector_size=width - width // 2 if sided else width, window=2)]
        if sided:
            parts.append(train(_write_contexts(tokens), vector_size=width // 2, window=1))
    words = [word for word in parts[0].index_to_key if word in parts[-1]]
    centred = (part[words] - part[words].mean(axis=0) for part in parts)
    units = [part / (np.linalg.norm(part, axis=1, keepdims=True) + 1e-8) for part in centred]
    _set_vectors(vocab, words, np.hstack(units))


def take_transformer_vectors(name: str, vocab: Vocab) -> None:
    require_transformers()
    from spacy_npc.models.transformer import load_word_embeddings

    words, embeddings = load_word_embeddings(name)
    if not words:
        raise NpcError(f"'{name}' has no whole words among its pieces. Name another transformer.")
    _set_vectors(vocab, words, embeddings.numpy() - embeddings.numpy().mean(axis=0))


def _set_vectors(vocab: Vocab, words: list[str], vectors: np.ndarray) -> None:
    keys = [vocab.strings.add(word) for word in words]
    vocab.vectors = Vectors(strings=vocab.strings, data=vectors, keys=keys)

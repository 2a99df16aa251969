"""Word vectors: word2vec's from unlabelled text, or a transformer's."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from spacy.tokens import Doc
from spacy.vectors import Vectors
from spacy.vocab import Vocab

from spacy_npc.errors import NpcError
from spacy_npc.parser.vocabulary import rare_word_keys, vector_key
from spacy_npc.pipeline.sentences import sentences_of
from spacy_npc.pipeline.transformer_architecture import require_transformers

# The occurrences that a class of rare words needs to get a vector.
_CLASS_COUNT = 30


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


def train_vectors(
    docs: Iterable[Doc], vocab: Vocab, *, width: int, epochs: int, min_count: int, workers: int
) -> None:
    """Give `vocab` skip-gram vectors. A narrow window that keeps the function words groups words by
    their syntax."""
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise NpcError(
            "Training vectors needs gensim. Install spacy_npc with the extra: "
            'pip install ".[vectors]"'
        ) from None
    with tempfile.TemporaryDirectory() as folder:
        tokens = _write_tokens(docs, Path(folder), min_count)
        model = Word2Vec(
            vector_size=width, sg=1, window=2, sample=0, min_count=min_count, workers=workers
        )
        model.build_vocab(corpus_file=str(tokens))
        if not len(model.wv):
            raise NpcError("The text has too few words to train vectors on. Give more.")
        model.train(corpus_file=str(tokens), total_words=model.corpus_total_words, epochs=epochs)
    _set_centred(vocab, model.wv.index_to_key, model.wv.vectors)


def take_transformer_vectors(name: str, vocab: Vocab) -> None:
    require_transformers()
    from spacy_npc.parser.transformer import load_word_embeddings

    words, embeddings = load_word_embeddings(name)
    if not words:
        raise NpcError(f"'{name}' has no whole words among its pieces. Name another transformer.")
    _set_centred(vocab, words, embeddings.numpy())


def _set_centred(vocab: Vocab, words: list[str], vectors: np.ndarray) -> None:
    keys = [vocab.strings.add(word) for word in words]
    vocab.vectors = Vectors(strings=vocab.strings, data=vectors - vectors.mean(axis=0), keys=keys)

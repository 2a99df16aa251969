"""word2vec vectors from unlabelled text."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from spacy.tokens import Doc
from spacy.vectors import Vectors
from spacy.vocab import Vocab

from spacy_npc.errors import NpcError
from spacy_npc.parser.vocabulary import vector_key
from spacy_npc.pipeline.sentences import sentences_of


def train_vectors(
    docs: Iterable[Doc], vocab: Vocab, *, width: int, epochs: int, min_count: int, workers: int
) -> None:
    """Give `vocab` skip-gram vectors. The window is narrow, which groups words by their syntax."""
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise NpcError(
            "Training vectors needs gensim. Install spacy_npc with the extra: "
            'pip install ".[vectors]"'
        ) from None
    with tempfile.TemporaryDirectory() as folder:
        tokens = Path(folder, "tokens.txt")
        with tokens.open("w", encoding="utf-8") as stream:
            for doc in docs:
                stream.writelines(
                    " ".join(map(vector_key, each.words)) + "\n" for each in sentences_of(doc)
                )
        model = Word2Vec(vector_size=width, sg=1, window=2, min_count=min_count, workers=workers)
        model.build_vocab(corpus_file=str(tokens))
        if not len(model.wv):
            raise NpcError(
                f"No word occurs {min_count} times in the text. Give more, or lower --min-count."
            )
        model.train(corpus_file=str(tokens), total_words=model.corpus_total_words, epochs=epochs)
    keys = [vocab.strings.add(word) for word in model.wv.index_to_key]
    centred = model.wv.vectors - model.wv.vectors.mean(axis=0)
    vocab.vectors = Vectors(strings=vocab.strings, data=centred, keys=keys)

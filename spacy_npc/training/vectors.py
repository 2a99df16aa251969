"""Word vectors: word2vec's from unlabelled text, or a transformer's."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from spacy.vectors import Vectors

from spacy_npc.batch.outputs import Tally
from spacy_npc.batch.reading import Inputs
from spacy_npc.batch.text import cut
from spacy_npc.components.loading import blank_pipeline
from spacy_npc.corpora.corpus import part_path, read_corpus
from spacy_npc.doc.sentences import sentences_of
from spacy_npc.doc.words import tokenise
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum
from spacy_npc.models.transformer import load_word_embeddings, require_transformers
from spacy_npc.models.vocabulary import rare_word_keys, vector_key
from spacy_npc.training.resuming import digest, finished_meta, save_finished
from spacy_npc.trees.reading import read_trees

# The occurrences that a class of rare words needs to get a vector.
_CLASS_COUNT = 30
# About the most lines of each kind that `_write_contexts` gives one word.
_NEIGHBOUR_LINES, _SPELLING_LINES = 2000, 10


class Settings(NamedTuple):
    """If `sided`, the second half of each vector comes from `_write_contexts`."""

    lang: str = "en"
    width: int = 300
    epochs: int = 5
    min_count: int = 3
    sided: bool = True
    encoding: str | None = None


def _sentences(
    texts: list[Path], trees: list[Path], settings: Settings, tally: Tally
) -> Iterator[Sequence[str]]:
    nlp = blank_pipeline(settings.lang)
    yield from (tree.words for file in trees for tree in read_trees(file))
    for record in Inputs(texts, tally.skip, encoding=settings.encoding, line_is_paragraph=True):
        if not isinstance(record.content, str):
            raise NpcError(f"{record.place} is not raw text. Give text, a paragraph a line.")
        for piece in cut(record.content):
            yield from (sentence.words for sentence in sentences_of(tokenise(nlp, piece)))
        tally.advance(1, record.place)
    tally.require_results()


def _write_tokens(sentences: Iterable[Sequence[str]], folder: Path, min_count: int) -> Path:
    """A sentence a line. Rare words give way to their class, so that unknown ones have a vector."""
    words, tokens, counts = folder / "words", folder / "tokens", Counter[str]()
    with words.open("w", encoding="utf-8") as stream:
        for sentence in sentences:
            counts.update(keys := list(map(vector_key, sentence)))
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
    texts: list[Path],
    corpus: Path | None,
    output: Path,
    settings: Settings,
    tally: Tally,
    *,
    threads: int = 1,
    restart: bool = False,
) -> int:
    """Save a pipeline with skip-gram vectors of the texts and of a corpus, and count them.

    A narrow window that keeps the function words groups words by their syntax.
    """
    parts = read_corpus(corpus).parts if corpus else ()
    trees = [part_path(corpus, part) for part in ("train", "extra") if corpus and part in parts]
    recipe = digest(settings, checksum([*texts, *trees]))
    if meta := finished_meta(output, recipe, restart):
        return meta["vectors"]["vectors"]
    if not find_spec("gensim"):
        raise NpcError(
            "Training vectors needs gensim. Install spacy_npc with the extra: "
            'pip install ".[vectors]"'
        )
    lang, width, epochs, min_count, sided, _ = settings
    train = partial(_skip_grams, epochs=epochs, min_count=min_count, workers=threads)
    with tempfile.TemporaryDirectory() as folder:
        tokens = _write_tokens(_sentences(texts, trees, settings, tally), Path(folder), min_count)
        halves = [train(tokens, vector_size=width - width // 2 if sided else width, window=2)]
        if sided:
            halves.append(train(_write_contexts(tokens), vector_size=width // 2, window=1))
    words = [word for word in halves[0].index_to_key if word in halves[-1]]
    centred = (half[words] - half[words].mean(axis=0) for half in halves)
    units = [half / (np.linalg.norm(half, axis=1, keepdims=True) + 1e-8) for half in centred]
    return _save(lang, words, np.hstack(units), output, recipe)


def take_transformer_vectors(name: str, lang: str, output: Path, *, restart: bool = False) -> int:
    """Save a pipeline whose vectors are a transformer's embeddings of words, and count them."""
    recipe = digest(name, lang)
    if meta := finished_meta(output, recipe, restart):
        return meta["vectors"]["vectors"]
    require_transformers()
    words, embeddings = load_word_embeddings(name)
    if not words:
        raise NpcError(f"'{name}' has no whole words among its pieces. Name another transformer.")
    return _save(lang, words, embeddings.numpy() - embeddings.numpy().mean(axis=0), output, recipe)


def _save(lang: str, words: list[str], vectors: np.ndarray, output: Path, recipe: str) -> int:
    nlp = blank_pipeline(lang)
    keys = [nlp.vocab.strings.add(word) for word in words]
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=vectors, keys=keys)
    save_finished(nlp, output, recipe)
    return len(keys)

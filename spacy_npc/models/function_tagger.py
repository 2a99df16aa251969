"""The function tagger's Thinc architecture: from trees to a row of scores for each phrase."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from spacy.vocab import Vocab
from thinc.api import Model

from spacy_npc.models.torch_layer import shim_of, torch_layer
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_vectors import unit_vectors, words_with_vectors
from spacy_npc.trees.functions import functions_of, split_label
from spacy_npc.trees.heads import HeadRules
from spacy_npc.trees.tree import Tree


class Sample(NamedTuple):
    """What the model is initialised on."""

    golds: Sequence[Tree]
    vocab: Vocab
    head_rules: HeadRules


def build_function_tagger(
    *,
    word_width: int = 64,
    spelling_width: int = 32,
    hidden_width: int = 192,
    depth: int = 2,
    lstm_width: int = 64,
    max_words: int = 6000,
    max_spellings: int = 4000,
    max_vectors: int = 30000,
    dropout: float = 0.25,
    word_dropout: float = 1.0,
) -> Model:
    """Build `spacy_npc.FunctionTagger.v1`, which scores function tags for each phrase of a tree.

    Args:
        word_width, spelling_width: The widths of a word's embedding and of its spelling's.
        hidden_width, depth: The width and number of the layers that join neighbouring phrases.
        lstm_width: The width of each direction of the LSTM over the words, or 0 for none.
        max_words, max_spellings, max_vectors: How many words, prefixes and suffixes, and
            pretrained vectors the model keeps.
        dropout: The share of units that are dropped in training.
        word_dropout: In training, a word seen this many times is hidden half of the time.
    """
    from spacy_npc.models.function_network import FunctionNetwork

    shape: dict[str, Any] = {
        "word_width": word_width,
        "spelling_width": spelling_width,
        "hidden_width": hidden_width,
        "depth": depth,
    }
    return torch_layer(
        "function_tagger",
        partial(FunctionNetwork, **shape, dropout=dropout, word_dropout=word_dropout),
        init=partial(
            _initialize,
            lstm_width=lstm_width,
            max_vectors=max_vectors,
            max_words=max_words,
            max_spellings=max_spellings,
        ),
        attrs={"shape": shape},
    )


def _initialize(
    model: Model, X: Sample, Y: Any = None, *, lstm_width: int, max_vectors: int, **limits: int
) -> None:
    golds, vocab, head_rules = X
    sizes = count_vocabulary((word for tree in golds for word in tree.words), **limits)
    known = words_with_vectors(vocab, sizes["forms"], max_vectors)
    names = {name for tree in golds for name in (*tree.tags, *(each[0] for each in tree.brackets))}
    # One choice for each set of tags, in the order that the treebank writes it most often.
    choices: dict[frozenset[str], list[str]] = {frozenset(): []}
    for tags, _ in Counter(tags for tree in golds for tags in functions_of(tree)).most_common():
        choices.setdefault(frozenset(tags), list(tags))
    shim = shim_of(model)
    shim.build(
        **sizes,
        lstm_width=lstm_width,
        vector_words=known,
        vector_width=vocab.vectors_length,
        symbols=sorted({split_label(name)[0] for name in names}),
        choices=list(choices.values()),
        head_rules=head_rules.to_lines(),
    )
    if known:
        # Rounded, so that they are saved in 16 bits.
        vectors = torch.from_numpy(unit_vectors(vocab, known)).half()
        shim.module.encoder.pretrained.table[1:] = vectors

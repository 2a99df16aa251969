"""The paper's parser as a Thinc architecture, over the pipeline's word vectors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from spacy.vocab import Vocab
from thinc.api import Model

from spacy_npc.errors import NpcError
from spacy_npc.models.shift_reduce import ParserInput
from spacy_npc.models.torch_layer import shim_of, torch_layer
from spacy_npc.models.vocabulary import unit_vectors
from spacy_npc.parser.actions import Actions
from spacy_npc.parser.feed_forward import UNIT_GROUPS, FeedForwardScorer, commonest_affixes

# Few enough for the rows of a batch's new word types to stay in the processor's cache.
_BATCH_WORDS = 2000


def build_feed_forward_parser(
    *,
    hidden_width: int = 300,
    max_affixes: int = 12000,
    dropout: float = 0.0,
    test_scale: float = 1.0,
    rate_factor: float = 0.1,
    without: Sequence[str] = (),
) -> Model:
    """Build the parser of Wang, Mi and Xue (2015), which needs a pipeline with word vectors.

    `max_affixes` limits the prefixes and suffixes that it knows. `test_scale` multiplies the hidden
    layer in prediction, `rate_factor` multiplies the learning rate, and `without` names groups of
    input features to leave out, for ablations.
    """
    if unknown := [group for group in without if group not in UNIT_GROUPS]:
        raise NpcError(
            f"The parser has no group of units {unknown[0]!r}. In `without`, list some of "
            f"{', '.join(UNIT_GROUPS)}."
        )
    network = partial(
        FeedForwardScorer,
        hidden_width=hidden_width,
        dropout=dropout,
        test_scale=test_scale,
        without=tuple(without),
    )
    return Model(
        "feed_forward_parser",
        _score,
        init=partial(_init, max_affixes=max_affixes),
        layers=[torch_layer("feed_forward_scorer", network, rate_factor=rate_factor)],
        attrs={"batch_words": _BATCH_WORDS},
    )


def _init(model: Model, X: ParserInput, Y: Actions, *, max_affixes: int) -> None:
    shim_of(model.layers[0]).build(
        input_width=_vocab_with_vectors(X).vectors_length,
        symbol_count=len(Y.symbol_names),
        action_count=len(Y),
        affixes=commonest_affixes((w for each in X.sentences for w in each.words), max_affixes),
    )


def _vocab_with_vectors(X: ParserInput, width: int | None = None) -> Vocab:
    vocab = X.sentences[0].doc.vocab
    if not vocab.vectors_length or width not in (None, vocab.vectors_length):
        wanted = f"its word vectors of width {width}" if width else "word vectors"
        raise NpcError(
            f"The feed-forward parser needs {wanted}, and the pipeline's have width "
            f"{vocab.vectors_length}. Set paths.vectors to a pipeline with vectors, such as one "
            "from `spacy-npc vectors`, and keep them with the parser."
        )
    return vocab


def _score(model: Model, X: ParserInput, is_train: bool) -> tuple[Any, Callable]:
    shim = shim_of(model.layers[0])
    vocab = _vocab_with_vectors(X, shim.module.input_width)
    words = [word for sentence in X.sentences for word in sentence.words]

    def vectors_of(types: Sequence[str]) -> torch.Tensor:
        return torch.from_numpy(unit_vectors(vocab, types)).to(shim.device)

    if X.states is None:
        version = id(vocab.vectors), vocab.vectors.n_keys
        with shim.running(False) as module:
            return module.tables(words, vectors_of, version), lambda _: None
    types = list(dict.fromkeys(words))
    numbers = {word: number for number, word in enumerate(types, 1)}
    tokens = np.array([0, *map(numbers.get, words)])[X.states.tokens]
    # As a tensor, the vectors take no gradient.
    return model.layers[0]((types, vectors_of(types), tokens, X.states.symbols), is_train)

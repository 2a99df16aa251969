"""The parser's two Thinc architectures: one over any encoder, and the paper's own.

An encoder maps a `ParserInput` to one array with a row for each word. A layer's `shape`
attribute tells the component whether the bundled weights would fit it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import add
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model

from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.models.torch_layer import as_array, as_tensor, shim_of, shims_in, torch_layer
from spacy_npc.models.vocabulary import unit_vectors
from spacy_npc.parser.action_scorer import ActionScorer
from spacy_npc.parser.actions import Actions
from spacy_npc.parser.feed_forward import UNIT_GROUPS, FeedForwardScorer, commonest_affixes
from spacy_npc.parser.transitions import GoldStates

_SPAN_WEIGHT = 0.5
_NEW_BIAS = -2.0

# Few enough for the rows of a batch's new word types to stay in the processor's cache.
_FEED_FORWARD_BATCH_WORDS = 2000


class ParserInput(NamedTuple):
    """With gold states the model gives their action scores; without, the tables for a search.

    In training, `docs` is the whole batch, which a listener must be given, and `marks` has the
    mark of each sentence's source, or "".
    """

    sentences: Sequence[Sentence]
    states: GoldStates | None = None
    docs: Sequence[Doc] | None = None
    marks: Sequence[str] = ()


def encode_words(model: Model, X: ParserInput, is_train: bool) -> tuple[Any, Callable]:
    """Run an encoder that reads plain words, and give a vector for each.

    A source's mark is read as an extra first word, whose own vector is dropped. The model thus
    learns which conventions go with the mark, and follows the unmarked ones when it predicts.
    """
    sentences = [sentence.words for sentence in X.sentences]
    if not any(X.marks):
        return model.layers[0]((sentences,), is_train)
    marks = [(mark,) if mark else () for mark in X.marks]
    vectors, backprop_vectors = model.layers[0]((list(map(add, marks, sentences)),), is_train)
    by_sentence = (
        [False] * len(mark) + [True] * len(words) for mark, words in zip(marks, sentences)
    )
    is_word = model.ops.xp.asarray(list(chain.from_iterable(by_sentence)))

    def backprop(d_words: Any) -> Any:
        d_vectors = model.ops.xp.zeros_like(vectors)
        d_vectors[is_word] = d_words
        return backprop_vectors(d_vectors)

    return vectors[is_word], backprop


def build_shift_reduce_parser(
    encoder: Model,
    *,
    hidden_width: int = 256,
    minor_width: int | None = 48,
    span_edges: bool = True,
    dropout: float = 0.2,
    span_width: int = 0,
) -> Model:
    """Build `spacy_npc.ShiftReduceParser.v1`, which scores actions from an encoder's vectors.

    docs/training.md describes the arguments. Saved weights bring their own `span_width`.
    """
    network = partial(
        ActionScorer,
        hidden_width=hidden_width,
        minor_width=minor_width,
        span_edges=span_edges,
        dropout=dropout,
    )
    return Model(
        "shift_reduce_parser",
        _score,
        init=partial(_init_parser, span_width=span_width),
        layers=[encoder, torch_layer("action_scorer", network)],
        attrs={"shape": [hidden_width, minor_width, span_edges]},
    )


def _init_parser(model: Model, X: ParserInput, Y: Actions, *, span_width: int) -> None:
    encoder, scorer = model.layers
    encoder.initialize(X=X)
    shim_of(scorer).build(
        input_width=encoder.get_dim("nO"),
        symbol_count=len(Y.symbol_names),
        action_count=len(Y),
        span_width=span_width,
    )


def add_actions(model: Model, old: Actions, new: Actions) -> None:
    """Keep what is known. A new action or symbol starts as the mean of its kind, and unlikely."""
    shim = shim_of(model.layers[-1])
    by_action = _mixing(old.nodes, new.nodes, lambda node: (node.kind, node.partial))
    by_symbol = _mixing(old.symbols, new.symbols, lambda symbol: symbol and symbol[::2])
    rows = {"output.weight": by_action, "output.bias": by_action, "symbols": by_symbol}
    if getattr(shim.module, "spans", None):
        rows |= {"spans.output.weight": by_symbol, "spans.output.bias": by_symbol}
    for name, (mixing, is_new) in rows.items():
        shim.learner.mix_rows(name, mixing, _NEW_BIAS * is_new if name.endswith("bias") else None)
    shim.cfg |= {"action_count": len(new), "symbol_count": len(new.symbols)}


def take_encoder(model: Model, other: Model) -> None:
    """Start a new parser's encoder from another parser's, which must have the same sizes."""
    ours, theirs = (shims_in(each.layers[0]) for each in (model, other))
    states = [[shim.module.state_dict() for shim in shims] for shims in (ours, theirs)]
    new, old = ([{name: each.shape for name, each in one.items()} for one in own] for own in states)
    if not new or new != old:
        raise NpcError("The encoder_source has another kind of encoder. Configure the same one.")
    for shim, state in zip(ours, states[1]):
        shim.module.load_state_dict(state)


def _mixing(
    old: Sequence[Any], new: Sequence[Any], kind: Callable[[Any], Any]
) -> tuple[torch.Tensor, torch.Tensor]:
    places = {each: place for place, each in enumerate(old)}
    mixing = torch.zeros(len(new), len(old))
    for row, each in enumerate(new):
        akin = (place for other, place in places.items() if kind(other) == kind(each))
        sources = [places[each]] if each in places else list(akin) or list(places.values())
        mixing[row, sources] = 1 / len(sources)
    return mixing, torch.tensor([each not in places for each in new])


def _score(model: Model, X: ParserInput, is_train: bool) -> tuple[Any, Callable]:
    encoder, scorer = model.layers
    vectors, backprop_vectors = encoder(X, is_train)
    if (states := X.states) is None:
        shim = shim_of(scorer)
        with shim.running(False) as module:
            return module.tables(as_tensor(vectors, shim.device)), backprop_vectors
    scores, backprop_scores = scorer((vectors, states.tokens, states.symbols), is_train)

    def backprop(d_scores: Any) -> Any:
        d_vectors = backprop_scores(d_scores)[0]
        if shim_of(scorer).module.spans:
            d_vectors = d_vectors + _learn_spans(scorer, vectors, X.sentences, states)
        return backprop_vectors(d_vectors)

    return scores, backprop


def _learn_spans(
    scorer: Model, vectors: Any, sentences: Sequence[Sentence], states: GoldStates
) -> Any:
    """The vectors' gradient. The loss is divided by the number of states, as the actions' is."""
    shim = shim_of(scorer)
    inputs = as_tensor(vectors, shim.device, requires_grad=True)
    with shim.running(True) as module:
        loss = module.spans(inputs, np.array([len(each) for each in sentences]), states.phrases)
        loss = loss * _SPAN_WEIGHT / len(states.actions)
    loss.backward()
    assert inputs.grad is not None
    return as_array(inputs.grad, scorer.ops)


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
        _score_feed_forward,
        init=partial(_init_feed_forward, max_affixes=max_affixes),
        layers=[torch_layer("feed_forward_scorer", network, rate_factor=rate_factor)],
        attrs={"batch_words": _FEED_FORWARD_BATCH_WORDS},
    )


def _init_feed_forward(model: Model, X: ParserInput, Y: Actions, *, max_affixes: int) -> None:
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


def _score_feed_forward(model: Model, X: ParserInput, is_train: bool) -> tuple[Any, Callable]:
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

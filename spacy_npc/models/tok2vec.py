"""Any spaCy tok2vec layer, or a listener to one, as the parser's encoder."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
from spacy.tokens import Doc
from thinc.api import Model

from spacy_npc.models.shift_reduce import ParserInput

_SAMPLE_DOCS = 10
_BATCH_WORDS = 3000


def build_tok2vec_encoder(tok2vec: Model) -> Model:
    """Wrap a spaCy tok2vec layer, or a listener to a shared one, as an encoder for the parser."""
    attrs = {"batch_words": _BATCH_WORDS}
    return Model(
        "tok2vec_encoder", _encode, init=_init, layers=[tok2vec], dims={"nO": None}, attrs=attrs
    )


def _init(model: Model, X: ParserInput, Y: Any = None) -> None:
    tok2vec = model.layers[0]
    tok2vec.initialize(X=_docs_and_rows(model, ParserInput(X.sentences[:_SAMPLE_DOCS]))[0])
    # A transformer's listener is only told its width, by its component.
    layers = (layer for layer in tok2vec.walk() if layer.has_dim("nO"))
    model.set_dim("nO", next(layers).get_dim("nO"), force=True)


def _docs_and_rows(model: Model, X: ParserInput) -> tuple[list[Doc], Any]:
    """Give the Docs to encode, and each word's row among all their tokens."""
    if not any(hasattr(layer, "upstream_name") for layer in model.walk()):
        # Each sentence alone and without whitespace, as in training.
        docs = [Doc(each.doc.vocab, words=list(each.words)) for each in X.sentences]
        return docs, np.arange(sum(map(len, docs)))
    docs = list(X.docs or {id(each.doc): each.doc for each in X.sentences}.values())
    firsts = dict(zip(map(id, docs), accumulate(map(len, docs), initial=0)))
    return docs, np.array([firsts[id(s.doc)] + i for s in X.sentences for i in s.tokens])


def _encode(model: Model, X: ParserInput, is_train: bool) -> tuple[Any, Callable]:
    docs, found = _docs_and_rows(model, X)
    arrays, backprop_arrays = model.layers[0](docs, is_train)
    ops, rows = model.ops, model.ops.asarray1i(found)
    vectors = ops.flatten(arrays)

    def backprop(d_words: Any) -> Any:
        gradient = ops.alloc2f(*vectors.shape)
        ops.scatter_add(gradient, rows, ops.as_contig(d_words))
        return backprop_arrays(ops.unflatten(gradient, ops.asarray1i([len(d) for d in docs])))

    return vectors[rows], backprop

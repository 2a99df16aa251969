"""The parser's BERT or RoBERTa encoder, as a Thinc architecture."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from thinc.api import Model

from spacy_npc.models.bert_encoder import BertEncoder
from spacy_npc.models.bert_files import PublishedBert, fingerprint
from spacy_npc.models.character_encoder import CharacterEncoder
from spacy_npc.models.shift_reduce import ParserInput, encode_words
from spacy_npc.models.torch_layer import shim_of, torch_layer

_WINDOW = 256


def build_bert_encoder(
    *,
    name: str,
    revision: str | None = None,
    layers: int | list[int] | None = None,
    adapter_rank: int = 0,
    train_embeddings: bool = False,
    dropout: float = 0.1,
    rate_factor: float = 0.05,
    boundary_layers: int = 0,
) -> Model:
    """Build `spacy_npc.BertEncoder.v1`, which gives each word a vector from a published BERT.

    Args:
        name: A BERT or RoBERTa on the Hugging Face Hub, or a folder. It is only read when training
            starts, since a saved pipeline holds all that it needs.
        revision: The commit to take from the Hub.
        layers: How many of the first layers to keep, or a list of them, counting from 0.
        adapter_rank: If not 0, the published weights stay frozen and adapters of this rank learn.
        train_embeddings: Whether the pieces' vectors learn too, when there are no adapters.
        dropout: The dropout rate within the encoder.
        rate_factor: The encoder's learning rate, as a share of the optimizer's.
        boundary_layers: If not 0, the encoder reads characters, as for Chinese, and learns to find
            the word boundaries from this many of its lower layers.
    """
    kind: Any = BertEncoder
    if boundary_layers:
        kind = partial(CharacterEncoder, boundary_layers=boundary_layers)
    network = partial(kind, train_embeddings=train_embeddings, dropout=dropout)
    kept = range(layers) if isinstance(layers, int) else layers
    attrs = {"shape": [boundary_layers], "word_starts": _word_starts}
    return Model(
        "bert_encoder",
        encode_words,
        init=partial(_init, published=PublishedBert(name, revision), kept=kept, rank=adapter_rank),
        layers=[torch_layer("bert", network, rate_factor=rate_factor)],
        dims={"nO": None},
        attrs=attrs if boundary_layers else {},
    )


def _word_starts(model: Model, passages: Sequence[Sequence[str]]) -> list[list[bool]]:
    with shim_of(model.layers[0]).running(False) as encoder:
        return encoder.word_starts(passages)


def _init(
    model: Model,
    X: ParserInput,
    Y: Any = None,
    *,
    published: PublishedBert,
    kept: Sequence[int] | None,
    rank: int,
) -> None:
    layers = list(range(published.layer_count()) if kept is None else kept)
    shape = published.shape(layers, _WINDOW)
    weights = published.weights(layers, shape.positions)
    origin: dict[str, Any] = {
        "name": published.name,
        "revision": published.revision,
        "layers": layers,
    }
    origin["fingerprint"] = fingerprint(weights)
    shim = shim_of(model.layers[0])
    shim.build(shape=list(shape), tokenizer=published.tokenizer(), origin=origin, adapter_rank=rank)
    shim.module.bert.load_state_dict(weights, strict=False)  # marks and adapters are new
    model.set_dim("nO", shape.width, force=True)

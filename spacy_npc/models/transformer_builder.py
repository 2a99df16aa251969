"""The parser's transformer encoder, as a Thinc architecture."""

from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from spacy.training import Example
from thinc.api import Model

from spacy_npc.errors import NpcError
from spacy_npc.models.shift_reduce import ParserInput, encode_words
from spacy_npc.models.torch_layer import shim_of, torch_layer

_SMALLEST_WINDOW = 16
_BATCH_WORDS = 3000


def build_transformer_encoder(
    *,
    name: str,
    layers: int | None = None,
    frozen_layers: int = 0,
    window: int = 256,
    dropout: float = 0.1,
    rate_factor: float = 0.05,
) -> Model:
    """Build an encoder over the Hugging Face model or folder `name`.

    It keeps the first `layers` layers, freezes the first `frozen_layers`, and reads `window` pieces
    at a time. `rate_factor` multiplies the learning rate. `name` is read only when training starts,
    since a saved pipeline holds all that it needs.
    """
    require_transformers()
    from spacy_npc.models.transformer import TransformerEncoder

    if window < _SMALLEST_WINDOW:
        raise NpcError(f"The transformer's window is {window}. Give {_SMALLEST_WINDOW} or more.")
    network = partial(
        TransformerEncoder, window=window, frozen_layers=frozen_layers, dropout=dropout
    )
    return Model(
        "transformer_encoder",
        encode_words,
        init=partial(_init, name=name, layers=layers),
        layers=[torch_layer("transformer", network, rate_factor=rate_factor)],
        dims={"nO": None},
        attrs={"batch_words": _BATCH_WORDS},
    )


def _init(model: Model, X: ParserInput, Y: Any = None, *, name: str, layers: int | None) -> None:
    from spacy_npc.models.transformer import load_pretrained

    description, weights = load_pretrained(name, layers)
    shim = shim_of(model.layers[0])
    shim.build(**description)
    shim.module.transformer.load_state_dict(weights)
    model.set_dim("nO", shim.module.width, force=True)


def make_piece_counter(name: str) -> Callable[[Example], int]:
    """Make a batcher's `get_length` that counts subword pieces, which words predict poorly."""

    @cache
    def splitter() -> Any:
        require_transformers()
        from spacy_npc.models.pieces import Splitter
        from spacy_npc.models.transformer import load_tokenizer

        return Splitter(load_tokenizer(name))

    def count(example: Example) -> int:
        return 2 + sum(map(len, splitter().split([token.text for token in example.reference])))

    return count


def require_transformers() -> None:
    if find_spec("transformers") is None:
        raise NpcError(
            "A transformer needs the transformers package. Install spacy_npc with the "
            'extra: pip install ".[transformers]"'
        )

"""Encode words with any Hugging Face transformer. A word's vector is the mean of its pieces'."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from spacy.training import Example
from thinc.api import Model
from torch import Tensor, nn

from spacy_npc.errors import NpcError
from spacy_npc.kernels.layers import predict_through_kernels
from spacy_npc.models.pieces import Splitter, Window, without_added_spaces
from spacy_npc.models.shift_reduce import ParserInput, encode_words
from spacy_npc.models.torch_layer import shim_of, torch_layer

_LAYER_NUMBER = re.compile(r"(?:^|\.)(?:layers?|block|h)\.(\d+)\.")
_BATCH_PIECES = 1024
_MOST_PADDING = 0.15

_SMALLEST_WINDOW = 16
_BATCH_WORDS = 3000


def require_transformers() -> Any:
    """Import the `transformers` package, which is optional."""
    if find_spec("transformers") is None:
        raise NpcError(
            "A transformer needs the transformers package. Install spacy_npc with the "
            'extra: pip install ".[transformers]"'
        )
    return import_module("transformers")


def load_tokenizer(name: str) -> str:
    """Fetch a transformer's tokenizer, as the JSON of the `tokenizers` library."""
    return without_added_spaces(_fetch("AutoTokenizer", name).backend_tokenizer.to_str())


def load_word_embeddings(name: str) -> tuple[list[str], Tensor]:
    """Fetch the words that are one piece each, in the tokenizer's order, and their embeddings."""
    tokenizer = _fetch("AutoTokenizer", name).backend_tokenizer
    tokenizer.no_padding()
    model = _fetch("AutoModel", name, use_safetensors=True)
    pieces = {}
    for piece in range(tokenizer.get_vocab_size()):
        word = tokenizer.decode([piece]).strip()
        if word.isalpha() and tokenizer.encode(f" {word}", add_special_tokens=False).ids == [piece]:
            pieces[word] = piece
    return list(pieces), model.get_input_embeddings().weight.detach().float()[list(pieces.values())]


def _fetch(kind: str, name: str, **options: Any) -> Any:
    transformers = require_transformers()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it lists each weight of the unused layers
    try:
        return getattr(transformers, kind).from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        raise NpcError(
            f"The transformer '{name}' cannot be loaded: {cause} Name a model on the Hugging Face "
            "Hub, or a folder, that has safetensors weights."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


class TransformerEncoder(nn.Module):
    """Encodes sentences of words. `config` and `tokenizer` are JSON, so it is built offline."""

    is_transformer = True

    def __init__(
        self, *, config: str, tokenizer: str, window: int, frozen_layers: int, dropout: float
    ) -> None:
        super().__init__()
        transformers, settings = require_transformers(), json.loads(config)
        rates = [key for key, value in settings.items() if "drop" in key and value is not None]
        described = transformers.AutoConfig.for_model(**settings | dict.fromkeys(rates, dropout))
        self.transformer = transformers.AutoModel.from_config(described).float()
        predict_through_kernels(self.transformer)
        self.splitter = Splitter(tokenizer)
        self.width = described.hidden_size
        self.padding = described.pad_token_id or 0
        # RoBERTa's positions count from 2.
        self.window = min(window, getattr(described, "max_position_embeddings", window + 2) - 2)
        for name, parameter in self.transformer.named_parameters():
            layer = _LAYER_NUMBER.search(name)
            frozen = int(layer[1]) < frozen_layers if layer else "embed" in name
            parameter.requires_grad_(not frozen and "pooler" not in name)

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Encode the sentences, giving one row for each of their words."""
        count = sum(map(len, sentences))
        windows = self.splitter.windows(list(map(self.splitter.split, sentences)), self.window)
        vectors, owners = map(torch.cat, zip(*map(self._read, self._groups(windows))))
        totals = vectors.new_zeros(count, self.width).index_add(0, owners, vectors)
        return totals / owners.bincount(minlength=count)[:, None]

    def _groups(self, windows: list[Window]) -> list[list[Window]]:
        """Group windows by length. A training batch stays whole, since its batcher did that."""
        groups: list[list[Window]] = []
        for window in sorted(windows, key=lambda each: -len(each.pieces)):
            longest = len(groups[-1][0].pieces) if groups else 0
            padded = longest * len(groups[-1]) if groups else _BATCH_PIECES
            wasteful = len(window.pieces) < (1 - _MOST_PADDING) * longest and not self.training
            if padded >= _BATCH_PIECES or (wasteful and padded >= _BATCH_PIECES / 4):
                groups.append([])
            groups[-1].append(window)
        return groups

    def _read(self, windows: list[Window]) -> tuple[Tensor, Tensor]:
        """Encode a group of windows, giving the vector and the word of each piece that they own."""
        size, device = len(windows[0].pieces), self.transformer.device
        pieces = [each.pieces + [self.padding] * (size - len(each.pieces)) for each in windows]
        owners = [each.owners + [-2] * (size - len(each.owners)) for each in windows]
        ids, words = (torch.tensor(each, device=device) for each in (pieces, owners))
        states = self.transformer(input_ids=ids, attention_mask=words != -2).last_hidden_state
        return states[words >= 0], words[words >= 0]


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
    config = _fetch("AutoConfig", name)
    if config.is_encoder_decoder:
        raise NpcError(f"'{name}' has a decoder. Name an encoder, such as FacebookAI/roberta-base.")
    if layers is not None:
        if not 0 < layers <= config.num_hidden_layers:
            raise NpcError(
                f"'{name}' has {config.num_hidden_layers} layers, so {layers} cannot be kept. "
                "Lower `layers`, or set it to null for all."
            )
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    published = _fetch("AutoModel", name, config=config, use_safetensors=True)
    shim = shim_of(model.layers[0])
    shim.build(config=config.to_json_string(), tokenizer=load_tokenizer(name))
    shim.module.transformer.load_state_dict(published.state_dict())
    model.set_dim("nO", shim.module.width, force=True)


def make_piece_counter(name: str) -> Callable[[Example], int]:
    """Make a batcher's `get_length` that counts subword pieces, which words predict poorly."""

    @cache
    def splitter() -> Splitter:
        return Splitter(load_tokenizer(name))

    def count(example: Example) -> int:
        return 2 + sum(map(len, splitter().split([token.text for token in example.reference])))

    return count

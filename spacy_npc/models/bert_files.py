"""A published BERT or RoBERTa, from the Hugging Face Hub or a folder, as weights for `Bert`."""

import hashlib
import json
import os
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from spacy_npc.errors import NpcError
from spacy_npc.models.bert import BertShape
from spacy_npc.models.pieces import without_added_spaces

FOLDER_VARIABLE = "SPACY_NPC_ENCODER"

_CONFIG, _TOKENIZER, _WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
# The row of the position table that a window starts at.
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2, "camembert": 2}
# What the transformers library assumes where a config is silent.
_DEFAULTS = {
    "vocab_size": 30522,
    "max_position_embeddings": 512,
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_attention_heads": 12,
    "num_hidden_layers": 12,
    "layer_norm_eps": 1e-12,
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
}
_LAYER_PARTS = {
    "query_key_value": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "attended": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "widen": ["intermediate.dense"],
    "narrow": ["output.dense"],
    "output_norm": ["output.LayerNorm"],
}


@dataclass(frozen=True)
class PublishedBert:
    """The files of a published model, whose `name` is a folder or a repository on the Hub.

    `files` has the size and SHA-256 that each should have, if those are known.
    """

    name: str
    revision: str | None = None
    files: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def shape(self, layers: Sequence[int], positions: int) -> BertShape:
        """Return the sizes of a `Bert` with these layers and at most so many positions."""
        config = self._config
        count = config["num_hidden_layers"]
        if not layers or not all(0 <= layer < count for layer in layers):
            raise NpcError(f"'{self.name}' has {count} layers. Set `layers` to some of those.")
        available = config["max_position_embeddings"] - _FIRST_POSITION[config["model_type"]]
        return BertShape(
            pieces=config["vocab_size"],
            positions=min(positions, available),
            width=config["hidden_size"],
            inner_width=config["intermediate_size"],
            heads=config["num_attention_heads"],
            layers=len(layers),
            norm_epsilon=config["layer_norm_eps"],
        )

    def layer_count(self) -> int:
        """Return how many layers the published model has."""
        return self._config["num_hidden_layers"]

    def tokenizer(self) -> str:
        """Return its tokenizer as the JSON that `Splitter` takes."""
        with self._reading(_TOKENIZER) as path:
            return without_added_spaces(path.read_text(encoding="utf-8"))

    def weights(self, layers: Sequence[int], positions: int) -> dict[str, Tensor]:
        """Read the weights of these layers and of so many positions, under `Bert`'s names."""
        first = _FIRST_POSITION[self._config["model_type"]]
        with self._reading(_WEIGHTS) as path, safe_open(path, "pt") as file:
            keys = {_plain_key(key): key for key in file.keys()}  # noqa: SIM118

            def read(*names: str) -> Tensor:
                parts = [file.get_tensor(keys[name]).float() for name in names]
                return torch.cat(parts) if len(parts) > 1 else parts[0]

            by_position = read("embeddings.position_embeddings.weight")[first:][:positions]
            # These stay mapped. In a mapping of their own, they keep no other weights in memory.
            with safe_open(path, "pt") as apart:
                pieces = apart.get_tensor(keys["embeddings.word_embeddings.weight"])
            weights = {
                "pieces": pieces.float(),
                "positions": by_position + read("embeddings.token_type_embeddings.weight")[0],
            }
            for kind in ("weight", "bias"):
                weights[f"norm.{kind}"] = read(f"embeddings.LayerNorm.{kind}")
                for own, layer in enumerate(layers):
                    for part, sources in _LAYER_PARTS.items():
                        names = (f"encoder.layer.{layer}.{each}.{kind}" for each in sources)
                        weights[f"layers.{own}.{part}.{kind}"] = read(*names)
            return weights

    def describe_files(self) -> dict[str, list[Any]]:
        """Return each file's size and SHA-256, as `files` takes them."""
        paths = {name: self._file(name) for name in (_CONFIG, _TOKENIZER, _WEIGHTS)}
        return {name: [path.stat().st_size, _sha256(path)] for name, path in paths.items()}

    @cached_property
    def _config(self) -> dict[str, Any]:
        with self._reading(_CONFIG) as path:
            config = _DEFAULTS | json.loads(path.read_bytes())
            kind = config["model_type"], config["hidden_act"], config["position_embedding_type"]
        if kind[0] not in _FIRST_POSITION or kind[1:] != ("gelu", "absolute"):
            raise NpcError(
                f"'{self.name}' is not a plain BERT or RoBERTa: it is a {kind[0]} with {kind[1]} "
                f"and {kind[2]} positions. Use the architecture spacy_npc.TransformerEncoder.v1."
            )
        return config

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        """Give a file's path, and name that file if it is damaged or reading it fails."""
        path = self._file(name)
        try:
            # One of another size may hold the same model, saved again, which the fingerprint tells.
            size, digest = self.files.get(name, (None, None))
            if size == path.stat().st_size and digest != _sha256(path):
                raise ValueError("its checksum is not that of the published file")
            yield path
        except (MemoryError, OSError):  # which are the machine's faults, and not the file's
            raise
        except Exception as error:  # json and safetensors have their own, and tokenizers has none
            remedy = "Copy it again from the model's page on the Hub"
            if not Path(self.name).is_dir():  # in the cache it is a link, which would be remade
                remedy = f"Delete {path.resolve()}, and it will be downloaded again"
            raise NpcError(f"{path} is damaged ({error!s:.160}). {remedy}.") from None

    def _file(self, name: str) -> Path:
        if Path(self.name).is_dir():
            if not (path := Path(self.name, name)).is_file():
                raise NpcError(f"{path} is missing. Copy it from the model's page on the Hub.")
            return path
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            is_cached = try_to_load_from_cache(self.name, _WEIGHTS, revision=self.revision)
            if name == _WEIGHTS and not is_cached:
                self._announce_download()
            return Path(hf_hub_download(self.name, name, revision=self.revision))
        except Exception as error:  # its own, and those of whichever HTTP client it uses
            cause = " ".join(str(error).split())[:160]
            raise NpcError(
                f"The encoder '{self.name}' cannot be downloaded from the Hugging Face Hub "
                f"({cause}). Check the connection, or put its {_CONFIG}, {_TOKENIZER} and "
                f"{_WEIGHTS} in a folder and give that: as the encoder's name in a config, or in "
                f"the environment variable {FOLDER_VARIABLE} for a bundled parser."
            ) from error

    def _announce_download(self) -> None:
        total = sum(size for size, _ in self.files.values())
        amount = f" ({total / 1e6:,.0f} MB)" if total else ""
        print(
            f"spacy_npc is downloading {self.name}{amount} from the Hugging Face Hub, once.",
            file=sys.stderr,
        )


def fingerprint(weights: dict[str, Tensor]) -> int:
    """Return a number that tells one published model from another of its shape."""
    return zlib.crc32(weights["norm.weight"].numpy().tobytes())


def published_bert_of(origin: dict[str, Any]) -> PublishedBert:
    """Locate the model that adapters were trained over: in the user's folder, else on the Hub.

    The folder may hold the files themselves, or a folder for each model, such as `roberta-base`.
    """
    name = origin["name"]
    if folder := os.environ.get(FOLDER_VARIABLE):
        if not Path(folder).is_dir():
            raise NpcError(
                f"{FOLDER_VARIABLE} is {folder}, which is no folder. Correct or unset it."
            )
        inner = Path(folder, Path(name).name)
        name = str(inner) if inner.is_dir() else folder
    return PublishedBert(name, origin["revision"], origin.get("files", {}))


def adapted_weights(origin: dict[str, Any], positions: int) -> dict[str, Tensor]:
    """Read the weights that adapters were trained over, and refuse any others."""
    published = published_bert_of(origin)
    weights = published.weights(origin["layers"], positions)
    if fingerprint(weights) != origin["fingerprint"]:
        raise NpcError(
            f"{published.name} is not the encoder that this parser was trained over. Give "
            f"{origin['name']} at the revision {origin['revision']}."
        )
    return weights


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _plain_key(key: str) -> str:
    key = key.removeprefix("bert.").removeprefix("roberta.")
    return key.replace(".gamma", ".weight").replace(".beta", ".bias")

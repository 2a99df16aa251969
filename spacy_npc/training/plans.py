"""Describe a training run, and load the pipeline, settings and data that it needs."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.schemas import ConfigSchemaTraining
from spacy.util import (
    dict_to_dot,
    dot_to_object,
    load_config,
    load_model_from_config,
    registry,
    resolve_dot_names,
)
from thinc.api import ConfigValidationError

from spacy_npc.bundled import find_config
from spacy_npc.components.loading import blank_pipeline
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import checksum
from spacy_npc.training.data.augmenting import EverydayVariants
from spacy_npc.training.data.mixture import Source
from spacy_npc.training.data.streams import Epochs, Stream, TreeMixture

_NAMES_INPUT = re.compile(r"^paths\.|\.(?:source|vectors|head_rules|transformer)$")
_MIXTURE = "spacy_npc.TreeMixture.v1"
_PLAIN_CORPORA = ("spacy_npc.TreeCorpus.v1", "spacy.Corpus.v1", _MIXTURE)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to train: a config, `overrides` as for `spacy train`, and other trees as `sources`."""

    config: Path
    overrides: Mapping[str, Any] = field(default_factory=dict)
    sources: Sequence[Source] = ()
    augment: bool = False


class Setup:
    """A loaded plan, with its uninitialised `nlp` and its resolved [training] section."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._overrides = plan, dict(plan.overrides)
        try:
            self._load()
        except ConfigValidationError as error:
            cause = " ".join(str(error).split())[:400]
            raise NpcError(f"{plan.config}: {cause} Correct the config or the overrides.") from None
        self.seed: int = self.training["seed"] or 0
        self.stream = self._stream()
        if not any(self.training[key] > 0 for key in ("max_steps", "max_epochs", "patience")):
            raise NpcError(f"{plan.config} never stops. Set training.max_steps.")
        if self.training["max_epochs"] < 0 and isinstance(self.stream, Epochs):
            raise NpcError(
                f"{plan.config} streams its corpus (max_epochs = -1), which cannot be resumed. "
                f"Read it with {_MIXTURE}, or use `spacy train`."
            )

    def _load(self) -> None:
        path = find_config(self.plan.config)
        self.written = load_config(path, self._overrides)
        self._corpus_kind = (
            self.written.get("corpora", {}).get("train", {}).get("@readers", _MIXTURE)
        )
        if self.plan.sources and self._corpus_kind not in _PLAIN_CORPORA:
            if len(self.plan.sources) > 1 or self.plan.augment:
                raise NpcError(f"{self._corpus_kind} reads one path as it is. Give --train once.")
            self._overrides["paths.train"] = str(self.plan.sources[0].path)
            self.written = load_config(path, self._overrides)
        # Without the defaults, which another release may add to.
        self._described = json.dumps(self.written, sort_keys=True)
        blank_pipeline(self.written.interpolate()["nlp"]["lang"])
        self.nlp = load_model_from_config(self.written, auto_fill=True)
        self.config = self.nlp.config.interpolate()
        self.training = registry.resolve(self.config["training"], schema=ConfigSchemaTraining)

    def _stream(self) -> Stream:
        name = self.training["train_corpus"]
        if self.plan.sources and self._corpus_kind in _PLAIN_CORPORA:
            given = dot_to_object(self.config, name)
            if given.get("limit"):
                warn(f"--train replaces {name} and its limit. Write PATH=WEIGHT,LIMIT for one.")
            kept = {key: given[key] for key in ("max_length", "sample_trees") if given.get(key)}
            own = registry.resolve({"augmenter": given.get("augmenter")})["augmenter"]
            augmenter = EverydayVariants() if self.plan.augment else own
            return TreeMixture(self.plan.sources, seed=self.seed, augmenter=augmenter, **kept)
        if self.plan.augment:
            raise NpcError("--augment needs --train. Or name the augmenter in the config.")
        corpus = self.corpus(name)
        return corpus if isinstance(corpus, TreeMixture) else Epochs(corpus)

    def corpus(self, name: str) -> Any:
        return resolve_dot_names(self.config, [name])[0]

    def inputs(self) -> list[str]:
        """List the files and folders that the config names."""
        return _paths(dict_to_dot(self.config))

    def digest(self) -> str:
        """Hash everything that decides the run's result, to tell whether it may be resumed."""
        named = _paths(self._overrides) if self.plan.sources else self.inputs()
        read = checksum(path for path in map(Path, named) if path.exists())
        mixed = self.stream.mixture.describe() if isinstance(self.stream, TreeMixture) else None
        described = repr([self._described, read, mixed, self.plan.augment])
        return hashlib.sha256(described.encode()).hexdigest()


def _paths(settings: Mapping[str, Any]) -> list[str]:
    named = (value for key, value in settings.items() if _NAMES_INPUT.search(key))
    return [str(value) for value in named if value and isinstance(value, str | Path)]

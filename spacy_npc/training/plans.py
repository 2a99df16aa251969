"""Describe a training run, and load the pipeline, settings and data that it needs."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spacy.schemas import ConfigSchemaTraining
from spacy.util import (
    dict_to_dot,
    dot_to_object,
    get_sourced_components,
    load_config,
    load_model_from_config,
    registry,
    resolve_dot_names,
)
from thinc.api import Config, ConfigValidationError

from spacy_npc.bundled import find_config
from spacy_npc.components.loading import blank_pipeline
from spacy_npc.corpora.corpus import is_corpus, part_path, read_corpus
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum
from spacy_npc.training.augmenting import EverydayVariants
from spacy_npc.training.batches import Epochs
from spacy_npc.training.mixture import Source, TreeMixture
from spacy_npc.training.resuming import digest

_NAMES_INPUT = re.compile(r"\.(?:path|source|vectors|head_rules)$")
_MIXTURE = "spacy_npc.TreeMixture.v1"
_MIXABLE_READERS = ("spacy_npc.TreeCorpus.v1", "spacy.Corpus.v1", _MIXTURE)
# For a prepared corpus: the share of its steps, and the number of evaluations. A combiner needs
# fewer steps than a parser, and takes longer to score.
_PACES, _USUAL_PACE = {"spacy_npc.CandidateCorpus.v1": (0.5, 3)}, (1.0, 12)
_FEWEST_STEPS_BETWEEN = 25


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to train: a config, and the options of `fit`. What is left empty is the config's.

    A prepared `corpus` gives the trees, the language, the head rules and the steps. `overrides`
    are as for `spacy train`, and have the last word.
    """

    config: str | Path
    corpus: Path | None = None
    sources: Sequence[Source] = ()
    dev: Path | None = None
    steps: int = 0
    source: str = ""
    vectors: str = ""
    head_rules: str = ""
    augment: bool = False
    overrides: Mapping[str, Any] = field(default_factory=dict)


class Setup:
    """A loaded plan, with its uninitialised `nlp`, its [training] section and its `stream`."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._sources = plan, plan.sources
        beside_dev = plan.dev.parent if plan.dev and is_corpus(plan.dev.parent) else None
        self._corpus = read_corpus(folder) if (folder := plan.corpus or beside_dev) else None
        try:
            path = find_config(plan.config)
            self.written = load_config(path, self._overrides(load_config(path)))
            self.nlp = load_model_from_config(self.written, auto_fill=True)
            self._set_start()
            self.config = self.nlp.config.interpolate()
            # A saved pipeline's `create_optimizer` would fail on variables such as ${vars.rate}.
            self.nlp.config["training"]["optimizer"] = self.config["training"]["optimizer"]
            self.training = registry.resolve(self.config["training"], schema=ConfigSchemaTraining)
            self.seed: int = self.training["seed"] or 0
            self.stream = self._stream()
        except ImportError:
            blank_pipeline(self.written.interpolate()["nlp"]["lang"])  # explains a wrong language
            raise
        except ConfigValidationError as error:
            cause = " ".join(str(error).split())[:400]
            raise NpcError(f"{plan.config}: {cause} Correct the config or the overrides.") from None
        if not any(self.training[key] > 0 for key in ("max_steps", "max_epochs", "patience")):
            raise NpcError(f"{plan.config} never stops. Set training.max_steps.")
        if self.training["max_epochs"] < 0 and isinstance(self.stream, Epochs):
            raise NpcError(
                f"{plan.config} streams its corpus (max_epochs = -1), which cannot be resumed. "
                f"Read it with {_MIXTURE}, or use `spacy train`."
            )

    def _overrides(self, config: Config) -> dict[str, Any]:
        """Turn the plan's options into settings of this config."""
        plan, corpus, steps = self.plan, self._corpus, self.plan.steps
        reader = config.get("corpora", {}).get("train", {}).get("@readers", _MIXTURE)
        found: dict[str, Any] = {"paths.dev": plan.dev, "initialize.vectors": plan.vectors}
        found["nlp.lang"] = corpus and corpus.lang

        def set_variable(name: str, key: str, value: int) -> None:
            found[f"vars.{name}" if name in config.get("vars", ()) else key] = value

        if plan.corpus and corpus:
            share, evaluations = _PACES.get(reader, _USUAL_PACE)
            steps = steps or max(int(share * corpus.steps), 1)
            between = max(steps // evaluations, min(steps, _FEWEST_STEPS_BETWEEN))
            set_variable("eval_frequency", "training.eval_frequency", between)
            found["paths.dev"] = plan.dev or part_path(plan.corpus, "dev")
            if not plan.sources and reader == _MIXTURE:
                self._sources = [Source(part_path(plan.corpus, "train"))]
            elif not plan.sources:
                found["paths.train"] = part_path(plan.corpus, "train")
        set_variable("steps", "training.max_steps", steps)
        if plan.sources and reader not in _MIXABLE_READERS:
            if list(plan.sources) != [Source(plan.sources[0].path)] or plan.augment:
                raise NpcError(
                    f"{reader} reads one path as it is. Give --train once, without a weight, a "
                    "limit, a mark or --augment."
                )
            found["paths.train"], self._sources = plan.sources[0].path, ()
        given = {key: str(v) if isinstance(v, Path) else v for key, v in found.items() if v}
        return given | dict(plan.overrides)

    def _set_start(self) -> None:
        """Give `source` and `head_rules` to the first trained component that takes each."""
        plan, config = self.plan, self.nlp.config
        kept = {*config["training"]["frozen_components"], *get_sourced_components(self.written)}
        trained = {n: getattr(p, "initialize", None) for n, p in self.nlp.pipeline if n not in kept}
        defaults = {"source": "", "head_rules": self._corpus.head_rules if self._corpus else ""}
        for key, default in defaults.items():
            value = getattr(plan, key)
            takers = [n for n, f in trained.items() if f and key in inspect.signature(f).parameters]
            if value and not takers:
                option = key.replace("_", "-")
                raise NpcError(f"{plan.config} trains nothing that takes --{option}. Leave it out.")
            for name in takers[:1] if value or default else ():
                if f"initialize.components.{name}.{key}" not in plan.overrides:
                    config["initialize"]["components"].setdefault(name, {})[key] = value or default

    def _stream(self) -> TreeMixture | Epochs:
        name = self.training["train_corpus"]
        if not self._sources:
            if self.plan.augment:
                raise NpcError("--augment needs --train. Or name the augmenter in the config.")
            corpus = self.reader(name)
            return corpus if isinstance(corpus, TreeMixture) else Epochs(corpus)
        given = dot_to_object(self.config, name)
        sources = [replace(e, limit=e.limit or given.get("limit") or None) for e in self._sources]
        kept = {key: given[key] for key in ("max_length", "sample_trees") if given.get(key)}
        own = registry.resolve({"augmenter": given.get("augmenter")})["augmenter"]
        augmenter = EverydayVariants() if self.plan.augment else own
        return TreeMixture(sources, seed=self.seed, augmenter=augmenter, **kept)

    def reader(self, name: str) -> Any:
        return resolve_dot_names(self.config, [name])[0]

    def inputs(self) -> list[Path]:
        """List the files and folders that the run reads, apart from a mixture's."""
        named = self.config["paths"].values()
        unread = ("paths.", f"{self.training['train_corpus']}." if self._sources else "paths.")
        return [
            Path(value)
            for key, value in sorted(dict_to_dot(self.config).items())
            if value and isinstance(value, str) and not key.startswith(unread)
            if value in named or _NAMES_INPUT.search(key)
        ]

    def recipe(self) -> str:
        """Digest all that decides the result, but not the defaults that a release may add to.

        Files count by their contents, so a run can be moved.
        """
        files = [path for path in self.inputs() if path.exists()]
        settings = dict_to_dot({**self.written, "start": self.config["initialize"]["components"]})
        kept = {key: value for key, value in settings.items() if Path(str(value)) not in files}
        mixed = self.stream.describe() if isinstance(self.stream, TreeMixture) else None
        return digest(kept, checksum(files), mixed, self.plan.augment)

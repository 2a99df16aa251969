"""Decide how long and how fast to fine-tune, and which weights may change."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from spacy.language import Language
from thinc.api import Config, Model
from torch import Tensor, nn

from spacy_npc.components.members import PARSER_FACTORY
from spacy_npc.models.bert import Bert
from spacy_npc.models.torch_layer import shim_of, shims_in
from spacy_npc.trees.tree import Tree

_BATCH_WORDS = 300
_RATE = 0.0007
_FROZEN_SHARE = 0.34
_EVALUATIONS = 3
# So many steps for about 200 trees, growing with the root of their number, but enough for some
# passes over a whole treebank.
_STEPS, _FOR_WORDS, _FEWEST_PASSES = 240, 4500, 3
# A few trees pull the action network off what it knows long before they do the encoder.
_ACTIONS_RATE_FACTOR = 0.25
_ENCODER_DROPOUT, _ACTIONS_DROPOUT = 0.1, 0.25
_BOOST, _BOOSTED = 60, ("output", "spans.output", "symbols")


def count_words(trees: Sequence[Tree]) -> int:
    return sum(map(len, trees))


def steps_for(trees: Sequence[Tree]) -> int:
    """Choose the number of training steps for these trees."""
    words = count_words(trees)
    return round(max(_STEPS * (words / _FOR_WORDS) ** 0.5, _FEWEST_PASSES * words / _BATCH_WORDS))


def tuning_config(*, lang: str, parser: dict[str, Any], steps: int, seed: int) -> Config:
    """Make the training config. The caller must set `paths.start` and `paths.dev`."""
    rate = {"initial_rate": _RATE, "warmup_steps": steps // 20, "total_steps": steps}
    return Config(
        {
            "paths": {"start": None, "dev": None},
            "system": {"seed": seed},
            "nlp": {"lang": lang, "pipeline": [PARSER_FACTORY]},
            "components": {PARSER_FACTORY: parser},
            "corpora": {
                "train": {"@readers": "spacy_npc.TreeMixture.v1", "sources": [], "sample_trees": 9},
                "dev": {"@readers": "spacy_npc.TreeCorpus.v1", "path": "${paths.dev}"},
            },
            "training": {
                "max_steps": steps,
                "eval_frequency": math.ceil(steps / _EVALUATIONS),
                "patience": 0,
                "batcher": {
                    "@batchers": "spacy.batch_by_words.v1",
                    "size": _BATCH_WORDS,
                    "tolerance": 0.1,
                    "discard_oversize": False,
                },
                "optimizer": {
                    "@optimizers": "Adam.v1",
                    "beta2": 0.98,
                    "L2": 0.0,
                    "use_averages": True,
                    "learn_rate": {"@schedules": "warmup_linear.v1", **rate},
                },
            },
            "initialize": {"components": {PARSER_FACTORY: {"source": "${paths.start}"}}},
        }
    )


class Pace:
    """The callback before each update, which sets how fast each of the parser's weights learns."""

    def __init__(self, new_names: list[str]) -> None:
        self._names = set(new_names)
        self._last: dict[tuple[str, Any], Tensor] = {}

    def __call__(self, nlp: Language, _: dict[str, Any]) -> None:
        parser = nlp.get_pipe(PARSER_FACTORY)
        _freeze_lower_layers(parser)
        _restrain(parser)
        self._lengthen_last_step(parser)

    @torch.no_grad()
    def _lengthen_last_step(self, parser: Any) -> None:
        """Lengthen each step of the weights for new labels and tags.

        They start from nothing, and need a learning rate that would ruin the other weights.
        """
        actions = parser.actions
        nodes = {node: row for node, row in actions.ids.items() if node.label in self._names}
        symbols = {
            symbol: row
            for row, symbol in enumerate(actions.symbols)
            if symbol and symbol[1] in self._names
        }
        for name, weights in shim_of(parser.model.layers[-1]).module.named_parameters():
            if name.removesuffix(".weight").removesuffix(".bias") in _BOOSTED:
                for key, row in (nodes if name.startswith("output") else symbols).items():
                    if (last := self._last.get((name, key))) is not None:
                        weights[row] = last.lerp(weights[row], _BOOST)
                    self._last[name, key] = weights[row].clone()


def _torch_modules(model: Model) -> Iterator[nn.Module]:
    return (module for shim in shims_in(model) for module in shim.module.modules())


def _restrain(parser: Any) -> None:
    """Slow the action network down and add dropout, so that a few trees are not overfitted."""
    encoder, action_network = parser.model.layers
    shim_of(action_network).rate_factor = _ACTIONS_RATE_FACTOR
    for part, least in ((encoder, _ENCODER_DROPOUT), (action_network, _ACTIONS_DROPOUT)):
        for module in _torch_modules(part):
            if isinstance(module, nn.Dropout):
                module.p = max(module.p, least)


def _freeze_lower_layers(parser: Any) -> None:
    """Freeze the embeddings and lower layers, which shortens the backward pass.

    It runs before every update, since resuming a run unfreezes them.
    """
    for module in _torch_modules(parser.model):
        if isinstance(module, nn.Embedding | nn.EmbeddingBag):
            module.requires_grad_(False)
        elif isinstance(module, Bert):
            lower = module.layers[: int(_FROZEN_SHARE * len(module.layers))]
            for part in (module.pieces, module.marks, module.norm, lower):
                part.requires_grad_(False)

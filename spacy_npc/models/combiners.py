"""The three trainable combiners as Thinc architectures."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial, wraps
from typing import Any, NamedTuple

import torch
from thinc.api import Model

from spacy_npc.combiner.chart.model import ChartCombiner, survey_trees
from spacy_npc.combiner.forest import model as forest
from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.sequence import model as sequence
from spacy_npc.combiner.sequence.settings import Settings
from spacy_npc.errors import NpcError
from spacy_npc.models.torch_layer import ModuleShim, shim_of
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_encoder import WordEncoder
from spacy_npc.trees.tree import Tree

_FOREST, _CHART = "spacy_npc.ForestCombiner.v1", "spacy_npc.ChartCombiner.v1"
_ENCODER_SETTINGS = "word_width", "spelling_width", "lstm_width", "depth", "dropout", "word_dropout"


class CombinerInput(NamedTuple):
    """A combiner model's input. With gold trees it gives its loss, and without them trees."""

    ensembles: Sequence[Ensemble]
    gold: Sequence[Tree] | None = None


def combiner_layer(
    architecture: str,
    settings: dict[str, Any],
    *,
    network: Callable[..., torch.nn.Module],
    survey: Callable[[Sequence[Ensemble], Sequence[Tree]], dict[str, Any]],
    fixed_members: bool,
) -> Model:
    """Make a model whose module is `network(**survey(ensembles, gold))`.

    The module has `loss(ensembles, gold)`, and `combine(ensembles)`, which makes a tree with
    confidences for each sentence, or None to leave it to the vote.

    The registered name and its settings are saved with the weights, so that they load where no
    model is configured. With `fixed_members`, the module only ever sees all the members that it
    was trained on, in their order. The callables must be picklable.
    """
    return Model(
        "combiner",
        _forward,
        init=partial(_initialize, survey=survey),
        shims=[ModuleShim(network)],
        attrs={
            "architecture": {"@architectures": architecture, **settings},
            "fixed_members": fixed_members,
        },
    )


def _initialize(model: Model, X: CombinerInput, Y: Any = None, *, survey: Callable) -> None:
    shim_of(model).build(**survey(X.ensembles, X.gold))


def _forward(model: Model, X: CombinerInput, is_train: bool) -> tuple[Any, Callable]:
    with shim_of(model).running(is_train) as network:
        if X.gold is None:
            return network.combine(X.ensembles), lambda _: None
        loss = network.loss(X.ensembles, X.gold)

    def backprop(scale: float) -> None:
        if loss.requires_grad:  # not if the network passed over every sentence
            (scale * loss).backward()

    return loss.item(), backprop


def build_forest_combiner(
    *,
    width: int = 24,
    variety: float = 1.0,
    rule_weight: float = 0.1,
    novelty_cost: float = 0.05,
    exact_weight: float = 5.0,
    judge_width: int = 0,
) -> Model:
    """Build the bundled kind of combiner. docs/training-combiners.md describes the arguments."""
    shares = {"variety": variety, "rule_weight": rule_weight, "novelty_cost": novelty_cost}
    _check_shares(_FOREST, shares)
    sizes = {"width": width, "judge_width": judge_width}
    settings: dict[str, Any] = {**sizes, **shares, "exact_weight": exact_weight}
    network = partial(forest.ForestCombiner, **settings)
    return combiner_layer(
        _FOREST, settings, network=network, survey=forest.survey, fixed_members=False
    )


def _check_shares(architecture: str, shares: dict[str, float]) -> None:
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise NpcError(f"{architecture}: {name} is {share}. Give a number from 0 to 1.")


@dataclass(frozen=True, kw_only=True)
class _ChartSettings:
    """docs/training-combiners.md explains each."""

    word_width: int = 80
    spelling_width: int = 48
    lstm_width: int = 128
    depth: int = 2
    max_words: int = 12000
    max_spellings: int = 8000
    dropout: float = 0.25
    word_dropout: float = 1.0
    span_width: int = 128
    mixer_width: int = 64
    rounds: int = 2
    mixer_dropout: float = 0.0
    reader_share: float = 0.8
    variety: float = 0.9
    deference: float = 0.15
    temperature: float = 1.0


@wraps(_ChartSettings, assigned=(), updated=())  # spaCy reads the arguments from the signature
def build_chart_combiner(**given: Any) -> Model:
    """Build the combiner that has a small parser of its own, and judges phrases one by one."""
    settings = asdict(_ChartSettings(**given))
    if not (temperature := settings["temperature"]) > 0:
        raise NpcError(f"{_CHART}: temperature is {temperature}. Give a positive number.")
    _check_shares(_CHART, {key: settings[key] for key in ("reader_share", "variety", "deference")})
    own = dict(settings)
    encoder = {key: own.pop(key) for key in _ENCODER_SETTINGS}
    survey = partial(_survey, **{key: own.pop(key) for key in ("max_words", "max_spellings")})
    network = partial(ChartCombiner, encoder=partial(WordEncoder, **encoder), **own)
    return combiner_layer(_CHART, settings, network=network, survey=survey, fixed_members=False)


def _survey(ensembles: Sequence[Ensemble], gold: Sequence[Tree], **limits: int) -> dict[str, Any]:
    words = (word for tree in gold for word in tree.words)
    return {"vocabulary": count_vocabulary(words, **limits), **survey_trees(gold)}


@wraps(Settings, assigned=(), updated=())
def build_sequence_combiner(**given: Any) -> Model:
    """Build the encoder-decoder of Yang et al. (2017)."""
    settings = Settings(**given)
    return combiner_layer(
        "spacy_npc.SequenceCombiner.v1",
        asdict(settings),
        network=partial(sequence.SequenceCombiner, settings),
        survey=sequence.survey,
        fixed_members=True,
    )

"""The Thinc model around any trained combiner's torch module."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from thinc.api import Model

from spacy_npc.combiner.ensemble import CombinerNetwork, Ensemble
from spacy_npc.models.torch_layer import ModuleShim, shim_of
from spacy_npc.trees.tree import Tree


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
    """Make a model whose module is `network(**survey(ensembles, gold))`, a `CombinerNetwork`.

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
    network: CombinerNetwork
    with shim_of(model).running(is_train) as network:
        if X.gold is None:
            return network.combine(X.ensembles), lambda _: None
        loss = network.loss(X.ensembles, X.gold)

    def backprop(scale: float) -> None:
        if loss.requires_grad:  # not if the network passed over every sentence
            (scale * loss).backward()

    return loss.item(), backprop

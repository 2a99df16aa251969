"""The forest combiner's Thinc architecture."""

from functools import partial
from typing import Any

from thinc.api import Model

from spacy_npc.combiner.forest.model import ForestCombiner, survey
from spacy_npc.errors import NpcError
from spacy_npc.models.combiner_layer import combiner_layer

ARCHITECTURE = "spacy_npc.ForestCombiner.v1"


def build_forest_combiner(
    *,
    width: int = 24,
    variety: float = 1.0,
    rule_weight: float = 0.1,
    novelty_cost: float = 0.05,
    exact_weight: float = 5.0,
) -> Model:
    """Build the bundled kind of combiner. docs/training-combiners.md describes the arguments."""
    shares = {"variety": variety, "rule_weight": rule_weight, "novelty_cost": novelty_cost}
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise NpcError(f"{ARCHITECTURE}: {name} is {share}. Give a number from 0 to 1.")
    settings: dict[str, Any] = {"width": width, **shares, "exact_weight": exact_weight}
    network = partial(ForestCombiner, **settings)
    layer = combiner_layer(
        ARCHITECTURE, settings, network=network, survey=survey, fixed_members=False
    )
    layer.attrs["takes_any_members"] = True  # so `combine` may add the bundled parser to them
    return layer

"""Making a trained BERT faster, by removing the least useful units of its feed-forward layers.

Units go one at a time, and the others' output weights make up for each as well as they can
(Hassibi and Stork 1992). A short spell of training then recovers most of what was lost.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import torch
from spacy.util import minibatch
from thinc.api import Model
from torch import Tensor

from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.models.bert_encoder import BertEncoder
from spacy_npc.models.torch_layer import shim_of

# Keeps the fit from leaning on units that the sample hardly uses.
_DAMPING = 0.01


def prune(model: Model, sentences: Sequence[Sentence], units: int) -> None:
    """Cut each feed-forward layer of the parser's BERT to the units that matter most."""
    encoder = model.layers[0]
    shim = shim_of(encoder.layers[0]) if encoder.name == "bert_encoder" else None
    if not shim or shim.module.adapter_rank or not 0 < units <= shim.module.bert.shape.inner_width:
        raise NpcError(
            f"The encoder cannot be pruned to {units} units. It must be a BERT without adapters, "
            "whose feed-forward layers have at least so many. Lower `prune_to`, or leave it out."
        )
    batches = minibatch((sentence.words for sentence in sentences), 32)
    weights = _pruned_weights(shim.module, batches, units)
    shim.build(**shim.cfg | {"shape": list(shim.module.bert.shape._replace(inner_width=units))})
    shim.module.load_state_dict(weights)


def _pruned_weights(
    encoder: BertEncoder, batches: Iterable[Sequence[Sequence[str]]], units: int
) -> dict[str, Tensor]:
    """Return the encoder's weights with `units` in each layer, chosen on batches of sentences."""
    weights = {name: each.cpu() for name, each in encoder.state_dict().items()}
    for number, moments in enumerate(_moments(encoder, batches)):
        widen, narrow = (f"bert.layers.{number}.{name}" for name in ("widen", "narrow"))
        outputs = torch.cat([weights[f"{narrow}.weight"], weights[f"{narrow}.bias"][:, None]], 1)
        kept, outputs = _prune(outputs.double(), moments, units)
        weights[f"{narrow}.weight"] = outputs[:, kept].float()
        weights[f"{narrow}.bias"] = outputs[:, -1].float()
        for name in (f"{widen}.weight", f"{widen}.bias"):
            weights[name] = weights[name][kept]
    return weights


def _moments(encoder: BertEncoder, batches: Iterable[Sequence[Sequence[str]]]) -> Tensor:
    """Sum the products of each layer's pairs of units. A last unit, always 1, is for the bias."""
    size = encoder.bert.shape.inner_width + 1
    moments = torch.zeros(len(encoder.bert.layers), size, size, dtype=torch.float64)

    def add(number: int, _: Any, inputs: tuple[Tensor]) -> None:
        values = torch.nn.functional.pad(inputs[0].detach(), (0, 1), value=1.0)
        moments[number] += (values.T @ values).cpu()

    layers: Any = encoder.bert.layers
    hooks = [x.narrow.register_forward_pre_hook(partial(add, at)) for at, x in enumerate(layers)]
    with torch.enable_grad():  # or the kernels would run, which have no hooks
        for batch in batches:
            encoder.eval()(batch)
    for hook in hooks:
        hook.remove()
    return moments


def _prune(outputs: Tensor, moments: Tensor, units: int) -> tuple[Tensor, Tensor]:
    """Return the indices of the units that stay, and the output weights as refitted to them."""
    damping = _DAMPING * moments.diagonal()[:-1].mean()
    inverse = torch.linalg.inv(moments + damping * torch.eye(len(moments)))
    is_kept = torch.ones(len(moments) - 1, dtype=torch.bool)
    for _ in range(len(is_kept) - units):
        losses = (outputs.square().sum(0) / inverse.diagonal())[:-1]
        unit = int(losses.where(is_kept, torch.inf).argmin())
        shares = inverse[unit] / inverse[unit, unit]
        outputs.addr_(outputs[:, unit].clone(), shares, alpha=-1)
        inverse.addr_(inverse[:, unit].clone(), shares, alpha=-1)
        is_kept[unit] = False
    return is_kept.nonzero()[:, 0], outputs

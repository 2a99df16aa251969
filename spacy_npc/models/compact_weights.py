"""Store weights in as few bits as hold them exactly: 8 with a scale for each row, 16 or 32."""

from collections.abc import Mapping
from typing import Any

import torch
from thinc.api import Model
from torch import Tensor

from spacy_npc.kernels.layers import forget_packed
from spacy_npc.kernels.precision import using_precision

_SCALES = ":scales"
_LARGEST = 127


def _scales(weights: Tensor) -> Tensor:
    """Give each row's scale, cut to 11 bits so that its product with a byte is exact."""
    scales = (weights.abs().amax(-1, keepdim=True) / _LARGEST).clamp(min=1e-30)
    return (scales.view(torch.int32) & -(1 << 13)).view(torch.float32)


def rounded_to_bytes(weights: Tensor) -> Tensor:
    """Round weights to the values that `compact` can store in a byte each."""
    scales = _scales(weights)
    return (weights / scales).round() * scales


def compact(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Convert each tensor to the smallest type that loses nothing."""
    stored = {}
    for name, tensor in tensors.items():
        stored[name] = tensor = tensor.cpu().clone(memory_format=torch.contiguous_format)
        if tensor.dtype != torch.float32 or not tensor.numel():
            continue
        # The last row first, which settles it for nearly all that do not fit.
        parts = (tensor[-1:], tensor) if tensor.dim() else ()
        if tensor.dim() > 1 and all(torch.equal(rounded_to_bytes(each), each) for each in parts):
            stored[name + _SCALES] = scales = _scales(tensor)
            stored[name] = (tensor / scales).round().to(torch.int8)
        elif all(torch.equal(each.half().float(), each) for each in parts or [tensor]):
            stored[name] = tensor.half()
    return stored


def expanded(stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Turn the tensors that `compact` stored as bytes back into floats."""
    return {
        name: tensor.float().mul_(stored[name + _SCALES]) if name + _SCALES in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALES)
    }


@torch.no_grad()
def shrink(model: Model) -> None:
    """Prepare a finished model for bundling: a byte a weight, and none that are published.

    A module with a method `prepare_for_bundle` may change itself, and returns its changed sizes.
    """
    shim: Any
    for shim in (each for layer in model.walk() for each in layer.shims):
        forget_packed(shim.module)
        with using_precision("float32"):
            for module in list(shim.module.modules()):
                shim.cfg |= getattr(module, "prepare_for_bundle", dict)()
        shim.left_out = shim.published_names()
        for name, tensor in shim.module.state_dict().items():
            if tensor.dtype == torch.float32 and tensor.dim() > 1 and name not in shim.left_out:
                tensor.copy_(rounded_to_bytes(tensor))

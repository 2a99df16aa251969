"""A GPU for machines without one: it computes on the CPU, and refuses what a real one refuses.

It finds tensors that are left on the wrong device and, as Apple's MPS, operations that that lacks.
It cannot show a real device's rounding, memory or speed.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from thinc.api import MPSOps, NumpyOps
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from spacy_npc.components.devices import using_ops

CPU = torch.device("cpu")
# A real GPU takes these with a tensor on each side.
MIXING = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "_parse_to"}
MISSING_ON_MPS = {"embedding_bag", "index_copy", "index_copy_"}  # in some torch that we allow
INDEXING = {"__getitem__", "__setitem__"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


class MockGpu(TorchFunctionMode):
    """A tensor is on the device if its storage is marked. `operations` has what ran there."""

    def __init__(self, kind):
        super().__init__()
        self.device, self.operations = torch.device(kind), set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        is_there = any(map(is_on_gpu, tensors))
        if name == "__get__" and is_there:
            kind = self.device.type
            answers = {"device": self.device, "is_cpu": False, f"is_{kind}": True}
            if (attribute := function.__self__.__name__) in answers:
                return answers[attribute]
        if name in MIXING:
            return function(*args, **kwargs)
        if name in ("to", "cpu"):
            return self._moved(*args, **kwargs) if name == "to" else self._moved(args[0], CPU)
        if is_there:
            self._check(name, tensors)
        if kwargs.get("device") is not None:
            is_there = torch.device(kwargs["device"]).type == self.device.type
            kwargs = kwargs | {"device": CPU}
            if name in ("as_tensor", "asarray"):  # which would share the source's storage
                return self._moved(function(*args, **kwargs), self.device if is_there else CPU)
        result = function(*args, **kwargs)
        return tree_map(self._marked, result) if is_there else result

    def _check(self, name, tensors):
        self.operations.add(name)
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert {self.device} device type tensor to numpy")
        if name in MISSING_ON_MPS and self.device.type == "mps":
            raise NotImplementedError(f"aten::{name} is not implemented for the MPS device")
        if name == "scaled_dot_product_attention" and self.device.type == "mps":
            assert all(each.is_contiguous() for each in tensors[:3]), "which MPS gets wrong"
        if name == "__setitem__" and len(tensors) == 2:  # a slice is filled by `copy_`
            return
        if name in INDEXING:  # the indices may be on the CPU
            tensors = [each for each in tensors if each is tensors[0] or each.is_floating_point()]
        if any(each.dim() and not is_on_gpu(each) for each in tensors):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")

    def _moved(self, tensor, *args, copy=False, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], torch.Tensor) and is_on_gpu(args[0]):
            device = self.device
        is_there = is_on_gpu(tensor) if device is None else device.type == self.device.type
        moved = tensor.to(dtype or tensor.dtype, copy=copy or is_there != is_on_gpu(tensor))
        return self._marked(moved) if is_there else moved

    def _marked(self, value):
        if isinstance(value, torch.Tensor):
            if value.dtype == torch.float64 and self.device.type == "mps":
                raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
            value.untyped_storage().is_on_gpu = True
        return value


@contextmanager
def mock_gpu(kind):
    """Run the block as `spacy.prefer_gpu()` would on "mps" or "cuda", with NumPy for CuPy."""
    with (
        patch("spacy_npc.models.torch_layer.has_bfloat16", lambda _: False),
        patch(
            "spacy_npc.models.torch_layer.get_torch_default_device",
            lambda: torch.device(kind),
        ),
        using_ops(MPSOps() if kind == "mps" else NumpyOps()),
        MockGpu(kind) as gpu,
    ):
        yield gpu

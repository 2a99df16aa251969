"""A GPU for machines without one: it computes on the CPU, and refuses what a real one refuses.

It finds tensors that are left on the wrong device and, as Apple's MPS, operations that that lacks.
As NVIDIA's, it runs Thinc's own `CupyOps` over a stand-in for CuPy, and trains in bfloat16 by
CUDA's rules of autocast. It cannot show a real device's rounding, memory or speed.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from thinc.api import CupyOps, MPSOps, get_current_ops
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from spacy_npc.components.devices import using_ops
from tests.components.mock_cupy import Array, stand_in_for_cupy

CPU = torch.device("cpu")
# A real GPU takes these with a tensor on each side.
MIXING = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "_parse_to"}
MISSING_ON_MPS = {"embedding_bag", "index_copy", "index_copy_"}  # in some torch that we allow
INDEXING = {"__getitem__", "__setitem__"}
# What CUDA's autocast runs in the narrow type, in float32, and in its widest argument's type.
NARROW = {"addmm", "baddbmm", "bmm", "conv1d", "einsum", "gru_cell", "linear", "lstm_cell"}
NARROW |= {"matmul", "__matmul__", "mm", "mv", "scaled_dot_product_attention"}
WIDE = {"binary_cross_entropy_with_logits", "cross_entropy", "cumsum", "exp", "kl_div", "log"}
WIDE |= {"layer_norm", "log1p", "log_softmax", "logsumexp", "mse_loss", "nll_loss", "norm", "pow"}
WIDE |= {"__pow__", "prod", "reciprocal", "rsqrt", "softmax", "softplus", "sum"}
WIDEST = {"addcdiv", "addcmul", "bilinear", "dot", "index_put", "scatter_add", "tensordot"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


class MockGpu(TorchFunctionMode):
    """A tensor is on the device if its storage is marked. `operations` has what ran there."""

    def __init__(self, kind):
        super().__init__()
        self.device, self.operations = torch.device(kind), set()
        self.narrow_type = None

    @contextmanager
    def autocast(self, device_type, dtype=None, enabled=True):
        outer = self.narrow_type
        if device_type == self.device.type:
            self.narrow_type = (dtype or torch.float16) if enabled else None
        try:
            yield
        finally:
            self.narrow_type = outer

    def _cast(self, name, tensors, arguments):
        assert name not in ("binary_cross_entropy", "lstm"), "unsafe under CUDA's autocast"
        types = {each.dtype for each in tensors} & {torch.float32, self.narrow_type}
        is_wide = name in WIDE or (name in WIDEST and len(types) > 1)
        if not is_wide and name not in NARROW:
            return arguments

        def cast(each):
            is_float = isinstance(each, torch.Tensor) and each.dtype in types
            return each.to(torch.float32 if is_wide else self.narrow_type) if is_float else each

        return tree_map(cast, arguments)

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
            if self.narrow_type:
                args, kwargs = self._cast(name, tensors, (args, kwargs))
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
    """Run the block as `spacy.prefer_gpu()` would on "mps" or "cuda"."""
    gpu = MockGpu(kind)

    def current_device():
        return CPU if get_current_ops().name == "numpy" else gpu.device

    def to_torch(array):
        assert isinstance(array, Array)
        return torch.from_numpy(array.values).to(gpu.device)

    with ExitStack() as stack:
        stack.enter_context(patch("spacy_npc.models.torch_layer.current_device", current_device))
        if kind == "cuda":
            stack.enter_context(stand_in_for_cupy())
            stack.enter_context(patch("torch.cuda.get_device_capability", lambda _: (8, 0)))
            stack.enter_context(patch("torch.from_dlpack", to_torch))
            stack.enter_context(patch("torch.autocast", gpu.autocast))
        stack.enter_context(using_ops(CupyOps() if kind == "cuda" else MPSOps()))
        yield stack.enter_context(gpu)

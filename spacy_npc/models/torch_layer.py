"""A Thinc layer around a torch module whose sizes depend on the training data."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import safetensors.torch
import srsly
import torch
from thinc.api import Model, Ops, Optimizer, PyTorchShim, get_current_ops, get_torch_default_device
from thinc.util import is_xp_array
from torch.overrides import TorchFunctionMode

from spacy_npc.errors import NpcError
from spacy_npc.kernels.precision import DEFAULT_PRECISION, Precision, using_precision
from spacy_npc.models.compact_weights import compact, expanded
from spacy_npc.models.optimizers import Learner


def current_device() -> torch.device:
    """Return the device that spaCy is set to use in this thread."""
    if get_current_ops().name == "cupy" and not torch.cuda.is_available():
        raise NpcError(
            "spaCy is set to use a GPU, and this build of torch has no CUDA. Install torch for "
            "your CUDA version, or run on the CPU: leave out spacy.prefer_gpu() or the GPU id."
        )
    return get_torch_default_device()


class _ContiguousAttention(TorchFunctionMode):
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.nn.functional.scaled_dot_product_attention:
            args = [each.contiguous() if isinstance(each, torch.Tensor) else each for each in args]
        return function(*args, **kwargs or {})


def sound_attention(device: torch.device) -> AbstractContextManager:
    """Give attention contiguous inputs within the block, in anyone's transformer, on Apple's GPU.

    With others, torch 2.8 to 2.11 silently gives wrong results for short sentences there (pytorch
    issues 163597 and 181133).
    """
    return _ContiguousAttention() if device.type == "mps" else nullcontext()


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether a device is a GPU that computes in bfloat16."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def cpu_has_bfloat16() -> bool:
    """Tell whether this CPU computes in bfloat16."""
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # torch has no public way to ask


def as_tensor(array: Any, device: torch.device, *, requires_grad: bool = False) -> torch.Tensor:
    """Return a NumPy or CuPy array as a tensor on `device`, sharing its memory if possible.

    Thinc's `xp2torch` asks CuPy for a DLPack capsule, which from CuPy 14 is in a format that torch
    before 2.9 refuses. Given the array itself, torch asks for a format that it knows.
    """
    tensor = torch.from_numpy(array) if isinstance(array, np.ndarray) else torch.from_dlpack(array)
    return tensor.to(device).requires_grad_(requires_grad)


def as_array(tensor: torch.Tensor, ops: Ops) -> Any:
    """Return a tensor as the kind of array that Thinc's `ops` use."""
    tensor = tensor.detach()
    if tensor.is_cuda and ops.xp is not np:
        return ops.xp.from_dlpack(tensor)
    array: Any = tensor.cpu().numpy()
    return ops.asarray(array)


class ModuleShim(PyTorchShim):
    """Connects a torch module to Thinc: it builds, runs and saves the module.

    Thinc's own shim needs the module at once. This one builds it when its sizes are known, and
    saves those with the weights. Its `learner` does the training.
    """

    learner: Learner

    def __init__(self, build: Callable[..., torch.nn.Module], rate_factor: float = 1.0) -> None:
        self._home = current_device()
        super().__init__(None, device=self._home)
        self._build = build
        self.rate_factor = rate_factor
        self.precision = DEFAULT_PRECISION
        self.left_out: list[str] = []  # the weights that are not saved

    @property
    def is_built(self) -> bool:
        return self._model is not None

    @property
    def module(self) -> Any:
        return self._model

    def build(self, **sizes: Any) -> None:
        """Make a fresh module. `sizes` must be plain data."""
        self._model = self._placed(self._build(**sizes))
        self.cfg = sizes | getattr(self._model, "saved_sizes", {})
        self.learner, self.left_out = Learner(self._model), []

    def _placed(self, module: torch.nn.Module) -> torch.nn.Module:
        """Move a new module to the device that was current when the layer was made.

        Apple's GPU takes only transformers. Our other networks are small, their results go to the
        CPU anyway, and they use what MPS lacks: float64, and in older torch `embedding_bag`.
        """
        if self._home.type == "mps" and not getattr(module, "is_transformer", False):
            return module
        try:
            return module.to(self._home)
        except (RuntimeError, TypeError) as error:
            raise NpcError(
                f"The model cannot be moved to {self._home}: {error} Free some of its memory, or "
                "run on the CPU."
            ) from error

    @contextmanager
    def running(self, is_train: bool) -> Iterator[Any]:
        """Give the module, set up for training or for prediction for the length of the block.

        Training on a device that has bfloat16 is in mixed precision, which needs no loss scaling.
        """
        device = self.device
        mixed = is_train and (has_bfloat16(device) or self._mixes_on_the_cpu())
        with (
            torch.set_grad_enabled(is_train),
            torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext(),
            using_precision(self.precision),
            sound_attention(device),
        ):
            is_set = self._model.training == is_train  # setting it visits every submodule
            yield self._model if is_set else self._model.train(is_train)

    def _mixes_on_the_cpu(self) -> bool:
        """Tell whether to train in bfloat16 on this CPU, which repays only a transformer."""
        is_large = getattr(self._model, "is_transformer", False)
        return is_large and self.device.type == "cpu" and cpu_has_bfloat16()

    def finish_update(self, optimizer: Optimizer) -> None:
        self.learner.step(optimizer, self.rate_factor)

    def use_params(self, params: dict[Any, Any]) -> Any:
        return self.learner.using_averages(params) if self.is_built else nullcontext()

    def published_names(self) -> list[str]:
        """List the weights that the module can read from published files."""
        return getattr(self._model, "published_names", list)()

    def to_bytes(self) -> bytes:
        if not self.is_built:
            return srsly.msgpack_dumps(None)
        state = self._model.state_dict()
        tensors = compact({name: state[name] for name in state if name not in self.left_out})
        return srsly.msgpack_dumps({"sizes": self.cfg, "weights": safetensors.torch.save(tensors)})

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        saved = srsly.msgpack_loads(bytes_data)
        if saved is not None:
            # Building draws random numbers, and loading should not disturb a seeded program.
            with torch.random.fork_rng(devices=[]):
                self.build(**saved["sizes"])
            weights = expanded(safetensors.torch.load(saved["weights"]))
            if any(name not in weights for name in self.published_names()):
                weights |= self._model.published_weights()
            try:
                self._model.load_state_dict(weights)
            except (
                RuntimeError
            ) as error:  # other names or shapes. Elsewhere it is a device's fault.
                raise ValueError(str(error)) from error
            self._model.eval()  # now, since threads that predict must not race to do it
        return self


def torch_layer(
    name: str, build: Callable[..., torch.nn.Module], *, rate_factor: float = 1.0, **options: Any
) -> Model:
    """Make a Thinc layer that calls a torch module on a tuple of arguments, and gives its tensor.

    Arrays become tensors on the module's device. The backward pass gives a gradient for each
    argument, None for those that are not float arrays. `build` must be picklable: a class or a
    `functools.partial`, not a lambda. The layer learns at `rate_factor` times the optimizer's
    rate. `options` go to Thinc's `Model`.
    """
    return Model(name, _forward, shims=[ModuleShim(build, rate_factor)], **options)


def shim_of(layer: Model) -> ModuleShim:
    """Return the shim of a layer that `torch_layer` made."""
    shim = layer.shims[0]
    assert isinstance(shim, ModuleShim)
    return shim


def shims_in(model: Model) -> list[ModuleShim]:
    """Return the shims of all the torch layers in a model."""
    return [shim for layer in model.walk() for shim in layer.shims if isinstance(shim, ModuleShim)]


def set_precision(model: Model, precision: Precision) -> None:
    """Choose the arithmetic in which all the torch layers of a model predict."""
    for shim in shims_in(model):
        shim.precision = precision


def _forward(layer: Model, arguments: tuple[Any, ...], is_train: bool) -> tuple[Any, Callable]:
    shim = shim_of(layer)
    converted = tuple(
        as_tensor(each, shim.device, requires_grad=is_train and each.dtype.kind == "f")
        if is_xp_array(each)
        else each
        for each in arguments
    )
    with shim.running(is_train) as module:
        output = module(*converted).float()

    def backprop(gradient: Any) -> tuple[Any, ...]:
        output.backward(as_tensor(gradient, shim.device))
        gradients = (getattr(each, "grad", None) for each in converted)
        return tuple(None if each is None else as_array(each, layer.ops) for each in gradients)

    return as_array(output, layer.ops), backprop

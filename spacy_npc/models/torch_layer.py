"""A Thinc layer around a torch module whose sizes depend on the training data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import safetensors.torch
import srsly
import torch
from thinc.api import Model, Ops, Optimizer, PyTorchShim, get_torch_default_device
from thinc.util import is_xp_array

from spacy_npc.errors import NpcError
from spacy_npc.kernels.precision import DEFAULT_PRECISION, Precision, using_precision
from spacy_npc.models.compact_weights import compact, expanded, rounded_to_bytes
from spacy_npc.models.optimizers import torch_optimizer

_AVERAGE_DECAY = 0.999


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
    """Connects a torch module to Thinc: it builds, places, trains and saves the module.

    The module is built once its sizes are known, and they are saved with the weights, which are
    safetensors. Training steps a torch optimizer with the Thinc optimizer's settings, which is
    several times faster than Thinc's own update, and it honours `use_averages`.
    """

    def __init__(self, build: Callable[..., torch.nn.Module], rate_factor: float = 1.0) -> None:
        super().__init__(None)
        self._home = get_torch_default_device()
        self._averages: dict[Any, Any] = {}
        self._left_out: list[str] = []
        self._build = build
        self._precision = DEFAULT_PRECISION
        self.rate_factor = rate_factor
        self._updates = 0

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
        self._optimizer, self._left_out = None, []
        self._updates = 0

    def _placed(self, module: torch.nn.Module) -> torch.nn.Module:
        """Move a new module to the device that was current when the layer was made.

        Apple's GPU takes only transformers. Our other networks are small, their results go to the
        CPU anyway, and they use what MPS lacks: float64, and in older torch `embedding_bag`.
        """
        if self._home.type == "mps" and not getattr(module, "is_transformer", False):
            return module
        try:
            return module.to(self._home)
        except (RuntimeError, TypeError) as error:  # or loading would blame the weights' file
            raise NpcError(
                f"The model cannot be moved to {self._home}: {error} Free some of its memory, or "
                "run on the CPU."
            ) from error

    def set_precision(self, precision: Precision) -> None:
        """Choose the arithmetic in which the module predicts from now on."""
        if precision != self._precision:
            self._precision = precision
            if self.is_built:
                self._forget_packed_weights()
                self._model.eval()  # now, since threads that predict must not race to do it

    @contextmanager
    def running(self, is_train: bool) -> Iterator[Any]:
        """Give the module, set up for training or for prediction for the length of the block.

        Training on a device that has bfloat16 is in mixed precision, which needs no loss scaling.
        """
        mixed = is_train and (has_bfloat16(self.device) or self._mixes_on_the_cpu())
        autocast = torch.autocast(self.device.type, torch.bfloat16) if mixed else nullcontext()
        with torch.set_grad_enabled(is_train), autocast, using_precision(self._precision):
            is_set = self._model.training == is_train  # setting it visits every submodule
            yield self._model if is_set else self._model.train(is_train)

    def _mixes_on_the_cpu(self) -> bool:
        """Tell whether to train in bfloat16 on this CPU, which repays only a transformer."""
        is_large = getattr(self._model, "is_transformer", False)
        return is_large and self.device.type == "cpu" and cpu_has_bfloat16()

    @torch.no_grad()
    def shrink(self) -> None:
        """Round the weights to a byte each, and save none that are published elsewhere."""
        self._left_out = self._published_names()
        if self._left_out:
            self.cfg |= self._model.bundled_sizes()
        for name, tensor in self._model.state_dict().items():
            if tensor.dtype == torch.float32 and tensor.dim() > 1 and name not in self._left_out:
                tensor.copy_(rounded_to_bytes(tensor))
        self._forget_packed_weights()

    def _published_names(self) -> list[str]:
        return getattr(self._model, "published_names", list)()

    @torch.no_grad()
    def mix_rows(self, name: str, mixing: torch.Tensor, shift: torch.Tensor | None = None) -> None:
        """Make each row of a parameter a weighted sum of its old rows, plus `shift`.

        The optimizer's state is mixed likewise, so training goes on undisturbed.
        """
        old = self._model.get_parameter(name)

        def mixed(rows: torch.Tensor, shift: torch.Tensor | None = None) -> torch.Tensor:
            sums = torch.tensordot(mixing, rows.cpu(), 1)
            return (sums if shift is None else sums + shift).to(rows.device)

        new = torch.nn.Parameter(mixed(old, shift))
        new.grad = None if old.grad is None else mixed(old.grad)
        owner, _, attribute = name.rpartition(".")
        setattr(self._model.get_submodule(owner), attribute, new)
        if (self, name) in self._averages:
            self._averages[self, name] = mixed(self._averages[self, name], shift)
        if self._optimizer is not None:
            self._optimizer.param_groups[0]["params"] = list(self._trainable().values())
            state = self._optimizer.state.pop(old, {}).items()
            self._optimizer.state[new] = {k: mixed(v) if v.dim() else v for k, v in state}
        self._forget_packed_weights()

    def _forget_packed_weights(self) -> None:
        if self.is_built:
            self._model.train()

    def _trainable(self) -> dict[str, torch.nn.Parameter]:
        return {name: each for name, each in self._model.named_parameters() if each.requires_grad}

    def _torch_optimizer(self, optimizer: Optimizer) -> torch.optim.Optimizer:
        if self._optimizer is None:
            self._optimizer = torch_optimizer(optimizer, list(self._trainable().values()))
        return self._optimizer

    def finish_update(self, optimizer: Optimizer) -> None:
        """Take one optimizer step with the gradients so far, and update the weights' averages."""
        parameters = self._trainable()
        if not parameters:
            return
        stepper = self._torch_optimizer(optimizer)
        stepper.param_groups[0]["lr"] = optimizer.learn_rate * self.rate_factor
        stepper.param_groups[0]["weight_decay"] = optimizer.L2
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(parameters.values(), optimizer.grad_clip)
        stepper.step()
        stepper.zero_grad()
        self._forget_packed_weights()
        self._updates += 1
        if optimizer.averages is not None:
            decay = min(_AVERAGE_DECAY, self._updates / (self._updates + 9))
            averages: dict[Any, Any] = optimizer.averages
            self._averages = averages
            for name, parameter in parameters.items():
                if (self, name) in averages:
                    averages[self, name].lerp_(parameter.data, 1 - decay)
                else:
                    averages[self, name] = parameter.data.clone()

    def training_state(self, optimizer: Optimizer) -> dict[str, torch.Tensor]:
        """Return what `finish_update` remembers between steps, for a checkpoint."""
        state = {"updates": torch.tensor(self._updates)}
        averages: dict[Any, Any] = optimizer.averages or {}
        for name, parameter in self._trainable().items():
            remembered = dict(self._torch_optimizer(optimizer).state.get(parameter, {}))
            if (self, name) in averages:
                remembered["average"] = averages[self, name]
            state |= {f"{name}/{key}": value for key, value in remembered.items()}
        return state

    def restore_training_state(self, state: dict[str, torch.Tensor], optimizer: Optimizer) -> None:
        """Take up the state that `training_state` returned."""
        self._updates = int(state.pop("updates"))
        parameters = self._trainable()
        averages: Any = optimizer.averages
        self._averages = {} if averages is None else averages
        for place, value in state.items():
            name, _, key = place.rpartition("/")
            if key == "average":
                averages[self, name] = value.to(self.device)
            else:
                stepper = self._torch_optimizer(optimizer)
                stepper.state[parameters[name]][key] = value.to(self.device)

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        """Swap the averaged weights in `params` into the module for the length of the block."""
        named = self._model.named_parameters() if self.is_built else ()
        swaps = [
            (each, each.data.clone(), params[self, n]) for n, each in named if (self, n) in params
        ]
        for parameter, _, average in swaps:
            parameter.data.copy_(average)  # in place, since cuDNN keeps an LSTM's in one block
        self._forget_packed_weights()
        try:
            yield
        finally:
            for parameter, own, _ in swaps:
                parameter.data.copy_(own)
            self._forget_packed_weights()

    def to_bytes(self) -> bytes:
        if not self.is_built:
            return srsly.msgpack_dumps(None)
        state = self._model.state_dict()
        tensors = compact({name: state[name] for name in state if name not in self._left_out})
        return srsly.msgpack_dumps({"sizes": self.cfg, "weights": safetensors.torch.save(tensors)})

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        saved = srsly.msgpack_loads(bytes_data)
        if saved is not None:
            # Building draws random numbers, and loading should not disturb a seeded program.
            with torch.random.fork_rng(devices=[]):
                self.build(**saved["sizes"])
            weights = expanded(safetensors.torch.load(saved["weights"]))
            if any(name not in weights for name in self._published_names()):
                weights |= self._model.published_weights()
            self._model.load_state_dict(weights)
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
        shim.set_precision(precision)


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

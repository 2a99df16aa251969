"""A Thinc layer around a torch module whose sizes depend on the training data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import Model, Optimizer, PyTorchShim, get_torch_default_device, torch2xp, xp2torch
from thinc.types import ArgsKwargs
from thinc.util import is_xp_array

_AVERAGE_DECAY = 0.999


class ModuleShim(PyTorchShim):
    """Builds its module when told the sizes, and saves those with the weights, as safetensors.

    It steps a torch optimizer with the Thinc optimizer's settings, which is several times faster
    than Thinc's own update, and it honours `use_averages`.
    """

    def __init__(self, build: Callable[..., torch.nn.Module]) -> None:
        super().__init__(None)
        self._build = build
        self._updates = 0

    @property
    def is_built(self) -> bool:
        return self._model is not None

    @property
    def module(self) -> Any:
        return self._model

    def build(self, **sizes: Any) -> None:
        """Make a fresh module. `sizes` must be plain data."""
        self.cfg = sizes
        self._model = self._build(**sizes).to(get_torch_default_device())
        self._optimizer = None
        self._updates = 0

    def round_to_half_precision(self) -> None:
        """Weights that fit in 16 bits are saved in 16 bits."""
        self._model.half().float()

    def finish_update(self, optimizer: Optimizer) -> None:
        parameters = [each for each in self._model.parameters() if each.requires_grad]
        if self._optimizer is None:
            kind = torch.optim.AdamW if optimizer.L2_is_weight_decay else torch.optim.Adam
            self._optimizer = kind(parameters, fused=True)
        self._optimizer.param_groups[0].update(
            lr=optimizer.learn_rate,
            betas=(optimizer.b1, optimizer.b2),
            eps=optimizer.eps,
            weight_decay=optimizer.L2,
        )
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(parameters, optimizer.grad_clip)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._updates += 1
        if optimizer.averages is not None:
            decay = min(_AVERAGE_DECAY, self._updates / (self._updates + 9))
            averages: dict[Any, Any] = optimizer.averages
            for name, parameter in self._model.named_parameters():
                if (self, name) in averages:
                    averages[self, name].lerp_(parameter.data, 1 - decay)
                else:
                    averages[self, name] = parameter.data.clone()

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        named = self._model.named_parameters() if self.is_built else ()
        swaps = [(each, each.data, params[self, n]) for n, each in named if (self, n) in params]
        for parameter, _, average in swaps:
            parameter.data = average.clone()
        try:
            yield
        finally:
            for parameter, own, _ in swaps:
                parameter.data = own

    def to_bytes(self) -> bytes:
        if not self.is_built:
            return srsly.msgpack_dumps(None)
        tensors = {name: _smallest(each) for name, each in self._model.state_dict().items()}
        return srsly.msgpack_dumps({"sizes": self.cfg, "weights": safetensors.torch.save(tensors)})

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        saved = srsly.msgpack_loads(bytes_data)
        if saved is not None:
            # Building draws random numbers, and loading should not disturb a seeded program.
            with torch.random.fork_rng(devices=[]):
                self.build(**saved["sizes"])
            self._model.load_state_dict(safetensors.torch.load(saved["weights"]))
        return self


def _smallest(tensor: torch.Tensor) -> torch.Tensor:
    tensor = tensor.cpu().clone(memory_format=torch.contiguous_format)
    if tensor.dtype == torch.float32 and torch.equal(tensor.half().float(), tensor):
        return tensor.half()
    return tensor


def torch_layer(name: str, build: Callable[..., torch.nn.Module], **options: Any) -> Model:
    """A layer from a tuple of the module's arguments to the one tensor that it returns.

    Arrays become tensors on the module's device. The backward pass gives a gradient for each
    argument, None for those that are not float arrays. `build` must be picklable: a class or a
    `functools.partial`, not a lambda. `options` go to Thinc's `Model`.
    """
    return Model(name, _forward, shims=[ModuleShim(build)], **options)


def shim_of(layer: Model) -> ModuleShim:
    shim = layer.shims[0]
    assert isinstance(shim, ModuleShim)
    return shim


def _forward(layer: Model, arguments: tuple[Any, ...], is_train: bool) -> tuple[Any, Callable]:
    shim = shim_of(layer)
    converted = tuple(
        xp2torch(each, requires_grad=is_train and each.dtype.kind == "f", device=shim.device)
        if is_xp_array(each)
        else each
        for each in arguments
    )
    output, _ = shim(ArgsKwargs(converted, {}), is_train)

    def backprop(gradient: Any) -> tuple[Any, ...]:
        output.backward(xp2torch(gradient, device=shim.device))
        gradients = (getattr(each, "grad", None) for each in converted)
        return tuple(None if each is None else torch2xp(each, ops=layer.ops) for each in gradients)

    return torch2xp(output, ops=layer.ops), backprop

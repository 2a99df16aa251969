"""Training a torch module with the settings of a Thinc optimizer, and AdaGrad, which Thinc lacks.

Stepping torch's own optimizer is several times faster than Thinc's update.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from thinc.api import Optimizer, get_array_module
from thinc.backends import get_array_ops
from torch import Tensor

from spacy_npc.kernels.layers import forget_packed

_AVERAGE_DECAY = 0.999


class AdaGrad(Optimizer):
    """AdaGrad for Thinc. Each weight's sum of squared gradients starts at `accumulator`."""

    def __init__(self, learn_rate: Any, *, accumulator: float, use_averages: bool) -> None:
        super().__init__(learn_rate, L2=0.0, grad_clip=0.0, use_averages=use_averages)
        self.accumulator = accumulator

    def __call__(
        self, key: Any, weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> tuple[Any, Any]:
        """Update the weights of one of Thinc's own layers."""
        squares = self.mom2[key] = self.mom2.get(key, self.accumulator) + gradient**2
        root = get_array_module(squares).sqrt(squares) + self.eps
        weights -= lr_scale * self.learn_rate * gradient / root
        self.nr_update[key] += 1
        if self.averages is not None:
            average = self.averages.setdefault(key, weights * 0)
            get_array_ops(weights).update_averages(average, weights, self.nr_update[key])
        return weights, gradient * 0


def make_adagrad(
    learn_rate: float | Iterable[float] = 1.0, accumulator: float = 1e-8, use_averages: bool = True
) -> Optimizer:
    """Build the AdaGrad optimizer that the paper's parser trains with."""
    return AdaGrad(learn_rate, accumulator=accumulator, use_averages=use_averages)


def torch_optimizer(
    optimizer: Optimizer, parameters: Sequence[torch.nn.Parameter]
) -> torch.optim.Optimizer:
    """Make the torch optimizer of the same kind and settings as a Thinc one."""
    if isinstance(optimizer, AdaGrad):
        start, on_cpu = optimizer.accumulator, all(each.is_cpu for each in parameters)
        return torch.optim.Adagrad(
            parameters, initial_accumulator_value=start, eps=optimizer.eps, fused=on_cpu
        )
    if not optimizer.b1 and not optimizer.b2:
        return torch.optim.SGD(parameters)
    if optimizer.use_radam:
        return torch.optim.RAdam(
            parameters,
            betas=(optimizer.b1, optimizer.b2),
            eps=optimizer.eps,
            decoupled_weight_decay=optimizer.L2_is_weight_decay,
        )
    kind = torch.optim.AdamW if optimizer.L2_is_weight_decay else torch.optim.Adam
    return kind(parameters, betas=(optimizer.b1, optimizer.b2), eps=optimizer.eps, fused=True)


class Learner:
    """Updates one module's weights, and keeps their averages in the Thinc optimizer's."""

    def __init__(self, module: torch.nn.Module) -> None:
        self._module = module
        self._stepper: torch.optim.Optimizer | None = None
        self._averages: dict[Any, Tensor] = {}
        self._updates = 0

    def _trainable(self) -> dict[str, torch.nn.Parameter]:
        return {name: each for name, each in self._module.named_parameters() if each.requires_grad}

    def _follow(self, optimizer: Optimizer) -> torch.optim.Optimizer:
        """Share the optimizer's averages, and return the torch optimizer that stands for it."""
        averages: Any = optimizer.averages
        self._averages = {} if averages is None else averages
        self._stepper = self._stepper or torch_optimizer(optimizer, [*self._trainable().values()])
        return self._stepper

    def step(self, optimizer: Optimizer, rate_factor: float) -> None:
        """Take one step with the gradients so far, and update the weights' averages."""
        if not (parameters := self._trainable()):
            return
        stepper = self._follow(optimizer)
        stepper.param_groups[0]["lr"] = optimizer.learn_rate * rate_factor
        stepper.param_groups[0]["weight_decay"] = optimizer.L2
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(parameters.values(), optimizer.grad_clip)
        stepper.step()
        stepper.zero_grad()
        forget_packed(self._module)
        self._updates += 1
        if optimizer.averages is not None:
            decay = min(_AVERAGE_DECAY, self._updates / (self._updates + 9))
            for name, parameter in parameters.items():
                if (self, name) in self._averages:
                    self._averages[self, name].lerp_(parameter.data, 1 - decay)
                else:
                    self._averages[self, name] = parameter.data.clone()

    @contextmanager
    def using_averages(self, averages: dict[Any, Any]) -> Iterator[None]:
        """Swap the averaged weights into the module for the length of the block."""
        swaps = [
            (each, each.data.clone(), averages[self, name])
            for name, each in self._module.named_parameters()
            if (self, name) in averages
        ]
        for parameter, _, average in swaps:
            parameter.data.copy_(average)  # in place, since cuDNN keeps an LSTM's in one block
        forget_packed(self._module)
        try:
            yield
        finally:
            for parameter, own, _ in swaps:
                parameter.data.copy_(own)
            forget_packed(self._module)

    @torch.no_grad()
    def mix_rows(self, name: str, mixing: Tensor, shift: Tensor | None = None) -> None:
        """Make each row of a parameter a weighted sum of its old rows, plus `shift`.

        The optimizer's state is mixed likewise, so training goes on undisturbed.
        """
        old = self._module.get_parameter(name)

        def mixed(rows: Tensor, shift: Tensor | None = None) -> Tensor:
            sums = torch.tensordot(mixing, rows.cpu(), 1)
            return (sums if shift is None else sums + shift).to(rows.device)

        new = torch.nn.Parameter(mixed(old, shift))
        new.grad = None if old.grad is None else mixed(old.grad)
        owner, _, attribute = name.rpartition(".")
        setattr(self._module.get_submodule(owner), attribute, new)
        if (self, name) in self._averages:
            self._averages[self, name] = mixed(self._averages[self, name], shift)
        if self._stepper is not None:
            self._stepper.param_groups[0]["params"] = list(self._trainable().values())
            state = self._stepper.state.pop(old, {}).items()
            self._stepper.state[new] = {k: mixed(v) if v.dim() else v for k, v in state}
        forget_packed(self._module)

    def state(self, optimizer: Optimizer) -> dict[str, Tensor]:
        """Return what `step` remembers between steps, for a checkpoint."""
        state = {"updates": torch.tensor(self._updates)}
        for name, parameter in self._trainable().items():
            remembered = dict(self._follow(optimizer).state.get(parameter, {}))
            if (self, name) in self._averages:
                remembered["average"] = self._averages[self, name]
            state |= {f"{name}/{key}": value for key, value in remembered.items()}
        return state

    def restore(self, state: dict[str, Tensor], optimizer: Optimizer) -> None:
        """Take up what `state` returned."""
        self._updates, parameters = int(state.pop("updates")), self._trainable()
        for place, value in state.items():
            name, _, key = place.rpartition("/")
            stepper, parameter = self._follow(optimizer), parameters[name]
            if key == "average":
                self._averages[self, name] = value.to(parameter.device)
            else:
                stepper.state[parameter][key] = value.to(parameter.device)

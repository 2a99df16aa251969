"""AdaGrad, which Thinc lacks, and the torch optimizer that stands for a Thinc one."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from thinc.api import Optimizer, get_array_module
from thinc.backends import get_array_ops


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

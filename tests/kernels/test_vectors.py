import numpy as np
import torch

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.vectors import LANES, gelu, power_of_two, sigmoid, tanh


@vector_kernel
def approximate(code, values, output):
    for at in code.range(0, values.shape[0], LANES):
        for row, function in enumerate((power_of_two, sigmoid, tanh, gelu)):
            output.store(function(values.load(at)), row, at)


def test_the_approximations_are_as_exact_as_they_say():
    x, found = torch.linspace(-40, 40, 8000), np.empty((4, 8000), np.float32)
    approximate(x.numpy(), found)
    assert np.allclose(found[0], 2**x, rtol=1e-6, atol=0)
    assert np.allclose(found[1:3], torch.stack([x.sigmoid(), x.tanh()]), rtol=0, atol=1e-6)
    assert np.allclose(found[3], torch.nn.functional.gelu(x), rtol=1e-4, atol=3e-4)

"""A hidden layer's inputs as 16-bit integers: half the memory, and a sigmoid is a look-up.

They are exact to 0.001, and stop at ±64, far beyond where a sigmoid flattens, and ten times
what a trained ReLU unit reaches.
"""

import numpy as np
from torch import Tensor

from spacy_npc.kernels.caching import cached_kernel

STEPS = 512  # in 1.0
_LARGEST = 2**15 - 1


def to_fixed_point(values: Tensor, output: np.ndarray | None = None) -> np.ndarray:
    """Round values to 16-bit counts of 1 / `STEPS`, into a contiguous `output` if one is given."""
    if output is None:
        output = np.empty(values.shape, dtype=np.int16)
    rows = values.detach().flatten(1).float().cpu().contiguous().numpy()
    assert output.shape == values.shape
    _round_from_python(rows, output.reshape(rows.shape))
    return output


@cached_kernel
def _round_from_python(values: np.ndarray, output: np.ndarray) -> None:
    for row in range(len(values)):
        source, target = values[row], output[row]
        for at in range(len(source)):
            value = source[at] * np.float32(STEPS)
            value = value if value > np.float32(-_LARGEST) else np.float32(-_LARGEST)  # NaN too
            value = value if value < np.float32(_LARGEST) else np.float32(_LARGEST)
            target[at] = np.int32(np.rint(value))


def sigmoid_table(limit: int) -> np.ndarray:
    """Tabulate `limit` times the sigmoid of every fixed-point value, by its unsigned bits."""
    inputs = np.arange(2**16, dtype=np.uint16).view(np.int16) / STEPS
    return np.rint(limit / (1 + np.exp(-inputs))).astype(np.int16)

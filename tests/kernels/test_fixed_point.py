import math

import numpy as np
import pytest
import torch

from spacy_npc.kernels.fixed_point import sigmoid_table, to_fixed_point

LIMIT = 2000


def test_the_table_gives_the_sigmoid_of_any_input():
    inputs = torch.cat([torch.linspace(-70, 70, 9999), torch.tensor([-math.inf, 1e30, math.inf])])
    strided = torch.stack([inputs, inputs], dim=1).view(2, -1, 2)[:, :, 0]
    found = sigmoid_table(LIMIT)[to_fixed_point(strided).view(np.uint16)] / LIMIT
    assert found.ravel() == pytest.approx(inputs.sigmoid().numpy(), abs=5e-4)

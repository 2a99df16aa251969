import numpy as np
import pytest
from numba import njit

from spacy_npc.parser.kernels.rows import add_rows, address_of


@njit
def add(table, places, output):
    add_rows(np.array([address_of(table, row, slot) for row, slot in places]), output)


@pytest.mark.parametrize("width", [1, 63, 64, 65, 256, 300])
def test_rows_of_a_strided_table_are_added_within_bounds(width):
    table = np.random.default_rng(0).normal(size=(5, 6, width + 2)).astype("f")[:, 1:4, :width]
    places, output = np.array([[4, 2], [0, 0], [4, 2], [1, 1]]), np.full(width + 2, 7, "f")
    add(table, places, output[1:-1])
    assert output == pytest.approx([7, *table[tuple(places.T)].sum(0), 7], abs=1e-5)

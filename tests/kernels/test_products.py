import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.kernels.layers import Linear, forget_packed
from spacy_npc.kernels.precision import kernels_suit
from spacy_npc.kernels.products import pack, project


@given(st.integers(1, 110), st.integers(1, 70), st.integers(1, 40), st.sampled_from([1e-9, 1, 1e9]))
def test_a_product_is_torchs_and_a_row_ignores_the_others(rows, depth, width, scale):
    torch.manual_seed(0)
    values, weight = scale * torch.randn(rows, depth), torch.randn(width, depth)
    bias = scale * torch.randn(width)
    values[0] = 0
    layer = pack(weight, bias)
    found = project(values, layer)
    assert torch.allclose(found, values @ weight.T + bias, atol=1e-2 * scale)
    assert torch.equal(found[-1:], project(values[-1:], layer))


@pytest.mark.parametrize("depth", [1, 2, 511, 4096])
def test_the_largest_sums_do_not_overflow(depth):
    signs = torch.tensor([[1.0], [-1.0]]).expand(2, depth)
    assert torch.allclose(project(signs, pack(signs)), signs @ signs.T, rtol=1e-3)


@torch.no_grad()
def test_a_layer_repacks_when_told():
    layer, values = Linear(4, 3, bias=False).eval(), torch.ones(2, 4)
    if not kernels_suit(layer, values):
        pytest.skip("needs AVX2")
    before = layer(values)
    layer.weight.mul_(2)
    forget_packed(layer)
    assert torch.allclose(layer(values), 2 * before)

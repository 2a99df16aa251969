import pytest
import torch
from torch.nn import functional

from spacy_npc.models.adapters import FrozenProduct, product_with


@pytest.mark.parametrize("threads", [1, 2])
def test_the_product_and_its_gradients_are_close_to_torchs(threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(0)
    weight, gradient = torch.randn(512, 256), torch.randn(37, 512)
    if not FrozenProduct.suits(weight):
        pytest.skip("The kernels are not used on this processor.")
    values = torch.randn(37, 256)
    values[:, 5] += 40  # as in a BERT, where a few features are far larger than the rest
    results = []
    for linear in (FrozenProduct(weight), lambda x, bias: functional.linear(x, weight, bias)):
        inputs, bias = values.clone().requires_grad_(), torch.ones(512, requires_grad=True)
        outputs = linear(inputs, bias)
        outputs.backward(gradient)
        results.append([outputs.detach(), inputs.grad, bias.grad])
    for ours, exact in zip(*results):
        assert (ours - exact).norm() < 0.04 * (exact - exact.mean()).norm()


@pytest.mark.parametrize("is_mixed", [False, True])
def test_whichever_product_is_chosen_is_close_to_torchs(is_mixed):
    torch.manual_seed(0)
    weight, inputs, bias = torch.randn(512, 256), torch.randn(37, 256), torch.randn(512)
    exact = functional.linear(inputs, weight, bias)
    with torch.autocast("cpu", torch.bfloat16, enabled=is_mixed):
        ours = product_with(weight, is_mixed=is_mixed)(inputs, bias=bias)
    assert (ours - exact).norm() < 0.04 * exact.norm()

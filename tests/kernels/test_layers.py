import pytest
import torch

from spacy_npc.kernels.layers import LSTM, Dropout


@pytest.mark.parametrize("rate", [0.0, 0.001, 0.12, 0.5, 0.9])
def test_it_drops_its_share_in_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = torch.ones(20_001, 8)
    output = Dropout(rate)(values)
    assert (output == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.015)
    assert output.mean().item() == pytest.approx(1, abs=0.03)
    assert torch.equal(Dropout(rate).eval()(values), values)


def test_mixed_precision_leaves_it_in_float32():
    lstm, inputs = LSTM(3, 4), torch.randn(5, 2, 3).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        mixed, _ = lstm(inputs)
    assert mixed.dtype == torch.float32
    assert torch.equal(mixed, lstm(inputs.float())[0])

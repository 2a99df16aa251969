import torch

from spacy_npc.models.lstm import LSTM


def test_mixed_precision_leaves_it_in_float32():
    lstm, inputs = LSTM(3, 4), torch.randn(5, 2, 3).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        mixed, _ = lstm(inputs)
    assert mixed.dtype == torch.float32
    assert torch.equal(mixed, lstm(inputs.float())[0])

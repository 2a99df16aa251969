import torch

from spacy_npc.models.compact_weights import compact, expanded, rounded_to_bytes


def test_weights_come_back_exactly_from_the_fewest_bits():
    torch.manual_seed(0)
    rows = torch.randn(200, 3, 40) * torch.logspace(-8, 4, 200)[:, None, None]
    rows[0] = 0
    weights = {"bytes": rounded_to_bytes(rows), "half": torch.randn(9, 9).half().float()}
    weights |= {"full": rows, "count": torch.tensor(3), "number": torch.tensor(0.1)}
    stored = compact(weights)
    kinds = [torch.int8, torch.float16, torch.float32, torch.int64, torch.float32]
    assert [stored[name].dtype for name in weights] == kinds
    restored = expanded(stored)
    assert restored.keys() == weights.keys()
    assert all(torch.equal(restored[name].to(each.dtype), each) for name, each in weights.items())
    assert ((weights["bytes"] - rows).abs() <= rows.abs().amax(-1, keepdim=True) / 250).all()

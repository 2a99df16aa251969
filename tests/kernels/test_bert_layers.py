import os
import subprocess
import sys
import zlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.kernels import precision
from spacy_npc.kernels.bert_layers import Attention, ByteLayers
from spacy_npc.kernels.layers import forget_packed
from spacy_npc.kernels.products import multiply, pack, pack_bytes, project_bytes
from spacy_npc.models.bert import Bert, BertShape

pytestmark = pytest.mark.skipif(not precision.HAS_AVX2, reason="needs AVX2")
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}


def random_bert(width=128, heads=4, rank=0):
    bert = Bert(BertShape(50, 200, width, 256, heads, 2, 1e-12), marks=3, rank=rank, dropout=0.1)
    random = np.random.default_rng(0)
    for name, each in bert.named_parameters():
        values = 0.07 * random.normal(size=each.shape) + name.endswith("norm.weight")
        each.data.copy_(torch.from_numpy(values))
    return bert.eval()


def read(bert, lengths):
    """A window's pieces depend only on its length."""
    pieces = torch.cat([(torch.arange(length) + length) % 50 for length in lengths])
    return bert(pieces, pieces % 3, lengths)


def byte_product(values, weight, centre):
    layer = pack_bytes(torch.from_numpy(weight), torch.ones(len(weight)), centre=centre)
    return project_bytes(values, layer)[: len(values), : len(weight)] - 1


@settings(max_examples=15)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=5), st.sampled_from([2, 4]))
def test_the_layers_are_torchs_and_a_window_ignores_the_others(lengths, heads):
    bert = random_bert(heads=heads, rank=heads - 2)
    expected = read(bert, lengths)  # with gradients, so by torch
    with torch.no_grad():
        found = read(bert, lengths)
        assert torch.equal(found, torch.cat([read(bert, [length]) for length in lengths]))
    assert 0 < ((found - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.08


def test_other_shapes_are_left_to_torch():
    bert = random_bert(width=96, heads=4)
    expected = read(bert, [5, 2])
    with torch.no_grad():
        assert torch.allclose(read(bert, [5, 2]), expected, atol=1e-5)


@torch.no_grad()
def test_the_layers_repack_when_told():
    bert = random_bert()
    before = read(bert, [5])
    bert.layers[0].widen.weight.mul_(2)
    forget_packed(bert)
    assert not torch.allclose(read(bert, [5]), before, atol=0.1)


@pytest.mark.parametrize(("scale", "integers"), [(1, np.int64), (30, np.int64), (1, np.int32)])
def test_attention_is_torchs(scale, integers):
    packed = np.zeros((37 + 16, 3 * 64), "f")
    packed[:37] = scale * np.random.default_rng(0).normal(size=(37, 3 * 64))
    Attention(np.array([0, 37], integers), 32)(packed, found := np.empty((37 + 16, 64), "f"))
    parts = torch.from_numpy(packed[:37]).double().view(37, 3, 2, 32).permute(1, 2, 0, 3)
    expected = torch.nn.functional.scaled_dot_product_attention(*parts).transpose(0, 1).flatten(1)
    assert np.allclose(found[:37], expected, atol=1e-5 * scale**2)


def test_the_largest_sums_of_bytes_do_not_overflow():
    # One feature alone is rotated into 128 equal ones, each at the end of its range.
    spikes = np.zeros((32, 128), "f")
    spikes[:, 0] = np.resize([1, -1], 32)
    found = byte_product(spikes[:2], spikes, np.zeros(128, "f"))
    assert np.allclose(found, spikes[:2] @ spikes.T, rtol=0.04)


def test_outlying_features_do_not_drown_the_rest():
    random = np.random.default_rng(0)
    values, weight = (random.normal(size=(rows, 256)).astype("f") for rows in (12, 32))
    values[:, 3] += 100  # in every row
    values[:, 200] *= 20
    weight[:, [3, 200]] = 0
    error = byte_product(values, weight, values.mean(0)) - values @ weight.T
    assert error.std() < 0.04 * (values @ weight.T).std()


@torch.no_grad()
def checksum():
    values = torch.from_numpy(np.random.default_rng(0).normal(size=(60, 128)).astype("f"))
    shorts = multiply(values.numpy(), pack(values[:40], values[0, :40]))[:60, :40]
    states = ByteLayers(random_bert().layers, values[:20], [20])(values, [41, 19])
    return zlib.crc32(shorts.tobytes() + states.numpy().tobytes())


@pytest.mark.skipif(precision.INSTRUCTIONS == "AVX2", reason="needs AVX-512 or VNNI")
def test_this_processor_gives_the_bits_that_avx2_does():
    printed = subprocess.check_output([sys.executable, __file__], env=os.environ | AVX2, text=True)
    assert printed.split() == ["AVX2", str(checksum())]


if __name__ == "__main__":
    print(precision.INSTRUCTIONS, checksum())

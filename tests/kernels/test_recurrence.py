import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.kernels.precision import kernels_suit
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_encoder import WordEncoder


@given(st.lists(st.text("abc", min_size=1, max_size=30), min_size=1, max_size=9), st.integers(1, 9))
def test_the_lstm_is_torchs_and_a_sentence_ignores_the_others(sentences, width):
    torch.manual_seed(0)
    vocabulary = count_vocabulary("abc", max_words=5, max_spellings=30)
    sizes = {"word_width": 4, "spelling_width": 3, "lstm_width": width, "depth": 2}
    encoder = WordEncoder(**vocabulary, **sizes, dropout=0.5, word_dropout=1.0).eval()
    expected = encoder(sentences)  # with gradients, so by torch
    with torch.no_grad():
        if not kernels_suit(encoder, expected):
            pytest.skip("needs AVX2")
        found = encoder(sentences)
        assert torch.equal(found, torch.cat([encoder([words]) for words in sentences]))
    assert torch.allclose(found, expected, atol=1e-3)


def test_a_large_lstm_in_bytes_is_near_torchs_and_a_sentence_ignores_the_others():
    torch.manual_seed(0)
    sentences = ["abcabcbbaacb", "c", "bab"] * 3
    vocabulary = count_vocabulary("abc", max_words=5, max_spellings=30)
    sizes = {"word_width": 96, "spelling_width": 64, "lstm_width": 160, "depth": 2}
    encoder = WordEncoder(**vocabulary, **sizes, dropout=0.5, word_dropout=1.0).eval()
    expected = encoder(sentences)
    with torch.no_grad():
        if not kernels_suit(encoder, expected):
            pytest.skip("needs AVX2")
        found = encoder(sentences)
        assert torch.equal(found, torch.cat([encoder([words]) for words in sentences]))
    assert 0.002 < (found - expected).norm() / expected.norm() < 0.04

import random

import pytest

from spacy_npc.scoring.brackets import Counts
from spacy_npc.scoring.comparison import FEWEST_SENTENCES, PairedBootstrap


def system(matches):
    return [Counts(matched=matched, gold=10, predicted=10) for matched in matches]


def difference(first, second, **options):
    options.setdefault("resamples", 2000)
    return PairedBootstrap([system(first), system(second)], **options).difference(0, 1)


def test_a_system_does_not_differ_from_itself():
    assert difference([3, 9] * 20, [3, 9] * 20) == (0, (0, 0), 1)


def test_pairing_finds_a_small_steady_gain_among_sentences_that_vary_widely():
    found = difference([1, 10] * 20, [0, 9] * 20)
    assert found.difference == pytest.approx(10)
    assert found.p_value == 1 / 2001


def test_p_value_and_interval_agree_with_the_normal_approximation():
    # Gains of +10 and -10 points, 220 to 180: the mean is 1.0 and its standard error 0.4975.
    found = difference([6] * 220 + [4] * 180, [5] * 400)
    assert found.p_value == pytest.approx(0.044, abs=0.015)
    assert found.interval == pytest.approx((0.025, 1.975), abs=0.1)


def test_swapping_the_systems_changes_only_the_sign():
    first, second = [6] * 30 + [4] * 20, [5] * 50
    there, back = difference(first, second), difference(second, first)
    assert (there.difference, there.p_value) == (-back.difference, back.p_value)


def test_the_seed_decides_the_result():
    first, second = (random.Random(seed).choices(range(11), k=50) for seed in (1, 2))
    assert difference(first, second, seed=3) == difference(first, second, seed=3)
    assert difference(first, second, seed=3) != difference(first, second, seed=4)


def test_too_few_sentences_get_no_p_value():
    few = FEWEST_SENTENCES - 1
    assert difference([9] * few, [5] * few) == (40, None, None)

import tracemalloc
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.combiner.search import heaviest_spans


def cross(first, second):
    (a, b), (c, d) = sorted([first, second])
    return a < c < b < d


def nested(spans):
    return not any(cross(*pair) for pair in combinations(spans, 2))


@settings(max_examples=300)
@given(
    st.dictionaries(
        st.sampled_from(list(combinations(range(9), 2))), st.integers(-2, 9), max_size=10
    )
)
def test_equals_brute_force(weights):
    subsets = (s for size in range(len(weights) + 1) for s in combinations(weights, size))
    best = max(sum(weights[span] for span in subset) for subset in subsets if nested(subset))
    found = heaviest_spans(weights)
    assert nested(found)
    assert sum(weights[span] for span in found) == best
    assert found == sorted(set(found), key=lambda span: (span[0], -span[1]))


def test_two_light_spans_beat_the_heavy_one_that_crosses_them():
    assert heaviest_spans({(0, 2): 2, (1, 3): 3, (2, 4): 2}) == [(0, 2), (2, 4)]


def test_deep_trees_that_cross_everywhere():
    left = {(0, end): 1.0 for end in range(2, 1200)}
    right = {(start, 1200): 1.1 for start in range(1, 1199)}
    assert heaviest_spans(left | right) == list(right)


def test_memory_per_word_is_flat():
    def peak_per_word(length):
        weights = {(start, start + 2): 1.0 + start % 2 for start in range(length)}
        weights |= {(start, length + 2): 1.0 for start in range(1, length, length // 5)}
        tracemalloc.start()
        heaviest_spans(weights)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / length

    assert peak_per_word(8000) == pytest.approx(peak_per_word(2000), rel=0.6)

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.parser.type_table import TypeTable

NO_WORD = np.array([-1], dtype=np.float32)


def values(types, rows):
    rows[:, 0] = [int(word) for word in types]


def read(table, rows):
    return table[rows, 0].tolist()


@given(st.lists(st.lists(st.integers(0, 12), max_size=9), max_size=9), st.integers(1, 9))
def test_rows_stay_right_whatever_is_looked_up_later(batches, capacity):
    known = TypeTable(NO_WORD, capacity)
    found = [known.look_up(list(map(str, batch)), values) for batch in batches]
    assert [read(*each) for each in found] == [[-1, *batch] for batch in batches]


def test_a_type_is_computed_once_until_the_table_is_full():
    known, computed = TypeTable(NO_WORD, 3), []
    for words in ("121", "23", "3", "14"):
        table, _ = known.look_up(words, lambda types, _: computed.extend(types))
    assert ("".join(computed), len(table)) == ("12314", 4)


def test_a_failure_leaves_no_row_unwritten():
    known = TypeTable(NO_WORD, 9)
    with pytest.raises(ValueError, match="invalid literal"):
        known.look_up("7x", values)
    assert read(*known.look_up("7", values)) == [-1, 7]


def test_threads_share_a_table():
    known, batches = TypeTable(NO_WORD, 900), [range(n * 99, n * 99 + 500) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda each: known.look_up(list(map(str, each)), values), batches))
    assert [read(*each) for each in found] == [[-1, *batch] for batch in batches]

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from spacy_npc.components.devices import map_in_threads


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_items_run_together_and_torch_is_left_as_it_was(two_threads):
    meeting = threading.Barrier(2, timeout=60)

    def work(item):
        if item:
            meeting.wait()
        return item, torch.get_num_threads()

    assert map_in_threads(work, range(3)) == [(0, 2), (1, 1), (2, 1)]
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_an_error_reaches_the_caller(two_threads):
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda item: 1 / item, [3, 2, 0, 1])
    assert len(set(map_in_threads(lambda _: threading.get_ident(), range(3)))) > 1

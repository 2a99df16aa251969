import catalogue
import numpy as np
import pytest
import srsly
from srsly.msgpack import msgpack_encoders

from spacy_npc.batch.records import remember_msgpack_registries


@pytest.fixture(autouse=True)
def _remembering(monkeypatch):
    remember_msgpack_registries()
    monkeypatch.setattr(catalogue, "REGISTRY", dict(catalogue.REGISTRY))


def round_trip(value):
    return srsly.msgpack_loads(srsly.msgpack_dumps(value))


def test_the_registries_are_searched_once(monkeypatch):
    round_trip(1)
    monkeypatch.setattr(catalogue.Registry, "get_entry_points", lambda _: pytest.fail("searched"))
    assert round_trip(np.arange(3)).tolist() == [0, 1, 2]


def test_new_and_replaced_encoders_are_noticed():
    with pytest.raises(TypeError):
        round_trip(object())
    msgpack_encoders.register("test", func=lambda value, chain: "first")
    assert round_trip(object()) == "first"
    msgpack_encoders.register("test", func=lambda value, chain: "second")
    assert round_trip(object()) == "second"

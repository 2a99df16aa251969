import pytest


@pytest.fixture(scope="session")
def _english():
    from spacy_npc.pipeline.loading import load_pipeline

    return load_pipeline(None)


@pytest.fixture
def loaded(_english, monkeypatch):
    """The default pipeline, loaded once, which commands then get whatever they name."""
    monkeypatch.setattr("spacy_npc.pipeline.loading.load_pipeline", lambda _: _english)
    return _english


@pytest.fixture
def no_pipeline(monkeypatch):
    def load(_):
        pytest.fail("a pipeline was loaded")

    monkeypatch.setattr("spacy_npc.pipeline.loading.load_pipeline", load)

import pytest

from spacy_npc.training.loop import Run


@pytest.fixture
def steps(monkeypatch):
    """The steps that were trained. A run is interrupted once at each total in `steps.stops`."""

    class Steps(list):
        stops = ()

    done, update = Steps(), Run._update

    def noted(run, *arguments):
        if len(done) in done.stops:
            done.stops = [stop for stop in done.stops if stop != len(done)]
            raise KeyboardInterrupt
        done.append(run.progress.step)
        update(run, *arguments)

    monkeypatch.setattr(Run, "_update", noted)
    return done

"""The recipe of the bundled sentence models, at toy size."""

import random
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import spacy

from spacy_npc.models.torch_layer import shim_of
from tests.conftest import REPOSITORY

RECIPE = REPOSITORY / "projects/bundle/sentences"


@pytest.fixture
def recipe(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(RECIPE)
    monkeypatch.chdir(tmp_path)
    Path("corpus/icon").mkdir(parents=True)
    shutil.copy(REPOSITORY / "assets/sample/train.trees", "corpus/icon")
    return runpy.run_path(str(RECIPE / "train.py"))


def test_answers_are_at_the_sentences_first_units(recipe):
    lesson = recipe["lesson_of"](
        recipe["Sample"]('\x01Go.[4] \x01"No," he said. \x02so\n\x011. Stop', False)
    )
    marked = [
        (unit, answer) for unit, answer in zip(lesson.reading.units, lesson.answers) if answer
    ]
    assert marked == [("Go", -1), ('"', 1), ("so", -1), ("1", 1)]


def test_it_trains_a_model_that_the_component_loads(recipe, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train.py", "id", "weights", "--steps", "1"])
    monkeypatch.setattr("torch.set_flush_denormal", lambda _: None)
    state = random.getstate()
    recipe["main"]()
    random.setstate(state)
    nlp = spacy.blank("xx")
    component = nlp.add_pipe("npc_sentences").from_disk("weights/id_sentences")
    forms = shim_of(component.model).cfg["forms"]
    assert "the" in forms and "yang" not in forms  # the sample's words, not the bundled model's
    assert nlp("The dog slept.").has_annotation("SENT_START", require_complete=True)

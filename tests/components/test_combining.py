"""Who takes part in combining trees, and with what weight. Stand-ins err on known sentences."""

import subprocess
import sys
from dataclasses import replace
from itertools import cycle, islice
from types import SimpleNamespace

import pytest
import spacy

import spacy_npc
from spacy_npc import NpcError
from spacy_npc.components.combining import Combination
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

GOLD = read_trees(REPOSITORY / "assets/sample/train.trees")


def flat_on_every(nth):
    return [t if n % nth else replace(t, brackets=t.brackets[:1]) for n, t in enumerate(GOLD, 1)]


STRONG, WEAK = flat_on_every(17), flat_on_every(3)


@pytest.fixture
def loaded_parsers(monkeypatch):
    """Replace every bundled parser by one that errs on each seventh sentence, and list them."""
    loaded, trees = [], {tree.words: Analysis.from_tree(tree) for tree in flat_on_every(7)}
    parser = SimpleNamespace(
        pretrained="stand-in",
        vocab=spacy.blank("xx").vocab,
        analyse=lambda sentences: [trees[each.words] for each in sentences],
    )

    def load(lang, name):
        loaded.append((lang, name))
        return SimpleNamespace(pipeline=[("npc_parser", parser)])

    monkeypatch.setattr("spacy_npc.components.loading.bundled_parser", load)
    return loaded


def combination(*members, **settings):
    rows = [list(map(Analysis.from_tree, row)) for row in zip(*members)]
    return Combination(rows, list("abcd"[: len(members)]), **settings)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [("en", "balanced")]),
        ({"pretrained": "accurate"}, [("en", "accurate")]),
        ({"pretrained": "none"}, []),
        ({"method": "vote"}, []),
        ({"method": "vote", "pretrained": "fast"}, [("en", "fast")]),
    ],
)
def test_only_a_named_parser_or_the_offline_one_is_loaded(loaded_parsers, settings, expected):
    members = combination(GOLD, WEAK, **settings).members
    assert loaded_parsers == expected and len(members) == 2 + len(expected)


def test_a_label_that_is_mapped_away_is_not_brought_back(loaded_parsers):
    trees = spacy_npc.combine([WEAK, WEAK], label_maps=[{"VP": None}] * 2)
    assert not any("(VP " in str(tree) for tree in trees)


def test_the_parser_is_left_out_of_another_scheme_and_refused_if_named(loaded_parsers):
    other = [tree.relabelled(str.lower) for tree in WEAK]
    assert len(combination(other, other).members) == 2
    with pytest.raises(NpcError, match="are not those of the parser"):
        combination(other, other, pretrained="fast")


@pytest.mark.parametrize("name", ["best", "None"])
def test_an_unknown_parser_is_refused(name):
    with pytest.raises(NpcError, match="fast, balanced, accurate"):
        combination(WEAK, WEAK, pretrained=name)


PEAKS = """
import sys, tracemalloc
from spacy_npc.cli.app import app
from spacy_npc.components import combining
from spacy_npc.trees import parallel

combining._BATCH_SENTENCES, parallel._MEMORY_BYTES, parallel._RUN_CHARACTERS = 50, 1, 1000
for file in sys.argv[1:]:
    tracemalloc.start()
    arguments = ["combine", file, file, "--method", "vote", "-o", f"{file}.out"]
    assert not app(arguments, standalone_mode=False)
    print(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
"""


def test_memory_does_not_grow_with_the_files(tmp_path):
    """It measures in a new process, so that earlier tests cannot move the peaks."""
    short = [f"{tree}\n" for tree in GOLD if len(tree) < 8]
    files = []
    for count in (10, 250, 550):  # the first run imports the modules
        files.append(tmp_path / f"a{count}")
        files[-1].write_text("".join(islice(cycle(short), count)), "utf-8")
    peaks = list(map(int, subprocess.check_output([sys.executable, "-c", PEAKS, *files]).split()))
    assert peaks[2] - peaks[1] < 300 * 500  # bytes for each further sentence


def test_one_member_alone_comes_back_as_it_is():
    assert list(map(str, spacy_npc.combine([WEAK], pretrained="none"))) == list(map(str, WEAK))


@pytest.mark.parametrize(
    ("given", "expected"),
    [((3, 1), [3, 1, 1]), ((0.03, 0), [0.03, 0, 0.03]), ((1, 2, 5), [1, 2, 5])],
)
def test_the_bundled_parser_weighs_as_the_lightest_file_unless_told(
    loaded_parsers, given, expected
):
    assert [each.weight for each in combination(STRONG, WEAK, weights=given).members] == expected


def test_the_english_parser_joins_flat_english_trees_and_not_another_languages(loaded_parsers):
    untagged = [replace(tree, tags=("XX",) * len(tree)) for tree in flat_on_every(1)]
    foreign = [replace(tree, words=tuple(f"{w}o" for w in tree.words)) for tree in untagged]
    assert [len(combination(each).members) for each in (untagged, foreign)] == [2, 1]

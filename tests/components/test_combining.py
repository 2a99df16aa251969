"""Who takes part in combining trees, and with what weight. Stand-ins err on known sentences."""

import tracemalloc
from dataclasses import replace
from itertools import cycle, islice
from types import SimpleNamespace

import pytest
import spacy

import spacy_npc
from spacy_npc import NpcError, NpcWarning
from spacy_npc.components import combining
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
        strength=0.9,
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


def test_one_member_comes_back_as_it_is(loaded_parsers):
    assert list(map(str, spacy_npc.combine([WEAK]))) == list(map(str, WEAK))


def test_weights_follow_agreement_whatever_the_order(loaded_parsers):
    strong, weak, bundled = combination(STRONG, WEAK).weights()
    assert 1 == strong > bundled > weak
    assert combination(WEAK, STRONG).weights() == [weak, strong, bundled]


def test_the_bundled_parsers_own_trees_give_it_no_second_vote(loaded_parsers):
    weak, own = combination(WEAK, flat_on_every(7)).weights()
    assert weak < own == 1


def test_three_members_judge_each_other_and_of_two_the_first_is_preferred():
    weak, strong, middle = combination(WEAK, STRONG, flat_on_every(5), pretrained="none").weights()
    assert strong > middle > weak
    assert combination(WEAK, STRONG, pretrained="none").weights() == [1, 0.25]


@pytest.mark.parametrize("given", [(3, 1), (0.03, 0.01), (1, 1.5), (100, 1)])
def test_given_weights_are_final_and_their_majority_is_not_outvoted(loaded_parsers, given):
    *kept, bundled = combination(WEAK, flat_on_every(2)).weights(given)
    assert tuple(kept) == given and 0 < bundled <= max(given) - min(given) + 1e-9


@pytest.mark.parametrize("method", ["auto", "vote", "select"])
def test_a_phrase_that_all_the_members_have_stays(loaded_parsers, method):
    def wrapped(trees):
        return [replace(t, brackets=(*t.brackets, ("INTJ", len(t) - 1, len(t)))) for t in trees]

    members = [wrapped(WEAK), wrapped(flat_on_every(2))]
    found = combination(*members, method=method, pretrained="fast")
    found.members = [replace(m, strength=s) for m, s in zip(found.members, (0.6, 0.6, 0.9))]
    (rows,) = found.batches()
    assert found.weights([1, 1])[2] > 2
    for tree, first, second in zip(found.combine(rows, [1, 1], None), *members):
        assert {*first.brackets} & {*second.brackets} <= {*tree.brackets}


def test_a_label_that_is_mapped_away_is_not_brought_back(loaded_parsers):
    trees = spacy_npc.combine([WEAK, WEAK], label_maps=[{"VP": None}] * 2)
    assert not any("(VP " in str(tree) for tree in trees)


def test_the_parser_is_left_out_of_another_scheme_with_a_warning_if_named(loaded_parsers):
    other = [tree.relabelled(str.lower) for tree in WEAK]
    assert len(combination(other, other).members) == 2
    with pytest.warns(NpcWarning, match="too unlike"):
        assert len(combination(other, other, pretrained="fast").members) == 2


@pytest.mark.parametrize("name", ["best", "None"])
def test_an_unknown_parser_is_refused(name):
    with pytest.raises(NpcError, match="fast, balanced, accurate"):
        combination(WEAK, WEAK, pretrained=name)


def test_memory_does_not_grow_with_the_files(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(combining, "_BATCH_SENTENCES", 50)
    monkeypatch.setattr("spacy_npc.trees.parallel._MEMORY_BYTES", 1)
    monkeypatch.setattr("spacy_npc.trees.parallel._RUN_CHARACTERS", 1000)
    short = [f"{tree}\n" for tree in GOLD if len(tree) < 8]
    peaks = []
    for count in (10, 250, 550):  # the first run imports the modules
        (file := tmp_path / "a").write_text("".join(islice(cycle(short), count)), "utf-8")
        tracemalloc.start()
        assert cli("combine", file, file, "--method", "vote", "-o", tmp_path / "out").code == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 300 * 500  # bytes for each further sentence

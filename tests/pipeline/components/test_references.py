"""Which bundled parsers judge tree files. Stand-ins err on known sentences of the sample."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from spacy_npc import NpcError, NpcWarning
from spacy_npc.combiner.members.disagreement import compare_members
from spacy_npc.combiner.members.strengths import Reference, estimate_strengths
from spacy_npc.combiner.members.tiebreaking import Tiebreaking
from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.pipeline.components import references
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

GOLD = read_trees(REPOSITORY / "assets/sample/train.trees")


def flat_on_every(nth):
    trees = (t if n % nth else replace(t, brackets=t.brackets[:1]) for n, t in enumerate(GOLD, 1))
    return [Analysis.from_tree(tree) for tree in trees]


STRONG, WEAK = flat_on_every(len(GOLD)), flat_on_every(3)


@pytest.fixture
def parsers(monkeypatch):
    known = {
        name: SimpleNamespace(strength=strength, column=flat_on_every(nth))
        for name, strength, nth in [
            ("fast", 0.88, 7),
            ("balanced", 0.9, 11),
            ("accurate", 0.93, 17),
        ]
    }

    def load(_, name):
        if name not in known:
            raise NpcError("It cannot be downloaded.")
        return known[name]

    monkeypatch.setattr(references, "_parser", load)
    monkeypatch.setattr(references, "_parse", lambda parser, words: parser.column[: len(words)])
    return known


@pytest.mark.parametrize(
    ("members", "strongest", "strengths"),
    [
        ([WEAK, WEAK], None, [0.88, 0.9]),
        ([WEAK, STRONG], None, [0.88, 0.9, 0.93]),
        ([WEAK[:99], STRONG[:99]], None, [0.88, 0.9]),
        ([WEAK, STRONG], "balanced", [0.88, 0.9]),
        ([WEAK, STRONG], "fast", [0.88]),
        ([WEAK, WEAK], "accurate", [0.88, 0.9, 0.93]),
    ],
)
def test_accurate_is_called_for_strong_members_or_by_name(parsers, members, strongest, strengths):
    found = references.bundled_references(members, "en", strongest)
    assert [each.strength for each in found] == strengths


def test_offline_the_others_go_on_unless_accurate_was_named(parsers):
    del parsers["accurate"]
    with pytest.warns(NpcWarning, match="may be misjudged.*cannot be downloaded"):
        assert len(references.bundled_references([WEAK, STRONG])) == 2
    with pytest.raises(NpcError, match="cannot be downloaded"):
        references.bundled_references([WEAK, STRONG], "en", "accurate")


@pytest.mark.parametrize(
    "command", ["combine {0} {0}", "tune {0} {0} {0}", "report --member=a={0} --member=b={0}"]
)
def test_an_unknown_name_lists_the_known_ones(cli, command):
    trees = REPOSITORY / "assets/sample/dev.trees"
    result = cli(*(word.format(trees) for word in command.split()), "--pretrained", "best")
    assert "Choose fast, balanced, accurate" in result.err


def test_the_kindest_of_three_judges_is_left_out():
    member = flat_on_every(5)
    others = [Reference(flat_on_every(7), 0.88), Reference(flat_on_every(11), 0.9)]
    relative = Reference([*member[:90], *STRONG[90:]], 0.93)
    [fair], [flattered] = (estimate_strengths([member], each) for each in (others, [relative]))
    assert flattered > fair
    assert estimate_strengths([member], [*others, relative]) == [pytest.approx(fair, abs=0.001)]


def test_members_that_outclass_the_judges_weigh_alike():
    judges = [Reference(flat_on_every(7), 0.88), Reference(flat_on_every(11), 0.9)]
    tiebreaking = Tiebreaking([STRONG, flat_on_every(29), flat_on_every(2)], judges)
    assert tiebreaking.strengths[0] > tiebreaking.strengths[1] > 0.9
    first, second, weak = tiebreaking.weights()
    assert first == second > weak and tiebreaking.is_outclassed
    ranking = compare_members(dict(zip("cba", tiebreaking.members)), judges)["ranking"]
    assert [(each["member"], each["weight"]) for each in ranking] == [
        ("c", 1),
        ("b", 1),
        ("a", weak),
    ]


def test_combine_says_who_is_a_judge_and_when_its_judges_are_outclassed(cli, parsers, tmp_path):
    for name, column in {"strong": STRONG, "own": parsers["fast"].column}.items():
        (tmp_path / name).write_text("".join(tree_line(each.best) for each in column), "utf-8")
    parsers["fast"].strength = 0.8
    files = tmp_path / "strong", tmp_path / "own"
    said = cli("combine", *files, "--pretrained", "fast").err
    assert "own, a bundled parser" in said and "strong, a" not in said
    assert "stronger than its judges" in said
    assert "stronger than its judges" not in cli("combine", *files, "--pretrained", "accurate").err


def test_report_with_gold_trees_takes_no_judge(cli):
    trees = REPOSITORY / "assets/sample/dev.trees"
    assert "Leave out --pre" in cli("report", trees, "--member", trees, "--pretrained", "fast").err

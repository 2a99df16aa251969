import json

import nltk
import pytest

import spacy_npc
from spacy_npc import NpcError, NpcWarning
from tests.helpers import gold_doc

LEFT = "(TOP (S (NP (A a) (B b)) (C c)))"
RIGHT = "(TOP (S (A a) (VP (B b) (C c))))"


def voted(*members, **settings):
    return list(map(str, spacy_npc.combine(members, method="vote", **settings)))


def test_members_may_come_in_any_form(tmp_path):
    (tmp_path / "file").write_text(RIGHT)
    for other in ([RIGHT], [nltk.Tree.fromstring(RIGHT)], iter([RIGHT]), tmp_path / "file"):
        assert voted([LEFT], other, weights=[1, 2]) == [RIGHT]
    assert voted([[(LEFT, 0.6), (RIGHT, 0.4)]], [RIGHT]) == [RIGHT]
    assert voted(spacy_npc.combine([[RIGHT]], method="vote")) == [RIGHT]


def test_a_pipelines_trees_are_a_member(loaded):
    doc = loaded("Owls hunt mice. They fly.")
    assert voted(doc._.parse, doc._.parse) == list(map(str, doc._.parse))


def test_a_tree_has_its_phrases_and_their_confidences():
    (tree,) = spacy_npc.combine([[LEFT], [RIGHT]], [3, 1], method="vote")
    assert (tree.words, tree.tags) == (("a", "b", "c"), ("A", "B", "C"))
    assert dict(zip(tree.brackets, tree.confidences)) == {("S", 0, 3): 1, ("NP", 0, 2): 0.75}


def test_failures_keep_their_places():
    with pytest.warns(NpcWarning, match="member . has no parse"):
        assert voted([None, "(())", LEFT], [RIGHT, "", LEFT]) == [RIGHT, "(())", LEFT]


def test_function_tags_are_kept_on_request():
    tagged = LEFT.replace("NP", "NP-SBJ")
    assert voted([LEFT], [tagged], [RIGHT]) == [LEFT]
    assert voted([LEFT], [tagged], [RIGHT], functions=True) == [tagged]


@pytest.mark.parametrize(
    ("members", "settings", "message"),
    [
        ([], {}, "no members"),
        ([LEFT, RIGHT], {}, "member 1 is one string"),
        ([[LEFT], [LEFT, LEFT]], {}, "member 1 has 1 trees and member 2 has 2"),
        ([[LEFT], ["(S (A other))"]], {}, "Tree 1 differs"),
        ([[LEFT], ["(S (A a)"]], {}, "member 2, sentence 1: .*never closed"),
        ([[LEFT], [3]], {}, "member 2, sentence 1: 3 is not a tree"),
        ([[LEFT], [LEFT]], {"weights": {0: 3, 1: 1}}, "not a list of weights"),
        ([[LEFT], [LEFT]], {"weights": 3}, "not a list of weights"),
        ([[LEFT], [LEFT]], {"label_maps": ["NP", "VP"]}, "a list of 2 dicts"),
        ([[LEFT], [LEFT]], {"weights": {3, 1}}, "not a list of weights"),
        ([[LEFT], [LEFT]], {"label_maps": 2}, "a list of 2 dicts"),
        ([[LEFT], None], {}, "member 2 is None"),
        ([nltk.Tree.fromstring(LEFT)], {}, "member 1 is one tree"),
        ([[LEFT], [LEFT]], {"weights": [1]}, "2 members but 1 weights"),
        ([[LEFT], [LEFT]], {"label_maps": {"NP": None}}, "a list of 2 dicts"),
        ([[LEFT]], {"model": "folder"}, "^method vote uses no model"),
    ],
)
def test_bad_input_is_named(members, settings, message):
    with pytest.raises(NpcError, match=message):
        voted(*members, **settings)


def test_evaluate_gives_the_figures_of_the_command(cli, tmp_path):
    gold, trees = [LEFT.replace("NP", "NP-SBJ"), LEFT], [LEFT.replace("NP", "NP-TMP"), "(())"]
    for name, lines in {"gold": gold, "trees": trees}.items():
        (tmp_path / name).write_text("\n".join(lines))
    printed = json.loads(cli("evaluate", tmp_path / "gold", tmp_path / "trees", "--json").out)
    assert spacy_npc.evaluate(gold, [trees[0], None]) == printed
    assert (printed["recall"], printed["failed"], "functions" in printed) == (50, 1, True)


@pytest.mark.parametrize("labels", ["NP VP", "NP, VP", "NP < PP"])
def test_find_refuses_what_could_match_no_label(labels):
    with pytest.raises(NpcError, match="is not a label"):
        gold_doc(LEFT)._.parse.find(labels)

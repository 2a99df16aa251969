"""Both pattern languages find a word however it is spelled."""

import string

import pytest

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.nodes import Nodes
from spacy_npc.queries.patterns.tgrep import compile_pattern
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.tree import Tree

TAGS = ["``", "RB", "RB", "POS", "POS", ":", ":", "NN", "''", ",", "$"]
TREE = Tree.flat(["“", "n’t", "n't", "ʼs", "'s", "—", "--", "cafe\u0301", "''", ",", "$"], TAGS)


def tregex(pattern, tree=TREE):
    return [node.start for node in compile_tregex(pattern).matches(Nodes(tree))]


def tgrep(pattern, tree=TREE):
    return [node.start for node in compile_pattern(pattern).matches(Nodes(tree))]


@pytest.mark.parametrize("find", [tregex, tgrep])
@pytest.mark.parametrize(
    ("pattern", "positions"),
    [
        *((f"RB < {word}", [1, 2]) for word in ("n't", "n’t", '"n\'t"', "“n’t”", "/^n't/", "/’t/")),
        *((f"POS < {word}", [3, 4]) for word in ("'s", "’s", "/^'s$/", "'d|'s")),
        ("--", [5, 6]),
        ("café", [7]),
        (r'"\""', [0, 8]),
        ('/^"$/', [0, 8]),
        ("``", [0]),
        ("“,”", [9]),
        (r"/^\p{Punct}$/ , /,/", [10]),
    ],
)
def test_a_word_matches_in_any_spelling(find, pattern, positions):
    assert find(pattern) == positions


def test_variables_and_ignoring_case_see_the_same_spelling():
    assert tregex("/^n(')t/#1%a . /^n(')t/#1%a") == [1]
    assert tgrep('i@"N\'T"') == tgrep("i@/^N'/") == [1, 2]


def test_punct_means_what_it_does_in_java():
    marks = [mark for mark in string.punctuation + "a1" if mark not in "()"]
    assert len(tregex(r"/^\p{Punct}$/", Tree.flat(marks))) == len(marks) - 2
    assert len(tregex(r"/^[\P{Punct}]$/ !< __", Tree.flat(marks))) == 2


@pytest.mark.parametrize("find", [tregex, tgrep])
@pytest.mark.parametrize("pattern", ["“RB < n’t”", '"X < RB"', "'X < RB'", "‘RB’"])
def test_quotes_round_a_whole_pattern_are_refused(find, pattern):
    with pytest.raises(NpcError, match="quotes enclose the whole pattern"):
        find(pattern)


def test_tgrep_negates_with_an_at_sign_too():
    assert tgrep("RB @. RB") == tgrep("RB @[. RB]") == tgrep("RB !. RB") == [2]


@pytest.mark.parametrize("find", [tregex, tgrep])
def test_a_word_that_a_line_broke_is_found_whole(find):
    tree = Tree.flat(["recom-\nmended", "大\r\n学"], ["VBN", "NN"])
    assert find("recommended", tree) == find("/^recomm/", tree) == [0]
    assert find("大学", tree) == [1]

from random import Random

import pytest

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.nodes import Nodes
from spacy_npc.queries.patterns.tgrep import compile_pattern
from spacy_npc.queries.patterns.tregex import compile_tregex
from spacy_npc.trees.tree import Tree
from tests.queries.patterns.reference import random_tree
from tests.queries.patterns.test_tregex import TAGGED, TREE


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "S > ROOT",
            "S > S1",
            "TOP < S",
            "/^ROOT/",
            "NP",
            "NP-SBJ",
            "PP-LOC-CLR < NP",
            "/-TMP|-PRP/",
        ),
        *("/SBJ/ $. VP", "S < NP-SBJ << /-TMP/", "cat", "__", 'NP < "PRP$"', "VP <-1 VP"),
        *("S <<, PRP", "NP !>> VP", "CC . S", "NP ,, CC", "NP=a $ (VP $ =a)", "NP|NP-TMP <: NN"),
    ],
)
@pytest.mark.parametrize("tree", [TREE, TAGGED], ids=["beside", "within"])
def test_both_languages_find_the_same(pattern, tree):
    expected = compile_tregex(pattern).matches(Nodes(tree))
    assert compile_pattern(pattern).matches(Nodes(tree)) == expected
    assert expected or tree is TAGGED


def test_every_shared_relation_means_the_same_for_words_and_for_equal_subtrees():
    random = Random(0)
    trees = [random_tree(random, 4) for _ in range(12)]
    relations = "< > << >> <, >, <- >- <2 >-2 <: >: <<, >>, <<: >>: . , .. ,, $ $. $, $.. $,,"
    for relation in relations.split():
        pattern = f"__ {relation} NP|NN|a"
        for tree in trees:
            expected = compile_tregex(pattern).matches(Nodes(tree))
            assert compile_pattern(pattern).matches(Nodes(tree)) == expected, (pattern, tree)


def test_an_expression_that_names_a_function_tag_still_finds_words():
    assert len(compile_pattern("/-T/").matches(Nodes(Tree.flat(["X-TRA", "b"])))) == 1


@pytest.mark.parametrize("pattern", ["VP <# VBZ", "NP $+ VP", "@NP < PP", "NP ?< PP"])
def test_a_tregex_pattern_is_named_as_such(pattern):
    with pytest.raises(NpcError, match=r"not a valid TGrep2 pattern.*It is valid Tregex"):
        compile_pattern(pattern)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("NP < /(?R)/", "calls itself"), ("S" + " < (S" * 48 + ")" * 48, "nested too deep")],
    ids=["recursion", "nesting"],
)
def test_what_fuzzing_found(pattern, cause):
    with pytest.raises(NpcError, match=cause) as error:
        compile_pattern(pattern)
    assert "valid Tregex" not in str(error.value)


def test_a_slow_expression_is_stopped_as_in_tregex():
    with pytest.raises(NpcError, match="was stopped after 1 s"):
        compile_pattern("/^(a|aa)+$/").matches(Nodes(Tree.flat(["a" * 80 + "b"])))

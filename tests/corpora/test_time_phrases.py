from spacy_npc.corpora.time_phrases import time_phrase_variants
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree

TREES = [
    parse_tree(text, keep_function_tags=True)
    for text in (
        "(S (VP (VB Fix) (NP (NP (NN rust)) (PP (IN on) (NP (PRP it)))) (ADVP (RB now))) (. .))",
        "(S (NP-SBJ (PRP I)) (VP (VBD slept)))",
        *["(FRAG (NP-TMP (CD Two) (NNS hours)))"] * 2,
    )
]


def test_a_time_phrase_is_an_object_only_after_a_verb_that_takes_one():
    assert [format_tree(tree) for tree in time_phrase_variants(TREES)] == [
        "(TOP (S (VP (VB Fix) (NP (CD two) (NNS hours)) (ADVP (RB now))) (. .)))",
        "(TOP (S (NP-SBJ (PRP I)) (VP (VBD slept) (NP-TMP (CD two) (NNS hours)))))",
    ]


def test_a_treebank_without_time_phrases_gives_none():
    assert time_phrase_variants(TREES[:2]) == []

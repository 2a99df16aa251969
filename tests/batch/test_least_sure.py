import tracemalloc
from dataclasses import replace
from itertools import combinations
from random import Random

import pytest
from hypothesis import given

from spacy_npc.batch.least_sure import indented, least_sure
from spacy_npc.errors import NpcError
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree
from tests.strategies import trees


def tree(words, confidence):
    return replace(Tree.flat(words), confidences=(confidence,))


def words(random, length=8):
    return ["".join(random.choices("abcdefgh", k=6)) for _ in range(length)]


def test_the_least_sure_come_first():
    random = Random(0)
    corpus = [tree(words(random), random.random()) for _ in range(300)]
    assert least_sure(iter(corpus), 20) == sorted(corpus, key=lambda t: t.confidences)[:20]


def test_near_repeats_do_not_crowd_out_the_rest():
    random = Random(0)
    template = words(random)
    repeats = [tree([*template, *words(random, 1)], random.random() / 10) for _ in range(500)]
    others = [tree(words(random), 0.9) for _ in range(10)]
    chosen = least_sure([*others[:5], *repeats, *others[5:]], 8)
    assert chosen == [min(repeats, key=lambda t: t.confidences), *others[:7]]


def test_no_two_are_near_repeats():
    random = Random(0)
    few = words(random, 14)
    corpus = [tree(random.sample(few, random.randint(5, 14)), random.random()) for _ in range(500)]
    for first, second in combinations((set(t.words) for t in least_sure(corpus, 50)), 2):
        assert len(first & second) < 0.6 * len(first | second)


def test_lengths_follow_the_corpus_and_junk_comes_last():
    random = Random(0)
    junk = [tree(["%", "1", "=", "a", "|"], 0), tree(["Hi"], 0), tree(words(random, 90), 0)]
    corpus = [tree(words(random, n), 1 / n) for n in [8] * 30 + [30] * 10]
    assert [len(t) for t in least_sure(junk + corpus, 8)] == [30] * 2 + [8] * 6
    assert len(least_sure(junk + corpus, 100)) == 43


def test_memory_does_not_grow_with_the_corpus():
    def peak(size):
        random = Random(0)
        tracemalloc.start()
        least_sure((tree(words(random, 5), 1 - n / size) for n in range(size)), 10)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(3000) < 2 * peak(300) + 200_000  # Python keeps some freed tuples


def test_trees_need_confidences():
    with pytest.raises(NpcError, match="no confidences"):
        least_sure([Tree.flat(["a"])], 1)


@given(trees())
def test_an_indented_tree_reads_back(each):
    assert parse_tree(indented(each)) == each


def test_the_layout():
    text = "(TOP\n  (S\n    (NP (DT A) (NN x))\n    (VP (VBZ is)\n      (NP (NN y)))\n    (. .)))"
    assert indented(parse_tree(text)) == text

from itertools import islice, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.batch.inputs.splitting import cut, paragraphs, tokens_of
from spacy_npc.errors import NpcWarning
from spacy_npc.trees.reading import tree_runs

texts = st.text("ab. \n", max_size=80)


@given(texts, st.integers(1, 20))
def test_pieces_fit_and_join_to_the_text(text, limit):
    pieces = cut(text, limit)
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= limit for piece in pieces) or not text


def test_a_cut_falls_between_sentences_before_words():
    assert cut('He said "Go." Then we all went', 22) == ['He said "Go." ', "Then we all went"]
    assert cut("one two three four", 10) == ["one two ", "three four"]


@pytest.mark.filterwarnings("ignore::spacy_npc.errors.NpcWarning")
@given(texts, st.integers(1, 20))
def test_paragraphs_know_their_place_and_lose_nothing(text, limit):
    found = list(paragraphs(text.split("\n"), "notes", limit))
    for passage, line, offset in found:
        assert len(passage) <= limit
        assert text[offset : offset + len(passage)] == passage
        assert line == text.count("\n", 0, offset) + 1
    assert "".join("".join(each.text for each in found).split()) == "".join(text.split())


def test_an_endless_paragraph_streams():
    with pytest.warns(NpcWarning, match="--lines"):
        found = list(islice(paragraphs(repeat("Go on."), "notes", 15), 2))
    assert found == [("Go on.\nGo on.\n", 1, 0), ("Go on.\nGo on.\n", 3, 14)]


def test_runs_end_with_trees():
    lines = ["# :) hello", "(S (NN a)", "   (NN b))", "<S>", "(NN c)", "(S"]
    assert [(line, text.count("\n") + 1) for line, text in tree_runs(lines)] == [
        (1, 3),
        (4, 2),
        (6, 1),
    ]


def test_no_break_spaces_divide_tokens_only_where_no_other_space_does():
    assert tokens_of("Tea\xa0is\xa0hot") == ["Tea", "is", "hot"]
    assert tokens_of("5\xa0000\xa0000\t\xa0 owls") == ["5\xa0000\xa0000", "owls"]


def test_an_unclosed_tree_does_not_hold_the_rest_of_the_file():
    runs = list(tree_runs(["(S (NN a)", *repeat("(S (NN b))", 20_000)]))
    assert max(len(text) for _, text in runs) < 100_020
    assert sum(text.count("b") for _, text in runs) == 20_000

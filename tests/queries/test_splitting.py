import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces

from spacy_npc import NpcError
from spacy_npc.queries.splitting import Splitter
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree
from tests.helpers import BLANK, gold_doc
from tests.strategies import trees

RAIN = (
    "(S (NP (PRP We)) (VP (MD will) (VP (VB stay) (PP (IN at) (NP (DT the) (NN inn))) "
    "(SBAR (IN if) (S (NP (DT the) (NN rain)) (VP (VBZ does) (RB n't) (VP (VB stop))))))) (. .))"
)
RAIN_TEXT = "We will stay at the inn if the rain doesn't stop."
BEES = (
    "(S (S (NP (PRP I)) (VP (VBD met) (NP (NP (DT a) (JJ well) (HYPH -) (VBN known) (NN poet)) "
    "(SBAR (WHNP (WP who)) (S (VP (VBZ keeps) (NP (`` \") (JJ wild) ('' \") (NNS bees)))))))) "
    "(, ,) (CC but) (S (NP (PRP she)) (VP (VBD left))) (. .))"
)
BEES_TEXT = 'I met a well-known poet who keeps "wild" bees, but she left.'
GO = "(S (VP (VB Go) (ADVP (RB home))) (. !))"


def parsed(text, *brackets):
    words = [word for each in brackets for word in parse_tree(each).words]
    doc = Doc(BLANK.vocab, *get_words_and_spaces(words, text))
    doc._.parse = brackets
    return doc._.parse


def cut(parse, **limits):
    return " | ".join(piece.text for piece in parse.split(**limits))


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"max_chars": 49}, RAIN_TEXT),
        ({"max_chars": 42}, "We will stay at the inn | if the rain doesn't stop."),
        ({"max_chars": 15}, "We will stay | at the inn | if the rain | doesn't stop."),
        ({"max_words": 11}, RAIN_TEXT),
        ({"max_words": 8}, "We will stay at the inn | if the rain doesn't stop."),
        (
            {"max_words": 8, "max_chars": 15},
            "We will stay | at the inn | if the rain | doesn't stop.",
        ),
        ({"max_chars": 1}, RAIN_TEXT.replace(" ", " | ")),
    ],
)
def test_cuts_fall_at_the_highest_boundaries(limits, expected):
    assert cut(parsed(RAIN_TEXT, RAIN), **limits) == expected


def test_connectives_go_with_their_clause_and_punctuation_with_its_words():
    expected = 'I met a well-known poet | who keeps "wild" bees, | but she left.'
    assert cut(parsed(BEES_TEXT, BEES), max_chars=28) == expected
    assert cut(parsed(BEES_TEXT, BEES), max_words=1) == BEES_TEXT.replace(" ", " | ")


@pytest.mark.parametrize("limit", range(12, 70))
def test_spaces_around_punctuation_and_clitics_do_not_free_them(limit):
    text = cut(gold_doc(BEES, RAIN)._.parse, max_chars=limit)
    assert not re.search(r"""\| ([,.-]|n't|" bees)|- \||" \| wild""", text)


def test_a_word_is_not_left_alone_to_keep_a_phrase_whole():
    tree = "(S (NP (EX There)) (VP (VBZ is) (NP (DT no) (JJ such) (NN thing))))"
    assert cut(parsed("There is no such thing", tree), max_chars=17) == "There is | no such thing"


def test_sentences_stay_apart_unless_packed():
    parse = parsed(f"Go home!\n\nGo home! {RAIN_TEXT} Go home!", GO, GO, RAIN, GO)
    assert len(parse.split(max_chars=500)) == 4
    assert cut(parse, max_chars=60, pack=True) == f"Go home!\n\nGo home! | {RAIN_TEXT} Go home!"
    assert len(parse.split(max_words=17, pack=True)) == 1


def test_a_sentence_that_touches_the_next_stays_whole():
    assert cut(parsed("Go home!Go home!", GO, GO), max_chars=8) == "Go home! | Go home!"


@pytest.mark.parametrize("heading", ["(NP (VBG Governing) (NN Law))", "(NP (NNS Fees) (. .))"])
def test_a_heading_starts_a_packed_piece(heading):
    title = " ".join(parse_tree(heading).words)
    parse = parsed(f"Go home!\n\n{title}\nGo home!\nGo home!", GO, heading, GO, GO)
    assert cut(parse, max_chars=99, pack=True) == f"Go home! | {title}\nGo home!\nGo home!"


@pytest.mark.parametrize(
    ("first", "second", "limit"),
    [
        ("The answer came at last—", "nobody had checked the brakes.", 42),
        ("The answer came at last--", "nobody had checked the brakes.", 42),
        ("I don't know, ", "like I washed my makeup brushes.", 42),
        ("- Did you tell her ", "about the broken window?", 38),
    ],
)
def test_a_sentence_is_cut_at_its_pause(english, first, second, limit):
    assert cut(english(first + second)._.parse, max_chars=limit) == f"{first.strip()} | {second}"


def test_no_line_is_under_a_third_of_the_other(english):
    pieces = english("This is what we have been waiting for all year.")._.parse.split(max_chars=40)
    short, long = sorted(len(piece.text) for piece in pieces)
    assert 3 * short >= long


def test_a_no_break_space_is_cut_last():
    tree = "(X (X a) (X b) (X c) (X d))"
    assert cut(parsed("a b\xa0c d", tree), max_chars=5) in ("a | b\xa0c d", "a b\xa0c | d")


def test_a_spanish_piece_does_not_end_with_a_preposition_or_an_article():
    tree = "(NP (PROPN Banco) (PROPN Rural) (ADP de) (DET la) (PROPN Vega) (PROPN Baja))"
    pieces = parsed("Banco Rural de la Vega Baja", tree).split(max_words=4)
    assert [piece.text for piece in pieces] == ["Banco Rural", "de la Vega Baja"]


def test_chinese_is_cut_between_words_but_not_before_punctuation():
    tree = (
        "(IP (IP (NP (PN 我们)) (VP (VV 回家))) (PU ，) (IP (NP (PN 他们)) (VP (VV 上班))) (PU 。))"
    )
    text = "".join(parse_tree(tree).words)
    assert [len(piece.text) for piece in parsed(text, tree).split(max_chars=7)] == [5, 5]
    assert [len(piece.text) for piece in parsed(text, tree).split(max_words=1)] == [2, 3, 2, 3]


def test_a_constituent_is_cut_alone():
    clause = parsed(f"Go home! {RAIN_TEXT}", GO, RAIN).find("SBAR")[0]
    assert cut(clause, max_words=3) == "if the rain | doesn't stop"
    assert cut(clause.leaves[0], max_chars=1) == "if"


def test_a_doc_without_words_has_no_pieces():
    doc = BLANK(" \n")
    doc._.parse = []
    assert doc._.parse.split(max_chars=5) == doc._.parse.noun_chunks == []


@pytest.mark.parametrize("limit", [None, 0, -3, 2.5, "42", True, float("nan")])
@pytest.mark.parametrize("name", ["max_chars", "max_words"])
def test_an_impossible_limit_is_refused(name, limit):
    with pytest.raises(NpcError, match=name):
        gold_doc(GO)._.parse.split(**{name: limit})


@given(st.lists(trees(max_words=12), min_size=1, max_size=3), st.integers(1, 30), st.booleans())
def test_the_pieces_hold_every_word_once_and_keep_to_the_limit(sentences, limit, pack):
    doc = gold_doc(*map(format_tree, sentences))
    pieces = doc._.parse.split(max_chars=limit, pack=pack)
    assert [token.i for piece in pieces for token in piece] == list(range(len(doc)))
    assert all(len(piece.text) <= limit or len(piece) == 1 for piece in pieces)
    for root in doc._.parse:
        if len(root.span.text) <= limit:
            assert any(p.start <= root.span.start and root.span.end <= p.end for p in pieces)
    if pack:
        assert all(b.end_char - a.start_char > limit for a, b in pairwise(pieces))


def test_the_work_is_linear_even_in_one_deep_sentence(monkeypatch):
    fill, calls = Splitter._fill, []
    monkeypatch.setattr(Splitter, "_fill", lambda *given: calls.append(1) or fill(*given))
    work = []
    for size in (100, 1000):
        gold_doc("(S (NN word) " * size + ")" * size)._.parse.split(max_chars=42)
        work.append(len(calls))
    assert work[1] - work[0] < 11 * work[0]

import pytest

from spacy_npc.trees.spelling import plain_spelling, same_word


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("-LRB-", "("),
        ("-LCB-", "{"),
        ("1\\/2", "1/2"),
        ("``", "“"),
        ("''", '"'),
        ("n’t", "n't"),
        ("cafe\u0301", "café"),
        ("soft\xadly\x92", "softly"),
        ("5\u2009000", "5_000"),
    ],
)
def test_spellings_of_one_word(first, second):
    assert same_word(first, second)


@pytest.mark.parametrize(("first", "second"), [("The", "the"), ("(", "["), ("'", '"')])
def test_different_words(first, second):
    assert not same_word(first, second)


def test_an_invisible_word_has_no_plain_spelling():
    assert plain_spelling("\u200b") == ""

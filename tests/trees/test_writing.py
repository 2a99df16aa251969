import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.spelling import same_word
from spacy_npc.trees.tree import Tree, format_tree
from tests.strategies import trees


@given(trees())
def test_a_printed_tree_reads_back(tree):
    assert parse_tree(format_tree(tree)) == tree


@pytest.mark.parametrize(
    ("word", "printed"),
    [("file(s)", "file-LRB-s-RRB-"), (":-)", ":--RRB-"), ("New York", "New_York"), ("<b>", "<b>")],
)
def test_words_are_escaped(word, printed):
    assert format_tree(Tree.flat([word], ["NN"])) == f"(TOP (X (NN {printed})))"


@given(st.text("a()\\/ \t\n\xa0\u200b*#<", min_size=1).filter(lambda word: not word.isspace()))
def test_any_word_is_one_leaf_for_us_and_for_nltk(word):
    text = format_tree(Tree.flat(["x", word, "y"]))
    _, read_back, _ = parse_tree(text).words
    assert same_word(read_back, word)
    assert len(nltk.Tree.fromstring(text).leaves()) == 3


def test_unicode_spaces_can_be_kept():
    tree = Tree.flat(["5\u2009000"])
    assert parse_tree(format_tree(tree)).words == ("5_000",)
    assert parse_tree(format_tree(tree, keep_unicode_spaces=True)) == tree

"""Text that breaks other parsers, through every component."""

import warnings

import nltk
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from spacy_npc import NpcWarning
from tests.helpers import assert_covers, printed


@pytest.fixture(scope="module", params=["npc_parser", "npc_combiner", "npc_benepar"])
def nlp(request):
    nlp = spacy.blank("en")
    is_benepar = request.param == "npc_benepar"
    config = {"model": str(request.getfixturevalue("tiny_benepar"))} if is_benepar else {}
    nlp.add_pipe(request.param, config=config)
    return nlp


def at_stops(nlp, text):
    """Set the sentences, since our own sentence finder would cut long ones."""
    return Sentencizer()(nlp.make_doc(text))


def shape(doc):
    return [[(node.label, len(node.leaves)) for node in tree.walk()] for tree in doc._.parse]


@pytest.mark.parametrize(
    "text",
    ["Owls hunt\n at night.\n\n", "Tea  is   hot.", "\tTea\tis\xa0hot.", "Hi.\r\n \r\nGo on."],
)
def test_whitespace_is_never_a_leaf(nlp, text):
    assert printed(nlp(text)._.parse) == printed(nlp(" ".join(text.split()))._.parse)
    assert_covers(nlp(text))


@pytest.mark.parametrize("text", ["", " ", "\n\n"])
def test_a_doc_without_words_has_no_trees(nlp, text):
    assert nlp(text)._.parse == ()


@pytest.mark.filterwarnings("error::spacy_npc.NpcWarning")
@pytest.mark.parametrize(
    "words",
    [
        ["."],
        ["\u200b"],
        ["Hi", "\u200b", "\x00", "\u0301"],
        ["🦉", "👩‍👩‍👧", "https://example.org/a_(b)?c=1"],
        ["Attach", "file(s)", ":-)", "\\", "a\\(b"],
        ["San Juan", "a\nb", "1\xa0000"],
    ],
)
def test_every_token_is_one_leaf_and_reads_back(nlp, words):
    doc = nlp(Doc(nlp.vocab, words=words))
    assert [leaf.span.text for tree in doc._.parse for leaf in tree.leaves] == words
    assert sum(len(nltk.Tree.fromstring(str(tree)).leaves()) for tree in doc._.parse) == len(words)


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1, max_size=4), max_size=12))
def test_any_tokens_give_trees_over_exactly_those(nlp, words):
    assert_covers(nlp(Doc(nlp.vocab, words=words)))


def test_quotes_and_brackets_are_analysed_alike_however_spelled(nlp):
    spellings = ['" " ( ) \'s', "“ ” ( ) ’s", "`` '' -LRB- -RRB- 's"]
    sentence = "She said {} go {} {} twice {} to Kim {} dog ."
    docs = [nlp(Doc(nlp.vocab, words=sentence.format(*s.split()).split())) for s in spellings]
    assert shape(docs[0]) == shape(docs[1]) == shape(docs[2])
    if "npc_benepar" not in nlp.pipe_names:  # a small difference in input seldom changes the tree
        straight, *others = ([node.confidence for node in d._.parse[0].walk()] for d in docs)
        assert others == [straight, straight]


@pytest.mark.filterwarnings("ignore:.*too long for 'npc_benepar'")
@pytest.mark.parametrize(
    "middle", ["owls hunt mice and " * 175, "very " * 450 + "good", f"{'0a1b' * 10} " * 60]
)
def test_long_sentences_get_one_whole_tree(nlp, middle):
    doc = nlp(at_stops(nlp, f"Owls hunt. So {middle.strip()} . Birds sing."))
    assert len(doc._.parse) == 3 and "XX" not in {token.tag_ for token in doc}
    assert_covers(doc)


def test_a_sentence_past_the_limit_is_parsed_in_pieces(english):
    with pytest.warns(NpcWarning, match="5100 words.*2 pieces"):
        doc = english(at_stops(english, "owls hunt , " * 1700))
    assert_covers(doc)


def test_the_users_annotations_are_left_as_given(nlp):
    words, starts = ["Owls", "hunt", ".", "Birds", "sing"], [True, False, False, False, True]
    tags = ["my tag", "NN", "", "", "("]
    doc = nlp(Doc(nlp.vocab, words=words, tags=tags, sent_starts=starts))
    assert [token.is_sent_start for token in doc] == starts
    assert [given and token.tag_ for given, token in zip(tags, doc)] == tags
    assert all(token.tag_ and token.tag_ == token._.parse.label for token in doc)
    assert_covers(doc)


def test_batching_does_not_change_the_trees(nlp):
    texts = ["Owls hunt at night.", "", "The assets are sold. Prices fell sharply in May.", "Hi"]
    with warnings.catch_warnings():
        warnings.simplefilter("error", NpcWarning)
        together = [printed(doc._.parse) for doc in nlp.pipe(texts)]
    assert together == [printed(nlp(text)._.parse) for text in texts]

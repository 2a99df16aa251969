import math

import nltk
import pytest
from spacy.tokens import Doc

from spacy_npc import NpcError, NpcWarning
from tests.helpers import BLANK, printed

OWLS = "(TOP (S (NP (NNS Owls)) (VP (VBP hunt)) (. .)))"
FLAT = "(TOP (NP (NNS Owls) (NN hunt) (. .)))"
BIRDS = "(TOP (S (NP (NNS Birds)) (VP (VBP sing)) (. .)))"


@pytest.fixture
def doc():
    return BLANK("Owls hunt. Birds sing.")


@pytest.mark.parametrize(
    "first",
    [
        OWLS,
        OWLS.replace("TOP", "ROOT"),
        OWLS.replace("TOP", ""),
        OWLS[5:-1],
        nltk.Tree.fromstring(OWLS),
        nltk.Tree.fromstring(OWLS.replace("TOP", "")),
        OWLS.replace("(VBP hunt)", "(VBP hunt) (NP (-NONE- *))"),
    ],
)
def test_every_form_of_tree_is_taken(doc, first):
    doc._.parse = [first, BIRDS]
    doc._.parses["member"] = [first, BIRDS]
    assert printed(doc._.parse) == printed(doc._.parses["member"]) == [OWLS, BIRDS]
    assert [sent.text for sent in doc.sents] == ["Owls hunt.", "Birds sing."]


def test_escaped_words_match_their_tokens():
    doc = Doc(BLANK.vocab, words=["(", "“", "San Juan", "[", "1/2"])
    doc._.parse = r"(X (A -LRB-) (B ``) (C San_Juan) (D -LSB-) (E 1\/2))"
    assert [leaf.span.text for leaf in doc._.parse[0].leaves] == [token.text for token in doc]


@pytest.mark.parametrize(
    "trees, message",
    [
        ([OWLS], "3 words and the Doc has 6"),
        ([BIRDS, OWLS], "Tree 1 has the word 'Birds' where the Doc has 'Owls'"),
        ([OWLS[:-1], BIRDS], "never closed"),
        ([7], "not a tree"),
        (7, "Give a list"),
        ([nltk.Tree("S", ["Owls", "hunt"])], "no tag"),
    ],
)
def test_trees_that_do_not_fit_are_refused_and_change_nothing(doc, trees, message):
    doc._.parse = [OWLS, BIRDS]
    with pytest.raises(NpcError, match=message):
        doc._.parse = trees
    assert printed(doc._.parse) == [OWLS, BIRDS]


def test_trees_must_keep_to_the_users_sentences():
    doc = Doc(BLANK.vocab, words=["Owls", "hunt", "."], sent_starts=[True, True, False])
    with pytest.raises(NpcError, match="not one of the Doc's sentences"):
        doc._.parse = OWLS


@pytest.mark.parametrize(
    "first",
    [[None], ["(())"], [""], [OWLS[:-1]], ["(S (A Owls) (B hunt.))"], [], ["(A Owls)", "(B hunt)"]],
)
def test_a_members_failure_costs_one_sentence_and_one_warning(doc, first):
    with pytest.warns(NpcWarning, match="'mine'.*'Owls hunt") as caught:
        doc._.parses["mine"] = [*first, BIRDS]
    assert len(caught) == 1
    assert printed(doc._.parses["mine"]) == [BIRDS]


@pytest.mark.parametrize("scores", [(0.25, 0.75), (0.1, 0.3), (-9.0, math.log(3) - 9)])
def test_nbest_trees_with_probabilities_or_log_scores(doc, scores):
    doc._.parses["mine"] = [list(zip([FLAT, OWLS], scores)), BIRDS]
    root = doc._.parses["mine"][0]
    assert [(str(tree), round(p, 6)) for tree, p in root.nbest] == [(OWLS, 0.75), (FLAT, 0.25)]
    assert root.find("VP")[0].confidence == pytest.approx(0.75)


def test_span_probabilities_with_and_without_a_tree(doc):
    spans = {("S", 0, 3): 0.9, ("NP", 0, 1): 0.8, ("NP", 0, 2): 0.1}
    doc._.parses["mine"] = [spans, {"tree": BIRDS, "spans": spans}]
    first, second = doc._.parses["mine"]
    assert str(first) == "(TOP (S (NP (XX Owls)) (XX hunt) (XX .)))"
    assert [node.confidence for node in second.find("S", "NP", "VP")] == [0.9, 0.8, 1.0]


@pytest.mark.parametrize("item", [{("S", 0, 9): 1}, {("S", 0, 1): 2}, [(OWLS, math.nan)], [OWLS]])
def test_bad_scores_are_explained(doc, item):
    with pytest.warns(NpcWarning, match="Give"):
        doc._.parses["mine"] = [item, BIRDS]


def test_a_member_supplies_the_parse_only_where_there_is_none(doc):
    doc._.parses["first"] = [FLAT, BIRDS]
    doc._.parses["second"] = [OWLS, BIRDS]
    del doc._.parses["first"]
    assert printed(doc._.parse) == [FLAT, BIRDS]
    assert list(doc._.parses) == ["second"]
    with pytest.raises(KeyError, match="second"):
        doc._.parses["first"]

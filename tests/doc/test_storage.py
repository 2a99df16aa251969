import json
import pickle
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from spacy_npc import NpcError
from spacy_npc.doc import storage
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree
from tests.helpers import BLANK, assert_covers, everything, gold_doc, printed

TEXT = "The assets are sold.\n\nPrices  fell in San Juan. Birds sing."
FLIGHT = "(TOP (S (NP (PRP We)) (VP (VBD left) (NP (NNP San) (NNP Juan))) (. .)))"
SONG = "(TOP (S (NP (NNS Birds)) (VP (VBP sing)) (. .)))"
TAGGED = [
    "(TOP (S (NP-SBJ (PRP We)) (VP (VBD were) (NP-LOC-PRD (NNP San) (NNP Juan))) (. .)))",
    "(TOP (S (NP-SBJ (NNS Birds)) (VP (VBP sing)) (. .)))",
]


def tagged_doc():
    """With function tags beside the labels, as `npc_functions` leaves them."""
    trees = [split_functions(parse_tree(text, keep_function_tags=True)) for text in TAGGED]
    doc = gold_doc(*[format_tree(tree) for tree in trees])
    storage.write_functions(doc, storage.read_all(doc), [tree.functions for tree in trees])
    return doc


def with_tags(doc):
    return [tree.brackets(functions=True) for tree in doc._.parse]


def through_doc_bin(doc):
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    return next(DocBin().from_bytes(data).get_docs(BLANK.vocab))


def through_json(doc):
    data = doc.to_json(underscore=["npc_trees"])
    return Doc(BLANK.vocab).from_json(json.loads(json.dumps(data)))


COPIES = {
    "bytes": lambda doc: Doc(BLANK.vocab).from_bytes(doc.to_bytes()),
    "doc_bin": through_doc_bin,
    "json": through_json,
    "pickle": lambda doc: pickle.loads(pickle.dumps(doc)),
    "copy": lambda doc: doc.copy(),
    "as_doc": lambda doc: doc[:].as_doc(copy_user_data=True),
    "rejoined": lambda doc: Doc.from_docs([s.as_doc(copy_user_data=True) for s in doc.sents]),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_copies_have_equal_trees(english, copy):
    doc = english(TEXT)
    assert len(doc._.parse) == 3
    assert everything(copy(doc)) == everything(doc)


def test_a_slice_has_only_the_trees_wholly_inside_it(english):
    doc = english(TEXT)
    for sent, tree in zip(doc.sents, doc._.parse):
        assert printed(sent.as_doc(copy_user_data=True)._.parse) == [str(tree)]
    assert doc[1:3].as_doc(copy_user_data=True)._.parse is None


def test_slices_joined_in_another_order_keep_their_own_trees():
    doc = gold_doc(FLIGHT, SONG)
    first, second = (sent.as_doc(copy_user_data=True) for sent in doc.sents)
    joined = Doc.from_docs([second, BLANK("Not parsed here at all"), first, second])
    assert printed(joined._.parse) == [SONG, FLIGHT, SONG]


def test_changing_a_copy_leaves_the_original():
    doc = gold_doc(SONG)
    copy = doc[:].as_doc(copy_user_data=True)
    copy._.parses["other"] = ["(X (A Birds) (B sing) (. .))"]
    copy._.parse = None
    assert printed(doc._.parse) == [SONG] and not doc._.parses
    assert copy._.parse is None


@pytest.mark.parametrize(
    "start, end, expected",
    [
        (2, 4, ["(TOP (S (NP (PRP We)) (VP (VBD left) (NP (NNP San_Juan))) (. .)))", SONG]),
        (1, 3, ["(TOP (S (NP (PRP We)) (VP (NNP left_San) (NNP Juan)) (. .)))", SONG]),
        (0, 2, ["(TOP (S (VBD We_left) (NP (NNP San) (NNP Juan)) (. .)))", SONG]),
        (
            4,
            6,
            [
                "(TOP (NP (PRP We)) (VP (VBD left) (NP (NNP San) (NNP Juan))) (NNS ._Birds) "
                "(VP (VBP sing)) (. .))"
            ],
        ),
    ],
)
def test_a_merge_drops_only_the_brackets_that_it_cuts(start, end, expected):
    doc = gold_doc(FLIGHT, SONG)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[start:end])
    assert printed(doc._.parse) == printed(through_doc_bin(doc)._.parse) == expected
    assert [token._.parse.span.text for token in doc] == [token.text for token in doc]
    assert_covers(doc)


def test_heads_and_confidences_follow_a_merge(english):
    doc = english("We left San Juan today.")
    before = {(n.label, n.span.text): n.confidence for n in doc._.parse[0].walk() if not n.is_leaf}
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    for tree in (doc._.parse[0], doc._.parses["npc_parser"][0]):
        assert all(node.head in node.span for node in tree.walk())
    phrases = [node for node in doc._.parse[0].walk() if not node.is_leaf]
    assert all(node.confidence == before[node.label, node.span.text] for node in phrases)


def test_a_split_token_becomes_two_leaves():
    doc = gold_doc(SONG)
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[0], ["Bird", "s"], heads=[(doc[0], 0), (doc[0], 0)])
    assert printed(doc._.parse) == ["(TOP (S (NP (NNS Bird) (NNS s)) (VP (VBP sing)) (. .)))"]


def test_parsing_again_after_a_merge_replaces_the_trees(english):
    doc = english("We left San Juan. Birds sing.")
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    assert_covers(english(doc))


def test_a_newer_format_is_refused():
    doc = gold_doc(SONG)
    doc[0]._.npc_trees = {**doc[0]._.npc_trees, "version": 99}
    with pytest.raises(NpcError, match=r"format 99.*Upgrade"):
        doc._.parse  # noqa: B018


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_copies_keep_function_tags(copy):
    assert with_tags(copy(tagged_doc())) == TAGGED


def test_docs_of_version_2_open_whole():
    stored = DocBin().from_disk(Path(__file__).parent / "fixtures/docs-v2.spacy")
    (doc,) = stored.get_docs(BLANK.vocab)
    assert with_tags(doc) == TAGGED
    assert [node.label for node in doc._.parse.find("NP-SBJ")] == ["NP", "NP"]


@pytest.mark.parametrize(
    "start, end, expected",
    [
        (0, 2, [("San Juan", ("LOC", "PRD")), ("Birds", ("SBJ",))]),
        (1, 3, [("We", ("SBJ",)), ("Birds", ("SBJ",))]),
        (4, 6, [("We", ("SBJ",)), ("San Juan", ("LOC", "PRD"))]),
    ],
)
def test_function_tags_follow_a_merge(start, end, expected):
    doc = tagged_doc()
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[start:end])
    nodes = [node for tree in doc._.parse for node in tree.walk() if node.functions]
    assert [(node.span.text, node.functions) for node in nodes] == expected


def test_one_sentences_doc_has_the_size_of_the_sentence():
    doc = tagged_doc()
    sizes = set()
    for whole in (doc, Doc.from_docs([doc] * 50)):
        sent = next(whole.sents)
        small = sent.as_doc()
        small._.parse = sent._.parse
        assert with_tags(small) == TAGGED[:1]
        sizes.add(len(small.to_bytes()))
    assert max(sizes) < min(sizes) + 10


@given(st.lists(st.booleans(), min_size=15, max_size=15))
def test_one_tree_is_read_as_all_are_after_any_merges(cuts):
    doc = gold_doc(FLIGHT, SONG, "(X (UH Oh))", "(X (UH No))", SONG, SONG)
    edges = [0, *[index for index, cut in enumerate(cuts, 1) if cut], len(doc)]
    with doc.retokenize() as retokenizer:
        for start, end in pairwise(edges):
            retokenizer.merge(doc[start:end])
    expected = [placed for placed in storage.read_all(doc) for _ in placed.sentence.tokens]
    assert [storage.read_at(doc, token.i) for token in doc] == expected


def test_reading_a_merged_sentence_reads_no_other(monkeypatch):
    doc = gold_doc(*[FLIGHT] * 20)
    with doc.retokenize() as retokenizer:
        for sent in doc.sents:
            retokenizer.merge(sent[2:4])
    reads, covered = [], storage._covered
    monkeypatch.setattr(storage, "_covered", lambda *args: reads.append(1) or covered(*args))
    assert [len(sent._.parse.leaves) for sent in doc.sents] == [4] * 20
    assert len(reads) == 20


@pytest.mark.parametrize(
    "change",
    [
        {"starts": [0, 0, 9]},
        {"starts": [-1, 0, 1]},
        {"starts": [0, 1, 1]},
        {"ends": [3, 1, 99]},
        {"ends": [3, 1]},
        {"starts": [0, 0, 1], "ends": [3, 2, 3]},
        {"heads": [1, 0, 7]},
        {"heads": [1]},
        {"probabilities": [1.0]},
        {"functions": ["SBJ"]},
        {"trees": []},
        {"trees": [[1.0, ["A", "B", "C"], [0, 1, 5]]]},
        {"trees": [[1.0, ["A"], [0, 1, 2]]]},
        {"length": "long"},
        {"words": None},
    ],
    ids=str,
)
def test_a_damaged_record_is_explained(change):
    doc = gold_doc(SONG)
    entry = doc[0]._.npc_trees
    doc[0]._.npc_trees = {**entry, "parse": {**entry["parse"], **change}}
    for owner in (doc, doc[:], doc[1]):
        with pytest.raises(NpcError, match=r"are damaged: .* Parse its text again"):
            owner._.parse  # noqa: B018


@pytest.mark.parametrize("entry", ["text", {}, {"version": 1}], ids=str)
def test_a_damaged_entry_is_explained(entry):
    doc = gold_doc(SONG)
    doc[0]._.npc_trees = entry
    with pytest.raises(NpcError, match=r"character 0 .* are damaged"):
        doc._.parse  # noqa: B018

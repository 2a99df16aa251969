import json

import nltk
import pytest
from spacy.tokens import Doc

import spacy_npc
from spacy_npc import NpcError, NpcWarning
from tests.helpers import BLANK, gold_doc, printed

TREE = (
    "(TOP (S (NP (NP (DT The) (NN owl)) (PP (IN in) (NP (DT the) (NN barn)))) "
    "(VP (VBZ hunts) (NP (NNS mice))) (. .)))"
)
RUN = "(TOP (S (VP (VB Run))))"


@pytest.fixture
def doc():
    doc = BLANK("The owl in\n the barn hunts mice.\n\nRun")
    doc._.parse = [TREE, RUN]
    return doc


def texts(nodes):
    return [" ".join(node.span.text.split()) for node in nodes]


def labels(nodes):
    return [node.label for node in nodes]


def test_nothing_is_there_before_parsing():
    doc = BLANK("Owls hunt")
    assert (doc._.parse, doc[:]._.parse, doc[0]._.parse, dict(doc._.parses)) == (
        None,
        None,
        None,
        {},
    )


def test_walking(doc):
    root = doc._.parse[0]
    barn = doc[5]._.parse
    assert labels(root.walk())[:6] == ["TOP", "S", "NP", "NP", "DT", "NN"]
    assert labels(root.children[0].children) == ["NP", "VP", "."]
    assert labels(barn.ancestors) == ["NP", "PP", "NP", "S", "TOP"]
    assert (barn.depth, root.depth, root.parent, barn.children) == (5, 0, None, ())
    assert barn.parent.parent == root.find("PP")[0] != barn.parent
    assert texts(barn.parent.leaves) == ["the", "barn"]


def test_heads(doc):
    heads = [node.head.text for node in doc._.parse[0].find("TOP", "S", "NP", "PP")]
    assert heads == ["hunts", "hunts", "owl", "owl", "in", "barn", "mice"]


@pytest.mark.parametrize(
    "which, expected",
    [
        ("all", ["The owl in the barn", "The owl", "the barn", "mice"]),
        ("outermost", ["The owl in the barn", "mice"]),
        ("innermost", ["The owl", "the barn", "mice"]),
    ],
)
def test_find(doc, which, expected):
    assert texts(doc._.parse.find("NP", which=which)) == expected


def test_find_refuses_an_unknown_choice(doc):
    with pytest.raises(NpcError, match="outermost"):
        doc._.parse[0].find("NP", which="outer")


def test_a_span_gives_the_highest_constituent_over_its_words(doc):
    assert [sent._.parse for sent in doc.sents] == list(doc._.parse)
    assert doc[3:6]._.parse == doc[4:6]._.parse == doc._.parse[0].find("NP")[2]
    assert (doc[7:8]._.parse.label, doc[7]._.parse.label, doc[6:7]._.parse.label) == (
        "NP",
        "NNS",
        "VBZ",
    )
    for span in (doc[1:3], doc[3:4], doc[0:0], doc[7:]):
        assert span._.parse is None
    assert doc[3]._.parse is None


def test_a_unary_chain_keeps_its_order(doc):
    assert labels(doc[-1:]._.parse.walk()) == ["TOP", "S", "VP", "VB"]
    assert labels(doc[-1]._.parse.ancestors) == ["VP", "S", "TOP"]
    assert {node.confidence for node in doc[-1:]._.parse.walk()} == {None}


def test_the_smallest_constituent_around_a_span(doc):
    found = [spacy_npc.smallest_constituent(doc[i:j]) for i, j in [(1, 3), (5, 7), (7, 8), (7, 11)]]
    assert [node and node.label for node in found] == ["NP", "S", "NNS", None]
    with pytest.raises(NpcError, match="not a Span"):
        spacy_npc.smallest_constituent(doc[1])


def test_search(doc):
    root = doc._.parse[0]
    assert texts(root.search("NP < PP")) == ["The owl in the barn"]
    assert labels(doc._.parse.search("/^VB/")) == ["VBZ", "VB"]
    assert root.search("mice") == [doc[7]._.parse]
    with pytest.raises(NpcError, match="not a string"):
        root.search(["NP"])
    assert texts(root.find("VP")[0].search("NP >> S")) == ["mice"]
    assert texts(root.search("@ N /^NN/; NP=a < (@N > =a) !< DT")) == ["mice"]


@pytest.mark.parametrize("pattern", ["NP <", "", "(NP", "/[/", "NP <<<< X", "X < @NO", "X < =a", 3])
def test_a_bad_pattern_is_named(doc, pattern):
    with pytest.raises(NpcError, match="not a valid TGrep2 pattern"):
        doc._.parse.search(pattern)


def test_exports(doc):
    assert doc._.parse[0].to_nltk() == nltk.Tree.fromstring(TREE)
    assert doc[0:2]._.parse.to_nltk() == nltk.Tree.fromstring("(NP (DT The) (NN owl))")
    doc.spans["phrases"] = doc._.parse.to_spans()
    assert [(span.label_, span.text) for span in doc.spans["phrases"]][-3:] == [
        ("NP", "mice"),
        ("S", "Run"),
        ("VP", "Run"),
    ]
    for record, root in zip(json.loads(json.dumps(doc._.parse.to_json())), doc._.parse):
        nodes = record["nodes"]
        assert [doc.text[n["start"] : n["end"]] for n in nodes] == [
            n.span.text for n in root.walk()
        ]
        assert [nodes[n["parent"]]["label"] for n in nodes[1:]] == [
            node.parent.label for node in list(root.walk())[1:]
        ]


def test_drawings(doc):
    phrase = doc[0:2]._.parse
    assert phrase.pretty().split()[0] == "NP"
    assert phrase._repr_svg_().startswith("<svg") and "owl" in phrase.to_svg()


def test_explanations(doc):
    assert doc[0:2]._.parse.explain() == spacy_npc.explain("NP-SBJ") == "noun phrase"
    assert spacy_npc.explain("NNS") == "noun, plural"
    assert spacy_npc.explain("SBJ") == spacy_npc.explain("-SBJ") == "subject"
    assert spacy_npc.explain("PRP") == "pronoun, personal"
    assert spacy_npc.explain("-PRP") == "purpose or reason"
    assert spacy_npc.explain("nonsense") is None


def test_who_proposed_what():
    high = "(S (NP (A a) (B b)) (C c))"
    doc = gold_doc(high)
    doc._.parses.update(x=[high], y=["(S (A a) (VP (Z b) (C c)))"], z=[high])
    root = doc._.parse[0]
    assert [node.proposed_by for node in root.find("S", "NP", "B")] == [
        ("x", "y", "z"),
        ("x", "z"),
        ("x", "z"),
    ]
    assert [(d.label, d.span.text, d.proposed_by, d.chosen) for d in root.disagreements()] == [
        ("NP", "a b", ("x", "z"), True),
        ("VP", "b c", ("y",), False),
    ]


def test_a_tree_3000_deep():
    text = "(TOP " + "(S (X a) " * 3000 + "(X z)" + ")" * 3001
    doc = gold_doc(text, RUN)
    root = doc._.parse[0]
    assert printed(Doc(BLANK.vocab).from_bytes(doc.to_bytes())._.parse) == [text, RUN]
    assert (len(root.find("S")), doc[3000]._.parse.depth) == (3000, 3001)
    assert len(json.loads(json.dumps(root.to_json()))["nodes"]) == 6002
    assert root._repr_svg_() is None
    doc._.parses["again"] = [root.to_nltk(), RUN]
    assert str(doc._.parses["again"][0]) == text
    with pytest.warns(NpcWarning, match="3000 phrases deep"):
        assert texts(doc._.parse.search("S")) == ["Run"]


def test_the_public_names_all_resolve():
    assert all(hasattr(spacy_npc, name) for name in spacy_npc.__all__)
    assert not hasattr(spacy_npc, "nothing")


OWLS = "(S (NP (JJ Old) (NNS owls)) (VP (VBP hunt)))"


@pytest.mark.parametrize("kind", [list, set, iter])
def test_labels_may_come_in_a_list(kind):
    parse = gold_doc(OWLS, OWLS)._.parse
    assert [node.text for node in parse.find(kind(["NP", "VP"]))] == ["Old owls", "hunt"] * 2
    assert parse[0].find(kind(["NP"]), "VP") == parse[0].find("NP", "VP")
    assert [span.label_ for span in parse.to_spans(kind(["VP"]))] == ["VP", "VP"]


@pytest.mark.parametrize("label", [None, 3, ["NP", None], b"NP"])
def test_what_is_no_label_is_refused(label):
    for call in (gold_doc(OWLS)._.parse.find, spacy_npc.explain):
        with pytest.raises(NpcError):
            call(label)

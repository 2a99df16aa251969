from itertools import pairwise

import pytest
from hypothesis import given

from spacy_npc.queries.noun_chunks import noun_chunks
from tests.helpers import gold_doc
from tests.strategies import trees

MANAGER = "(NP (DT the) (NN manager) (POS 's))"


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (f"(NP {MANAGER} (NN report))", "the manager 's report"),
        (f"(NP {MANAGER} (JJS best))", "the manager 's best"),
        (f"(VP (VBZ is) {MANAGER})", "the manager 's"),
        (
            f"(NP {MANAGER} (NP (NP (NN idea)) (PP (IN of) (NP (NN fun)))))",
            "the manager 's idea|fun",
        ),
        (f"(NP (NP (NP (NN son)) (PP (IN of) {MANAGER})) (NN car))", "son of the manager 's car"),
        ("(NP-SBJ (NP (NN tea)) (PP (IN for) (NP (CD two))))", "tea|two"),
        ("(NP (DT a) (NN chance) (S (VP (TO to) (VP (VB eat) (NP (NN pie))))))", "a chance|pie"),
        ("(NP (DT a) (ADJP (NP (CD two) (NN year)) (JJ old)) (NN boy))", "a two year old boy"),
        ("(NP (DT the) (NP (NNP New) (NNP York)) (NN office))", "the New York office"),
        ("(NP (NP (NNS cats)) (CC and) (NP (JJ big) (NNS dogs)))", "cats|big dogs"),
        ("(NP (NNS cats) (CC and) (NP (JJ big) (NNS dogs)))", "cats|big dogs"),
        ("(NP (NNS cats) (CC and) (NNS dogs))", "cats|dogs"),
        ("(NP (JJ 新) (PU 《) (NN 日记) (PU 》) (PU 。))", "新 《 日记 》"),
        ("(NP (PU “) (NN 老人) (PU ”) (NN 家))", "“ 老人 ” 家"),
        ("(NP (PU “) (NN 老人) (PU ”))", "老人"),
        ('(NP (NNO film) (PUN ") (NNP Laskar) (PUN "))', 'film " Laskar "'),
        (
            "(NP (DET un) (NOUN té) (ADJP (ADJ frío)) (, ,) (NP (PROPN Oolong)))",
            "un té frío|Oolong",
        ),
        ("(NP (DET los) (NP (NOUN gatos)) (CCONJ y) (NP (NOUN perros)))", "los gatos|perros"),
        ("(NP (DET le) (NC pain) (COORD (CC et) (NP (DET le) (NC vin))))", "le pain|le vin"),
        ("(NP (DET un) (NC roi) (Srel (NP (PROREL qui)) (VN (V dort))))", "un roi|qui"),
        ("(NP (NNP Peru) (, ,) (NNP Chile) (, ,) (CC and) (NNP Brazil))", "Peru|Chile|Brazil"),
        ("(NP (JJ big) (, ,) (JJ red) (NNS apples) (CC or) (NNS figs))", "big , red apples|figs"),
        ("(NP (PRP you) (CC and) (PRP me))", "you|me"),
        ("(NP (NN car) (CC and) (NN truck) (NNS engines))", "car and truck engines"),
        ("(NP (JJ red) (CC and) (JJ green) (NNS apples))", "red and green apples"),
        ("(NP (NNP Marks) (CC &) (NNP Spencer))", "Marks & Spencer"),
        ("(NP (NN 茶) (PU 、) (NN 咖啡) (CC 和) (NN 水))", "茶|咖啡|水"),
        ("(S (NNO Anak-anak) (VP (VBI bermain) (PP (PPO di) (NNO taman))))", "Anak-anak|taman"),
        ("(NP (NNO buku) (RPN (PRR yang) (S (PRN saya) (VBT baca))))", "buku|saya"),
        ("(NP (DT all) (NP (DT the) (NNS men)))", "all the men"),
        ("(NP (DT those) (PP (IN in) (NP (NN need))))", "those|need"),
        ("(NP (NNP Smith) (PRN (-LRB- -LRB-) (NP (CD 1984)) (-RRB- -RRB-)))", "Smith|1984"),
        ("(NP (`` \") (JJ organic) ('' \") (NNS eggs))", '" organic " eggs'),
        ("(NP (DT a) (`` \") (NN plan) ('' \"))", 'a " plan "'),
        ("(NP (`` \") (DT a) (NN plan) (, ,) ('' \"))", "a plan"),
        ("(NP (DT a) (`` \") (NN plan) (, ,) ('' \"))", 'a " plan , "'),
        ("(NP (DT a) (`` \") (NN plan) (. .) ('' \"))", 'a " plan . "'),
        ("(S (NP (DT a) (`` \") (NN plan)) (. .) ('' \"))", 'a " plan . "'),
        ('(NP (DT a) (`` ") (NN plan) (. .))', 'a " plan'),
        ("(SBARQ (WHNP (WDT Which) (NN book)) (SQ (VP (VBD won))))", "Which book"),
        ("(NP (DNP (NP (NN 经理)) (DEG 的)) (NP (NN 报告)))", "经理 的 报告"),
        ("(VP (VB Run))", ""),
    ],
)
def test_base_noun_phrases(tree, expected):
    assert "|".join(chunk.text for chunk in gold_doc(tree)._.parse.noun_chunks) == expected


def test_a_constituent_has_its_own_chunks_as_spans_of_the_doc():
    doc = gold_doc("(VP (VB Run))", "(NP (NP (NN tea)) (PP (IN for) (NP (CD two))))")
    (chunk,) = doc._.parse.find("PP")[0].noun_chunks
    assert (chunk.doc, chunk.start, chunk.end, chunk.label_) == (doc, 3, 4, "NP")


@given(trees(max_words=12))
def test_chunks_never_overlap(tree):
    chunks = noun_chunks(tree)
    assert all(start < end for start, end in chunks)
    assert all(first[1] <= second[0] for first, second in pairwise(chunks))

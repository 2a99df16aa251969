import pytest
from hypothesis import given

from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree
from tests.strategies import trees

TRACED = "(S (NP-SBJ=2 (-NONE- *)) (VP=3 (VB Go)))"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TRACED, "(S (VP (VB Go)))"),
        ("(S (NP-SBJ *PRO*-1) (VP (VB Go)))", "(S (VP (VB Go)))"),
        ("(NP (-LSB- -LSB-) (NN-HL x) (-RSB- -RSB-))", "(NP (-LRB- -LSB-) (NN x) (-RRB- -RSB-))"),
        ("( (S (ID it)) (ID story,4))", "(S (ID it))"),
        (
            "(IP-MAT (ADVP *T*-2) (CP-REL *ICH*-3) (NP-OB1 *con*) (C 0) (VBD said))",
            "(IP (VBD said))",
        ),
        ("(IP-SUB (WNP-1 0) (NP-SBJ *) (MD *) (NUM 0) (SYM *))", "(IP (NUM 0) (SYM *))"),
        ("(S (NP *con*-D) (NP *pro*-CL-1) (PP *ICH*=2) (VBD said))", "(S (VBD said))"),
        ("(CP-EXL (IP-PPL (VAG going) (VB *)))", "(CP (IP (VAG going)))"),
        ("(S (CD 0) (NFP *) (UH *sigh*) (NNP *X*))", "(S (CD 0) (NFP *) (UH *sigh*) (NNP *X*))"),
        ("(NP-SUJ##h=1## (NC##lem=chat|g=m## chat) (# #))", "(NP (NC chat) (# #))"),
        ("(NP (NP (NP (SYM *))))", "(NP (NP (NP (SYM *))))"),
    ],
)
def test_cleaning(text, expected):
    assert format_tree(parse_tree(text), root=None) == expected


def test_function_tags_can_be_kept():
    assert format_tree(parse_tree(TRACED, keep_function_tags=True)) == "(TOP (S (VP=3 (VB Go))))"


def test_more_can_be_deleted_and_spliced():
    tree = parse_tree("(NP (META (CODE x)) (NML (NN a) (NN b)) (NN c))")
    cleaned = clean(tree, delete_tags={"CODE"}, splice_labels={"NML"})
    assert format_tree(cleaned) == "(TOP (NP (NN a) (NN b) (NN c)))"


@pytest.mark.parametrize(
    ("label", "bare"), [("NP-SBJ=2", "NP"), ("S=1", "S"), ("-LRB-", "-LRB-"), ("=", "=")]
)
def test_function_tags(label, bare):
    assert strip_function_tags(label) == bare


@given(trees())
def test_a_clean_tree_is_left_alone(tree):
    assert clean(tree) == tree

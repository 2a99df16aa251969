import pytest

from spacy_npc.scoring.brackets import score_functions
from spacy_npc.trees.reading import parse_tree


def tree(text):
    return parse_tree(text, keep_function_tags=True)


def test_each_tag_counts_on_rightly_bracketed_phrases_alone():
    gold = tree("(S (NP-SBJ-1 (A a)) (, ,) (PP-LOC-PRD (B b)) (NP-TMP (C c) (D d)))")
    guess = tree("(S (NP-SBJ (A a) (, ,)) (PP-TMP-PRD (B b)) (NP-ADV (C c)) (D d))")
    scores = score_functions([(gold, guess), (gold, gold)])
    assert (scores["gold"], scores["predicted"], scores["exact_match"]) == (7, 7, 50)
    assert scores["f1"] == pytest.approx(100 * 6 / 7)
    assert {tag: (own["precision"], own["recall"]) for tag, own in scores["tags"].items()} == {
        "LOC": (100, 50),
        "PRD": (100, 100),
        "SBJ": (100, 100),
        "TMP": (50, 100),
    }

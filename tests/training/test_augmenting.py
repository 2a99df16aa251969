from random import Random

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.training.augmenting import (
    Augmenter,
    as_subject_question,
    with_hashtags,
    without_stop,
)
from spacy_npc.trees.heads import find_heads, load_head_rules
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import is_well_formed
from tests.helpers import BLANK
from tests.strategies import trees

AUGMENT = Augmenter(BLANK)
BROKE = "(VP (VBD broke) (NP (PRP it)))"
STATEMENT = parse_tree(f"(S (NP (DT The) (NN wind)) {BROKE} (. .))")


def test_words_are_cut_as_spacy_cuts_them_and_clitics_stay():
    tree = parse_tree("(S (NP (PRP We)) (VP (VBP 're) (ADJP (JJ well-known))) (: --))")
    assert AUGMENT.retokenised(tree) == parse_tree(
        "(S (NP (PRP We)) (VP (VBP 're) (ADJP (JJ well) (HYPH -) (JJ known))) (: --))"
    )


def test_cutting_a_word_brings_no_tag_from_another_treebank():
    cut = Augmenter(spacy.blank("id")).retokenised(parse_tree("(NP (NNO anti-militerisme))"))
    assert cut == parse_tree("(NP (NNO anti) (NNO -) (NNO militerisme))")


def test_an_indonesian_doubled_word_is_sometimes_one_word_as_in_raw_text():
    tree = parse_tree("(S (NP (NNO anak) (PUN -) (NNO anak)) (VP (VBI jalan) (PUN -) (VBI kaki)))")
    joined = parse_tree("(S (NP (NNO anak-anak)) (VP (VBI jalan) (PUN -) (VBI kaki)))")
    for lang, is_joined in (("id", True), ("en", False)):
        augment = Augmenter(spacy.blank(lang))
        varied = {augment(tree, Random(seed)) for seed in range(20)}
        assert tree in varied and (joined in varied) == is_joined


def test_only_a_final_stop_after_a_word_is_dropped():
    assert without_stop(parse_tree("(S (VB Go) (. ?!))")) == parse_tree("(S (VB Go))")
    for text in ("(X (. .))", "(NP (NNP U.S.) (NN Inc.))"):
        assert without_stop(parse_tree(text)) == parse_tree(text)


def test_each_change_is_made_sometimes_and_most_trees_keep_their_case():
    tree, random = parse_tree("(S (NN Owl-like) (. .))"), Random(0)
    seen = [" ".join(AUGMENT(tree, random).words) for _ in range(600)]
    assert {"Owl-like .", "Owl - like .", "Owl-like", "owl-like .", "OWL-LIKE ."} <= set(seen)
    assert sum(text.startswith("Owl") for text in seen) > 480


@given(trees(), st.integers(0, 99))
def test_any_tree_stays_a_tree(tree, seed):
    changed = AUGMENT(tree, Random(seed))
    assert is_well_formed(changed) and len(changed) and all(changed.words)


def test_marked_heads_are_kept():
    tree = parse_tree("(S (NP-HD (NN owl-like) (NN-HD cat) (NN toy)) (VP (VB go)) (X (. .)))")
    changed = without_stop(AUGMENT.retokenised(tree))
    heads = find_heads(changed, load_head_rules())
    assert [changed.words[head] for head in heads] == ["cat", "cat", "go", "cat"]


def test_a_statement_becomes_a_question_about_its_subject():
    openings = ["(WP Who)", "(WP What)", "(WDT Which) (NN wind)", "(WDT What) (NN wind)"]
    expected = {parse_tree(f"(SBARQ (WHNP {each}) (SQ {BROKE}) (. ?))") for each in openings}
    assert {as_subject_question(STATEMENT, Random(seed)) for seed in range(40)} == expected


@pytest.mark.parametrize("verb", ["(VBZ is)", "(VBP break)"])
def test_no_question_is_made_that_would_be_inverted_or_would_not_agree(verb):
    tree = parse_tree(f"(S (NP (PRP They)) (VP {verb} (NP (PRP it))) (. .))")
    assert as_subject_question(tree, Random(0)) == tree


def test_hashtags_and_links_stand_outside_the_verb_phrase():
    varied = [with_hashtags(STATEMENT, Random(seed)) for seed in range(40)]
    assert {tree.words[-1].startswith("#") for tree in varied} == {True, False}
    for tree in varied:
        labels = [child.label for child in tree.children()[0] if child.label != "."]
        assert (labels, tree.tags[-1]) == (["NP", "VP", "NP"], "ADD")


@given(trees(), st.integers(0, 9))
def test_any_tree_stays_well_formed(tree, seed):
    for vary in (as_subject_question, with_hashtags):
        assert is_well_formed(vary(tree, Random(seed)))


def variants(lang, brackets):
    augment, tree = Augmenter(spacy.blank(lang)), parse_tree(brackets)
    return {" ".join(augment(tree, Random(seed)).words).lower() for seed in range(100)}


def test_chinese_loses_its_stop_and_its_words_are_never_cut():
    assert variants("zh", "(IP (CD 3.5) (SP 啊) (PU 。))") == {"3.5 啊 。", "3.5 啊"}


def test_a_spanish_question_may_lose_either_mark():
    expected = {"¿ vienes ?", "vienes ?", "¿ vienes", "vienes"}
    assert variants("es", "(S (. ¿) (VN (VERB Vienes)) (. ?))") == expected

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.scoring.brackets import UNSCORED_TAGS, compare
from spacy_npc.scoring.evalb import Params, Status, score_files, score_sentence
from spacy_npc.trees.reading import scan_trees
from spacy_npc.trees.tree import Tree
from tests.strategies import trees

TREE = "(S (NP (NN a)) (VP (VB b)) (. .))"
DELETED = {"TOP", *UNSCORED_TAGS}


def score(gold, test, **settings):
    (gold,), (test,) = scan_trees(gold), scan_trees(test)
    return score_sentence(gold.tree, test.tree, Params(delete_label=DELETED, **settings))


def pairs(*equal):
    return {pair for first, second in equal for pair in [(first, second), (second, first)]}


@pytest.fixture
def score_lines(tmp_path):
    def outcomes(gold, test, **settings):
        for name, lines in [("gold", gold), ("test", test)]:
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        params = Params(delete_label=DELETED, **settings)
        return score_files(tmp_path / "gold", tmp_path / "test", params)

    return outcomes


def test_an_unlabelled_root_counts_and_top_does_not():
    counts = score(f"( {TREE})", f"(TOP {TREE})").counts
    assert (counts.matched, counts.gold, counts.predicted) == (3, 4, 3)


def test_function_tags_are_cut_from_phrases_only():
    counts = score("(NP-SBJ=1 (NN-HL a))", "(NP (NN a))").counts
    assert (counts.f1, counts.tag_accuracy) == (100, 0)


def test_length_counts_punctuation_but_not_empty_elements():
    gold = "(S (NP (-NONE- *)) (VP (VB b)) (. .))"
    outcome = score(gold, "(S (VP (VB b)))", delete_label_for_length={"-NONE-"})
    assert (outcome.length, outcome.counts.words, outcome.counts.f1) == (2, 1, 100)


def test_labels_can_be_ignored():
    assert score("(A (NN a))", "(B (NN a))").counts.f1 == 0
    assert score("(A (NN a))", "(B (NN a))", labeled=0).counts.f1 == 100


def test_equivalence_holds_for_tags_and_deletion_but_does_not_chain():
    equal = pairs("AB", "BC", ("ROOT", "TOP"))
    counts = score("(ROOT (A (A a)))", "(C (B a))", eq_label=equal).counts
    assert (counts.gold, counts.matched, counts.correct_tags) == (1, 0, 1)


def test_other_words_are_rejected_unless_equivalent():
    assert score("(A (NN a))", "(A (NN A))").status == Status.ERROR
    assert score("(A (NN a))", "(A (NN A))", eq_word=pairs("aA")).counts.f1 == 100


@pytest.mark.parametrize("order", [1, -1])
def test_quote_labels_save_a_sentence_whose_quotes_are_tagged_apart(order):
    possessive = "(S (NP (NNS a) (POS ')) (NP (NNS b) (POS ')) (NN c))"
    both = [possessive, possessive.replace("POS", "''")][::order]
    assert score(*both).status == Status.ERROR
    counts = score(*both, quote_label={"POS", "''"}).counts
    assert (counts.f1, counts.words, counts.correct_tags) == (100, 5, 3)


def test_lines_are_skipped_joined_or_rejected(score_lines):
    test = ["", "(())", "(NP (NN a)) (VB b)", TREE.replace("(. .)", "(NN .)"), TREE[:-1]]
    with pytest.warns(NpcWarning) as caught:
        outcomes = score_lines([TREE] * 5, test)
    assert [each.status for each in outcomes] == [2, 2, 0, 1, 1]
    assert (outcomes[2].counts.matched, outcomes[2].counts.predicted) == (1, 1)
    assert ["line 4: 3 words" in str(each.message) for each in caught] == [True, False]
    assert "test, line 5: the tree that starts here is never closed" in str(caught[1].message)


@pytest.mark.filterwarnings("ignore::spacy_npc.errors.NpcWarning")
def test_scoring_stops_where_evalb_does(score_lines):
    assert len(score_lines([TREE] * 3, ["(NN x)"] * 3, max_error=2)) == 3
    with pytest.raises(NpcError, match="4 sentences are rejected, too many for MAX_ERROR 2"):
        score_lines([TREE] * 4, ["(NN x)"] * 4, max_error=2)


def test_files_must_have_as_many_lines(score_lines):
    assert len(score_lines([TREE], [TREE, "", ""])) == 1
    with pytest.raises(NpcError, match="line 2 has no counterpart"):
        score_lines([TREE, TREE], [TREE])


@given(st.data())
def test_the_default_mode_agrees_when_the_tags_do(data):
    gold = data.draw(trees().filter(lambda tree: set(tree.tags) != {","}))
    test = Tree(gold.words, gold.tags, data.draw(trees(words=gold.words)).brackets)
    assert score_sentence(gold, test, Params(delete_label=DELETED)).counts == compare(gold, test)

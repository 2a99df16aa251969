import pytest
import spacy

from spacy_npc.training.fine_tuning.general import Renaming, general_sentences
from spacy_npc.trees.reading import parse_tree, read_trees


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


def test_the_general_sentences_are_many_and_those_apart_are_not_trained_on(nlp):
    train, apart = general_sentences(nlp)
    assert len(train) > 400
    assert len(apart) > 100
    assert len({*train, *apart}) == len(train) + len(apart)


def test_no_general_sentence_is_in_a_test(nlp, shared):
    def letters(words):
        return "".join(filter(str.isalpha, "".join(words))).lower()

    train, _ = general_sentences(nlp)
    plain = (shared / "plain-sentences.txt").read_text().splitlines()
    tested = {letters(word for word in line.split() if "[" not in word) for line in plain}
    reference = shared / "treebanks" / "reference" / "everyday-test.trees"
    tested |= {letters(tree.words) for tree in read_trees(reference)}
    assert "dogsbark" in tested
    assert not tested & set(map(letters, train))


def test_only_what_the_user_plainly_lacks_is_renamed():
    guess = parse_tree("(S (NP (NN tea)) (VP (VBD fell) (PP (IN in) (NP (NN price)))))")
    gold = parse_tree("(S (NP (NN tea)) (VBD fell) (PREP (ADP in) (NP (NN price))))")
    rare = parse_tree("(S (QP (CD 1)))"), parse_tree("(S (CD 1))")
    rename = Renaming.between([guess] * 25 + [rare[0]], [gold] * 25 + [rare[1]])
    assert (rename.labels, rename.tags) == ({"VP": None, "PP": "PREP"}, {"IN": "ADP"})
    assert (rename(guess), rename(rare[0])) == (gold, rare[0])

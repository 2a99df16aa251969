import pytest

from spacy_npc.trees.textbook import scan_textbook, starts_textbook_tree
from spacy_npc.trees.tree import Tree


def scan(text):
    errors = []
    return list(scan_textbook(text.splitlines(), "a.txt", errors.append)), list(map(str, errors))


@pytest.mark.parametrize(
    "text",
    ["[S [NP the cat] [VP sat]]", "[.S [.NP the cat ] [.VP sat ] ]", "[S\n[NP the\ncat][VP sat]]"],
)
def test_words_need_no_tags(text):
    tree = Tree(("the", "cat", "sat"), ("",) * 3, (("S", 0, 3), ("NP", 0, 2), ("VP", 2, 3)))
    assert starts_textbook_tree(text.splitlines()[0])
    assert scan(text) == ([(tree, 1)], [])


def test_a_bracket_of_one_word_is_its_tag_unless_it_names_a_phrase():
    [(tree, line)], _ = scan("\n[CP [C ] [NP [NNP Ann]] [V' [V ran]] [AdvP off]]")
    assert (tree.words, tree.tags, line) == (("∅", "Ann", "ran", "off"), ("C", "NNP", "V", ""), 2)
    assert [label for label, _, _ in tree.brackets] == ["CP", "NP", "V'", "AdvP"]


@pytest.mark.parametrize(
    "line", ["[Laughter]", "[AP photo] Prices fell.", '["a", ["b"]]', "[1] [a]"]
)
def test_prose_and_json_are_not_trees(line):
    assert not starts_textbook_tree(line)


def test_unbalanced_brackets_are_named():
    trees, errors = scan("[NP a]] b\n[S [NP a]\n[VP b]")
    assert len(trees) == 1
    assert errors == [
        "a.txt, line 1: ']' is outside any tree. Check the square brackets.",
        "a.txt, line 2: the tree is never closed. Add the missing 1 ']'.",
    ]

import pytest

from spacy_npc.errors import NpcError
from spacy_npc.trees.cleaning import with_head_marks
from spacy_npc.trees.heads import find_heads, load_head_rules
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree


def head_word(text, rules):
    tree = parse_tree(text, keep_function_tags=True)
    return tree.words[find_heads(tree, load_head_rules(rules))[-1]]


@pytest.mark.parametrize(
    ("rules", "text", "head"),
    [
        ("en", "(S (NP-SBJ (NNS Owls)) (VP-1 (VBP hunt) (NP (NNS mice))) (. .))", "hunt"),
        ("en", "(NP (DT the) (NN barn) (NNS owls))", "owls"),
        ("en", "(NP (NP (NNS owls)) (PP (IN of) (NP (NNP Peru))))", "owls"),
        ("en", "(PP (IN at) (NP (NN night)))", "at"),
        ("en", "(UNHEARD (`` ``) (NN first) (NN second))", "first"),
        (
            "zh",
            "(IP (NP (PN 我们)) (VP (ADVP (AD 都)) (VP (VV 学习) (NP (NN 中文)))) (PU 。))",
            "学习",
        ),
        ("zh", "(NP (DNP (NP (PN 我)) (DEG 的)) (NP (NN 书)))", "书"),
        ("zh", "(PP (P 在) (LCP (NP (NN 桌子)) (LC 上)))", "在"),
        ("zh", "(UNHEARD (NN 甲) (NN 乙) (PU 。))", "乙"),
    ],
)
def test_bundled_rules(rules, text, head):
    assert head_word(text, rules) == head


def test_rules_from_a_file(tmp_path):
    (tmp_path / "rules.txt").write_text("# determiners rule\nNP left DT\n")
    assert head_word("(NP (JJ all) (DT the) (NN day))", tmp_path / "rules.txt") == "the"


def test_a_bad_rule_is_located(tmp_path):
    (tmp_path / "rules.txt").write_text("NP left DT\nVP sideways VB\n")
    with pytest.raises(NpcError, match=r"rules\.txt, line 2: 'VP sideways VB'"):
        load_head_rules(tmp_path / "rules.txt")


def test_marked_heads_win_and_rules_do_the_rest():
    text = "(S (NP-SBJ-HD (NN a) (NN b)) (VP (VB c) (NN-H d) (-NONE- *)) (PP-HLN (IN e) (NN f)))"
    tree = parse_tree(text)
    assert [label for label, _, _ in tree.brackets] == ["S", "NP", "VP", "PP"]
    assert find_heads(tree, load_head_rules()) == [1, 1, 3, 4, 1]
    assert parse_tree(format_tree(with_head_marks(tree))) == tree
    assert parse_tree("(S (NP-HLN (NN a)) (-H b))").heads is None


@pytest.mark.parametrize(
    ("text", "learned", "shown"),
    [
        ("(NP (NNS Cats) (CC and) (NNS dogs))", "dogs", "Cats"),
        ("(NP (NNS Cats) (, ,) (NN fish) (, ,) (CC and) (NNS dogs))", "dogs", "Cats"),
        ("(NP (NN car) (CC and) (NN truck) (NNS engines))", "engines", "engines"),
        ("(UCP (ADJP (JJ rich)) (CC and) (NP (DT a) (NN vet)))", "vet", "rich"),
        ("(S (NP (PRP I)) (CC neither) (VP (VBD ate)))", "ate", "ate"),
    ],
)
def test_users_are_shown_the_first_conjunct_as_head(text, learned, shown):
    tree = parse_tree(text)
    assert head_word(text, "en") == learned
    assert tree.words[find_heads(tree, load_head_rules(), first_conjuncts=True)[-1]] == shown

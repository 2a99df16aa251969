from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.combiner.sequence import states
from spacy_npc.combiner.sequence.states import Symbols, Writer, hint_sizes, upcoming_columns
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree
from tests.strategies import LABELS, TAGS, trees

SYMBOLS = Symbols(TAGS, LABELS)


def test_a_tree_is_linearised_as_in_the_paper():
    names = [*SYMBOLS.tags, *(mark + label for mark in "()" for label in SYMBOLS.labels)]
    sequence = SYMBOLS.linearise(parse_tree("(S (NP (DT a) (NN b)) (NEW (ODD c)))"))
    assert " ".join(names[symbol] for symbol in sequence) == "(S (NP DT NN )NP (X XX )X )S"


@given(trees())
def test_linearising_can_be_undone(tree):
    assert SYMBOLS.tree(SYMBOLS.linearise(tree), tree.words) == tree


def test_a_very_deep_tree_is_linearised():
    tree = Tree(("a",) * 3000, ("NN",) * 3000, tuple(("S", n, 3000) for n in range(3000)))
    assert SYMBOLS.tree(SYMBOLS.linearise(tree), tree.words) == tree


@given(st.data())
def test_every_tree_can_be_written_and_its_hints_fit_their_tables(data):
    gold = data.draw(trees())
    writer = Writer([data.draw(trees(gold.words)) for _ in range(3)], SYMBOLS)
    state, sizes = writer.first, hint_sizes(SYMBOLS, 3)
    for symbol in SYMBOLS.linearise(gold):
        assert not writer.is_finished(state)
        row = writer.describe(state)
        if symbol >= SYMBOLS.first_closing:
            assert row[states.CLOSING] == symbol
        else:
            assert row[states.MAY_SHIFT if symbol < SYMBOLS.first_opening else states.MAY_OPEN]
        hints = row[states.FIRST_LOOKAHEAD + 3 :]
        assert all(0 <= hint < size for hint, size in zip(hints, sizes, strict=True))
        state = writer.advance(state, symbol)
    assert writer.is_finished(state)


@given(st.data())
def test_a_candidate_that_is_followed_foretells_each_opening_and_tag(data):
    tree = data.draw(trees())
    sequence = SYMBOLS.linearise(tree)
    rows = Writer([data.draw(trees(tree.words)), tree], SYMBOLS).replay(sequence)
    for symbol, row in zip(sequence, rows):
        if symbol < SYMBOLS.first_closing:
            assert row[upcoming_columns(2)][1] == symbol

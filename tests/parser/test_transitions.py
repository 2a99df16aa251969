import numpy as np
from hypothesis import given

from spacy_npc.parser import transitions as system
from spacy_npc.parser.actions import Actions
from spacy_npc.parser.transitions import replay
from spacy_npc.trees.binarising import Kind, binarise
from spacy_npc.trees.heads import load_head_rules
from spacy_npc.trees.reading import parse_tree, read_trees
from tests.strategies import trees
from tests.trees.reference import unbinarise

RULES = load_head_rules()
PAPER_TREE = parse_tree("(S (NP (DT the) (NNS assets)) (VP (VBP are) (VP (VBN sold))))")


def numbered(actions, derivation):
    return np.array([actions.ids[node] for node in derivation], np.int64)


def check_round_trip(gold):
    derivations = [binarise(tree, RULES) for tree in gold]
    actions = Actions.from_json(Actions.from_derivations(derivations).to_json())
    for tree, derivation in zip(gold, derivations):
        numbers = numbered(actions, derivation)
        states = replay(actions, [numbers], [len(tree)])
        assert states.legal[np.arange(len(numbers)), numbers].all()
        rebuilt = unbinarise([actions.nodes[number] for number in numbers], tree.words)
        assert (rebuilt.tags, rebuilt.brackets) == (tree.tags, tree.brackets)


@given(trees())
def test_any_tree_survives_as_legal_actions(tree):
    check_round_trip([tree])


def test_a_treebanks_trees_survive_as_legal_actions(shared):
    gold = read_trees(shared / "treebanks/reference/dev.masc.trees")
    assert len(gold) > 300
    check_round_trip(gold)


def test_the_slots_hold_the_papers_units():
    derivation = binarise(PAPER_TREE, RULES)
    actions = Actions.from_derivations([derivation])
    states = replay(actions, [numbered(actions, derivation)], [4])
    step = 7  # the stack is NP, VP, and the next action makes the S
    assert derivation[step] == (Kind.HEAD_RIGHT, "S", False)
    words = [["-", *PAPER_TREE.words][row] for row in states.tokens[step]]
    minor, major, edges = np.split(words, np.cumsum([system.MINOR_SLOTS, system.MAJOR_SLOTS]))
    assert " ".join(minor) == "- - are sold - the assets - - - -"
    assert " ".join(major) == "- are assets"
    assert " ".join(edges) == "are sold the assets"
    symbols = [actions.symbol_names[symbol] or "-" for symbol in states.symbols[step]]
    assert " ".join(symbols) == "VBP VP NNS NP - - - - VBP VP - DT NNS -"


def test_the_queue_slots_count_through_the_batch():
    derivation = binarise(PAPER_TREE, RULES)
    actions = Actions.from_derivations([derivation])
    states = replay(actions, [numbered(actions, derivation)] * 2, [4, 4])
    queue = states.tokens[len(derivation), system.MINOR_SLOTS - 3 : system.MINOR_SLOTS + 1]
    assert queue.tolist() == [8, 7, 6, 5]

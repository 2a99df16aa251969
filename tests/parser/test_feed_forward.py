import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.parser.action_scorer import to_fixed_point
from spacy_npc.parser.decoding import SearchSettings, decode
from spacy_npc.parser.feed_forward import (
    UNIT_GROUPS,
    AffixNumbers,
    FeedForwardScorer,
    TypeTable,
    commonest_affixes,
)
from spacy_npc.parser.transitions import replay
from spacy_npc.trees.binarising import binarise
from spacy_npc.trees.heads import load_head_rules
from spacy_npc.trees.reading import parse_tree
from tests.parser.test_decoding import actions_of, all_derivations
from tests.parser.test_transitions import numbered
from tests.trees.reference import unbinarise

TREE = parse_tree("(S (NP (X Owls)) (VP (X hunt) (NP (X small) (X mice))))")
ACTIONS = actions_of(TREE)


def scorer_of(actions=ACTIONS, without=(), test_scale=1.0):
    torch.manual_seed(0)
    scorer = FeedForwardScorer(
        input_width=5,
        symbol_count=len(actions.symbol_names),
        action_count=len(actions),
        affixes=commonest_affixes(TREE.words, 99),
        hidden_width=19,
        dropout=0.0,
        test_scale=test_scale,
        without=without,
    )
    for parameter in scorer.parameters():
        parameter.data.normal_()
    return scorer


def test_the_compiled_search_gives_torchs_probabilities():
    actions = actions_of(parse_tree("(S (NP (X a)) (X b))"))
    scorer, vectors, rows = scorer_of(actions), torch.randn(1, 5), np.array([0, 1, 1])
    expected = {}
    for derivation in all_derivations(actions, 2):
        gold = replay(actions, [derivation], [2])
        slots = torch.tensor(rows[gold.tokens]), torch.tensor(gold.symbols)
        scores = scorer(["Owls"], vectors, *slots).detach()
        steps = scores.masked_fill(~torch.tensor(gold.legal), -math.inf).log_softmax(1)
        probability = math.exp(steps[range(len(derivation)), derivation.tolist()].sum())
        brackets = unbinarise([actions.nodes[number] for number in derivation], "ab").brackets
        expected[brackets] = expected.get(brackets, 0) + probability
    settings = SearchSettings(beam_width=200, beam_margin=1e3, temperature=1.0)
    tables = scorer.tables(["Owls", "Owls"], lambda _: vectors)
    (analysis,) = decode(tables, actions, [("Owls", "Owls")], [None], settings)
    found = {analysis.tree(r).brackets: c.probability for r, c in enumerate(analysis.nbest)}
    assert found == pytest.approx(expected, abs=5e-4)


def test_the_test_scale_halves_the_hidden_layers_part():
    inputs = ["Owls"], lambda _: torch.ones(1, 5)
    whole, half = (scorer_of(test_scale=scale).tables(*inputs).output for scale in (1.0, 0.5))
    bias = scorer_of().output.bias.detach().numpy()
    assert np.array_equal(half.panels, whole.panels)
    assert half.scales == pytest.approx(whole.scales / 2)
    actions = len(bias)
    assert half.bias[:actions] - bias == pytest.approx((whole.bias[:actions] - bias) / 2, abs=1e-6)


@pytest.mark.parametrize("group", UNIT_GROUPS)
def test_each_group_of_units_counts_unless_it_is_switched_off(group):
    gold = replay(ACTIONS, [numbered(ACTIONS, binarise(TREE, load_head_rules()))], [4])

    def varies(without):
        scorer, slots = scorer_of(without=without), map(torch.tensor, gold[:2])
        scores = scorer(TREE.words, torch.randn(4, 5), *slots)
        return not torch.allclose(scores, scores[:1], atol=1e-5)

    assert varies(set(UNIT_GROUPS) - {group})
    assert not varies(UNIT_GROUPS)


def test_affixes_are_counted_by_type():
    assert commonest_affixes(["mice", "mice", "mice", "owls", "cats"], 2) == ["$s", "^m"]


def test_a_word_has_a_prefix_and_a_suffix_of_each_length():
    numbers = AffixNumbers(["^o", "$s", "^owls", "^s", "$(", "$^"])
    assert numbers.of(["owls", "-LRB-", "^", "\u200b"]).tolist() == [
        [1, 2, 0, 0, 0, 0, 3, 0],
        [0, 5] * 4,
        [0, 6] * 4,
        [0, 0] * 4,
    ]


NO_WORD = np.array([-1], dtype=np.float32)


def values(types):
    return [[int(word)] for word in types]


def read(table, rows):
    return table[rows, 0].tolist()


@given(st.lists(st.lists(st.integers(0, 12), max_size=9), max_size=9), st.integers(1, 9))
def test_rows_stay_right_whatever_is_looked_up_later(batches, capacity):
    known = TypeTable(NO_WORD, capacity)
    found = [known.look_up(list(map(str, batch)), values) for batch in batches]
    assert [read(*each) for each in found] == [[-1, *batch] for batch in batches]


def test_a_type_is_computed_once_until_the_table_is_full():
    known, computed = TypeTable(NO_WORD, 3), []
    for words in ("121", "23", "3", "14"):
        table, _ = known.look_up(words, lambda types: computed.extend(types) or values(types))
    assert ("".join(computed), len(table)) == ("12314", 4)


def test_a_failure_leaves_no_row_unwritten():
    known = TypeTable(NO_WORD, 9)
    with pytest.raises(ValueError, match="invalid literal"):
        known.look_up("7x", values)
    assert read(*known.look_up("7", values)) == [-1, 7]


def test_threads_share_a_table():
    known, batches = TypeTable(NO_WORD, 900), [range(n * 99, n * 99 + 500) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda each: known.look_up(list(map(str, each)), values), batches))
    assert [read(*each) for each in found] == [[-1, *batch] for batch in batches]


def test_the_table_gives_the_sigmoid_of_any_input():
    tables = scorer_of().tables(["Owls"], lambda _: torch.ones(1, 5))
    inputs = torch.cat([torch.linspace(-70, 70, 9981), torch.tensor([-math.inf, 1e30, math.inf])])
    found = tables.sigmoids[to_fixed_point(inputs).view(np.uint16)] / tables.output.limit
    assert found == pytest.approx(inputs.sigmoid().numpy(), abs=5e-4)

import math
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.errors import NpcError
from spacy_npc.kernels.precision import HAS_AVX2
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_encoder import WordEncoder
from spacy_npc.parser import transitions as system
from spacy_npc.parser.action_scorer import ActionScorer
from spacy_npc.parser.actions import GROUP, Actions
from spacy_npc.parser.decoding import SearchSettings, decode
from spacy_npc.parser.transitions import replay
from spacy_npc.trees.binarising import binarise
from spacy_npc.trees.heads import load_head_rules
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import is_well_formed, numbered
from tests.strategies import trees
from tests.trees.reference import unbinarise

WIDTH = 6


def actions_of(*gold):
    return Actions.from_derivations([binarise(tree, load_head_rules()) for tree in gold])


def random_scorer(actions, seed, scale=1.0, span_width=0):
    torch.manual_seed(seed)
    scorer = ActionScorer(
        input_width=WIDTH,
        symbol_count=len(actions.symbol_names),
        action_count=len(actions),
        hidden_width=11,
        minor_width=3 if seed % 2 else None,
        span_edges=bool(seed % 2),
        dropout=0.0,
        span_width=span_width,
    )
    for network in filter(None, [scorer, scorer.spans]):
        network.output.weight.data *= scale
    return scorer


def run(scorer, actions, vectors, tags=None, beam_width=8, margin=8.0):
    settings = SearchSettings(beam_width=beam_width, beam_margin=margin, temperature=1.0)
    words = tuple(f"w{index}" for index in range(len(vectors)))
    return decode(scorer.tables(vectors), actions, [words], [tags], settings)[0]


@given(
    trees(),
    st.integers(1, 30),
    st.integers(0, 999),
    st.sampled_from([0.0, 1.0, 1e3, 1e36, math.nan, math.inf]),
    st.sampled_from([1, 2, 8]),
    st.sampled_from([0, 5]),
)
def test_any_weights_give_whole_trees(gold, length, seed, scale, beam_width, span_width):
    actions = actions_of(gold)
    scorer = random_scorer(actions, seed, scale, span_width)
    analysis = run(scorer, actions, torch.randn(length, WIDTH), beam_width=beam_width)
    assert 1 <= len(analysis.nbest) <= beam_width
    assert sum(each.probability for each in analysis.nbest) == pytest.approx(1)
    assert all(0 <= probability <= 1 for probability in analysis.probabilities)
    assert all(0 <= each.probability <= 1 for each in analysis.nbest)
    for rank in range(len(analysis.nbest)):
        tree = analysis.tree(rank)
        assert len(tree) == length and is_well_formed(tree)
        assert set(tree.tags) <= set(gold.tags)
    assert all(i <= head < j for (_, i, j), head in zip(analysis.best.brackets, analysis.heads))


def all_derivations(actions, length):
    states, pending = system.new_states(100), [[]]
    while pending:
        steps = pending.pop()
        for step, action in enumerate(steps):
            system.apply_action(states, step, actions.table, action, step + 1)
        legal = system.legal_groups(states, len(steps), length, actions.max_unaries)
        pending += [[*steps, a] for a in np.flatnonzero(actions.table[:, GROUP] & legal).tolist()]
        if not legal:
            yield np.array(steps, dtype=np.int64)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_wide_beam_equals_enumeration_scored_by_torch(seed):
    actions = actions_of(parse_tree("(S (NP (NP (X a))) (X b))"))
    scorer, vectors = random_scorer(actions, seed, 5.0), torch.randn(2, WIDTH)
    by_tree, by_bracket = defaultdict(float), defaultdict(float)
    for derivation in all_derivations(actions, 2):
        gold = replay(actions, [derivation], [2])
        scores = scorer(vectors, torch.tensor(gold.tokens), torch.tensor(gold.symbols)).detach()
        steps = scores.masked_fill(~torch.tensor(gold.legal), -math.inf).log_softmax(1)
        probability = math.exp(steps[range(len(derivation)), derivation.tolist()].sum())
        tree = unbinarise([actions.nodes[number] for number in derivation], "ab")
        by_tree[tree.brackets] += probability
        for key in numbered(tree.brackets):
            by_bracket[key] += probability
    analysis = run(scorer, actions, vectors, beam_width=200, margin=1e3)
    found = {analysis.tree(r).brackets: c.probability for r, c in enumerate(analysis.nbest)}
    assert len(by_tree) > 20
    assert found == pytest.approx(by_tree, abs=2e-4)
    assert dict(zip(numbered(analysis.brackets), analysis.probabilities)) == pytest.approx(
        by_bracket, abs=2e-4
    )
    assert analysis.best.brackets == max(by_tree, key=by_tree.get)


@pytest.mark.parametrize("seed", range(4))
def test_the_greedy_search_takes_torchs_best_legal_action(seed):
    # Enough actions for whole panels of them to be illegal.
    actions = actions_of(*(parse_tree(f"(S (P{n} (U{n} (T{n} a)) (X b)))") for n in range(40)))
    scorer, vectors = random_scorer(actions, seed, 5.0), torch.randn(6, WIDTH)
    states, steps = system.new_states(100), []
    while legal := system.legal_groups(states, len(steps), 6, actions.max_unaries):
        gold = replay(actions, [np.array([*steps, 0])], [6])
        scores = scorer(vectors, torch.tensor(gold.tokens), torch.tensor(gold.symbols))[-1].detach()
        steps.append(np.where(actions.table[:, GROUP] & legal, scores, -math.inf).argmax())
        system.apply_action(states, len(steps) - 1, actions.table, steps[-1], len(steps))
    expected = unbinarise([actions.nodes[number] for number in steps], "abcdef")
    found = run(scorer, actions, vectors, beam_width=1).best
    assert (found.brackets, found.tags) == (expected.brackets, expected.tags)


@pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")
@pytest.mark.parametrize("scale", [3.0, 1e36, math.nan])
def test_a_large_scorer_in_bytes_is_near_the_exact_one(scale):
    actions = actions_of(*(parse_tree(f"(S (P{n} (T{n} a)) (X b))") for n in range(12)))
    torch.manual_seed(0)
    counts = {"symbol_count": len(actions.symbol_names), "action_count": len(actions)}
    sizes = {"input_width": 128, "hidden_width": 256, "minor_width": 48}
    scorer, vectors = (
        ActionScorer(**counts, **sizes, span_edges=True, dropout=0),
        torch.randn(2, 128),
    )
    scorer.output.weight.data *= scale
    exact = run(scorer, actions, vectors, beam_width=64)  # in training, so without bytes
    rough = run(scorer.eval(), actions, vectors, beam_width=64)
    assert is_well_formed(rough.best)
    if scale == 3:
        assert rough.probabilities != exact.probabilities
        found = dict(zip(numbered(rough.brackets), rough.probabilities))
        for key, probability in zip(numbered(exact.brackets), exact.probabilities):
            assert found.get(key, 0) == pytest.approx(probability, abs=0.06)


@torch.no_grad()
def test_the_span_scorers_opinion_is_averaged_in_and_ignores_the_batch():
    actions = actions_of(parse_tree("(S (NP (NP (X a))) (VP (X b)))"))
    scorer, vectors = random_scorer(actions, 1, 5.0, span_width=20), torch.randn(12, WIDTH)
    spans, words = scorer.eval().spans, tuple("abcdefghijkl")
    spans.widths.normal_(std=0.3)
    spans.output.bias.fill_(-2)
    settings = SearchSettings(beam_width=8, beam_margin=8.0, temperature=1.0)
    found = decode(scorer.tables(vectors), actions, [words[:5], words[5:]], [None] * 2, settings)[1]
    alone = decode(scorer.tables(vectors[5:]), actions, [words[5:]], [None], settings)[0]
    assert found == alone
    edges, scorer.spans = spans.edges(vectors[5:]).view(7, 2, -1), None
    beam, own = run(scorer, actions, vectors[5:]), {}
    for start, end in combinations(range(8), 2):
        hidden = (edges[start, 0] + edges[end - 1, 1] + spans.widths[end - start - 1]).relu()
        chances = spans.output(hidden).sigmoid().tolist()
        for symbol in actions.phrase_symbols:
            own[(actions.symbol_names[symbol], start, end), 0] = chances[0] * chances[symbol]
    in_beam = dict(zip(numbered(beam.brackets), beam.probabilities))
    expected = {key: value / 2 for key, value in own.items() if value >= 0.1}
    assert expected.keys() - in_beam.keys()
    expected |= {key: (value + own.get(key, value)) / 2 for key, value in in_beam.items()}
    listed = dict(zip(numbered(found.brackets), found.probabilities))
    assert listed == pytest.approx(expected, abs=1e-3)


def test_known_given_tags_bind_the_search():
    actions = actions_of(parse_tree("(S (A a) (B b) (C c))"))
    for seed in range(5):
        tags = ["C", "", "unseen", "A"]
        tree = run(random_scorer(actions, seed, 50.0), actions, torch.randn(4, WIDTH), tags).best
        assert (tree.tags[0], tree.tags[3]) == ("C", "A")
        assert set(tree.tags) <= {"A", "B", "C"}


@pytest.mark.parametrize("margin", [1e-6, 8.0])
def test_only_a_given_tag_makes_punctuation_of_a_word_with_letters(margin):
    actions = actions_of(parse_tree("(S (A a) (B b) (C c))"))
    settings = SearchSettings(beam_width=8, beam_margin=margin, temperature=1.0)
    words, given, seen = ("owl", "!", "鸟", "x"), ["", "", "", "A"], set()
    for seed in range(12):
        tables = random_scorer(actions, seed, 50.0).tables(torch.randn(4, WIDTH))
        (analysis,) = decode(tables, actions, [words], [given], settings, {"A", "C"})
        seen |= {tree.tags for tree in analysis.nbest}
    assert {(first, third, last) for first, _, third, last in seen} == {("B", "B", "A")}
    assert {tags[1] for tags in seen} == {"A", "B", "C"}


def test_a_words_vector_does_not_depend_on_the_batch():
    sentences = [["Owls", "hunt", "."], ["A", "much", "longer", "sentence", "is", "here"], ["Hi"]]
    vocabulary = count_vocabulary(sum(sentences, []), max_words=5, max_spellings=30)  # noqa: RUF017
    sizes = {"word_width": 4, "spelling_width": 4, "lstm_width": 3, "depth": 2}
    encoder = WordEncoder(**vocabulary, **sizes, dropout=0.5, word_dropout=1.0).eval()
    alone = torch.cat([encoder([words]) for words in sentences])
    assert torch.allclose(encoder(sentences), alone, atol=1e-6)


@pytest.mark.parametrize("name", ["beam_width", "beam_margin", "temperature"])
def test_settings_must_be_positive(name):
    with pytest.raises(NpcError, match=f"{name} is 0"):
        SearchSettings(**{"beam_width": 1, "beam_margin": 1.0, "temperature": 1.0, name: 0})

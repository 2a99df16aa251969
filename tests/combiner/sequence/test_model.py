import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.sequence import states
from spacy_npc.combiner.sequence.inputs import make_batch
from spacy_npc.combiner.sequence.model import SequenceCombiner
from spacy_npc.combiner.sequence.search import beam_search
from spacy_npc.combiner.sequence.settings import Settings
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree, is_well_formed
from tests.strategies import LABELS, TAGS, trees

SMALL = {
    "embedding_width": 8,
    "encoder_width": 4,
    "decoder_width": 8,
    "hidden_width": 8,
    "word_width": 4,
    "beam_width": 3,
}
PAPER = {
    "depth": 3,
    "feed_context": True,
    "window": None,
    "word_width": 0,
    "hints": False,
    "renormalise": False,
}
VARIANTS = [{}, {"attention": "global"}, PAPER, {**PAPER, "attention": "global"}]

FIRST = parse_tree("(S (NP (DT the) (NN dog)) (VP (VB sees) (NP (NN cats))))")
SECOND = parse_tree("(S (NP (DT the) (NN dog) (NN sees)) (VP (VB cats)))")
SHORT = parse_tree("(VP (VB go))")


def untrained(tags=TAGS, labels=LABELS, **changes):
    torch.manual_seed(0)
    chosen = Settings(**SMALL | changes)
    return SequenceCombiner(chosen, members=2, tags=tags, labels=labels, spellings=["wdog"]).eval()


def ensemble(*members):
    return Ensemble([Analysis.from_tree(tree) for tree in members], [1.0] * len(members))


def batch_of(model, *sentences):
    return make_batch(sentences, model.symbols, model.vocabulary, torch.device("cpu"))


@pytest.mark.parametrize("variant", [{}, PAPER])
@settings(max_examples=8)
@given(data=st.data())
def test_random_weights_write_a_tree_over_exactly_the_words(variant, data):
    first = data.draw(trees(max_words=4))
    (tree,) = untrained(**variant).combine([ensemble(first, data.draw(trees(first.words)))])
    assert tree.words == first.words
    assert is_well_formed(tree)
    assert all(0 < confidence <= 1 for confidence in tree.confidences)


@pytest.mark.parametrize("favoured", ["first_opening", "first_closing", "start"])
def test_the_search_ends_whatever_the_weights_favour(favoured):
    model = untrained()
    model.network.output.bias.data[getattr(model.symbols, favoured)] = 100
    (tree,) = model.combine([ensemble(FIRST, SECOND)])
    assert len(tree) == 4
    assert is_well_formed(tree)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_search_scores_a_tree_as_training_does_whatever_else_is_in_the_batch(variant):
    model = untrained(**variant)
    sentences = [(SHORT, SHORT), (FIRST, SECOND)]
    with torch.no_grad():
        beams = beam_search(model.network, batch_of(model, *sentences), 3)
        for members, beam in zip(sentences, beams):
            assert len(beam) == 3
            for hypothesis in beam:
                tree = model.symbols.tree(hypothesis.sequence(), members[0].words)
                surprisal = model.loss([ensemble(*members)], [tree]).item() * len(tree)
                assert hypothesis.score == pytest.approx(-surprisal, abs=1e-3)


def test_a_wide_beam_finds_every_tree_and_their_probabilities_sum_to_one(monkeypatch):
    monkeypatch.setattr(states, "MAX_OPENINGS", 1)
    model, flat = untrained(tags=[], labels=[]), Tree.flat(["a", "b"])
    with torch.no_grad():
        (beam,) = beam_search(model.network, batch_of(model, (flat, flat)), 20)
    found = [model.symbols.tree(each.sequence(), flat.words).brackets for each in beam]
    firsts, seconds = [(), (("X", 0, 1),), (("X", 0, 2),)], [(), (("X", 1, 2),)]
    assert sorted(found) == sorted(first + second for first in firsts for second in seconds)
    scores = [each.score for each in beam]
    assert scores == sorted(scores, reverse=True)
    assert torch.tensor(scores).exp().sum().item() == pytest.approx(1, abs=1e-5)


def test_a_cost_for_disagreeing_picks_the_beam_s_tree_that_the_members_have(monkeypatch):
    monkeypatch.setattr(states, "MAX_OPENINGS", 1)
    model = untrained(tags=[], labels=[], beam_width=6, disagreement_cost=100.0)
    for brackets in [(), (("X", 1, 2),), (("X", 0, 2), ("X", 1, 2))]:
        member = Tree(("a", "b"), ("XX", "XX"), brackets)
        assert model.combine([ensemble(member, member)])[0].brackets == brackets


def attention_weights(model, position):
    batch = batch_of(model, (FIRST, Tree.flat(FIRST.words)))
    memory = model.network.encode(batch)
    weights = model.network.attention.weights(
        torch.ones(1, 1, 8), torch.tensor([[position]]), memory.annotations, memory.biases
    )
    return batch, weights


def test_local_attention_shares_equally_between_candidates_and_global_does_not():
    local = [each.sum().item() for each in attention_weights(untrained(window=None), 0)[1]]
    assert local == pytest.approx([0.5, 0.5])
    _, weights = attention_weights(untrained(window=None, attention="global"), 0)
    long, short = (each.sum().item() for each in weights)
    assert long + short == pytest.approx(1)
    assert long > 0.6


def test_aligned_attention_stays_within_its_window():
    batch, weights = attention_weights(untrained(window=1), 3)
    for source, weight in zip(batch.sources, weights):
        assert torch.equal(weight[0] > 0, (source.positions - 3).abs() <= 1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parameter_learns(variant):
    model = untrained(**variant, dropout=0.0).train()
    model.loss([ensemble(FIRST, SECOND), ensemble(SHORT, SHORT)], [FIRST, SHORT]).backward()
    assert [name for name, each in model.named_parameters() if not each.grad.any()] == []


def test_long_sentences_and_new_labels_are_left_to_the_vote():
    strange = parse_tree("(NEW (VB go))")
    ensembles = [ensemble(FIRST, SECOND), ensemble(SHORT, strange), ensemble(SHORT, SHORT)]
    assert [tree is None for tree in untrained(max_length=3).combine(ensembles)] == [
        True,
        True,
        False,
    ]


def test_a_gold_tree_deeper_than_the_search_goes_has_a_sane_loss():
    deep = Tree(("a",), ("NN",), (("NP", 0, 1),) * (states.MAX_OPENINGS + 4))
    assert untrained().loss([ensemble(deep, deep)], [deep]).item() < 1000


@pytest.mark.parametrize(
    "setting", [{"attention": "both"}, {"beam_width": 0}, {"dropout": 1.0}, {"window": -1}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(NpcError, match=next(iter(setting))):
        Settings(**setting)

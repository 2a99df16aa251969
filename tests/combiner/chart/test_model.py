import copy
from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.combiner.chart.model import ChartCombiner, survey_trees
from spacy_npc.combiner.chart.proposal_batch import ProposalBatch
from spacy_npc.combiner.chart.span_parser import MAX_WIDTH
from spacy_npc.combiner.members import Ensemble
from spacy_npc.combiner.proposals import VoteTally
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_encoder import WordEncoder
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree, is_well_formed
from tests.strategies import trees

GOLD = [
    parse_tree("(S (NP (DT the) (NN cat)) (VP (VB sat) (PP (IN on) (NP (PRP it)))) (. .))"),
    parse_tree("(S (VP (VB feed) (NP (NP (NP (NN cat)) (, ,)) (NP (NN dog)))))"),
]
WORDS = ["the", "cat", ",", "sat", "on", "it"]


def build(reader_share=0.0):
    torch.manual_seed(0)
    sizes = {"word_width": 8, "spelling_width": 8, "lstm_width": 16, "depth": 1}
    words = (word for tree in GOLD for word in tree.words)
    return ChartCombiner(
        encoder=partial(WordEncoder, **sizes, dropout=0.0, word_dropout=0.0),
        vocabulary=count_vocabulary(words, max_words=50, max_spellings=50),
        **survey_trees(GOLD),
        span_width=16,
        mixer_width=16,
        rounds=2,
        mixer_dropout=0.0,
        reader_share=reader_share,
        variety=0.0,
    )


def ensemble(*members, weights=None):
    return Ensemble([Analysis.from_tree(tree) for tree in members], weights or [1] * len(members))


@pytest.fixture(scope="module")
def scrambled():
    """Large random weights, so that every input matters."""
    network = build().eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return network


@pytest.fixture(scope="module")
def trained():
    """Its members never find a noun phrase."""
    network = build()
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    blind = [ensemble(tree.relabelled(lambda x: None if x == "NP" else x)) for tree in GOLD]
    for ensembles in [[ensemble()] * 2] * 90 + [blind] * 25:
        network.loss(ensembles, GOLD).backward()
        optimizer.step()
        optimizer.zero_grad()
    return network.eval(), blind


def test_adds_phrases_that_no_member_proposed(trained):
    network, blind = trained
    assert next(tree.brackets for tree in network.combine(blind)) == GOLD[0].brackets
    assert network.combine(blind)[1].brackets.count(("NP", 1, 2)) == 2


def test_a_new_label_wins_by_the_vote_and_replaces_the_readers(trained):
    renamed = GOLD[0].relabelled(lambda label: label.replace("NP", "NounPhrase"))
    (tree,) = trained[0].combine([ensemble(renamed, GOLD[0], weights=[3, 1])])
    assert [b for b in tree.brackets if b[1:] == (0, 2)] == [("NounPhrase", 0, 2)]
    assert tree.confidences[tree.brackets.index(("NounPhrase", 0, 2))] == 0.75


@pytest.mark.parametrize(("share", "learner"), [(0.0, "mixer"), (1.0, "reader")])
def test_a_sentence_trains_one_part_only(share, learner):
    network = build(share)
    network.loss([ensemble(GOLD[0])], GOLD[:1]).backward()
    learning = {name for name, each in network.named_parameters() if each.grad is not None}
    assert {name.partition(".")[0] for name in learning} == {learner}


@settings(max_examples=30)
@given(st.lists(trees(WORDS), min_size=1, max_size=4), trees(max_words=3))
def test_order_scale_and_batch_do_not_matter(scrambled, members, other):
    members = [replace(tree, tags=members[0].tags) for tree in members]
    weights = [1 + rank for rank in range(len(members))]
    (alone,) = scrambled.combine([ensemble(*members, weights=weights)])
    turned = ensemble(*members[::-1], members[0], weights=[10 * w for w in weights[::-1]] + [0])
    batched = scrambled.combine([ensemble(*[other] * 5), turned])[1]
    assert is_well_formed(alone)
    assert batched.brackets == alone.brackets
    assert batched.confidences == pytest.approx(alone.confidences, abs=1e-4)


@settings(max_examples=30)
@given(st.lists(trees(WORDS), min_size=2, max_size=3))
def test_the_batch_lists_exactly_the_crossing_spans(scrambled, members):
    with torch.no_grad():
        batch = ProposalBatch([VoteTally(*ensemble(*members)[:2])] * 2, scrambled.reader)
    spans = list(enumerate(zip(batch.span_starts.tolist(), batch.span_ends.tolist())))
    expected = {
        (i, j) for i, (a, b) in spans for j, (c, d) in spans if a < c < b < d or c < a < d < b
    }
    assert set(map(tuple, batch.crossings.T.tolist())) == expected


def test_a_tree_3000_deep_keeps_its_phrases_beyond_the_readers_reach():
    brackets = tuple(("VP", start, 3000) for start in range(3000))
    (tree,) = build().eval().combine([ensemble(Tree(("w",) * 3000, ("VB",) * 3000, brackets))])
    assert is_well_formed(tree)
    assert set(brackets[: -MAX_WIDTH - 1]) <= set(tree.brackets)


def test_members_without_any_phrase():
    bare = Tree((".",), (".",), ())
    network = build()
    assert network.combine([ensemble(bare)])[0].words == (".",)
    assert network.loss([ensemble(bare), ensemble()], [bare, bare]).isfinite()


def test_deference_grows_with_the_heaviest_members_lead(trained):
    network = copy.deepcopy(trained[0])
    network.parents = {}
    blind = GOLD[0].relabelled(lambda label: None if label == "NP" else label)

    def has_noun_phrases(deference, weights):
        network.deference = deference
        (tree,) = network.combine([ensemble(*[blind] * len(weights), weights=weights)])
        assert all(0 <= confidence <= 1 for confidence in tree.confidences)
        return any(label == "NP" for label, _, _ in tree.brackets)

    assert has_noun_phrases(0.0, [1, 4]) and has_noun_phrases(0.26, [1, 1])
    assert not has_noun_phrases(0.26, [1, 4])
    assert has_noun_phrases(0.26, [1]) and not has_noun_phrases(0.26, [4])

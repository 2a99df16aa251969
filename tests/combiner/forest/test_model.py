from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.combiner.forest.model import ForestCombiner, survey
from spacy_npc.combiner.forest.proposal_table import ProposalTable
from spacy_npc.combiner.members import Ensemble
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import Tree, format_tree, is_well_formed, numbered
from tests.strategies import trees

GOLD = "(S (NP (JJ old) (NNS owls)) (VP (VBP hunt) (NP (JJ fat) (NNS mice))) (. .))"
WRONG_SUBJECT = GOLD.replace("(NP (JJ old)", "(NP (ADJP (JJ old))")
WRONG_OBJECT = GOLD.replace("(NP (JJ fat)", "(NP (ADJP (JJ fat))")
NO_OBJECT = "(S (NP (JJ old) (NNS owls)) (VP (VBP hunt) (JJ fat) (NNS mice)) (. .))"
LABELS = "(S (ADJP (ADVP (PP (SBAR (FRAG (WHNP (X a))))))))"
WORDS = ["a", "b", "c", "d", "e"]


def build(**settings):
    """Untrained, it scores by the weighted vote."""
    torch.manual_seed(0)
    sizes = survey([], [parse_tree(GOLD)] * 5 + [parse_tree(LABELS)])
    defaults = {
        "width": 8,
        "variety": 0.0,
        "rule_weight": 0.0,
        "novelty_cost": 0.0,
        "exact_weight": 0.0,
    }
    return ForestCombiner(**sizes, **defaults | settings).eval()


def analysis(member):
    if isinstance(member, str):
        member = parse_tree(member, keep_function_tags=True)
    return Analysis.from_tree(member) if isinstance(member, Tree) else member


def ensemble(*members, weights=None, **options):
    return Ensemble(list(map(analysis, members)), weights or [1] * len(members), **options)


def combined(*members, network=None, **options):
    (tree,) = (network or build()).combine([ensemble(*members, **options)])
    return format_tree(tree, root=None)


def rules(tree):
    parents = [*tree.brackets, None]
    return {
        (p, *(c[:3] for c in cs if c.bracket is not None))
        for p, cs in zip(parents, tree.children())
    }


def test_it_joins_one_members_subject_to_anothers_predicate():
    network = build(novelty_cost=1.0)
    wrong = GOLD.replace("(NP", "(FRAG")
    assert combined(WRONG_SUBJECT, WRONG_OBJECT, wrong, network=network) == GOLD


def test_it_adds_a_phrase_that_no_tree_has_only_if_the_grammar_allows_its_rules():
    tree = parse_tree(NO_OBJECT)
    assert combined(Analysis.from_spans(tree, [(("NP", 3, 5), 0.9)])) == GOLD
    assert combined(Analysis.from_spans(tree, [(("PP", 3, 5), 0.9)])) == NO_OBJECT


def test_rival_labels_do_not_both_win_or_both_lose():
    rivals = [GOLD.replace("(VP", label) for label in ("(VP", "(PP", "(ADJP")]
    assert combined(*rivals) == GOLD
    both = Analysis.from_spans(parse_tree(GOLD), [(("WHNP", 0, 2), 0.9)])
    assert combined(both) == GOLD


def test_off_the_cpu_it_holds_no_float64():
    network = build().to("meta")
    scores, _ = network.scorer(ProposalTable([ensemble(GOLD, NO_OBJECT)], network.labels))
    assert {each.dtype for each in (scores, *network.parameters())} == {torch.float32}


@pytest.mark.parametrize(("weights", "is_kept"), [([1, 1], True), ([2, 1], False)])
def test_a_new_label_needs_only_the_heaviest_member(weights, is_kept):
    new = WRONG_OBJECT.replace("ADJP", "NML")
    assert combined(GOLD, new, weights=weights) == (new if is_kept else GOLD)


@pytest.mark.parametrize("placeholder", ["XX", "_"])
def test_a_placeholder_tag_abstains(placeholder):
    tree = parse_tree(GOLD)
    hidden = replace(tree, tags=(placeholder,) * len(tree))
    assert combined(hidden, hidden, GOLD, weights=[9, 9, 1]) == GOLD


def test_members_that_attach_a_stop_differently_vote_together_even_without_tags():
    inner, outer = "(S (VP (XX Go) (XX .)))", "(S (VP (XX Go)) (XX .))"
    (tree,) = build().combine([ensemble(outer, inner)])
    assert format_tree(tree, root=None) == outer and min(tree.confidences) > 0.9


def test_function_tags_do_not_split_the_vote():
    tagged = GOLD.replace("(NP (JJ old)", "(NP-SBJ (JJ old)")
    (tree,) = build().combine([ensemble(GOLD, tagged)])
    assert format_tree(tree, root=None) == tagged and min(tree.confidences) > 0.9


@pytest.fixture(scope="module")
def scrambled():
    """Large random weights, so that every input matters."""
    network = build(rule_weight=0.1, judge_width=4)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    network.grammar = frozenset()
    return network


@given(st.lists(trees(WORDS), min_size=1, max_size=4))
def test_without_a_grammar_every_rule_is_a_members(scrambled, members):
    members = [replace(tree, tags=("T",) * len(WORDS)) for tree in members]
    (tree,) = scrambled.combine([ensemble(*members)])
    assert is_well_formed(tree) and rules(tree) <= set().union(*map(rules, members))


@given(st.lists(trees([",", "a", "b", ",", "c", "."]), min_size=1, max_size=4), trees(max_words=3))
def test_order_scale_and_batch_do_not_matter(scrambled, members, other):
    members = [replace(tree, tags=members[0].tags) for tree in members]
    weights = [2**rank for rank in range(len(members))]
    (alone,) = scrambled.combine([ensemble(*members, weights=weights)])
    turned = ensemble(*members[::-1], weights=[8 * w for w in weights[::-1]])
    assert is_well_formed(alone)
    assert scrambled.combine([ensemble(*[other] * 5), turned])[1] == alone


@given(trees(WORDS), trees(WORDS))
def test_the_table_knows_which_proposals_are_right(member, gold):
    member = replace(member, tags=("T",) * len(WORDS))
    table = ProposalTable([ensemble(member)], {})
    right = set(numbered(gold.brackets))
    assert table.holds([gold])[table.node_rows].tolist() == [
        key in right for key in numbered(member.brackets)
    ]


def test_it_learns_to_trust_the_member_that_is_right():
    network, gold = build(), parse_tree(GOLD)
    misled = ensemble(WRONG_SUBJECT, GOLD, weights=[2, 1])
    assert network.combine([misled])[0].brackets != gold.brackets
    optimizer = torch.optim.Adam(network.parameters(), 0.05)
    for _ in range(30):
        network.loss([misled, ensemble()], [gold, gold]).backward()
        optimizer.step()
        optimizer.zero_grad()
    assert network.combine([misled])[0].brackets == gold.brackets


def test_a_tree_3000_deep_and_one_without_phrases():
    brackets = tuple(("VP", start, 3000) for start in range(3000))
    deep, bare = Tree(("w",) * 3000, ("VB",) * 3000, brackets), Tree((".",), (".",), ())
    shallower = replace(deep, brackets=brackets[::2])
    assert (
        build().combine([ensemble(shallower, deep, weights=[2, 3]), ensemble(bare)])[0].brackets
        == brackets
    )
    assert build().combine([ensemble(shallower, deep, deep)])[0].brackets == brackets
    assert build().combine([ensemble(bare)])[0].brackets == ()


def test_a_phrase_that_every_member_has_stays():
    assert combined(WRONG_OBJECT, WRONG_OBJECT, threshold=1.0) == WRONG_OBJECT
    assert combined(WRONG_OBJECT, WRONG_OBJECT, GOLD, weights=[1, 1, 50]) == GOLD


def test_tags_follow_the_heavier_member():
    other = GOLD.replace("VBP", "VB")
    assert combined(GOLD, other, weights=[1, 2]) == other


def test_in_another_scheme_the_majority_decides():
    right, wrong = (
        each.replace("(NP", "(ARG").replace("(VP", "(PRED") for each in (GOLD, WRONG_OBJECT)
    )
    assert combined(wrong.replace("ADJP", "MOD"), right, right) == right


def test_the_judge_learns_to_tell_a_sound_member_and_leaves_given_weights_alone():
    network, gold = build(judge_width=8), parse_tree(GOLD)
    flat = Tree(gold.words, gold.tags, gold.brackets[:1])
    pairs = {(flat, gold): [0.1, 1], (gold, flat): [1, 0.1]}
    trials = [ensemble(*pair, weights=own, unrated=[0, 1]) for pair, own in pairs.items()]
    optimizer = torch.optim.Adam(network.parameters(), 0.05)
    for _ in range(30):
        network.loss(trials, [gold, gold]).backward()
        optimizer.step()
        optimizer.zero_grad()
    trials = [each._replace(weights=[1, 1]) for each in trials]
    table = ProposalTable([*trials, ensemble(flat, gold, weights=[3, 1])], network.labels)
    network.scorer(table)
    assert table.shares[:2].argmax(1).tolist() == [1, 0]
    assert table.shares[2] == pytest.approx([0.75, 0.25])

import pytest

from spacy_npc.combiner.tuning import tune
from spacy_npc.combiner.voting import vote
from spacy_npc.errors import NpcError
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree


def tree(*brackets):
    return Tree(tuple("abcd"), tuple("ABCD"), (("S", 0, 4), *brackets))


GOLD = tree(("NP", 0, 2), ("VP", 2, 4))


def row(*trees):
    return [each and Analysis.from_tree(each) for each in trees]


def test_one_good_member_outweighs_two_bad_ones():
    bad = tree(("PP", 1, 3))
    tuned = tune([GOLD] * 2, [row(bad, bad, GOLD), row(None, bad, GOLD)])
    assert tuned.f1 == 100
    assert vote(row(bad, bad, GOLD), tuned.weights, threshold=tuned.threshold).brackets == (
        GOLD.brackets
    )


def test_timid_members_get_a_low_threshold():
    tuned = tune([GOLD], [row(tree(("NP", 0, 2)), tree(("VP", 2, 4)))])
    assert tuned.f1 == 100
    assert tuned.threshold < 0.5


def test_a_sentence_that_all_failed_on_counts_as_missed():
    assert tune([GOLD] * 2, [row(GOLD, GOLD), row(None, None)]).f1 == pytest.approx(200 / 3)


def test_nothing_to_tune_on():
    with pytest.raises(NpcError, match="nothing to tune on"):
        tune([], [])


def test_real_parsers_score_what_tune_says(shared):
    folders = ["treebanks/reference", "peers/zpar", "peers/berkeley"]
    golds, *members = (read_trees(shared / f / "dev.masc.trees")[:150] for f in folders)
    rows = [row(*pair) for pair in zip(*members)]
    weights, threshold, f1 = tune(golds, rows)
    combined = [vote(each, weights, threshold=threshold) for each in rows]
    assert f1 == score_trees(golds, combined).f1
    assert f1 >= max(score_trees(golds, member).f1 for member in members)


def test_rival_proposals_do_not_mislead_it_about_the_threshold():
    """Counted as if all were kept, these rivals would call for a threshold that loses the VP."""
    spans = [(("NP", 0, 2), 0.9), (("VP", 2, 4), 0.58), (("X", 1, 3), 0.59), (("Y", 1, 4), 0.59)]
    tuned = tune([GOLD], [[Analysis.from_spans(GOLD, spans)] * 2])
    assert (tuned.f1, tuned.threshold) == (100, 0.5)

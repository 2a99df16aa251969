from pathlib import Path

import pytest

from spacy_npc import NpcError
from spacy_npc.corpora.corpus import Corpus, write_corpus
from spacy_npc.files import checksum, files_in
from spacy_npc.training.labelling import Selection
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree


@pytest.fixture
def label(cli, loaded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("spacy_npc.training.labelling._SHARD_PARAGRAPHS", 2)
    Path("text.txt").write_text("".join(f"Prices fell {n} times. Owls hunt.\n" for n in range(5)))
    return lambda arguments: cli("label", "text.txt", *arguments.split())


def trees_in(folder):
    return [tree for file in files_in(Path(folder)) for tree in read_trees(file)]


def test_shares_add_up_to_the_whole(label):
    assert label("-o whole").code == 0
    assert [label(f"--share {k}/2 -o shared").code for k in (1, 2)] == [0, 0]
    assert (len(trees_in("whole")), len(trees_in("shared/share-2-of-2"))) == (10, 4)
    assert sorted(map(str, trees_in("shared"))) == sorted(map(str, trees_in("whole")))
    assert label("-o shared").code == 1  # which would hold every tree twice


def test_finished_trees_are_replaced_only_on_request(label, monkeypatch):
    label("-o out")
    before = checksum([Path("out")])
    assert "--restart" in label("--max-length 3 -o out").err
    with monkeypatch.context() as patch:
        patch.setattr(Selection, "keeps", lambda *_: pytest.fail("it parsed again"))
        assert label("-o out").code == 0
    Path("text.txt").write_text("Owls hunt.\n")
    assert "--restart" in label("-o out").err
    assert checksum([Path("out")]) == before
    assert label("-o out --restart").code == 0
    assert [tree.words for tree in trees_in("out")] == [("Owls", "hunt", ".")]


def test_draws_come_from_a_combiners_best_few(label, loaded):
    assert loaded.pipe_names == ["npc_combiner"]
    Path("text.txt").write_text("Police saw the man on the hill with a telescope in the park.\n")
    assert label("--draws 20 -o out").code == 0
    drawn = trees_in("out")
    assert len(drawn) == 20 and len(set(drawn)) > 1


def test_bad_input_is_explained_and_writes_nothing(cli, label):
    write_corpus(Path("german"), Corpus("c", "de", "en", 1, "", {}), {})
    assert "--vars.text" in cli("label", "", "-o", "out").err
    assert "K/N" in label("--share 3/2 -o out").err
    assert "'de'" in label("--corpus german -o out").err
    assert not Path("out").exists()


def test_unsure_long_and_failed_trees_are_left_out():
    tree = Tree(("a", "b"), ("A", "B"), (("S", 0, 2), ("NP", 0, 1)), (1.0, 0.5))
    assert Selection(min_confidence=0.75).keeps(tree)
    assert not Selection(min_confidence=0.76).keeps(tree)
    assert not Selection(max_length=1).keeps(tree)
    assert not Selection().keeps(Tree.flat("ab"))
    with pytest.raises(NpcError, match="gives no confidences"):
        Selection(min_confidence=0.5).keeps(Tree(tree.words, tree.tags, tree.brackets))


def test_draws_follow_the_probabilities_and_begin_with_the_best():
    first, second, rare = (Tree(("a",), ("A",), ((label, 0, 1),)) for label in ("S", "NP", "X"))
    analysis = Analysis.from_nbest([(first, 0.5), (second, 0.4999), (rare, 0.0001)])
    labels = [tree.brackets[0][0] for tree in Selection(draws=4).draw(analysis)]
    assert labels == ["S", "S", "NP", "NP"]
    assert Selection().draw(analysis) == [analysis.best]

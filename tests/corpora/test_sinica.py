from collections import Counter

import pytest

from spacy_npc import NpcError
from spacy_npc.corpora.own_treebanks import read_sinica
from spacy_npc.corpora.treebanks import TreebankReader
from spacy_npc.trees.heads import find_heads, load_head_rules
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import format_tree

LINE = "#1:1.[7] S(agent:NP(Head:Na:貓|property:A:黑)|time:Dd:常|Head:VA4[+ASP]:睡)#。(PERIOD)\r\n"


def test_its_heads_reach_the_prepared_corpus(cli, tmp_path):
    (tmp_path / "parsed").write_bytes(LINE.encode() * 10)
    assert cli("prepare", "sinica", "--source", tmp_path / "parsed", "-o", tmp_path / "c").code == 0
    tree = read_trees(tmp_path / "c/train.trees")[0]
    assert format_tree(tree) == "(TOP (S (NP (Na 貓) (A 黑)) (Dd 常) (VA4 睡)))"
    assert find_heads(tree, load_head_rules("zh")) == [3, 0, 3]


def test_another_notation_is_named(tmp_path):
    (tmp_path / "parsed").write_text(LINE + "(S (N a))", encoding="utf-8")
    with pytest.raises(NpcError, match=r"parsed, line 2: .*`custom`"):
        read_sinica(tmp_path / "parsed", TreebankReader())


def test_the_published_sample_has_nltks_words(shared):
    from nltk.corpus.reader.sinica_treebank import WORD

    file = shared / "treebanks/sinica/parsed"
    lines = file.read_text(encoding="utf-8").splitlines()
    parts = read_sinica(file, TreebankReader()).values()
    ours = Counter(tree.words for (document,) in parts for tree in document)
    same = ours & Counter(tuple(WORD.findall(line)) for line in lines)
    # NLTK's pattern misreads two words that have their role twice.
    assert (ours.total(), same.total()) == (10_000, 9_998)

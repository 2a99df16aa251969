import csv
from collections import Counter

import pytest

from spacy_npc.corpora.corpus import SPLITS, read_corpus
from spacy_npc.corpora.open_treebanks import everyday_trees, published_line
from spacy_npc.corpora.pinned import PinnedFiles, pinned_shares
from spacy_npc.corpora.recipes import RECIPES
from spacy_npc.corpora.repairs import format_counts, repair
from spacy_npc.trees.heads import find_heads, load_head_rules
from spacy_npc.trees.reading import parse_tree, read_trees


@pytest.fixture
def prepare(cli, shared, tmp_path):
    def run(name):
        result = cli("prepare", name, "--source", shared / "treebanks", "-o", tmp_path)
        assert (result.code, "warning" in result.err) == (0, False)
        return read_corpus(tmp_path)

    return run


def test_no_document_is_in_two_splits():
    shares = [*pinned_shares("english"), *pinned_shares("everyday")]
    files = [name for share in shares for name in share.files]
    assert len(files) == len(set(files)) == 275 + 293


def test_the_manifests_have_the_reference_splits(shared):
    with (shared / "treebanks/splits.tsv").open() as table:
        assigned = {tuple(row.values()) for row in csv.DictReader(table, delimiter="\t")}
    ours = {
        (share.source, name, prefix + share.split)
        for manifest, prefix in [("english", ""), ("everyday", "everyday-")]
        for share in pinned_shares(manifest)
        for name in share.files
    }
    assert ours == {row for row in assigned if row[2] != "unused"}


def test_english_equals_the_reference(prepare, shared, tmp_path):
    corpus = prepare("english")
    files = (shared / "treebanks/reference").iterdir()
    reference = {path.name: path.read_bytes() for path in files if "everyday" not in path.name}
    for split in ("dev", "test"):
        parts = (reference[f"{split}.{treebank}.trees"] for treebank in ("masc", "craft"))
        reference[f"{split}.trees"] = b"".join(parts)
    assert [
        name for name, data in reference.items() if (tmp_path / name).read_bytes() != data
    ] == []
    assert (corpus.parts["extra"], corpus.parts["heldout"]) == (13_321, 2_289)
    documents = list(map(int, (tmp_path / "train.documents").read_text().split()))
    assert (len(documents), sum(documents)) == (182, 14_428)


def test_everyday_equals_the_reference(prepare, shared, tmp_path):
    parts = prepare("everyday").parts
    assert list(parts) == ["train", "heldout", "dev", "test"]
    assert [
        part
        for part in parts
        if (tmp_path / f"{part}.trees").read_bytes()
        != (shared / f"treebanks/reference/everyday-{part}.trees").read_bytes()
    ] == []


@pytest.mark.filterwarnings("ignore::spacy_npc.NpcWarning")
def test_repaired_english_keeps_function_tags_and_counts_each_tree_once(shared, capsys):
    shares = [share for share in pinned_shares("english") if share.split == "dev"]
    treebank = RECIPES["english-repaired"].treebank
    parts = treebank.read(PinnedFiles(shares, shared / "treebanks"))
    assert parts["dev"] == parts["dev.masc"] + parts["dev.craft"]
    trees = [tree for document in parts["dev.masc"] for tree in document]
    labels = [label for tree in trees for label, _, _ in tree.brackets]
    assert labels.count("NP-SBJ") > len(trees) == 479
    assert [label for label in labels if label[-1].isdigit()] == []
    counts, files = Counter(), [(each.source, name) for each in shares for name in each.files]
    for source, name in files:
        for tree in treebank.read_file(shared / "treebanks" / source / name):
            repair(tree, counts)
    assert counts and format_counts(counts) in capsys.readouterr().err


def test_chinese_mctb_gives_each_domain_to_each_split(prepare, shared, tmp_path):
    corpus = prepare("mctb-zh")
    repaired = {"train.repaired": 3_750, "train.changed": 274}
    assert corpus.parts == dict(zip(SPLITS, [3_750, 375, 875])) | repaired
    assert (corpus.lang, corpus.head_rules) == ("zh", "zh")
    law = read_trees(shared / "treebanks/mctb-zh/mctb_law.txt")
    assert read_trees(tmp_path / "test.trees")[350:525] == law[825:]


def test_icon_has_its_official_splits_and_language(prepare):
    corpus = prepare("icon")
    assert corpus.parts == dict(zip(SPLITS, [8_000, 1_000, 1_000]))
    assert (corpus.lang, corpus.head_rules) == ("id", "id")


@pytest.mark.parametrize(
    ("published", "cleaned"),
    [
        ("(S=2 (NP-SBJ-SBJ-1 (-NONE- *) (NML (NN a))) (CODE <x>))", "(S (NP-SBJ (NN a)))"),
        ("(NP (CODE <bracket>) (NN a$$b<$$curly>) (CODE {))", "(NP (-LRB- [) (NN a/b}))"),
        ('(NP (" ") (NN a) (" ") (" "))', "(NP (`` \") (NN a) ('' \") ('' \"))"),
        ("(NP (ADD a?b) (SYM \\))", "(NP (ADD a?b) (SYM \\))"),
        ("(NP (NN a?b))", None),
        ("(NP (NN a) (POS ?))", None),
        ("(NP (CC-2 or))", None),
        ("(CODE <x>)", None),
    ],
)
def test_everyday_trees_are_cleaned(tmp_path, published, cleaned):
    (tmp_path / "a.mrg").write_text(f"( {published})")
    lines = list(map(published_line, everyday_trees(tmp_path / "a.mrg")))
    assert lines == ([f"(TOP {cleaned})\n"] if cleaned else [])


@pytest.mark.parametrize(
    ("brackets", "head"),
    [
        ("(NP (NUM dua) (NNO buku) (NNO sejarah) (ART itu))", "buku"),
        ("(S (NP (PRN Dia)) (VP (TAME akan) (VP (VBT membeli) (NP (NNO roti)))))", "membeli"),
        ("(S (NP (NNO Rumah)) (ADJP (ADV sangat) (ADJ besar)) (PUN .))", "besar"),
        ("(S (NP (PRN Dia)) (NP (NNO guru)) (PUN .))", "guru"),
        ("(SINV (S (VP (VBI Pergi))) (PUN ,) (VP (VBI kata)) (NP (NNP Ani)))", "kata"),
        ("(PP (NEG bukan) (PP (PPO di) (NNP Bali)))", "di"),
    ],
)
def test_indonesian_heads(brackets, head):
    tree = parse_tree(brackets)
    assert tree.words[find_heads(tree, load_head_rules("id"))[-1]] == head

import json

import pytest

from spacy_npc.corpora.corpus import Corpus, read_corpus
from spacy_npc.errors import NpcError
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

SPLITS = ("train", "dev", "test")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write_source(files, encoding="utf-8"):
        """Each file gets one-word trees of these words."""
        for name, words in files.items():
            path = tmp_path / "source" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"( (NP-SBJ (NN {word})))\n" for word in words), encoding)

    return write_source


def words_in(name):
    trees = [read_trees(f"corpus/{name}/{split}.trees") for split in SPLITS]
    return [[tree.words[0] for tree in split] for split in trees]


def test_the_sample_says_that_it_is_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    result = cli("prepare", "sample", "-o", tmp_path)
    assert "SAMPLE" in result.err
    assert read_corpus(tmp_path).parts == {"train": 160, "dev": 20, "test": 20}
    sentences = {tree.words for split in SPLITS for tree in read_trees(tmp_path / f"{split}.trees")}
    assert len(sentences) == 200


def test_ptb_takes_the_standard_sections(cli, write):
    numbers = ["0199", "0200", "2199", "2200", "2300", "2400"]
    write({f"mrg/wsj/{n[:2]}/wsj_{n}.mrg": [n] for n in numbers})
    write({"mrg/wsj/23/WSJ_2399.MRG": ["2399"], "prd/wsj_0200.prd": "x", "mrg/cf01.mrg": "x"})
    result = cli("prepare", "ptb", "--source", "source")
    assert words_in("ptb") == [["0200", "2199"], ["2200"], ["2300", "2399"]]
    assert "has 2 trees, and the standard one 39,832" in result.err


def test_ctb_takes_the_standard_articles_and_chinese_settings(cli, write, tmp_path):
    numbers = [1, 270, 271, 300, 301, 325, 326, 399, 400, 1151, 1152]
    write({f"bracketed/chtb_{n:03}.fid": [f"中国{n}"] for n in numbers}, "gb2312")
    write({"segmented/chtb_001.fid": "x"})
    assert "gb18030" in cli("prepare", "ctb", "--source", "source").err
    assert cli("prepare", "ctb", "--source", "source", "--encoding", "gb18030").code == 0
    expected = [[1, 270, 400, 1151], [301, 325], [271, 300]]
    assert words_in("ctb") == [[f"中国{n}" for n in split] for split in expected]
    corpus = read_corpus(tmp_path / "corpus/ctb")
    assert (corpus.lang, corpus.head_rules) == ("zh", "zh")


def test_custom_keeps_splits_that_are_named(cli, write):
    write({"train/1.mrg": "a", "train/2.mrg": "b", "de-valid.txt": "c", "Test": "d", "latest": "e"})
    result = cli("prepare", "custom", "--source", "source")
    assert words_in("custom") == [["a", "b"], ["c"], ["d"]]
    assert "not used: 1, the first latest" in result.err


def test_custom_splits_anything_else(cli, write, tmp_path):
    write({"1.mrg": map(str, range(120)), "2.mrg": map(str, range(120, 200))})
    assert cli("prepare", "custom", "--source", "source", "--lang", "de").code == 0
    train, dev, test = words_in("custom")
    assert (len(train), len(dev), dev[:3], test[:3]) == (
        160,
        20,
        ["16", "17", "36"],
        ["18", "19", "38"],
    )
    assert sorted(train + dev + test, key=int) == list(map(str, range(200)))
    assert read_corpus(tmp_path / "corpus/custom").lang == "de"
    assert (tmp_path / "corpus/custom/train.documents").read_text().split() == ["96", "64"]


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ("wsj", {}, "Choose one of sample, english"),
        ("sample", {}, "checkout of the repository"),
        ("sample --source source", {"a": "a"}, "choose the corpus `custom`"),
        ("ptb", {}, "--vars.source"),
        ("ptb --source absent", {}, "absent: no such folder"),
        ("ptb --source source", {"wsj_0001.mrg": "a"}, "none of the train files"),
        ("ptb --source source", {"a/wsj_0200.mrg": "a", "b/wsj_0200.mrg": "a"}, "only one copy"),
        ("english --source source", {"a": "a"}, "masc/, gum/ and craft/"),
        ("custom --source source", {"a": "abc"}, "3 trees, too few"),
        ("custom --source source", {"train": "a", "test": "b"}, "no dev split"),
        ("custom --source source", {"train": "a", "dev": "", "test": "b"}, "dev files hold no"),
        ("custom --source source", {"a": ["two words"]}, "a, line 1"),
        ("custom --source .", {"a": "abcdefghij"}, "overlaps the source"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, write, tmp_path, arguments, files, message):
    write(files)
    result = cli("prepare", *arguments.split())
    assert result.code == 1
    assert message in result.err
    assert not (tmp_path / "corpus").exists()


def test_the_stored_description_is_read_by_its_version(tmp_path):
    fields = {"name": "a", "lang": "en", "head_rules": "en", "steps": 9, "note": "", "parts": {}}
    (tmp_path / "corpus.json").write_text(json.dumps({"version": 1, **fields}))
    assert read_corpus(tmp_path) == Corpus(**fields)
    for text, message in [('{"version": 2}', "is in format 2"), ('{"vers', "is damaged")]:
        (tmp_path / "corpus.json").write_text(text)
        with pytest.raises(NpcError, match=message):
            read_corpus(tmp_path)


def test_function_tags_are_kept_on_request(cli, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/all.mrg").write_text("(S (NP-SBJ (PRP We)) (VP (VBD left)))\n" * 10)
    arguments = ["--source", tmp_path / "source", "-o", tmp_path / "corpus"]
    assert cli("prepare", "custom", *arguments, "--keep-function-tags").code == 0
    assert "(NP-SBJ " in (tmp_path / "corpus/train.trees").read_text()


def test_files_named_as_held_out_are_never_trained_on(cli, write):
    write({"news.mrg": "abcdefghij", "test.mrg": "k"})
    assert "no dev split" in cli("prepare", "custom", "--source", "source").err
    write({"dev.mrg": "l"})
    assert cli("prepare", "custom", "--source", "source").code == 0
    assert words_in("custom") == [list("abcdefghij"), ["l"], ["k"]]

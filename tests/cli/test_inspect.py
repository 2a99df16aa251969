import json
from pathlib import Path

import pytest

from spacy_npc.corpora.corpus import Corpus, write_corpus
from spacy_npc.trees.reading import parse_tree

SING = "( (S (NP-SBJ (NNS Birds)) (VP (VBP sing))))"
QUOTED = "(S (`` ``) (NP (NNS Owls)))"
FILES = {
    "train/a.mrg": f"{SING}\n{SING}\n(S (NP (NN open)\n( (S (-NONE- *)))\n",
    "train/b.mrg": f"{QUOTED})\n",
    "en-dev.trees": f"(S (`` “) (NP (NNS Owls)))\n\n(INTJ (UH Oh) (NNS Birds))\n{SING}\n",
    "test.trees": "(NP (NNS Bats))\n",
}


@pytest.fixture(autouse=True)
def treebank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bank/train").mkdir(parents=True)
    for name, text in FILES.items():
        Path("bank", name).write_text(text, encoding="utf-8")


@pytest.fixture
def inspect(cli):
    return lambda *arguments, **stdin: json.loads(cli("inspect", *arguments, "--json", **stdin).out)


def place(name, line):
    return {"file": str(Path("bank", name)), "line": line}


def test_counts_lengths_and_labels(inspect):
    splits = inspect("bank")["splits"]
    keys = ("files", "trees", "words", "distinct_words", "phrases", "repeated")
    assert [splits["train"][key] for key in keys] == [2, 3, 6, 4, 8, 1]
    assert splits["train"]["labels"] == {"S": 3, "NP": 3, "VP": 2}
    assert splits["train"]["lengths"]["bands"] == {"1-10": 3}
    assert splits["dev"]["percent_words_not_in_train"] == pytest.approx(100 / 6)
    assert inspect("bank", "--keep-function-tags")["splits"]["train"]["labels"]["NP-SBJ"] == 2


def test_labels_and_tags_missing_from_train(inspect):
    where = {"split": "dev", "count": 1, **place("en-dev.trees", 3)}
    assert inspect("bank")["missing_from_train"] == [
        {"kind": "label", "name": "INTJ", **where},
        {"kind": "tag", "name": "UH", **where},
    ]
    assert inspect("bank/test.trees")["missing_from_train"] is None


def test_shared_sentences_are_found_however_their_quotes_are_spelled(inspect):
    with_dev, with_test, _ = inspect("bank")["shared"]
    assert (with_dev["splits"], with_dev["trees"], with_test["trees"]) == (["train", "dev"], 2, 0)
    assert with_dev["sentences"][0]["places"] == [place("train/b.mrg", 1), place("en-dev.trees", 1)]


def test_faults_have_their_file_and_line_and_reading_goes_on(inspect):
    Path("bank/train/c.mrg").write_bytes(b"(S (A a))\0\n")
    found = inspect("bank")
    unclosed, binary = found["broken"]
    assert "never closed" in unclosed.pop("cause")
    assert "--encoding" in binary.pop("cause")
    assert [unclosed, binary] == [place("train/a.mrg", 3), place("train/c.mrg", 1)]
    assert found["without_words"] == [place("train/a.mrg", 4)]
    assert "b.mrg, line 1: a surplus ')'" in found["warnings"][0]


def test_the_text_gives_every_kind_of_finding(cli):
    result = cli("inspect", "bank")
    assert (result.code, result.err) == (0, "")
    assert ["Trees", "3", "3", "1"] in [line.split() for line in result.out.splitlines()]
    for finding in (
        "label INTJ: 1 in dev",
        "2 of dev's trees (4 words) are in train",
        "a.mrg, line 3: the tree that starts here is never closed",
        "a surplus ')'",
    ):
        assert finding in result.out


def test_an_empty_split_is_reported(cli):
    Path("bank/test.trees").write_text("")
    rows = [line.split() for line in cli("inspect", "bank").out.splitlines()]
    assert ["Longest", "2", "2", "-"] in rows


def test_splits_are_told_by_names(inspect):
    Path("more.txt").write_text(SING)
    assert list(inspect("bank/test.trees", "more.txt", "bank/train")["splits"]) == [
        "train",
        "test",
        "other",
    ]
    assert inspect("more.txt", "-", stdin=SING)["splits"]["all"]["trees"] == 2


def test_a_prepared_corpus_is_read_without_the_parts_that_repeat_a_split(inspect):
    parts = {name: [[parse_tree(SING)]] for name in ("train", "test", "test.news", "heldout")}
    write_corpus(Path("ready"), Corpus("c", "en", "en", 1, "", dict.fromkeys(parts, 1)), parts)
    trees = {name: split["trees"] for name, split in inspect("ready")["splits"].items()}
    assert trees == {"train": 1, "test": 1, "heldout": 1}


@pytest.mark.parametrize(
    ("path", "message"), [("absent", "no such file"), ("-", "line 1: expected a tree")]
)
def test_input_without_trees_is_an_error(cli, path, message):
    result = cli("inspect", path, stdin="Plain text.")
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_comparing_lists_the_rules_and_tags_that_one_treebank_lacks(cli, inspect):
    both = "(S (NP (PRP It)) (VP (VBZ rains)) (. .))\n"
    Path("flat").write_text(20 * f"{both}(ADJP (JJ due) (PP (IN in) (NP (CD 2019))))\n")
    Path("deep").write_text(20 * f"{both}(ADJP (ADJP (JJ due)) (PP (IN in) (NP (NN 2019))))\n")
    found = inspect("flat", "deep", "--compare")
    assert found["tags"] == {
        "2019/CD": {"flat": 100, "deep": 0},
        "2019/NN": {"flat": 0, "deep": 100},
    }
    assert found["rules"]["ADJP -> JJ PP"] == {"flat": pytest.approx(10_000 / 6), "deep": 0}
    assert "S -> NP VP" not in found["rules"]
    assert "ADJP -> ADJP PP" in cli("inspect", "flat", "deep", "--compare").out
    assert "two treebanks" in cli("inspect", "flat", "--compare").err

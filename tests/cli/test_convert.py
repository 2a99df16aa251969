import json

import pytest

RAW = "( (S (NP-SBJ=2 (-NONE- *))\n     (VP=3 (VB Go)))\n  (ID story,1))\n"
CLEAN = "(TOP (S (VP (VB Go))))\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], CLEAN),
        (["--keep-function-tags"], "(TOP (S (VP=3 (VB Go))))\n"),
        (["--splice", "VP", "--splice", "S"], "(TOP (VB Go))\n"),
    ],
)
def test_cleaning(cli, options, expected):
    assert cli("convert", "-", *options, stdin=RAW) == (0, expected, "")


def test_words_are_unchanged(cli):
    line = "(TOP (NP (CD 5\u2009000) (-LRB- -LRB-) (SYM 1\\/2)))\n"
    assert cli("convert", "-", stdin=line).out == line


def test_folders_are_read_in_name_order_without_their_documentation(cli, tmp_path):
    (tmp_path / "a").mkdir()
    for name in ["b.mrg", "a/c.mrg", "README", ".hidden"]:
        (tmp_path / name).write_text(f"(NN {name})")
    result = cli("convert", tmp_path, tmp_path / "README")
    assert result.out.split() == [
        item for name in ["a/c.mrg", "b.mrg", "README"] for item in ["(TOP", "(NN", f"{name}))"]
    ]
    assert "not tree files: README." in result.err


def test_globs(cli, tmp_path):
    for name in ["b.mrg", "a.mrg", "c.txt"]:
        (tmp_path / name).write_text(f"(NN {name})")
    assert cli("convert", tmp_path / "*.mrg").out == "(TOP (NN a.mrg))\n(TOP (NN b.mrg))\n"


def test_a_broken_tree_stops_everything_or_is_counted(cli, tmp_path):
    text, output = f"{RAW}( (S (NN open)\n{RAW}( (CODE x))\n", tmp_path / "out.trees"
    result = cli("convert", "-", "-o", output, stdin=text)
    assert result.code == 1
    assert "standard input, line 4" in result.err
    assert "--skip-broken" in result.err
    assert not list(tmp_path.iterdir())
    result = cli("convert", "-", "-o", output, "--skip-broken", "--delete-tag", "CODE", stdin=text)
    assert output.read_text() == CLEAN * 2
    assert "1 broken, 1 without words" in result.err


def test_no_trees_is_an_error(cli, tmp_path):
    assert "no tree with a word in standard input" in cli("convert", "-", stdin="# only\n").err
    assert "holds no tree files" in cli("convert", tmp_path).err


def test_jsonl(cli):
    assert json.loads(cli("convert", "-", "--to", "jsonl", stdin=RAW).out) == {
        "version": 1,
        "words": ["Go"],
        "tags": ["VB"],
        "spans": [["S", 0, 1], ["VP", 0, 1]],
        "brackets": CLEAN.strip(),
    }


def test_docs_keep_their_trees(cli, tmp_path):
    import spacy
    from spacy.tokens import DocBin

    output = tmp_path / "train.spacy"
    assert cli("convert", "-", "-o", output, "--sentences-per-doc", 2, stdin=RAW * 3).code == 0
    docs = DocBin().from_disk(output).get_docs(spacy.blank("en").vocab)
    assert [[f"{tree}\n" for tree in doc._.parse] for doc in docs] == [[CLEAN] * 2, [CLEAN]]


def test_trees_are_repaired_only_when_asked(cli, tmp_path):
    (tmp_path / "a").write_text("(NP (NP (NN 2019)))")
    assert cli("convert", tmp_path / "a").out == "(TOP (NP (NP (NN 2019))))\n"
    result = cli("convert", tmp_path / "a", "--repair")
    assert result.out == "(TOP (NP (CD 2019)))\n"
    assert "1  number tags" in result.err

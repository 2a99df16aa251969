import json

import pytest

GOLD = "( (S (NP-SBJ (NN a)) (VP (VB b)) (. .)))\n( (NP (NN c)))\n"
PREDICTED = "(ROOT (S (NP (NN a)) (NP (NN b)) (. .)))\n(())\n"


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold").write_text(GOLD)
    return tmp_path / "gold"


def test_json_has_percentages(cli, gold):
    scores = json.loads(cli("evaluate", gold, "-", "--json", stdin=PREDICTED).out)
    assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx(
        [200 / 3, 50, 400 / 7]
    )
    assert (scores["sentences"], scores["failed"], scores["cutoff"]["length"]) == (2, 1, 40)


def test_the_table_has_a_column_for_short_sentences(cli, gold, tmp_path):
    long = "(X " + "(NN a) " * 41 + ")\n"
    gold.write_text(long + GOLD)
    result = cli("evaluate", gold, "-", "-o", tmp_path / "out", stdin=long + PREDICTED)
    assert result == (0, "", "")
    rows = [line.split() for line in (tmp_path / "out").read_text().splitlines()]
    assert ["Sentences", "3", "2"] in rows
    assert ["F1", "66.67", "57.14"] in rows


def test_params_skip_a_failed_parse_and_keep_the_roots(cli, gold, tmp_path):
    (tmp_path / "prm").write_text("DELETE_LABEL .\nCUTOFF_LEN 2\n")
    result = cli("evaluate", gold, "-", "--params", tmp_path / "prm", "--json", stdin=PREDICTED)
    scores = json.loads(result.out)
    assert (scores["f1"], scores["skipped"], scores["cutoff"]["scored"]) == (50, 1, 0)


def test_a_sentence_without_a_gold_tree_is_left_out_with_a_warning(cli, gold):
    result = cli("evaluate", "-", gold, "--json", stdin=PREDICTED)
    assert json.loads(result.out)["sentences"] == 1
    assert "without a gold tree" in result.err


def test_bad_input_is_explained(cli, gold, tmp_path):
    (tmp_path / "empty").touch()
    for arguments, message in [
        ((gold, "-"), "Tree 1 differs"),
        ((gold, tmp_path / "absent"), "absent: no such file"),
        ((tmp_path / "empty",) * 2, "holds no trees"),
        (("-", gold, "--params", "-"), "only once"),
    ]:
        result = cli("evaluate", *arguments, stdin="(NN x)\n(NN c)\n")
        assert (result.code, result.out) == (1, "")
        assert message in result.err


def test_evalbs_own_sample_is_reproduced(cli, shared):
    gold, test, params, expected = (
        shared / f"evalb/sample.{suffix}" for suffix in ("gld", "tst", "prm", "rsl")
    )
    result = cli("evaluate", gold, test, "--params", params)
    # The sample's result is from a release that printed no F-measure.
    ours = [line for line in result.out.splitlines() if "FMeasure" not in line]
    theirs = expected.read_text().splitlines()
    totals = theirs.index("=== Summary ===") - 1
    our_totals, their_totals = ours.pop(totals).split(), theirs.pop(totals).split()
    assert ours == theirs
    # Its totals line has 16 crossing brackets, though its rows and its summary have one.
    assert our_totals == ["1" if figure == "16" else figure for figure in their_totals]
    assert result.err.count("is rejected") == 5


def test_function_tags_are_scored_where_both_files_have_them(cli, tmp_path):
    text = "(S (NP-SBJ-1 (PRP We)) (VP (VBD left) (NP-TMP (NN today))))"
    files = {
        "gold": text,
        "tagged": text.replace("-TMP", ""),
        "bare": "(S (A We) (B left) (C today))",
    }
    for name, tree in files.items():
        (tmp_path / name).write_text(tree)
    gold, tagged, bare = (tmp_path / name for name in files)
    scores = json.loads(cli("evaluate", gold, tagged, "--json").out)
    assert (scores["f1"], scores["functions"]["recall"]) == (100, 50)
    assert scores["functions"]["tags"]["SBJ"]["f1"] == 100
    assert "Function tags" in cli("evaluate", gold, tagged).out
    assert "Function tags" not in cli("evaluate", gold, bare).out

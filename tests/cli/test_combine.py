import json

import pytest

LEFT = "(TOP (S (NP (A a) (B b)) (C c)))"
RIGHT = "(TOP (S (A a) (VP (B b) (C c))))"
FLAT = "(TOP (S (A a) (B b) (C c)))"
VOTE = ("--method", "vote")


@pytest.fixture
def files(tmp_path):
    def write(*texts):
        paths = [tmp_path / f"member{number}.trees" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(f"{text}\n")
        return paths

    return write


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (VOTE, LEFT),
        ((*VOTE, "--weights", "1,2"), RIGHT),
        ((*VOTE, "--threshold", "0.9"), FLAT),
        (("--method", "select", "--weights", "1,2"), RIGHT),
        ((*VOTE, "--map", "NP="), FLAT),
        ((*VOTE, "--map", "2:NP="), LEFT),
        ((*VOTE, "--map", "1:NP=NML"), LEFT.replace("NP", "NML")),
    ],
)
def test_options(cli, files, options, expected):
    assert cli("combine", *files(LEFT, RIGHT), *options) == (0, f"{expected}\n", "")


def test_roots_are_unified_and_stdin_is_a_member(cli, files, tmp_path):
    paths = files(LEFT, RIGHT.replace("TOP", "ROOT"))
    output = tmp_path / "out.trees"
    assert cli("combine", *paths, "-", *VOTE, "-o", output, stdin=RIGHT[5:-1]).code == 0
    assert output.read_text() == f"{RIGHT}\n"


def test_failed_parses_are_combined_from_the_rest(cli, files):
    paths = files("(())\n(X (A a) (B b) (C c))\n(())", f"{RIGHT}\n{LEFT}\n(())")
    result = cli("combine", *paths, *VOTE, "--weights", "1,0")
    assert result.out.splitlines() == [RIGHT, LEFT, "(())"]
    assert result.err.count("member0.trees has no parse of 3 of the 3") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--weights", "1"), "2 members but 1 weights"),
        (("--weights", "1;2"), "not a list of numbers"),
        (("--weights", "nan,1"), "cannot be a weight"),
        (("--threshold", "50"), "from 0 to 1"),
        (("--method", "select", "--threshold", "0.4"), "Leave out --threshold"),
        (("--map", "NML"), "not a label map"),
        (("--map", "3:NML="), "from 1 to 2"),
    ],
)
def test_bad_options(cli, files, tmp_path, options, cause):
    result = cli("combine", *files(LEFT, RIGHT), *options, "-o", tmp_path / "out")
    assert result.code == 1
    assert cause in result.err
    assert not (tmp_path / "out").exists()


def test_files_that_differ(cli, files):
    result = cli("combine", *files(LEFT, "(S (A a))"))
    assert result.code == 1
    assert "Tree 1 differs" in result.err


def test_tune_prints_the_options_for_combine(cli, files):
    gold, *members = files(RIGHT, LEFT, RIGHT)
    options = cli("tune", gold, *members, *VOTE).out.splitlines()[-1].split()
    assert cli("combine", *members, *options).out == f"{RIGHT}\n"
    report = json.loads(cli("tune", gold, *members, *VOTE, "--json").out)
    assert (report["member_f1"], report["f1"]) == ([50, 100], 100)


def test_tune_repeats_the_label_maps(cli, files):
    gold, *members = files(FLAT, *[LEFT.replace("NP", "NML")] * 2)
    options = cli("tune", gold, *members, *VOTE, "--map", "NML=").out.splitlines()[-1].split()
    assert cli("combine", *members, *options).out == f"{FLAT}\n"

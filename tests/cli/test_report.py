import json
from pathlib import Path

import pytest

from spacy_npc.cli.named_files import name_files

GOLD = "(TOP (S (NP (A a) (B b)) (C c)))\n"
WRONG = "(TOP (S (A a) (VP (B b) (C c))))\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"gold": GOLD * 20, "weak": WRONG * 20, "half": (GOLD + WRONG) * 10}.items():
        Path(f"{name}.trees").write_text(text)


def test_report_gives_a_table_json_and_a_page(cli):
    result = cli(
        *("report", "gold.trees", "--member", "weak.trees", "--combined", "mine=half.trees"),
        *("--json-file", "out/r.json", "--html", "out/r.html"),
    )
    assert (result.code, result.err) == (0, "")
    rows = [line.split() for line in result.out.splitlines()]
    assert ["mine", "combination", "75.00", "75.00", "75.00", "50.00", "0"] in rows
    assert ["Recovered", "by", "mine", "10", "50.00", "missing"] in rows
    (comparison,) = json.loads(Path("out/r.json").read_text())["comparisons"]
    assert (comparison["against"], comparison["difference"]) == ("weak", 25)
    assert comparison["p_value"] < 0.01
    assert "10 wins, 10 ties, 0 losses" in Path("out/r.html").read_text(encoding="utf-8")


def test_json_on_standard_output_replaces_the_table(cli):
    result = cli("report", "gold.trees", "--member", "-", "--json-file", "-", stdin=WRONG * 20)
    assert json.loads(result.out)["scores"]["standard input"]["f1"] == 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--member", "a=weak.trees", "--combined", "a=half.trees"), "Two files are named 'a'"),
        (("--member", "a="), "names no file"),
        (("--member", "a=absent.trees"), "absent.trees: no such file"),
        (("--member", "-"), "has 0 trees"),
        (("--member", "weak.trees", "--json-file", "r", "--html", "r"), "name one place"),
    ],
)
def test_bad_input_is_named(cli, arguments, message):
    result = cli("report", "gold.trees", *arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_files_are_named_by_stem_then_folder_then_path():
    Path("lr=1.trees").touch()
    arguments = ["a/test.trees", "b/test.trees", "c.trees.gz", "lr=1.trees", "d/x.1", "d/x.2"]
    assert list(name_files(arguments)) == ["a", "b", "c", "lr=1", "d/x.1", "d/x.2"]


def test_the_peers_score_as_published(cli, shared):
    part = "test.masc.trees"
    members = [f"--member={shared / 'peers' / name / part}" for name in ("berkeley", "zpar")]
    gold = shared / "treebanks" / "reference" / part
    report = json.loads(cli("report", gold, *members, "--resamples", 100, "--json-file", "-").out)
    scores = {name: round(each["f1"], 2) for name, each in report["scores"].items()}
    assert scores == {"berkeley": 82.40, "zpar": 80.69}


def test_it_says_what_went_wrong(cli):
    Path("odd.trees").write_text(GOLD * 18 + GOLD.replace("NP", "<b>") + WRONG)
    result = cli("report", "gold.trees", "--member", "odd.trees", "--html", "r.html")
    rows = [line.split() for line in result.out.splitlines()]
    assert ["label", "2"] in rows and ["other", "2"] in rows and ["NP", "<b>", "1"] in rows
    assert [row[0] for row in rows if row[1:] == ["a", "b", "c", "2"]] == ["19", "20"]
    assert "&lt;b&gt;" in (page := Path("r.html").read_text(encoding="utf-8")) and "<b>" not in page


def test_without_gold_it_shows_where_the_members_disagree(cli):
    Path("near.trees").write_text(GOLD * 18 + WRONG * 2)
    members = [f"--member={name}.trees" for name in ("weak", "gold", "near")]
    result = cli("report", *members, "--json-file", "r.json", "--html", "r.html")
    report = json.loads(Path("r.json").read_text())
    assert report["failed"]["weak"] == 0 and report["agreement"]["gold"]["near"] == 95
    assert {each["label"]: each["contested"] for each in report["by_label"]} == {"NP": 20, "VP": 20}
    for text in (result.out, Path("r.html").read_text(encoding="utf-8")):
        assert "Most contested sentences" in text
    assert "at least twice" in cli("report", members[1]).err


def test_members_may_follow_the_gold_file(cli):
    listed = cli("report", "gold.trees", "weak.trees", "--resamples", 100)
    assert listed == cli("report", "gold.trees", "--member", "weak.trees", "--resamples", 100)
    assert listed.code == 0 and cli("report", "gold.trees").code == 1

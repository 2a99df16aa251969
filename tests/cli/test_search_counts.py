"""Tregex, files of patterns, function tags and tables."""

import csv
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("no_pipeline")

OWLS = "( (S (NP-SBJ-1 (NNS Owls)) (VP (VBP hunt) (NP (-NONE- *)) (NP-TMP (NN today))) (. .)))\n"
TEA = "(NP (NP (NN tea)) (PP (IN for) (NP (CD two))))\n"
TABLE = """\
file,sentences,words,noun phrases,C
in/a.trees,2,6,5,1
in/b.trees,0,0,0,0
in/c.trees,1,3,2,1
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, text in {"a": OWLS + TEA, "b": "", "c": OWLS}.items():
        Path(f"in/{name}.trees").write_text(text)
    Path("p.txt").write_text("# mine\nnoun phrases: NP\n\nC: S <, NP\n")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--tregex", "VP <# VBP", "--to", "text"], "hunt today\n"),
        (["--tregex", "NP <# NN", "--head-rules", "zh", "--to", "text"], "today\n"),
        (["S > ROOT", "--count"], "1\n"),
        (["NP-SBJ"], "(NP (NNS Owls))\n"),
        (["NP-SBJ", "--functions"], "(NP-SBJ (NNS Owls))\n"),
        (["--tregex", "NP $- (VBP $+ /-TMP/)"], "(NP (NN today))\n"),
        (["--tregex", "NP-SBJ-1", "--keep-function-tags"], "(NP-SBJ-1 (NNS Owls))\n"),
        (["--tregex", "NP < -NONE- $+ NP-TMP", "--keep-traces"], "(NP (-NONE- *))\n"),
        (["--patterns", "p.txt", "--count"], "noun phrases\t2\nC\t1\n"),
        (
            ["--patterns", "p.txt", "--to", "text"],
            "noun phrases\tOwls\nnoun phrases\ttoday\nC\tOwls hunt today .\n",
        ),
        (
            ["NP", "-c", "--to", "csv", "--keep-traces"],
            "file,sentences,words,matches\nstandard input,1,3,3\n",
        ),
    ],
)
def test_output(cli, arguments, expected):
    assert cli("search", *arguments, stdin=OWLS) == (0, expected, "")


@pytest.mark.parametrize(
    ("pattern", "remedy"), [("NP-1", "--keep-function-tags"), ("-NONE-", "--keep-traces")]
)
def test_a_pattern_for_what_reading_removes_is_refused(cli, pattern, remedy):
    code, out, err = cli("search", "--tregex", pattern, "--count", stdin=OWLS)
    assert (code, out, remedy in err) == (1, "", True)


def test_trees_without_function_tags_are_refused(cli):
    code, out, err = cli("search", "NP-SBJ", "--count", stdin=TEA)
    assert (code, out, "--functions" in err) == (1, "", True)


def test_a_file_that_was_read_in_part_has_no_counts(cli):
    Path("in/b.trees").write_text(f"{TEA}(NP (NN")
    code, out, _ = cli("search", "--patterns", "p.txt", "in", "--count", "--to", "csv")
    assert (code, out) == (3, TABLE.replace("0,0,0,0", ",,,"))


def test_a_row_shows_the_match_in_its_sentence(cli):
    rows = csv.DictReader(cli("search", "NP|VBP", "--to", "csv", stdin=OWLS).out.splitlines())
    assert [(row["before"], row["text"], row["after"]) for row in rows] == [
        ("", "Owls", "hunt today ."),
        ("Owls", "hunt", "today ."),
        ("Owls hunt", "today", "."),
    ]


def test_a_row_for_each_file(cli):
    assert cli("search", "--patterns", "p.txt", "in", "--count", "--to", "csv") == (0, TABLE, "")
    Path("p.txt").rename("in/p.txt")
    assert cli("search", "in", "--patterns", "in/p.txt", "--count", "-o", "t.csv") == (0, "", "")
    assert Path("t.csv").read_text(encoding="utf-8-sig") == TABLE


def test_docs_give_a_row_for_each_file_that_they_came_from(cli):
    docs = Path(__file__).parent / "fixtures" / "parsed-v1.spacy"
    [match] = cli("search", "Owls", docs, "--to", "jsonl").out.splitlines()
    [row] = csv.DictReader(cli("search", "Owls", docs, "-c", "--to", "csv").out.splitlines())
    assert (row["file"], row["matches"]) == (json.loads(match)["source"], "1")


def test_a_row_for_each_record(cli):
    assert cli("search", "NP", "in/a.trees", "--by-record").out.split() == [
        "file,id,sentences,words,matches",
        "in/a.trees,1,1,3,2",
        "in/a.trees,2,1,3,3",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffnoun phrases\tNP\r\nC = S <, NP\r\n",
        'name,pattern\nnoun phrases,NP\nC,"S <, NP"\n',
        "pattern,name\nNP,noun phrases\nS <, NP,C\n",
        "name, pattern\nnoun phrases, NP\nC, S <, NP\n",
        "My patterns;;\n;;\nName;Pattern;Note\nnoun phrases;NP;all\n;;\nC;S <, NP;\n",
    ],
)
def test_patterns_as_people_and_spreadsheets_save_them(cli, text):
    Path("p.csv").write_bytes(text.encode())
    assert cli("search", "--patterns", "p.csv", "in", "-c", "--to", "csv").out == TABLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: NP\nNP=a < PP", "p.txt, line 2: 'NP=a < PP' has no name"),
        ("S : NP", "has no name"),
        ("\na: NP <", "line 2: 'NP <' is not a valid Tregex pattern"),
        ("# none", "holds no pattern"),
        ("words: NP", "a column 'words' of its own"),
    ],
)
def test_a_bad_file_of_patterns_is_named(cli, text, message):
    Path("p.txt").write_text(text)
    code, out, err = cli("search", "--patterns", "p.txt", "in", "-c", "--to", "csv")
    assert (code, out) == (1, "")
    assert message in err


@pytest.mark.parametrize(
    "text",
    [
        "name,pattern\n# checked, by Ann\n# of NPs,NP\nstops,“.”\n",
        '# Source: Lu\n"# of NPs": NP\nstops: “.”\n',
    ],
)
def test_a_name_may_start_with_a_hash_and_quotes_may_be_curly(cli, text):
    Path("p.txt").write_text(text, encoding="utf-8")
    result = cli("search", "--patterns", "p.txt", "-c", stdin=OWLS)
    assert result == (0, "# of NPs\t2\nstops\t1\n", "")


def test_a_pattern_that_is_read_as_a_comment_is_named(cli):
    Path("p.txt").write_text("VPs: VP\n# of NPs: NP\n")
    code, out, err = cli("search", "--patterns", "p.txt", "-c", stdin=OWLS)
    assert (code, out) == (0, "VPs\t1\n") and "line 2 starts with #" in err


def test_options_that_do_not_fit(cli):
    assert cli("search").code == 2
    assert "not both" in cli("search", "--tregex", "NP", "--patterns", "p.txt").err
    assert cli("search", "--patterns", "p.txt", "in", "-o", "p.txt").code == 1
    assert Path("p.txt").read_text().startswith("# mine")


def test_formulas_stay_text(cli):
    Path("=1+1.trees").write_text("(S (SYM @SUM) (SYM -2))")
    Path("p.txt").write_text("+x: SYM")
    counts = cli("search", "--patterns", "p.txt", "=1+1.trees", "-c", "--to", "csv").out
    assert counts == "file,sentences,words,'+x\n'=1+1.trees,1,2,2\n"
    matches = cli("search", "SYM", "=1+1.trees", "--to", "csv").out
    assert matches.split()[1:] == [
        "'=1+1.trees,1,1,,SYM,,'@SUM,-2",
        "'=1+1.trees,1,1,,SYM,'@SUM,-2,",
    ]


def test_named_nodes(cli):
    arguments = "search", "--tregex", "S < NP-SBJ=who << /^VB|^NN$/=word", "--to"
    match = json.loads(cli(*arguments, "jsonl", stdin=OWLS).out)
    assert [way["word"]["text"] for way in match["named"]] == ["hunt", "today"]
    assert match["named"][0]["who"] == {
        "label": "NP",
        "text": "Owls",
        "start": 0,
        "end": 4,
        "start_token": 0,
        "end_token": 1,
    }
    rows = csv.DictReader(cli(*arguments, "csv", stdin=OWLS).out.splitlines())
    assert [(row["who"], row["word"]) for row in rows] == [("Owls", "hunt"), ("Owls", "today")]
    assert json.loads(cli("search", "/-TMP/", "--to", "jsonl", stdin=OWLS).out)["functions"] == [
        "TMP"
    ]


def test_a_docs_function_tags_are_found_and_drawn(cli):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    from spacy_npc.doc.building import doc_from_trees
    from tests.queries.patterns.test_tregex import TREE

    DocBin(store_user_data=True, docs=[doc_from_trees(Vocab(), [TREE])]).to_disk("a.spacy")
    assert cli("search", "/-TMP/", "a.spacy", "--functions") == (0, "(NP-TMP (NN today))\n", "")
    assert cli("search", "--tregex", "NP", "a.spacy", "--count").out == "5\n"
    assert "NP-TMP" in cli("draw", "a.spacy", "--keep-function-tags").out
    assert "NP-TMP" not in cli("draw", "a.spacy").out

"""An output holds what its name promises, and a table opens rightly in a spreadsheet."""

import codecs
import csv
import io
import json
from pathlib import Path

import pytest

from spacy_npc.batch.outputs import table_lines

pytestmark = pytest.mark.usefixtures("no_pipeline")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.trees").write_text("(NP (NN café) (, ,) (NN tea))", encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "name", "offered"),
    [
        *(("parse", name, ".trees, .jsonl, .spacy") for name in ("o.csv", "o.json", "o.conllu")),
        ("parse", "o.CSV.gz", ".jsonl"),
        ("parse", "o.jsonl.bz2", ".jsonl"),
        ("convert", "o.xml", ".spacy"),
        ("search NP", "o.xlsx", ".csv, .tsv"),
        ("search NP", "o.spacy", ".csv, .tsv"),
        ("draw", "o.json", ".svg"),
    ],
)
def test_a_format_that_is_not_written_is_refused(cli, command, name, offered):
    code, _, err = cli(*command.split(), "a.trees", "-o", name)
    assert code == 1 and offered in err and "--to" in err
    assert [path.name for path in Path().iterdir()] == ["a.trees"]


@pytest.mark.parametrize(
    "command", ["evaluate", "inspect", "report --member", "combine", "tune a.trees"]
)
def test_no_other_command_writes_its_text_under_such_a_name(cli, command):
    code, _, err = cli(*command.split(), "a.trees", "a.trees", "-o", "o.csv")
    assert code == 1 and "does not write .csv" in err and not Path("o.csv").exists()


@pytest.mark.parametrize("command", ["evaluate a.trees", "inspect"])
def test_a_report_named_json_is_json(cli, command):
    assert cli(*command.split(), "a.trees", "-o", "o.json").code == 0
    assert "version" in json.loads(Path("o.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("options", ["-o o.txt", "-o o.v2", "-o o.json --to trees"])
def test_a_name_that_promises_nothing_or_is_overridden_gets_trees(cli, options):
    assert cli("convert", "a.trees", *options.split()).code == 0
    assert Path(options.split()[1]).read_text(encoding="utf-8").startswith("(TOP (NP")


@pytest.mark.parametrize(("name", "delimiter"), [("o.csv", ","), ("o.tsv", "\t")])
def test_a_table_file_has_a_byte_order_mark_and_a_pipe_has_none(cli, name, delimiter):
    assert cli("search", "NP", "a.trees", "-o", name) == (0, "", "")
    assert Path(name).read_bytes().startswith(codecs.BOM_UTF8 + b"file")
    text = Path(name).read_text(encoding="utf-8-sig")
    [row] = csv.DictReader(text.splitlines(), delimiter=delimiter)
    assert row["text"] == "café , tea"
    assert cli("search", "NP", "a.trees", "--to", name[2:]).out == text


@pytest.mark.parametrize("how", ["--count", "--by-record"])
def test_counts_are_in_the_format_of_their_name(cli, how):
    for name in ("o.jsonl", "o.tsv"):
        assert cli("search", "NN", "a.trees", how, "-o", name).code == 0
    assert json.loads(Path("o.jsonl").read_text())["matches"] == 2
    assert Path("o.tsv").read_text(encoding="utf-8").endswith("\t1\t2\t2\n")


@pytest.mark.parametrize("text", ["=1+1", " @a", "Up;=1+1 now", 'Up;"+1', "a\n-b", "a\t=1"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_formula_starts_whatever_the_spreadsheets_separator(text, separator):
    [line] = table_lines([["id", text]], "csv", None)
    cells = [cell for row in csv.reader(io.StringIO(line), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]
    assert next(csv.reader(io.StringIO(line)))[1].replace("'", "") == text


def test_plain_cells_stay_as_they_are():
    [line] = table_lines([["a; b-c", "-0.5", None, ["é"]]], "csv", None)
    assert line == '"a; b-c",-0.5,,"[""é""]"\n'

import csv
import json
from pathlib import Path

import pytest

from tests.helpers import gold_doc
from tests.queries.test_complexity import COOK, LEFT, SAID

CHINESE = "(IP (NP (PN 我们)) (VP (VV 回家)) (PU 。))"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, text in {"a": f"{COOK}\n{SAID}\n", "b": "", "c": "(NP (NN Tea))\n"}.items():
        Path(f"in/{name}.trees").write_text(text)


def table(result, *columns):
    assert result.code == 0, result.err
    rows = csv.DictReader(result.out.splitlines())
    return ["|".join(row[column] for column in columns) for row in rows]


def test_a_row_for_each_file_with_empty_cells_where_nothing_divides(cli, no_pipeline):
    assert table(cli("measure", "in"), "file", "W", "C", "MLC", "yngve_max") == [
        "in/a.trees|13|3|4.3333|2",
        "in/b.trees|0|0||",
        "in/c.trees|1|0||0",
    ]


def test_the_command_and_the_method_agree(cli):
    assert cli("measure", "in/a.trees", "-o", "out.jsonl").code == 0
    row = json.loads(Path("out.jsonl").read_text())
    assert row.pop("file") == "in/a.trees"
    assert row == pytest.approx(gold_doc(COOK, SAID)._.parse.complexity(), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "columns", "expected"),
    [
        (["--by", "record"], "id W", "1|8 2|5"),
        (["--by", "sentence"], "sentence DC", "1|0 2|1"),
        (
            ["--by", "word"],
            "word yngve",
            "She|1 was|1 a|2 cook|1 in|1 a|2 school|1 cafeteria|0 I|1",
        ),
        (["--list", "DC"], "sentence count label text", "2|DC|SBAR|that we left"),
        (["--list", "dc,cn"], "text", "a cook in a school cafeteria that we left that we left"),
    ],
)
def test_other_rows(cli, options, columns, expected):
    rows = table(cli("measure", "in/a.trees", *options), *columns.split())
    assert " ".join(rows).startswith(expected)


def test_a_listing_has_as_many_rows_as_its_count(cli):
    names = ["W", "S", "VP", "C", "T", "DC", "CT", "CP", "CN"]
    listed = table(cli("measure", "in/a.trees", "--list", ",".join(names)), "count")
    counts = "|".join(str(listed.count(name)) for name in names)
    assert table(cli("measure", "in/a.trees"), *names) == [counts]


def test_a_count_can_be_redefined(cli):
    Path("in/mine.txt").write_text("C: NP < NN\n")
    rows = table(cli("measure", "in", "--patterns", "in/mine.txt"), "C", "T", "MLC")
    assert rows == ["2|2|6.5", "0|0|", "1|0|1.0"]
    Path("in/mine.txt").write_text("clauses: S\n")
    assert "'clauses'" in cli("measure", "in", "--patterns", "in/mine.txt").err


def test_other_languages_lose_the_english_columns(cli):
    result = cli("measure", "--lang", "zh", stdin=CHINESE)
    assert result.out.startswith("file,W,S,MLS,depth_mean,")
    assert "C/T" in result.err
    code, out, err = cli("measure", stdin=CHINESE)
    assert (code, out, "--lang" in err) == (1, "", True)
    assert cli("measure", stdin=LEFT).err == ""


@pytest.mark.parametrize(
    "options", [["--list", "MLT"], ["--list", "C", "--by", "word"], ["-o", "out.xlsx"]]
)
def test_what_cannot_be_done_is_refused(cli, options):
    result = cli("measure", "in", *options)
    assert (result.code, result.out) == (1, "")
    assert options[-1] in result.err or "--by" in result.err


def test_a_tree_that_is_too_large_is_skipped_and_the_rest_measured(cli, monkeypatch):
    monkeypatch.setattr("spacy_npc.queries.patterns.nodes.MAX_NODES", 20)
    result = cli("measure", "in")
    assert result.code == 3
    assert "in/a.trees,,," in result.out and "in/c.trees,1,1," in result.out
    assert "I said" in cli("measure", "in/a.trees", "--by", "sentence").out


def test_text_is_parsed_first(cli, loaded):
    Path("essays.csv").write_text(
        "id,essay\nann,We left because it rained. It stopped.\nbo,I ran.\n"
    )
    result = cli("measure", "essays.csv", "--field", "essay", "--by", "record")
    assert table(result, "id", "S", "C", "DC") == ["ann|2|3|1", "bo|1|1|0"]


def test_a_file_that_is_refused_or_read_in_part_has_no_counts(cli, no_pipeline):
    Path("in/d.trees").write_text(f"{COOK}\n(S (NP")
    Path("in/e.txt").write_bytes("A café.".encode("cp1252"))
    Path("in/f.docx").touch()
    code, out, _ = cli("measure", "in")
    rows = list(csv.reader(out.splitlines()))
    assert (code, [row[0] for row in rows[4:]]) == (3, ["in/d.trees", "in/e.txt", "in/f.docx"])
    assert [any(row[1:]) for row in rows[1:]] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    "command", ["measure --by record", "measure --by sentence", "search NP --by-record"]
)
def test_a_records_row_keeps_its_other_columns(cli, loaded, command):
    Path("a.csv").write_text("id,grade,text,file\nann,-1,We left.,x\n")
    Path("b.jsonl").write_text('{"id": "bo", "text": "I ran.", "age": 9}')
    result = cli(*command.split(), "a.csv", "b.jsonl")
    assert table(result, "id", "grade", "input file", "age") == ["ann|-1|x|", "bo|||9"]


def test_parsed_docs_give_the_table_that_their_text_gives(cli, loaded):
    Path("a.txt").write_text("We left because it rained.")
    assert cli("parse", "a.txt", "-o", "a.spacy").code == 0
    assert cli("measure", "a.spacy") == cli("measure", "a.txt")
    assert table(cli("measure", "a.spacy"), "C", "DC") == ["2|1"]


def test_parsed_docs_keep_their_language_and_others_take_the_option(cli, monkeypatch):
    import spacy

    def flat(doc):
        doc._.parse = ["(S (PRP Kami) (VB pulang))"]
        return doc

    nlp = spacy.blank("id")
    nlp.pipe = lambda docs, batch_size: map(flat, docs)
    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", lambda *_: nlp)
    Path("a.txt").write_text("Kami pulang")
    assert cli("parse", "a.txt", "--lang", "id", "-o", "a.spacy").code == 0
    assert cli("measure", "a.spacy").out.startswith("file,W,S,MLS,")
    assert cli("convert", "in/a.trees", "-o", "b.spacy").code == 0
    assert table(cli("measure", "b.spacy"), "C") == ["3"]
    assert cli("measure", "b.spacy", "--lang", "zh").out.startswith("file,W,S,MLS,")


@pytest.mark.parametrize("option", ["--list=W,DC", "--patterns=mine.txt"])
def test_english_counts_are_not_asked_of_another_language_in_vain(cli, option):
    Path("mine.txt").write_text("C: IP\n")
    code, out, err = cli("measure", "--lang", "zh", option, stdin=CHINESE)
    assert (code, out, "Only W and S" in err) == (1, "", True)
    assert table(cli("measure", "--lang", "zh", "--list", "S", stdin=CHINESE), "count") == ["S"]


@pytest.mark.filterwarnings("ignore:The text that starts")
def test_a_file_in_another_language_has_no_counts_but_one_that_quotes_it_has(cli, loaded):
    song = "La vida es un sueño y todo lo que tengo es para ti."
    Path("a.txt").write_text(f"{song}\n\nThat is how it starts, and we all sang it.", "utf-8")
    Path("b.txt").write_text(song, "utf-8")
    Path("c.txt").write_text("Wir sind nach Hause gegangen, weil es geregnet hat.")
    code, out, err = cli("measure", "a.txt", "b.txt", "c.txt")
    assert [any(row[1:]) for row in csv.reader(out.splitlines()[1:])] == [True, False, False]
    assert code == 3 and "c.txt" in err and "perhaps 'de'" in err
    for option in ("--by=record", "--by=sentence", "--list=S"):
        out = cli("measure", "a.txt", "b.txt", option).out
        assert "a.txt" in out and "b.txt" not in out

import csv
import io
import json
from pathlib import Path

import pytest

TEXT = "We waited.\n\nIt rained. You may not lend\nus the car on Friday."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text(TEXT)


def rows(result):
    assert result.code == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def test_a_row_for_each_verb_from_text_or_from_stored_trees(cli):
    found = rows(cli("extract", "a.txt"))
    assert [(row["file"], row["id"], row["sentence"], row["verb"]) for row in found] == [
        ("a.txt", "1", "1", "waited"),
        ("a.txt", "2", "2", "rained"),
        ("a.txt", "2", "3", "lend"),
    ]
    roles = [found[2][name] for name in ("modal", "negation", "objects", "prepositional", "text")]
    assert roles == ["may", "not", "us | the car", "on: Friday", " ".join(TEXT.split()[4:])]
    assert cli("parse", "a.txt", "-o", "a.spacy").code == 0  # without function tags
    assert rows(cli("extract", "a.spacy")) == found


def test_a_ban_shows_in_the_row_of_the_act_that_it_bans(cli):
    text = "You must not try to sell it. We won't pay. You are not allowed to copy it."
    found = rows(cli("extract", stdin=text))
    assert [(row["governor"], row["modal"], row["verb"]) for row in found] == [
        ("", "must", "try"),
        ("must not try", "", "sell"),
        ("", "will", "pay"),
        ("", "", "allowed"),
        ("not allowed", "", "copy"),
    ]


@pytest.mark.parametrize(
    ("text", "verb", "governor"),
    [
        ("You have no right to copy it.", "copy", "have no right"),
        ("You must not make any attempt to copy it.", "copy", "must not make any attempt"),
        ("Selling the software is not permitted.", "Selling", "not permitted"),
        ("You must not talk to people who sell drugs.", "sell", ""),
        ("The plan, she said, is dead.", "said", ""),
    ],
)
def test_a_governor_reaches_through_a_noun_but_not_into_a_relative_clause(
    cli, text, verb, governor
):
    assert {r["verb"]: r["governor"] for r in rows(cli("extract", stdin=text))}[verb] == governor


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_ban_is_read_whole_however_its_lines_are_spaced(cli, gap):
    lines = [
        "The Tenant shall not, without the prior written consent of the",
        "Landlord, at any time (whether by day or by night)",
        "sublet the flat to any other person or company, or demol-",
        "ish any wall in it.",
    ]
    found = rows(cli("extract", stdin=gap.join(lines)))
    assert [(row["subject"], row["negation"], row["verb"]) for row in found] == [
        ("The Tenant", "not", "sublet"),
        ("The Tenant", "not", "demolish"),
    ]


def test_trees_of_another_language_are_refused(cli):
    code, out, err = cli("extract", stdin="(S (NP (PRON Ella)) (VN (VERB duerme)))")
    assert (code, out, "VERB" in err) == (1, "", True)


def test_a_tree_file_keeps_its_own_function_tags(cli):
    tree = "(S (NP-SBJ (PRP We)) (VP (VBD ate) (NP-TMP (NN rice))))"
    Path("a.trees").write_text(f"{tree}\n(())\n(S (VP (VB Sit)))\n")
    first, last = rows(cli("extract", "a.trees"))
    assert (first["adverbials"], last["sentence"], last["verb"]) == ("rice", "3", "Sit")


def test_jsonl_has_offsets_and_a_table_its_other_columns(cli):
    Path("b.csv").write_text("id,grade,text\nx,A,Then the owls slept.\n")
    assert rows(cli("extract", "b.csv"))[0]["grade"] == "A"
    data = json.loads(cli("extract", "b.csv", "--to", "jsonl").out)
    assert (data["id"], data["fields"]["grade"], data["sentence"]) == ("x", "A", 1)
    assert (data["subject"]["start"], data["subject"]["end"]) == (5, 13)


def test_another_language_is_refused(cli, no_pipeline):
    code, out, err = cli("extract", "a.txt", "--lang", "zh")
    assert (code, out) == (1, "")
    assert "English" in err

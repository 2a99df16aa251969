import csv
import json
import warnings
from pathlib import Path

import pytest

from spacy_npc.batch.reading import Inputs, input_files
from tests.samples import CONLLU, CORENLP_XML, NOT_READ, TREE

TABLE = 'id,stars,text\n7,5,"Great phone, works well"\n8,1,"It said ""no""\nand died"\n'
ROWS = [(7, "Great phone, works well"), (8, 'It said "no"\nand died')]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, name="a.txt", **how):
    """The records, and all that was said."""
    Path(name).write_bytes(text.encode())
    skips = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        records = list(Inputs([Path(name)], skips.append, **how))
    return records, [*skips, *(str(each.message) for each in caught)]


def contents(records):
    return [record.content for record in records]


class TestTables:
    @pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.txt"])
    @pytest.mark.parametrize(
        "text",
        [
            TABLE,
            *(
                TABLE.replace(", w", "\0").replace(",", mark).replace("\0", ", w")
                for mark in "\t;|"
            ),
            "\ufeff" + TABLE.replace("\n", "\r\n"),
            TABLE.replace("id,stars,text", '"ID","Stars"," Text"'),
            TABLE.replace("\n8", "\n\n,,\n8") + ",,\n",
            f"Text,,\n,,\n{TABLE}",
            f"Reviews of phones, May\n{TABLE}",
            f"sep=,\n{TABLE}",
            "A title\n" * 20 + TABLE,
            TABLE.replace("\n8", "\nid,stars,text\n8"),
        ],
    )
    def test_a_table_reads_the_same_however_it_was_saved(self, text, name):
        records, said = read(text, name)
        assert ([(int(r.origin.id), r.content) for r in records], said) == (ROWS, [])
        assert [list(r.origin.fields.values()) for r in records] == [["5"], ["1"]]

    def test_columns_are_named_and_the_rest_carried(self):
        text = ",Key,Body,note,note\n0,k,do n't,a,b\n"
        [record], _ = read(text, "a.csv", field="body", id_field="key", tokenized=True)
        assert (record.content, record.origin.id, record.origin.line) == ([["do", "n't"]], "k", 2)
        assert record.origin.fields == {"column 1": "0", "note 4": "a", "note 5": "b"}

    @pytest.mark.parametrize(
        ("text", "how", "message"),
        [
            (
                "Title\nid,review\n1,text\n",
                {},
                "no column 'text'. If its header is 'id', 'r",
            ),
            (TABLE, {"field": "body"}, "no column 'body'"),
            (
                TABLE,
                {"id_field": "postid"},
                "'id', 'stars', 'text', name one of those with --id-field",
            ),
            ("Report,Q3,\n,,\nid,stars,review\n1,2,Go\n", {}, "'id', 'stars', 'review'"),
            ("id,words,review\n1,2,Owls hunt\n", {}, "'words' holds '2', which is not text"),
            ("A title\n" * 21 + TABLE, {}, "At most 20 rows"),
            ("text,text\na,b\n", {}, "2 columns named 'text'"),
            ("1,Owls hunt\n2,Go\n", {}, "--no-header"),
        ],
    )
    def test_an_unclear_column_is_an_error(self, text, how, message):
        records, [said] = read(text, "a.csv", **how)
        assert records == [] and message in said

    def test_bad_rows_are_reported_and_cost_no_other(self):
        records, said = read('id,text\n1,a, b\n2,"open\n3,Go\n4,"Stop"\n', "a.csv")
        assert contents(records) == ["Go", "Stop"]
        assert "line 2: the row has 3 cells" in said[0] and "line 3: a quote" in said[1]

    def test_cells_that_nobody_quoted(self):
        texts = ['"Go," she said.', '"Open', 'A 5" nail and a 6"']
        rows = "".join(f"1\t{text}\n" for text in texts)
        assert contents(read(f"id\ttext\n{rows}", "a.tsv")[0]) == texts
        assert contents(read('text\nYes, we do\n"No, sir"\n', "a.csv")[0]) == [
            "Yes, we do",
            "No, sir",
        ]

    def test_commas_in_a_name_between_semicolons(self):
        assert contents(read("id;a, b, c, d;text\n1;x;Go\n", "a.csv")[0]) == ["Go"]

    def test_open_quotes_are_not_each_followed_to_the_end(self, monkeypatch):
        seen, reader = [], csv.reader

        def counting(lines, **how):
            return reader((seen.append(line) or line for line in lines), **how)

        monkeypatch.setattr(csv, "reader", counting)
        records, _ = read("id\ttext\tx\n" + '1\ta 5"\t"Open\n' * 500, "a.tsv")
        assert contents(records) == ['a 5"'] * 500 and len(seen) < 5000

    def test_an_open_quote_is_followed_only_so_far(self, monkeypatch):
        monkeypatch.setattr("spacy_npc.batch.tables.MAX_RECORD_LINES", 5)
        records, [said] = read('id,text\n1,"open\n' + "2,Go\n" * 9, "a.csv")
        assert contents(records) == ["Go"] * 9 and "line 2: a quote" in said

    def test_a_long_cell(self):
        assert contents(read(f"id,text\n1,{'a ' * 100_000}", "a.csv")[0]) == ["a " * 100_000]

    def test_a_field_does_not_make_a_table_of_the_prose_beside_one(self):
        Path("a.txt").write_text("Pictures, answers\nand more")
        Path("b.txt").write_text("answers\nTwo")
        inputs = Inputs(input_files(["."], None), pytest.fail, field="answers")
        assert contents(inputs)[1:] == ["Two"]


class TestTablesWithoutHeaders:
    BARE = TABLE.partition("\n")[2]

    @pytest.mark.parametrize("name", ["a.csv", "a.txt"])
    @pytest.mark.parametrize("mark", ",\t;|")
    @pytest.mark.parametrize("start", ["", "\ufeff\r\n", "sep=,\n"])
    def test_the_first_row_is_read_too(self, name, mark, start):
        text = start + self.BARE.replace(", w", "\0").replace(",", mark).replace("\0", ", w")
        records, said = read(text, name, header=False, field="3", id_field="1")
        assert ([(int(r.origin.id), r.content) for r in records], said) == (ROWS, [])
        assert records[0].origin.fields == {"2": "5"}

    @pytest.mark.parametrize(
        ("text", "field", "texts"),
        [
            ("1,2,3\n4,5,Go\n", "3", ["3", "Go"]),
            ("a\tYes, we do\nb\tNo, sir\n", "2", ["Yes, we do", "No, sir"]),
            ('a\t"Open\nb\tGo\nc\tStop, now\n', "2", ['"Open', "Go", "Stop, now"]),
            ('a,5,"Go&nbsp;on"\nb,1,"Tea&amp;cake"\n', "3", ["Go&nbsp;on", "Tea&amp;cake"]),
            ("a;Yes, we, too\n", "2", ["Yes, we, too"]),
            ('"Yes, we do"\nNo\n', None, ["Yes, we do", "No"]),
        ],
    )
    def test_cells_that_could_mislead(self, text, field, texts):
        records, said = read(text, "a.tsv", header=False, field=field)
        assert (contents(records), said) == (texts, [])

    @pytest.mark.parametrize("field", [None, "4", "text"])
    def test_the_columns_are_listed_by_number(self, field):
        records, [said] = read(self.BARE, "a.csv", header=False, field=field)
        assert records == [] and "3 for 'Great phone, works well'" in said

    @pytest.mark.parametrize("field", ["Great phone, works well", "5"])
    def test_a_first_row_of_data_is_no_header(self, field):
        records, [said] = read(self.BARE, "a.csv", field=field)
        assert records == [] and "--no-header" in said

    def test_a_header_may_have_years_or_when_asked_a_sentence(self):
        assert contents(read("name,2020,essay\nAnn,1,Go\n", "a.csv", field="essay")[0]) == ["Go"]
        assert contents(read("n,Say why.\n1,Go\n", "a.csv", field="Say why.", header=True)[0]) == [
            "Go"
        ]

    @pytest.mark.parametrize("commas", [(1,), (1, 2, 3), (1, 1, 1, 1)])
    def test_unquoted_commas_are_named_however_many_rows_have_them(self, commas):
        text = "1,Go.\n" + "".join(f"2,Yes{', sir' * count}.\n" for count in commas)
        records, said = read(text, "a.csv", header=False, field="2")
        assert contents(records) == ["Go."]
        assert ["holds ','" in each for each in said] == [True] * len(commas)

    @pytest.mark.parametrize("rows", ["1, Go.\n2, Yes, sir.\n3, No, sir.", "1;Go.\n2;a;b.\n3;c;d!"])
    def test_marks_in_sentences_make_no_column_whatever_their_spacing(self, rows):
        records, said = read(rows, "a.csv", header=False, field="2")
        assert (contents(records), len(said)) == (["Go."], 2)


def test_a_comma_that_pushes_out_an_empty_cell_is_named():
    records, [said] = read("id,text,grade\n1,Yes, sir.,\n2,Go.,B,\n3,Run.,C, \n", "a.csv")
    assert contents(records) == ["Go.", "Run."] and "line 2: the row has 4 cells" in said


@pytest.mark.parametrize(
    ("text", "kind"),
    [("@UTF8\n@Begin\n*CHI:\tI want more .\n@End\n", "CHAT"), ("%PDF-1.4\n1 0 obj\n", "a PDF")],
)
def test_a_transcript_or_a_pdf_under_another_name_is_not_prose(text, kind):
    records, [said] = read(text, "a.txt")
    assert records == [] and kind in said


class TestConllu:
    SECOND = "".join(
        f"{number}\t{word}" + "\t_" * 8 + "\n"
        for number, word in [("1-2", "don't"), (1, "do"), (2, "n't"), (2.1, "go"), (3, "_")]
    )

    def test_words_ids_comments_and_columns(self):
        records, said = read(CONLLU + self.SECOND)
        assert (contents(records), said) == ([[["Owls", "hunt"]], [["do", "n't", "_"]]], [])
        assert [(r.origin.id, r.origin.line) for r in records] == [("owls-1", 1), (2, 7)]
        fields = {"genre": "nature", "lemma": ["owl", "hunt"], "upos": ["NOUN", "VERB"]}
        assert records[0].origin.fields == fields

    def test_a_search_gets_the_trees_that_are_there(self):
        tree, words = contents(read(CONLLU + self.SECOND, look_for_trees=True)[0])
        assert tree.brackets[0] == ("S", 0, 2) and words == [["do", "n't", "_"]]

    @pytest.mark.parametrize(
        ("comment", "rows", "text"),
        [
            ("", "1 I|2-3 don't|2 do|3 n't|4 know No|5 .", "I don't know."),
            ("", "1-2 can't No|1 ca|2 n't|3 !", "can't!"),
            ("# text = Go,  now.\n", "1 Go|2 ,|3 now|4 .", "Go,  now."),
            ("# text = Vi del.\n", "1 Vi|2-3 del No|2 de|3 el|4 .", "Vi de el."),
        ],
    )
    def test_the_text_is_spaced_as_it_was_written(self, cli, loaded, comment, rows, text):
        cells = [[*row.split(), "Yes"] for row in rows.split("|")]
        lines = ["\t".join([a, b, *"_" * 7, f"SpaceAfter={space}"]) for a, b, space, *_ in cells]
        _, out, err = cli("parse", "--to", "jsonl", stdin=comment + "\n".join(lines))
        [tree] = (record := json.loads(out))["trees"]
        words = [text[node["start"] : node["end"]] for node in tree["nodes"] if node["leaf"]]
        assert (record["text"], words) == (text, [row[1] for row in cells if row[0].isdigit()])
        assert ("do not spell" in err) == ("del" in comment)

    def test_a_stored_tree_has_that_text_too(self, cli, no_pipeline):
        text = CONLLU.replace("# genre = nature", "# text = Owls\xa0 hunt")
        match = json.loads(cli("search", "VP", "--to", "jsonl", stdin=text).out)
        assert (match["text"], match["start"]) == ("hunt", 6)

    def test_two_spaces_do_not_divide_a_cell(self):
        [record], _ = read(CONLLU.replace("\tOwls\t", "\tBarn   owls\t"))
        assert record.content == [["Barn   owls", "hunt"]]

    def test_a_sentence_of_too_many_lines(self, monkeypatch):
        monkeypatch.setattr("spacy_npc.trees.reading.MAX_RECORD_LINES", 5)
        records, [said] = read(CONLLU + "\n" * 9 + self.SECOND * 2)
        assert len(records) == 1 and "line 16: the sentence is over 5 lines" in said

    def test_broken_sentences_are_reported(self):
        records, said = read(f"{CONLLU}not columns\n\n{self.SECOND * 2}\n{CONLLU}")
        assert len(records) == 2 and "line 7" in said[0] and "line 9" in said[1]


@pytest.mark.parametrize("text", [CONLLU, CORENLP_XML])
@pytest.mark.parametrize("command", ["convert a", "search -c NP a", "evaluate a b", "combine a b"])
def test_trees_inside_other_formats_serve_every_command(cli, command, text):
    Path("b").write_text(f"{TREE}\n" * 2)
    Path("a").write_text(text * 2)
    arguments = [*command.split(), *(["--method", "vote"] if "combine" in command else [])]
    result = cli(*arguments)
    Path("a").write_text(f"{TREE}\n" * 2)
    assert result.code == 0 and result == cli(*arguments)


@pytest.mark.parametrize("kind", NOT_READ)
@pytest.mark.parametrize("command", ["parse", "search NP", "convert", "evaluate a", "draw"])
def test_other_formats_are_named_once(cli, no_pipeline, command, kind):
    text, name = NOT_READ[kind]
    Path("a").write_text(text)
    code, out, err = cli(*command.split(), "a")
    assert (code, out, err.count("a is ")) == (1, "", 1)
    assert name in err and "--skip-broken" not in err


def test_combine_refuses_tiger_xml(cli):
    Path("a.xml").write_text(NOT_READ["TIGER_XML"][0])
    assert "a.xml is markup" in cli("combine", "a.xml", "a.xml").err


def test_skipping_is_advised_only_where_a_tree_would_be_left(cli):
    assert "--skip-broken" in cli("convert", "-", stdin=f"(NP a b)\n{TREE}").err
    assert "--skip-broken" not in cli("convert", "-", stdin="Owls hunt.").err


def test_an_id_field_that_no_record_has():
    text = '{"post_id": 1, "text": "a"}\n{"key": 2, "text": "b"}\n'
    records, [said] = read(text, id_field="postid")
    assert records == [] and "('post_id', 'text', 'key') with --id-field" in said
    assert [r.origin.id for r in read(text, id_field="key")[0]] == [1, 2]


@pytest.mark.parametrize("lines", [False, True])
def test_a_transcript_has_a_record_for_each_turn(lines):
    text = "Dr Lee\tWhere does it hurt?\nP1:\tHere\nP1\tand there, I think\n"
    records, said = read(text, lines=lines)
    assert (contents(records), said) == (["Where does it hurt?", "Here", "and there, I think"], [])
    assert [r.origin.fields["speaker"] for r in records] == ["Dr Lee", "P1", "P1"]
    assert all(text[r.origin.offset :].startswith(r.content) for r in records)


def test_a_turn_goes_on_over_lines_and_a_list_is_no_transcript():
    assert contents(read("A\tWe came\n\tand left.\nB\tWhy?")[0]) == ["We came\n\tand left.", "Why?"]
    items = "You may not:\n(a)\tsell it;\n(b)\tlend it."
    assert contents(read(items)[0]) == [items]


@pytest.mark.parametrize(
    "text",
    ["Owls\tNNS\nhunt\tVBP\n.\t.", "Good film\tpos\nToo long\tneg", f"s1\t{TREE}\ns2\t{TREE}"],
)
def test_other_columns_are_no_transcript(text):
    records, [said] = read(text)
    assert records == [] and "--no-header" in said


def test_a_file_in_another_encoding_is_refused_whole(cli, no_pipeline):
    data = (f"{TREE}\n" * 5000 + "(NN piñata)\n").encode("mac_roman")
    Path("a.trees").write_bytes(data)
    code, out, err = cli("search", "NP", "a.trees")
    assert (code, out) == (1, "") and "a.trees, line 5001" in err and "--encoding cp1252" in err
    assert cli("search", "NN", "a.trees", "--encoding", "mac_roman").out == "(NN piñata)\n"
    assert cli("search", "NP", "-o", "out", stdin=data).code == 1 and not Path("out").exists()


def test_every_file_that_is_left_out_is_named_with_advice(cli, no_pipeline):
    advice = {"docx": "pandoc", "pdf": "pdftotext", "html": "pandoc", "xlsx": "CSV", "cha": "CLAN"}
    Path("a.trees").write_text(TREE)
    for suffix in advice:
        Path(f"b.{suffix}").write_text("@Begin\n*CHI:\tmore milk .\n")
    code, out, err = cli("search", "NP", ".", "--count")
    assert (code, out) == (3, "1\n")
    for suffix, remedy in advice.items():
        assert any(f"b.{suffix}" in line and remedy in line for line in err.splitlines())


def test_textbook_brackets_are_trees():
    [tree] = contents(read("\n[S [NP the cat] [VP sat]]", look_for_trees=True)[0])
    assert tree.words == ("the", "cat", "sat")

import gzip
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from spacy_npc.trees.reading import parse_tree

TEXT = "\nOwls hunt\n at night. Prices fell.\n \n\nThe café (ours) is closed.\n"
SENTENCES = ["Owls hunt at night .", "Prices fell .", "The café ( ours ) is closed ."]


def sentences(out):
    return [line and " ".join(parse_tree(line).words) for line in out.splitlines()]


def records(out):
    return [json.loads(line) for line in out.splitlines()]


def jsonl(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def read_docs(path):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    return list(DocBin().from_disk(path).get_docs(Vocab()))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("loaded")
class TestInput:
    def test_paragraphs(self, cli):
        code, out, err = cli("parse", stdin=TEXT)
        assert (code, sentences(out), err) == (0, SENTENCES, "")
        assert cli("parse", stdin="") == (0, "", "")

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
    def test_windows_files_give_the_same_trees_and_offsets(self, cli, encoding):
        Path("a.txt").write_text(TEXT, encoding="utf-8")
        clean = cli("parse", "a.txt", "--to", "jsonl").out
        Path("a.txt").write_text(TEXT, encoding=encoding, newline="\r\n")
        named = ["--encoding", encoding] * (encoding != "utf-8-sig")
        assert cli("parse", "a.txt", "--to", "jsonl", *named).out == clean

    def test_lines_pair_up(self, cli):
        text = "Go. Stop -LRB- now\n\n \t\ndon't\n"
        tokenized, lines = (cli("parse", how, stdin=text).out for how in ["--tokenized", "--lines"])
        assert sentences(tokenized) == ["Go. Stop ( now", "", "", "don't"]
        assert sentences(lines)[0].startswith("Go . Stop")
        assert sentences(lines)[1:] == ["", "", "do n't"]

    def test_files_folders_globs_and_formats_keep_their_order(self, cli):
        Path("d").mkdir()
        Path("d/1.TXT.gz").write_bytes(gzip.compress(b"One", mtime=0))
        Path("d/2.jsonl").write_text(jsonl({"text": "Two"}))
        Path("d/README").write_bytes(b"\0")
        Path("3.mrg").write_text("( (NP (-NONE- *)\n (CD Three)))")
        result = cli("parse", "d", "*.mrg", "-", "--batch-size", 3, stdin=jsonl({"text": "Four"}))
        assert (result.code, sentences(result.out)) == (0, ["One", "Two", "Three", "Four"])
        assert "README" in result.err

    def test_jsonl_text_tokens_ids_and_fields(self, cli):
        rows = jsonl(
            {"id": "a", "text": "Go \ud83d now.", "source": "mail"},
            {"tokens": ["San Juan", "sleeps"]},
            {"id": None, "words": [["Go"], ["Stop"]]},
            {"text": ""},
        )
        found = records(cli("parse", "--to", "jsonl", stdin=rows).out)
        assert [(r["id"], r["line"], r["text"], len(r["trees"]), r["fields"]) for r in found] == [
            ("a", 1, "Go \ufffd now.", 1, {"source": "mail"}),
            (2, 2, "San Juan sleeps", 1, {}),
            (None, 3, "Go Stop", 2, {}),
            (4, 4, "", 0, {}),
        ]

    def test_named_fields(self, cli):
        row = jsonl({"key": 7, "body": "don't go", "text": "no"})
        options = ["--field", "body", "--id-field", "key", "--tokenized", "--to", "jsonl"]
        [found] = records(cli("parse", *options, stdin=row).out)
        assert (found["id"], found["fields"]) == (7, {"text": "no"})
        assert sentences(found["trees"][0]["brackets"]) == ["don't go"]

    def test_a_text_beyond_max_length_is_cut_and_stays_one_record(self, cli, loaded, monkeypatch):
        monkeypatch.setattr(loaded, "max_length", 30)
        text = "Prices fell again. " * 4
        [found] = records(cli("parse", "--to", "jsonl", stdin=jsonl({"text": text})).out)
        assert found["text"] == text
        assert [tree["start"] for tree in found["trees"]] == [0, 19, 38, 57]
        assert sentences(cli("parse", "--lines", stdin=text).out) == [
            " ".join(["Prices fell again ."] * 4)
        ]

    def test_a_terminal_gets_each_tree_before_it_gives_the_next_line(self, cli, monkeypatch):
        def typed(*_, **__):
            yield "Prices fell"
            print("(X (XX typing))")
            yield "Owls hunt"

        monkeypatch.setattr("spacy_npc.batch.reading.read_lines", typed)
        stdin = SimpleNamespace(isatty=lambda: True)
        terminal = SimpleNamespace(stdin=stdin, stdout=sys.stdout, stderr=sys.stderr)
        for module in ("batch.reading", "formats", "files"):
            monkeypatch.setattr(f"spacy_npc.{module}.sys", terminal)
        assert sentences(cli("parse").out) == ["Prices fell", "typing", "Owls hunt"]


@pytest.mark.usefixtures("loaded")
class TestOutput:
    def test_offsets_index_the_record_and_the_file(self, cli):
        Path("a.txt").write_text(TEXT, encoding="utf-8")
        assert cli("parse", "a.txt", "-o", "out.jsonl.gz") == (0, "", "")
        found = records(gzip.decompress(Path("out.jsonl.gz").read_bytes()))
        assert [(r["source"], r["id"], r["line"]) for r in found] == [
            ("a.txt", 1, 2),
            ("a.txt", 2, 6),
        ]
        leaves = [
            (record, node)
            for record in found
            for tree in record["trees"]
            for node in tree["nodes"]
            if node["leaf"]
        ]
        words = " ".join(SENTENCES).split()
        assert [r["text"][n["start"] : n["end"]] for r, n in leaves] == words
        assert [TEXT[r["offset"] + n["start"] : r["offset"] + n["end"]] for r, n in leaves] == words

    def test_docs_keep_trees_and_origins(self, cli):
        rows = jsonl({"id": "a", "text": "Owls hunt. Tea is hot.", "tags": [1]}, {"text": ""})
        assert cli("parse", "-o", "out.spacy", stdin=rows) == (0, "", "")
        docs = read_docs("out.spacy")
        trees = "".join(f"{tree}\n" for doc in docs for tree in doc._.parse)
        assert trees == cli("parse", stdin=rows).out
        assert [doc.user_data["npc_record"]["id"] for doc in docs] == ["a", 2]
        direct = cli("parse", "--to", "jsonl", stdin=rows).out
        assert cli("parse", "out.spacy", "--to", "jsonl").out == direct
        assert cli("parse", "--to", "jsonl", stdin=direct).out == direct

    def test_the_output_is_never_input(self, cli):
        Path("a.txt").write_text("One")
        Path("out.txt").touch()
        assert cli("parse", ".", "-o", "out.txt") == (0, "", "")
        assert sentences(Path("out.txt").read_text()) == ["One"]
        assert "both an input and the output" in cli("parse", "a.txt", "-o", "a.txt").err

    def test_progress_shows_on_a_terminal(self, cli, monkeypatch):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        assert " records" in cli("parse", stdin="Go.").err


class TestFaults:
    def test_bad_records_and_files_are_skipped(self, cli, loaded):
        rows = ['{"text": "One"}', '{"text": ', "7", '{"body": "x"}', '{"text": null}', "[" * 9999]
        Path("a.jsonl").write_text("\n".join([*rows, '{"tokens": [""]}', '{"text": "Two"}']))
        Path("b.txt").write_bytes(b"Three\nbad\0\nFour")
        Path("c.spacy").write_text("not a DocBin")
        Path("d.json").write_text('[\n{"text": "x"}\n]')
        Path("e.txt").write_text("Five")
        code, _, err = cli("parse", ".", "-o", "out.trees")
        assert code == 3
        assert sentences(Path("out.trees").read_text()) == ["One", "Two", "Five"]
        places = [f"a.jsonl, line {line}:" for line in range(2, 8)]
        places += ["b.txt, line 2", "c.spacy is damaged", "d.json is JSON", "9 skipped"]
        assert [place for place in places if place not in err] == []

    def test_a_record_that_the_pipeline_fails_on_leaves_a_blank(self, cli, loaded, monkeypatch):
        pipe = loaded.pipe

        def checked(doc):
            if doc.text == "bad":
                raise RuntimeError("no luck")
            return doc

        monkeypatch.setattr(loaded, "pipe", lambda docs, **how: pipe(map(checked, docs), **how))
        code, out, err = cli("parse", "--tokenized", stdin="One\nbad\nTwo\n")
        assert (code, sentences(out)) == (3, ["One", "", "Two"])
        assert "standard input, line 2" in err
        assert "no luck" in err

    def test_bad_paths_and_total_failure_load_and_replace_nothing(self, cli, no_pipeline):
        Path("a.txt").write_text("One")
        Path("old.trees").write_text("old")
        assert "b.txt: no such file" in cli("parse", "a.txt", "b.txt").err
        assert "cannot be written" in cli("parse", "a.txt", "-o", "a.txt/out.spacy").err
        assert cli("parse", "a.txt", "--from", "jsonl", "-o", "old.trees").code == 1
        assert Path("old.trees").read_text() == "old"

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            (["--model", "blank:xx"], "sets no doc._.parse"),
            (["--model", "./missing"], "cannot be loaded"),
            (["--gpu-id", "99"], "GPU 99 cannot be used"),
        ],
    )
    def test_an_unusable_pipeline_stops_the_run(self, cli, options, message):
        code, out, err = cli("parse", *options, stdin="One\n\nTwo")
        assert (code, out, err.count(message)) == (1, "", 1)


@pytest.mark.parametrize(
    "pipes", [["npc_combiner"], ["npc_parser"], ["npc_sentences", "npc_parser"]]
)
def test_a_line_break_can_end_a_sentence(cli, monkeypatch, pipes):
    import spacy

    nlp = spacy.blank("en")
    for name in pipes:
        nlp.add_pipe(name)
    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", lambda *_: nlp)
    text = "We sold the\nhouse. Prices fell."
    assert sentences(cli("parse", stdin=text).out) == ["We sold the house .", "Prices fell ."]
    out = cli("parse", "--line-ends-sentence", stdin=text).out
    assert sentences(out) == ["We sold the", "house .", "Prices fell ."]


def test_the_language_chooses_the_bundled_pipeline(cli, loaded, monkeypatch):
    asked = []
    load = lambda *given: asked.append(given) or loaded  # noqa: E731
    monkeypatch.setattr("spacy_npc.components.loading.load_pipeline", load)
    for command in (["parse"], ["search", "NP"], ["draw"]):
        assert cli(*command, "--lang", "id", stdin="Go.").code == 0
    assert asked == [(None, None, "id")] * 3


@pytest.mark.parametrize("command", ["parse", "search NP", "draw"])
def test_a_pipeline_of_another_language_is_refused(cli, command):
    options = "--model", "blank:xx", "--lang", "id"
    assert "Leave out --lang" in cli(*command.split(), *options, stdin="Go.").err


def test_trees_are_not_taken_for_text(cli, loaded):
    _, out, err = cli("parse", stdin="(TOP (S (VP (VB Go))))")
    assert sentences(out) == ["Go"] and not err
    assert cli("parse", stdin="(He (sic) left.)").err == ""


def test_another_language_gets_one_warning(cli):
    text = "El perro duerme en la casa.\n我们学习中文。\n"
    code, out, err = cli("parse", "--lines", "--batch-size", 1, "--pretrained", "fast", stdin=text)
    assert (code, len(sentences(out)), err.count("does not look like English")) == (0, 2, 1)


def test_a_long_run_of_marks_is_one_word(cli, loaded):
    assert sentences(cli("parse", stdin="=" * 20_000).out) == ["=" * 20_000]


def test_the_least_sure_trees_are_written_for_correcting(cli, loaded):
    lines = ["The old man the boats at night.", "We saw 7 owls at dusk.", "We saw 8 owls at dusk."]
    Path("a.txt").write_text("\n".join([*lines, "Hi"]))
    assert cli("parse", "a.txt", "--lines", "--least-sure", 2, "-o", "fix.trees") == (0, "", "")
    written = Path("fix.trees").read_text()
    assert "# a.txt, line 1\n# The old man the boats at night .\n(TOP\n  (" in written
    assert sorted(s[:6] for s in sentences(cli("convert", "fix.trees").out)) == ["The ol", "We saw"]
    assert cli("parse", "a.txt", "--lines", "--least-sure", 2).out == written
    assert "only 3 sentences" in cli("parse", "a.txt", "--lines", "--least-sure", 9).err
    assert "one file of trees" in cli("parse", "a.txt", "--least-sure", 2, "-o", "a.jsonl").err


def test_a_wrong_choice_of_model_is_refused_at_once(cli, no_pipeline):
    assert "Choose fast, balanced" in cli("parse", "--pretrained", "best").err
    assert "--model or --pretrained" in cli("parse", "--pretrained", "fast", "--model", "x").err

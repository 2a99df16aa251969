import json
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
TREES = """\
# a header
( (S (NP-SBJ (NNS Owls))
     (VP (VBP hunt) (NP (-NONE- *)))))
(TOP (NP (NP (NN tea)) (PP (IN for) (NP (CD two)))))
"""
TEXT = "Heading\n\nOwls hunt. The\n assets are sold.\n"


def records(out):
    return [json.loads(line) for line in out.splitlines()]


@pytest.mark.usefixtures("no_pipeline")
class TestStoredTrees:
    @pytest.mark.parametrize(
        ("arguments", "expected"),
        [
            (["NP < PP"], "(NP (NP (NN tea)) (PP (IN for) (NP (CD two))))\n"),
            (["TOP < S"], "(TOP (S (NP (NNS Owls)) (VP (VBP hunt))))\n"),
            (["hunt"], "(VBP hunt)\n"),
            (["NP !< NP", "--to", "text"], "Owls\ntea\ntwo\n"),
            (["PP", "--to", "text", "-H"], "standard input:2\tfor two\n"),
            (["NP", "--count"], "4\n"),
            (["SBAR", "--count"], "0\n"),
            (["SBAR"], ""),
            (["NP-SBJ", "--keep-function-tags"], "(NP-SBJ (NNS Owls))\n"),
        ],
    )
    def test_output(self, cli, arguments, expected):
        assert cli("search", *arguments, stdin=TREES) == (0, expected, "")

    def test_jsonl_from_tree_files_and_docs(self, cli, tmp_path):
        trees, docs = tmp_path / "a.mrg", tmp_path / "b.spacy"
        trees.write_text(TREES)
        cli("convert", trees, "-o", docs)
        first, second = records(cli("search", "PP", tmp_path, "--to", "jsonl").out)
        assert first == {
            **{"version": 1, "source": str(trees), "id": 2, "line": 4, "offset": None},
            **{"fields": {}, "tree": 2, "label": "PP", "text": "for two", "start": 4, "end": 11},
            **{"start_token": 1, "end_token": 3, "confidence": None},
            "brackets": "(PP (IN for) (NP (CD two)))",
        }
        assert second == {**first, "source": str(docs), "line": None}

    def test_broken_and_too_deep_trees_are_skipped(self, cli):
        deep = "(S " * 3000 + "(NN x)" + ")" * 3000
        code, out, err = cli("search", "NN", "-H", stdin=f"(TOP (S (NN a)\n(TOP {deep})\n(NN b)\n")
        assert (code, out) == (3, "standard input:3\t(NN b)\n")
        assert "line 1: the tree that starts here is never closed" in err
        assert "line 2: The tree of 'x' is 3000 phrases deep" in err

    def test_a_bad_pattern_fails_first(self, cli):
        code, _, err = cli("search", "NP <", "missing.txt")
        assert code == 1
        assert "not a valid TGrep2 pattern" in err

    def test_docs_of_format_1(self, cli):
        [match] = records(cli("search", "Owls", FIXTURES / "parsed-v1.spacy", "--to", "jsonl").out)
        assert (match["id"], match["fields"], match["end"]) == ("a", {"topic": "birds"}, 4)

    def test_a_newer_format_is_named(self, cli):
        line = (FIXTURES / "parsed-v1.jsonl").read_text().replace('"version": 1', '"version": 2')
        assert "Upgrade spacy_npc" in cli("search", "NP", "--from", "jsonl", stdin=line).err


@pytest.mark.usefixtures("loaded")
class TestText:
    def test_offsets_index_the_file(self, cli, tmp_path):
        (tmp_path / "a.txt").write_text(TEXT)
        (tmp_path / "b.txt").write_text(TEXT)
        found = records(cli("search", "TOP", tmp_path, "--to", "jsonl").out)
        spans = [TEXT[m["offset"] + m["start"] : m["offset"] + m["end"]] for m in found]
        assert spans == ["Heading", "Owls hunt.", "The\n assets are sold."] * 2
        assert [match["text"] for match in found] == spans
        assert [match["tree"] for match in found] == [1, 2, 3] * 2
        assert (found[2]["start_token"], found[2]["end_token"]) == (3, 9)

    def test_a_pattern_with_a_function_tag_adds_the_tagger(self, cli, loaded):
        try:
            assert cli("search", "NP-SBJ", "--to", "text", stdin="We left.") == (0, "We\n", "")
        finally:
            loaded.remove_pipe("npc_functions")

    def test_a_match_is_one_line_of_text(self, cli):
        assert cli("search", "TOP << sold", "--to", "text", stdin=TEXT).out == (
            "The assets are sold.\n"
        )

    def test_parsed_docs_give_what_their_text_gives(self, cli, tmp_path):
        docs = tmp_path / "a.spacy.gz"
        cli("parse", "-o", docs, stdin=TEXT)
        direct = cli("search", "__", "--to", "jsonl", stdin=TEXT)
        assert len(records(direct.out)) > 9
        assert cli("search", "__", docs, "--to", "jsonl") == direct

    def test_docs_without_trees_are_parsed(self, cli, loaded):
        from spacy.tokens import DocBin

        data = DocBin(docs=[loaded.make_doc("Owls hunt.")]).to_bytes()
        code, out, err = cli("search", "TOP", "--from", "spacy", "--count", stdin=data)
        assert (code, out) == (0, "1\n")
        assert "store_user_data=True" in err

    def test_jsonl_of_format_1(self, cli):
        [match] = records(cli("search", "Owls", FIXTURES / "parsed-v1.jsonl", "--to", "jsonl").out)
        assert (match["id"], match["fields"], match["end"]) == ("a", {"topic": "birds"}, 4)


def test_english_heads_are_not_sought_in_another_languages_trees(cli, no_pipeline):
    tree = "(S (NP (DET El) (NOUN gato) (ADJP (ADJ negro))) (VN (VERB duerme)))"
    search = ["search", "--tregex", "NP <# NOUN", "--count"]
    code, out, err = cli(*search, stdin=tree)
    assert (code, out, "--lang" in err) == (1, "", True)
    assert cli("search", "--tregex", "NP <# ADJP", stdin=tree).out == ""
    assert cli(*search, "--lang", "es", stdin=tree).out == "1\n"

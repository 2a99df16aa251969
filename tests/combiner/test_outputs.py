import json

import pytest

from spacy_npc.combiner.outputs import read_rows, usable_rows
from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import format_tree

CLAUSE = "(S (NP (NNS Owls)) (VP (VBP hunt)))"
NAME = "(NP (NNS Owls) (NN hunt))"
GO = "(S (VP (VB Go)))"
JOINED = "(NP (DT a) (JJ well-known) (NN owl))"
SPLIT = "(NP (DT a) (ADJP (RB well) (HYPH -) (VBN known)) (NN owl))"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*texts):
        for name, text in zip("abc", texts):
            (tmp_path / name).write_text(f"{text}\n", "utf-8")
        return list("abc"[: len(texts)])

    return write


def printed(analysis):
    return format_tree(analysis.best, root=None)


@pytest.mark.parametrize(
    ("text", "share"),
    [
        (f"2\t1\n-10\n(S1 {CLAUSE})\n-12\n(S1 {NAME})\n\n1\t2\n-3.5\n(S1 {GO})\n", 0.8),
        (f"2 1\n-1.0 -12\n(S1 {CLAUSE})\n-2.0 -10\n(S1 {NAME})\n1 2\n-1 -3\n(S1 {GO})", 0.731),
        (f"-10.0\t( {CLAUSE} )\n-11.0\t( {NAME} )\n-Infinity\t(())\n\n-1.5\t( {GO} )\n", 0.731),
        (f"-11.0\t( {CLAUSE} )\n-10.0\t( {NAME} )\n\n-1.5\t( {GO} )\n", 0.5),
        (f"( {CLAUSE} )\n( {NAME} )\n\n( {GO} )\n", 0.667),
    ],
    ids=["bllip", "reranked", "berkeley", "ranked otherwise", "unscored"],
)
def test_an_nbest_list_is_a_member_with_probabilities(files, text, share):
    (_, first), (_, second) = read_rows(files(f"{NAME}\n{GO}", text))
    assert (printed(first), printed(second)) == (CLAUSE, GO)
    assert first.best.confidences == pytest.approx([share] * 3, abs=1e-3)


def test_a_failure_in_an_nbest_list_keeps_the_sentences_in_step(files):
    rows = read_rows(files(f"{NAME}\n{GO}", f"0\t1\n\n1\t2\n-3\n(S1 {GO})"))
    assert [row[1] and printed(row[1]) for row in rows] == [None, GO]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"3\t1\n-10\n(S1 {CLAUSE})\n-12\n(S1 {NAME})", "b, line 1: this list should have 3 trees"),
        (f"-1.0\t( {CLAUSE} )\n-2.0\t( {GO} )", "b, line 2: this tree has other words"),
        (f"-1.0\t( {CLAUSE} )\nParse failed", "b, line 2: 'Parse failed' is neither"),
        (f"1\t1\n-10\n(S1 {CLAUSE}", "b, line 3: the tree that starts here is never closed"),
    ],
)
def test_a_damaged_nbest_list_is_named(files, text, message):
    with pytest.raises(NpcError, match=message):
        list(read_rows(files(NAME, text)))


def test_other_tokens_are_aligned_to_the_first_files(files):
    [(_, merged)] = read_rows(files(JOINED, SPLIT))
    [(_, split)] = read_rows(files(SPLIT, JOINED))
    assert printed(merged) == "(NP (DT a) (XX well-known) (NN owl))"
    assert printed(split) == "(NP (DT a) (XX well) (XX -) (XX known) (NN owl))"


def test_a_tag_that_every_word_has_abstains(files):
    paths = files("(S (T Owls) (T hunt))\n" * 10, f"{CLAUSE}\n" * 10)
    row = next(usable_rows(read_rows(paths), paths))
    assert [each.best.tags for each in row] == [("XX", "XX"), ("NNS", "VBP")]


def test_function_tags_are_kept_on_request(cli, files):
    tagged = CLAUSE.replace("(NP", "(NP-SBJ-1")
    paths = files(CLAUSE, tagged, NAME)
    assert cli("combine", *paths, "--method", "vote").out == f"(TOP {CLAUSE})\n"
    kept = cli("combine", *paths, "--method", "vote", "--functions").out
    assert kept == f"(TOP {tagged.replace('-1', '')})\n"


def test_jsonl_has_confidences_and_who_proposed_each_phrase(cli, files, tmp_path):
    paths = files(*(f"{tree}\n(())" for tree in (CLAUSE, NAME, CLAUSE)))
    assert cli("combine", *paths, "--method", "vote", "-o", "out.jsonl").code == 0
    record, failed = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (record["version"], record["brackets"], failed["brackets"]) == (
        1,
        f"(TOP {CLAUSE})",
        None,
    )
    expected = {"label": "NP", "start": 0, "end": 1, "confidence": 0.6667, "members": ["a", "c"]}
    assert record["phrases"][1] == expected


def test_tiger_xml_is_refused_as_evaluate_refuses_it(cli, files):
    paths = files(
        CLAUSE, '<corpus><body><s id="s1"><graph root="n"><terminals/></graph></s></body></corpus>'
    )
    result = cli("combine", *paths)
    assert (
        result.code == 1 and "is markup" in result.err and result.err == cli("evaluate", *paths).err
    )


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("(NP (CD ½))", "(QP (CD 1\\/2))", "(QP (CD ½))"),
        (
            "(NP (NN 水) (PU -LRB-) (CD 1) (PU -RRB-))",
            "(NP (NP (NN 水)) (PRN (PU -) (NR LRB-1) (PU -RRB-)))",
            "(NP (NP (NN 水)) (PRN (XX -LRB-) (XX 1) (PU -RRB-)))",
        ),
        (
            "(S (DT The) (NN colour) (VBZ fades) (. .))",
            "(S (NP (DT The) (NN color)) (VP (VBZ fades)))",
            "(S (NP (DT The) (NN colour)) (VP (VBZ fades))) (XX .)",
        ),
    ],
)
def test_other_spellings_are_aligned(files, first, second, expected):
    [(_, moved)] = read_rows(files(first, second))
    assert printed(moved) == expected


def test_a_stray_sentence_is_combined_from_the_rest_with_one_warning(cli, files):
    paths = files(f"{GO}\n{JOINED}\n{GO}", *[f"{GO}\n{CLAUSE}\n{GO}"] * 2)
    result = cli("combine", *paths, "--method", "vote")
    assert result.out.splitlines() == [f"(TOP {each})" for each in (GO, CLAUSE, GO)]
    assert result.err.count("\n") == 1 and "a has no parse of 1 of the 3" in result.err


def test_files_that_fall_out_of_step_are_refused(files):
    start, rest = f"{GO}\n" * 50, [CLAUSE, JOINED] * 6
    with pytest.raises(NpcError, match="Tree 51 differs"):
        list(read_rows(files(start + "\n".join(rest), start + "\n".join(rest[::-1]))))


def test_jsonl_lists_an_untagged_member_that_attaches_a_stop_elsewhere(cli, files, tmp_path):
    paths = files("(S (VP (VB Go)) (PUNCT .))", "(S (VP (XX Go) (XX .)))")
    assert cli("combine", *paths, "--method", "vote", "-o", "out.jsonl").code == 0
    phrases = json.loads((tmp_path / "out.jsonl").read_text())["phrases"]
    assert [each["members"] for each in phrases] == [["a", "b"]] * 2

from itertools import islice, repeat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.batch.text import cut, paragraphs, require_prose, tokens_of
from spacy_npc.errors import NpcError
from spacy_npc.trees.reading import tree_runs
from tests.samples import TREE

texts = st.lists(st.sampled_from([*"ab. \n", ":\n", "\n- "]), max_size=60).map("".join)


@given(texts, st.integers(1, 20))
def test_pieces_fit_and_join_to_the_text(text, limit):
    pieces = cut(text, limit)
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= limit for piece in pieces) or not text


def test_a_cut_falls_between_sentences_before_words():
    assert cut('He said "Go." Then we all went', 22) == ['He said "Go." ', "Then we all went"]
    assert cut("one two three four", 10) == ["one two ", "three four"]


@given(texts, st.integers(1, 20))
def test_paragraphs_know_their_place_and_lose_nothing(text, limit):
    found = list(paragraphs(text.split("\n"), limit))
    for passage, line, offset in found:
        assert len(passage) <= limit
        assert text[offset : offset + len(passage)] == passage
        assert line == text.count("\n", 0, offset) + 1
    assert "".join("".join(each.text for each in found).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "marked",
    [
        "Guests must not:\n\n(a) smoke; or\n\n\n(b) cook.|Rooms are small.|- Tea",
        "The committee met on Monday to discuss the\n\nplan, which was sent to it by our old friend"
        "\n\nAnn.|It failed.",
        "A heading that is as long as a wrapped line|The text.",
        "so we went down to the lake and had a swim|yes it was cold",
        "We offer:\n- tea\n\n- milk\nand jam|Come in.",
        "She wrote:|I am well.|1. Go|2. Stop|The end:",
    ],
)
def test_a_list_stays_with_its_lead_in(marked):
    found = paragraphs(marked.replace("|", "\n\n").split("\n"))
    assert [each.text for each in found] == marked.split("|")


def test_an_endless_paragraph_streams():
    found = list(islice(paragraphs(repeat("Go on."), 15), 2))
    assert found == [("Go on.\nGo on.\n", 1, 0), ("Go on.\nGo on.\n", 3, 14)]


def test_runs_end_with_trees():
    lines = ["# :) hello", "(S (NN a)", "   (NN b))", "<S>", "(NN c)", "(S"]
    assert [(line, text.count("\n") + 1) for line, text in tree_runs(lines)] == [
        (1, 3),
        (4, 2),
        (6, 1),
    ]


def test_no_break_spaces_divide_tokens_only_where_no_other_space_does():
    assert tokens_of("Tea\xa0is\xa0hot") == ["Tea", "is", "hot"]
    assert tokens_of("5\xa0000\xa0000\t\xa0 owls") == ["5\xa0000\xa0000", "owls"]


def test_an_unclosed_tree_does_not_hold_the_rest_of_the_file():
    runs = list(tree_runs(["(S (NN a)", *repeat("(S (NN b))", 20_000)]))
    assert max(len(text) for _, text in runs) < 100_020
    assert sum(text.count("b") for _, text in runs) == 20_000


NOT_PROSE = {
    "bars": "The|DT bus|NN",
    "chunks": "Owls|NNS|B-NP",
    "slashes": "The/DT cat/NN sat/VBD ./.",
    "underscores": "The_DT cat_NN sat_VBD",
    "Chinese tags": "我们/PN 学习/VV 。/PU",
    "CGELBank": '# sent_id = 1\n(Clause :Subj (NP :Head (N :t "Owls")) :Head (VP :t "hunt"))',
    "CoNLL-2003": "Owls NNS B-NP\nhunt VBP B-VP\nat IN B-PP\nnight NN B-NP\n. . O",
    "CoNLL-2012": "nw/a 0 0 Owls NNS (TOP(S(NP*) -\nnw/a 0 1 hunt VBP (VP*))) -\n" * 2,
    "NeGra": "#BOS 1\nOwls\tNN\t--\tSB\t500\nhunt\tVV\t--\tHD\t500\n#EOS 1",
    "CoreNLP": f"Sentence #1 (2 tokens):\n[Text=Owls Tag=NNS]\n[Text=hunt Tag=VBP]\n{TREE}",
    "dependencies": "nsubj(hunt-2, Owls-1)\nroot(ROOT-0, hunt-2)",
    "named trees": f"s1\t{TREE}\ns2\t{TREE}",
    "tabs": "1\tOwls hunt.\n2\tTea is hot.",
    "commas": '1,5,"Great, really"\n2,3,Bad',
    "HTML": "<p>Owls hunt mice in the barn at night.</p>",
    "subtitles": "1\n00:01,000 --> 00:02,000\nOwls hunt\n\n2\n00:03,000 --> 00:04,000\nmice",
    "LaTeX": "\\section{Owls}\n\\begin{quote}\nOwls hunt.\n\\end{quote}",
}


@pytest.mark.parametrize("kind", NOT_PROSE)
@pytest.mark.parametrize("times", [2, 5])
def test_notation_is_refused(kind, times):
    with pytest.raises(NpcError, match="--from text"):
        require_prose("a", NOT_PROSE[kind].split("\n") * times)


def test_one_tagged_line_is_refused_and_so_is_a_quarter_of_a_file():
    tagged, prose = ["The|DT bus|NN"], ["Owls hunt."]
    for lines in (tagged, prose * 9 + tagged * 3):
        with pytest.raises(NpcError, match=r"has 'The\|DT"):
            require_prose("a", lines)
    require_prose("a", prose * 3 + tagged)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line",
    [
        "See https://example.org/a?b=1&c=2 or www.example.org/x=y",
        "@sam great game #proud :D <3",
        "The effect was small (n=20, p=0.04) in both of the groups.",
        "Dear {name}, your {item} is here.",
        "Use TCP/IP and/or UDP, e.g. for A/B tests.",
        "JOHN:\tWe met at NASA.",
        "我们学习中文,也学习英文。",
        "He said -LRB- twice -RRB- , `` no '' .",
    ],
)
def test_prose_with_a_few_marks_is_prose(line):
    assert require_prose("a", [line] * 5) is None


@pytest.mark.parametrize("command", ["parse", "search NP", "draw"])
def test_every_command_that_reads_text_asks(cli, no_pipeline, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("The|DT bus|NN\n" * 3)
    code, out, err = cli(*command.split(), "a.txt")
    assert (code, out) == (1, "") and "line 1 has 'The|DT bus|NN'" in err


def test_naming_the_format_overrules_the_test(cli, loaded):
    code, out, err = cli("parse", "--from", "text", "--lines", stdin="a|B c|D\n" * 3)
    assert (code, len(out.splitlines())) == (0, 3) and "prose" not in err

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

LEFT = "(TOP (S (NP (A a) (B b)) (C c)))"
RIGHT = "(TOP (S (A a) (VP (B b) (C c))))"
SHORT = "(TOP (FRAG (A <b>) (B &) (C 北京)))"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, tree in {"one": LEFT, "two": RIGHT, "three": RIGHT}.items():
        Path(f"{name}.trees").write_text(f"{SHORT}\n{tree}\n", encoding="utf-8")


def figures(page):
    """Each figure's caption, and its marked phrases or the text in place of its picture."""
    found = []
    for markup in re.findall("<figure>.*?</figure>", page):
        figure = ElementTree.fromstring(markup)
        marked = [t.text for t in figure.findall(".//{*}text") if re.search(r"[* ]", t.text)]
        found.append((figure.findtext("figcaption"), figure.findtext("pre") or marked))
    return found


def test_members_stand_beside_their_vote_with_differences_marked(cli):
    result = cli("draw", "one.trees", "b=two.trees", "three.trees", "--differing", "--to", "html")
    assert "Sentence 1" not in result.out
    assert figures(result.out) == [
        ("one", ["NP*"]),
        ("b", ["VP*"]),
        ("three", ["VP*"]),
        ("vote", ["VP* 0.67"]),
    ]


def test_text_sets_short_trees_side_by_side(cli):
    lines = cli("draw", "one.trees", "two.trees", "--sentences", "2", "--unsure-below", "0").out
    rows = [line.split() for line in lines.splitlines()]
    assert rows[:3] == [["Sentence", "2"], [], ["one", "two", "vote"]]
    assert rows[-1] == ["a", "b", "c"] * 3
    assert "0.50" not in lines


def test_a_given_combination_replaces_the_vote(cli):
    arguments = ("two.trees", "three.trees", "--combined", "one.trees", "--sentences", "2")
    assert figures(cli("draw", *arguments, "--to", "html").out)[-1] == ("one (combined)", ["NP*"])


def test_where_punctuation_hangs_is_no_disagreement(cli):
    Path("in.trees").write_text("(S (NP (A a) (, ,)) (B b))")
    Path("out.trees").write_text("(S (NP (A a)) (, ,) (B b))")
    result = cli("draw", "in.trees", "out.trees", "--differing")
    assert "no sentence whose trees differ" in result.err


def test_a_failed_member_is_shown_as_such(cli):
    result = cli("draw", "one.trees", "x=-", "--differing", "--to", "html", stdin=f"{SHORT}\n(())")
    assert figures(result.out) == [("one", []), ("x", "no parse"), ("vote", [])]


@pytest.mark.parametrize("name", ["out.svg", "out.html"])
def test_the_suffix_chooses_the_format_and_words_stay_text(cli, name):
    assert cli("draw", "one.trees", "-o", name) == (0, "", "")
    written = Path(name).read_text(encoding="utf-8")
    assert "<b>" not in written
    picture = ElementTree.fromstring(re.search("<svg.*?</svg>", written)[0])
    assert {"<b>", "&", "北京"} <= set(picture.itertext())


@pytest.mark.parametrize("to", ["text", "svg", "html", "forest"])
def test_a_tree_too_deep_to_draw_is_shown_as_brackets_and_the_rest_are_kept(cli, to):
    deep = "(S (T w) " * 3000 + ")" * 3000
    result = cli("draw", "--to", to, stdin=f"{LEFT}\n{deep}\n{RIGHT}\n")
    assert result.code == 0
    assert "Sentence 2 is shown as brackets" in result.err
    assert "(TOP (S (T w) (S (T w)" in result.out
    assert "VP" in result.out.partition("Sentence 3")[2]


def test_the_limit_is_announced(cli):
    result = cli("draw", "one.trees", "--limit", "1")
    assert "Sentence 2" not in result.out
    assert "Only the first 1" in result.err
    assert cli("draw", "one.trees", "--limit", "2").err == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("one.trees", "--sentences", "3-2"), "not a list of numbers"),
        (("one.trees", "--sentences", "0"), "not a list of numbers"),
        (("one.trees", "--sentences", "9"), "no sentence numbered 9"),
        (
            ("one.trees", "-o", "tree.pdf"),
            "does not write .pdf files. End the name in one of .txt, .svg",
        ),
        (("one.trees", "--model", "any"), "is a tree already"),
        (("one.trees", "docs.spacy"), "give one file"),
        (("one.trees", "--pretrained", "fast"), "Leave out --pretrained"),
        (("one.trees", "two.trees", "--keep-traces"), "Give one file"),
        (("absent.trees",), "no such file"),
        ((), "standard input: no sentence"),
    ],
)
def test_bad_input_is_named(cli, arguments, message):
    result = cli("draw", *arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_docs_are_drawn_with_their_members(cli):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    from spacy_npc.doc.building import doc_from_trees
    from spacy_npc.trees.reading import parse_tree

    combined, alone = (doc_from_trees(Vocab(), [parse_tree(LEFT)]) for _ in range(2))
    combined._.parses = {"left": [LEFT], "right": [RIGHT]}
    alone._.parses = {"left": [LEFT]}
    DocBin(store_user_data=True, docs=[combined, alone]).to_disk("docs.spacy")
    assert figures(cli("draw", "docs.spacy", "--to", "html").out) == [(None, [])] * 2
    assert figures(cli("draw", "docs.spacy", "--members", "--to", "html").out) == [
        ("left", ["NP*"]),
        ("right", ["VP*"]),
        ("combined", ["NP*"]),
        (None, []),
    ]


def test_parsed_text_gives_one_tree_without_marks(cli, loaded):
    svg = cli("draw", "--to", "svg", stdin="Time flies like an arrow , or so so .").out
    shown = list(ElementTree.fromstring(svg).itertext())
    assert shown.count("TOP") == 1
    assert not any(re.search(r"[* ]", text) for text in shown)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), "TOP S VP VB Go"),
        (("--no-root",), "S VP VB Go"),
        (("--no-root", "--no-tags"), "S VP Go"),
        (("--keep-function-tags",), "TOP S-IMP VP VB Go"),
        (("--keep-traces",), "TOP S NP VP -NONE- VB * Go"),
        (("--keep-traces", "--keep-function-tags", "--no-tags"), "TOP S-IMP NP-SBJ-1 VP * Go"),
    ],
)
def test_what_is_shown(cli, options, expected):
    result = cli("draw", *options, stdin="( (S-IMP (NP-SBJ-1 (-NONE- *)) (VP (VB Go))))")
    assert re.findall(r"[-*A-Za-z0-9]+", result.out)[2:] == expected.split()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("t.tex", "\\begin{forest} [{S} [{NP} [{the}] [{cat}]] [{VP} [{sat}]]] \\end{forest}"),
        ("t.qtree.tex", "\\Tree [.{S} [.{NP} {the} {cat} ] [.{VP} {sat} ] ]"),
        ("t.qtree", "\\usepackage{tikz-qtree}"),
    ],
)
def test_textbook_brackets_become_latex(cli, name, expected):
    assert cli("draw", "--no-root", "-o", name, stdin="[S [NP the cat] [VP sat]]") == (0, "", "")
    assert expected in " ".join(Path(name).read_text().split())


def test_text_is_parsed_and_drawn(cli, loaded):
    result = cli("draw", "--sentences", "2", stdin="The assets are sold. Prices fell.")
    lines = result.out.splitlines()
    assert lines[0] == "Sentence 2"
    assert lines[-1].split()[-3:] == ["Prices", "fell", "."]

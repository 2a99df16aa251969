import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import parse_tree, read_trees, scan_trees
from spacy_npc.trees.tree import format_tree, is_well_formed
from tests.strategies import trees

BARE = "(S (NP (NNS Owls)) (VP (VBP hunt)))"
CLEAN = f"(TOP {BARE})"
INDENTED = "( (S\n    (NP-SBJ (NNS Owls) )\n    (VP (VBP hunt) )))\n"


def sound_trees(text, errors):
    return [str(clean(each.tree)) for each in scan_trees(text, on_broken=errors.append)]


@pytest.fixture
def read(tmp_path):
    def lines_of(data, **options):
        path = tmp_path / "a.mrg"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return [format_tree(tree) for tree in read_trees(path, **options)]

    return lines_of


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        CLEAN,
        INDENTED,
        f"({BARE})",
        f"(ROOT {BARE})",
        f"(S1 {BARE})",
        f"(ROOT ( {BARE}))",
        f"( {BARE}\n  (ID owls,1.2))",
        "(S(NP(NNS Owls))(VP(VBP hunt)))",
        "(S (NP (NNS\n Owls))\n(VP (VBP\thunt)))",
        "(ROOT\n(S (NP (NNS Owls))\n(VP (VBP hunt))))",
    ],
)
@pytest.mark.parametrize("between", ["\n", "\n\n", " "])
def test_every_layout_and_root_gives_one_form(read, text, between):
    assert read(text + between + text) == [CLEAN, CLEAN]


def test_several_children_of_the_root_stay(read):
    assert read("( (NP (NN a)) (, ,) (NP (NN b)))") == ["(TOP (NP (NN a)) (, ,) (NP (NN b)))"]


@pytest.mark.parametrize(
    "data",
    [
        INDENTED.encode("utf-8-sig"),
        INDENTED.replace("\n", "\r\n").encode(),
        f"# a header (with brackets)\n;; another\n*x* Copyright (C) *x*\n\n{INDENTED}",
        INDENTED.replace("    ", "\xa0" * 4),
        INDENTED.replace(" ", "\xa0"),
    ],
    ids=["bom", "crlf", "comments", "no-break-indent", "no-break-everywhere"],
)
def test_the_way_a_file_was_saved_does_not_matter(read, data):
    assert read(data) == [CLEAN]


def test_chinese_treebank_markup(read):
    text = (
        "<DOC>\n<DOCID>X.01 (a)</DOCID>\n<HEADER>\n<DATE>1997-01-02</DATE>\n</HEADER>\n<S ID=1>\n"
        "( (IP-HLN (NP-SBJ (PN 我们))\n\t(VP (VV 学习))) )\n</S>\n<S ID=2>( (NP (NN 中文)) )</S>\n"
        "</DOC>\n"
    )
    assert read(text) == [
        "(TOP (IP (NP (PN 我们)) (VP (VV 学习))))",
        "(TOP (NP (NN 中文)))",
    ]


@pytest.mark.parametrize("space", ["\xa0", "\u2009", "\u3000"])
def test_a_unicode_space_stays_inside_its_token(space):
    assert parse_tree(f"(NP (CD 5{space}000) (NN g))").words == (f"5{space}000", "g")


def test_markup_and_comment_marks_are_words_inside_a_tree():
    assert parse_tree("(X (SYM <b>) (CC &)\n(# #) (: ;))").words == ("<b>", "&", "#", ";")


def test_a_surplus_bracket_between_trees_is_a_warning(read):
    with pytest.warns(NpcWarning, match=r"a\.mrg, line 2: a surplus"):
        assert read(f"{CLEAN}\n{CLEAN})\n{CLEAN}") == [CLEAN] * 3


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"{CLEAN}\n{CLEAN[:-1]}\n{CLEAN}\n", 2),
        (f"{BARE}\n{BARE[:-1]}\n{BARE}\n", 2),
        (f"{CLEAN}\n{CLEAN}\n{CLEAN[:-2]}", 3),
        (f"{INDENTED}{INDENTED[:-2]}\n{INDENTED}", 4),
    ],
)
def test_an_unclosed_tree_is_an_error_or_is_skipped(read, text, line):
    with pytest.raises(NpcError, match=rf"a\.mrg, line {line}: .*never closed"):
        read(text)
    errors = []
    assert sound_trees(text, errors) == [CLEAN, CLEAN]
    assert len(errors) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{CLEAN}\nOwls hunt.\n", "line 2: expected a tree.*'Owls hunt.'"),
        ("(NP\n (NN (Cats)))", r"line 2: '\(Cats\)' is not a tag with a word"),
        ("(NP (NN a) (NN (USA)))", r"'\(USA\)' is not a tag with a word"),
        ("(NP (PU () (NN a) (PU )))", r"'\(\)' is not a tag with a word"),
        ("(S (VP (WP 0=What) (VB 3=eat)) (MD 1=will) (PRP 2=you))", "line 1: .*discontinuous"),
        ("(NP (NN a)) # #) (NN b))", "expected a tree"),
        ("<S ID=1>\nNP (NN a) (NN b))", "line 2: expected a tree"),
        ("(S\n (NP the owls))", "line 2: the word 'the' has no tag"),
    ],
)
def test_what_is_not_a_tree_is_named(read, text, message):
    with pytest.raises(NpcError, match=message):
        read(text)


def test_trees_without_words_are_left_out(read):
    assert read("(())\n( (S (-NONE- *)))\n(TOP )\n(TOP (SYM *))") == ["(TOP (SYM *))"]


def test_scanning_keeps_roots_and_gives_lines():
    first, second = scan_trees(f"\n{INDENTED}{CLEAN}")
    assert (first.line, first.last_line, second.line) == (2, 4, 5)
    assert [label for label, _, _ in first.tree.brackets] == ["", "S", "NP-SBJ", "VP"]


def test_parse_tree_wants_exactly_one():
    with pytest.raises(NpcError, match="holds 2 trees"):
        parse_tree(CLEAN + CLEAN)


def test_a_very_deep_tree_reads_and_prints():
    text = "(TOP " + "(S (NN a) " * 3000 + "(NN z)" + ")" * 3001
    assert format_tree(parse_tree(text)) == text


def test_the_unbalanced_masc_file_is_read_with_its_lines_named(shared):
    with pytest.warns(NpcWarning) as caught:
        trees = read_trees(shared / "treebanks/masc/enron-thread-159550.mrg")
    assert "enron-thread-159550.mrg, line 349" in str(caught[0].message)
    assert len(trees) > 20


PIECES = [b"(", b")", b" ", b"\n", b"S", b"(N a)", b"\xff\xfe", b"\x1f\x8b", b"\0", b"#", b"<S>"]


@pytest.mark.filterwarnings("ignore::spacy_npc.NpcWarning")
@settings(max_examples=400)
@given(st.binary() | st.lists(st.sampled_from(PIECES) | st.binary(max_size=2)).map(b"".join))
def test_arbitrary_bytes_give_trees_or_our_own_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "arbitrary.mrg"
    path.write_bytes(data)
    try:
        assert all(tree.words and is_well_formed(tree) for tree in read_trees(path))
    except NpcError as error:
        assert "arbitrary.mrg" in str(error)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("spacy_npc.files.MAX_FILE_SIZE", 500)
    assert len(read(f"{BARE}\n" * 13)) == 13
    with pytest.raises(NpcError, match=r"a\.mrg is over 500 characters.*Split"):
        read(f"{BARE}\n" * 14)


def test_round_brackets_that_were_not_escaped_are_read():
    tree = parse_tree("(NP (NN rain) (-LRB- () (JJ light) (-RRB- )))")
    assert tree.words == ("rain", "(", "light", ")")


@pytest.mark.parametrize("node", ["(HYPH )", "(HYPH \xa0)"])
def test_a_tag_without_its_word_is_named(read, node):
    with pytest.warns(NpcWarning, match=r"a\.mrg, line 2: '\(HYPH \)' has no word"):
        assert read(f"(NP (NN a)\n {node} (NN b))") == ["(TOP (NP (NN a) (NN b)))"]


def test_corpus_search_comments_are_passed_over(read):
    assert read(f"/*\nquery: (NP* iDoms N)\n*/\n/~*\nOwls hunt.\n*~/\n{CLEAN} ; a note") == [CLEAN]


def test_reading_goes_on_among_indented_trees():
    errors = []
    assert sound_trees(f"  (S (NP a b)\n    (VB c))\n  {BARE}", errors) == [CLEAN]
    assert "lines 1 to 2" in str(errors[0])


DAMAGE = [
    "",
    "(",
    ")",
    "()",
    "( ",
    " )",
    "\n",
    "\n(",
    " ",
    "\xa0",
    "#",
    ";",
    "<S>",
    "(X ",
    "-LRB- (",
]


@settings(max_examples=500)
@given(st.lists(trees(max_words=4), min_size=1, max_size=3), st.data())
def test_each_word_of_damaged_text_is_kept_or_its_line_is_reported(sound, data):
    """Or it has become a label or a comment, which no reader could tell."""
    numbers = iter(range(100))
    text = re.sub(r"w\d", lambda _: f"w{next(numbers):02}", "\n".join(map(format_tree, sound)))
    pieces = re.split(r"([() \n])", text)
    for _ in range(data.draw(st.integers(1, 3))):
        pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(st.sampled_from(DAMAGE))
    text, reports = "".join(pieces), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = [each.tree for each in scan_trees(text, on_broken=reports.append)]
    assert all(map(is_well_formed, found))
    reported = set()
    for message in map(str, [*reports, *(each.message for each in caught)]):
        first, last = re.search(r"lines (\d+) to (\d+)|$", message).groups()
        reported.add(int(re.search(r"line (\d+)", message)[1]))
        reported.update(range(int(first), int(last) + 1) if first else ())
    kept = str([(tree.words, tree.tags, tree.brackets) for tree in found])
    for number, line in enumerate(text.split("\n"), 1):
        if number not in reported and not line.lstrip().startswith(("#", ";")):
            assert [word for word in re.findall(r"w\d\d", line) if word not in kept] == []

import pytest

from spacy_npc.formats import Kind, identify
from tests.samples import CONLLU, CORENLP_XML, NOT_READ, TREE


def kind_of(text, name="a.txt", **how):
    kind, lines = identify(name, iter(text.split("\n")), **how)
    assert "\n".join(lines) == text
    return kind


@pytest.mark.parametrize("name", ["a.txt", "a.trees", "a.out", "-"])
@pytest.mark.parametrize("expects_trees", [False, True])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Kind.NBEST, NOT_READ["NBEST"][0]),
        (Kind.CONLLU, CONLLU),
        (Kind.CORENLP_XML, CORENLP_XML),
        (Kind.NBEST, f"-12.5\t{TREE}\n-13.25\t{TREE}\n"),
        (Kind.JSONL, '{"body": "Owls hunt."}\n'),
        (Kind.TREES, f"# sent_id = 1\n{TREE}\n"),
        (Kind.TREES, f"<DOC>\n<S ID=1>\n( {TREE})\n</S>\n"),
        (Kind.TREES, f"(())\n{TREE}\n"),
    ],
)
def test_the_opening_decides_where_the_name_does_not(kind, text, name, expects_trees):
    assert kind_of(text, name, expects_trees=expects_trees) is kind


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Kind.MARKUP, NOT_READ["HTML"][0]),
        (Kind.MARKUP, NOT_READ["XML"][0]),
        (Kind.MARKUP, "<doc>\n<s>Owls hunt.</s>\n</doc>"),
        (Kind.MARKUP, "<!-- saved -->\n<html><body>\na\nb\nc\nd\n</body></html>"),
        (Kind.MARKUP, '<TEI xmlns="x">\n<text>\na\nb\nc\nd\n</text>'),
    ],
)
def test_markup_is_known_without_a_name(kind, text):
    assert kind_of(text) is kind


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Yes, please\nNo, thanks\nWell, maybe",
        "Dear Sam,\nthanks,\nMia",
        "Pictures, words\nand music were all that she had.",
        "text\nmore text",
        "# A heading\n\n(A note) comes first.",
        "(He (sic) left.)",
        "(((hugs))) to you",
        "[Music]\nHello.",
        '["Taps" plays]\nHello.',
        "From: Sam\nSubject: Owls\n\nThey hunt.",
        "{name} has left.",
        "<john> hi\n<mary> hello",
        "<3 you",
        pytest.param("<? \n\n" * 100, id="once took for ever"),
        "1.\tOpen the box\n2.\tRemove the cable\n3.\tGo",
        "\tOwls hunt.\n\tTea is hot.\n\tGo.",
        "1\nOwls hunt.\n2\nTea is hot.",
        "1,000 came\n2,000 left\n3,000 stayed",
        "TCP/IP I/O A/B N/A are terms.",
        "It cost 1,000 dollars\nor 2,000 at most",
    ],
)
@pytest.mark.filterwarnings("error")
def test_prose_is_prose(text):
    assert kind_of(text) is Kind.TEXT


def test_tokens_may_stand_between_tabs():
    assert kind_of("Owls\thunt\nTea\tcools\nGo\tnow", by_line=True) is Kind.TEXT


@pytest.mark.parametrize(
    ("lines", "how"),
    [
        (["a,b"], {"by_line": True}),
        (['{"text": "Go"}'], {}),
        ([TREE], {}),
        (["Go,", "now", ""], {}),
    ],
)
def test_a_pipe_is_not_read_past_its_first_record(lines, how):
    def pipe():
        yield from lines
        pytest.fail("the writer is waiting")

    assert next(identify("-", pipe(), **how)[1]) == lines[0]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.CSV.gz", Kind.TABLE),
        ("a.jsonl.xz", Kind.JSONL),
        ("a.tar.bz2", Kind.ARCHIVE),
        ("a.cha", Kind.CHAT),
    ],
)
def test_the_suffix_decides(name, kind):
    assert kind_of(TREE, name) is kind

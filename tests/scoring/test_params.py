import pytest

from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.scoring.evalb import Params, read_params


@pytest.fixture
def read(tmp_path):
    def params_of(text):
        (tmp_path / "a.prm").write_text(text)
        return read_params(tmp_path / "a.prm")

    return params_of


def test_every_keyword(read):
    text = (
        "## header\nDEBUG 1\nMAX_ERROR 3\nCUTOFF_LEN\t25\nLABELED 0   \n\nDELETE_LABEL TOP\n"
        "DELETE_LABEL #\nDELETE_LABEL_FOR_LENGTH -NONE-\nQUOTE_LABEL POS\nEQ_LABEL A B\n"
        "EQ_WORD  -LRB- [\n"
    )
    pairs = {("A", "B"), ("B", "A")}, {("(", "["), ("[", "(")}
    assert read(text) == Params(1, 3, 25, 0, {"TOP", "#"}, {"-NONE-"}, {"POS"}, *pairs)


def test_an_empty_file_gives_the_defaults_with_a_warning(read):
    with pytest.warns(NpcWarning, match="sets nothing"):
        assert read("") == Params()


def test_an_unknown_keyword_is_a_warning(read):
    with pytest.warns(NpcWarning, match="line 2: 'DISC_ONLY'"):
        assert read("LABELED 0\nDISC_ONLY 1\n") == Params(labeled=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MAX_ERROR many", "line 1: MAX_ERROR has no number"),
        ("\nEQ_LABEL A", "line 2: EQ_LABEL has 1 values"),
        ("DELETE_LABEL", "DELETE_LABEL has 0 values"),
        ("(TOP (NN tree))", "not an EVALB keyword. Give --params"),
    ],
)
def test_bad_lines_are_located(read, text, message):
    with pytest.raises(NpcError, match=message):
        read(text)

import struct

import pytest

from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.render import drawing as png
from spacy_npc.render.drawing import Picture, to_picture
from spacy_npc.trees.tree import Tree


@pytest.fixture
def fonts():
    if png._painted("x") == png._painted(""):
        pytest.skip("needs a font")


def test_a_png_is_three_times_the_picture_and_shows_the_words(fonts):
    picture = to_picture(Tree.flat(["ab"]))
    image = png.to_png(picture)
    assert image.startswith(b"\x89PNG")
    assert struct.unpack(">II", image[16:24]) == (3 * picture.width, 3 * picture.height)
    assert image != png.to_png(to_picture(Tree.flat(["ba"])))


def test_the_suffix_chooses_it(fonts, cli, tmp_path):
    assert cli("draw", "-o", tmp_path / "t.PNG", stdin="(S (NN <&>))") == (0, "", "")
    assert (tmp_path / "t.PNG").read_bytes().startswith(b"\x89PNG")


def test_a_character_that_no_font_has_is_named(fonts):
    with pytest.warns(NpcWarning, match="No installed font has"):
        png.to_png(to_picture(Tree.flat(["\U0004aaaa"])))


def test_a_machine_without_fonts_gets_an_error_and_no_blank_picture(monkeypatch):
    monkeypatch.setattr(png, "_painted", lambda _: b"blank")
    with pytest.raises(NpcError, match="needs a font"):
        png.to_png(to_picture(Tree.flat(["a"])))


def test_too_many_pixels_are_refused():
    with pytest.raises(NpcError, match="Draw fewer sentences"):
        png.to_png(Picture("", 10_000, 10_000))

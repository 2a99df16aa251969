from spacy_npc.render.pages import Table


def test_columns_line_up_with_wide_characters():
    table = Table("Title", ["Label", "N"], [["名词", "1"], ["NP", "200"]], "A note.")
    assert table.text() == "Title\n  Label    N\n  名词     1\n  NP     200\n  A note.\n"


def test_cells_stay_text():
    table = Table("<i>", ["&"], [["<b>\x1b"]])
    assert '<td class="name">&lt;b&gt;\ufffd</td>' in table.html()
    assert "<i>" not in table.html()
    assert "\x1b" not in table.text()

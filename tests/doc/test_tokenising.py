from spacy_npc.doc.tokenising import tokenise
from tests.helpers import BLANK


def test_a_long_run_is_one_token_and_the_text_is_kept():
    run = "=" * 20_000
    text = f"{run}\nOwls hunt. {run}  {run} Go!"
    doc = tokenise(BLANK, text)
    assert doc.text == text
    assert [t.text for t in doc if not t.is_space] == [
        run,
        "Owls",
        "hunt",
        ".",
        run,
        run,
        "Go",
        "!",
    ]


def test_a_shorter_run_of_marks_is_one_token_too():
    doc = tokenise(BLANK, f"Go!!! {'=' * 40} Title{'*' * 33}")
    assert [token.text for token in doc] == ["Go", "!", "!", "!", "=" * 40, f"Title{'*' * 33}"]

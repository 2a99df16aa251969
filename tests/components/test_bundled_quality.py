"""What each bundled model scores. New weights must reach these figures."""

import re
from pathlib import Path

import pytest

from spacy_npc.bundled import PARSERS
from spacy_npc.doc.building import doc_from_words
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.reading import read_trees
from tests.helpers import bundled_pipeline as pipeline
from tests.helpers import printed

OWN_SENTENCES = Path(__file__).parent / "fixtures/plain-sentences.txt"
OWLS = "(TOP (S (NP (DT The) (NNS owls)) (VP (VBP hunt) (NP (NNS mice))) (. .)))"


def unmarked(line):
    """The text, and its phrases as labels with their characters."""
    text, phrases, opened = "", set(), []
    for piece in re.split(r"(\[[A-Z]+ |\])", line):
        if piece.startswith("["):
            opened.append((piece[1:-1], len(text)))
        elif piece == "]":
            phrases.add((*opened.pop(), len(text.rstrip(".?!"))))
        else:
            text += piece
    return text, phrases


def misread(name, file):
    lines = [line for line in file.read_text().splitlines() if line and line[0] != "#"]
    wrong = []
    for text, phrases in map(unmarked, lines):
        roots = pipeline(name)(text)._.parse
        found = {
            (node.label, node.span.start_char, len(text[: node.span.end_char].rstrip(".?!")))
            for node in roots[0].walk()
        }
        if len(roots) > 1 or phrases - found:
            wrong += printed(roots)
    return wrong


@pytest.mark.parametrize("name", PARSERS)
def test_plain_sentences(name):
    assert misread(name, OWN_SENTENCES) == []


@pytest.mark.parametrize("name", PARSERS)
def test_the_owls_hunt_mice(name):
    assert printed(pipeline(name)("The owls hunt mice.")._.parse) == [OWLS]


def assert_reaches(nlp, golds, f1, exact):
    docs = nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds)
    counts = score_trees(golds, (doc._.parse.analyses[0].best for doc in docs))
    # Another processor's rounding can turn a near tie.
    assert counts.f1 >= f1 - 0.2 and counts.exact_match >= exact - 1


@pytest.mark.parametrize(
    ("name", "f1", "exact"),
    [("fast", 85.0, 24.8), ("balanced", 86.4, 24.8), ("accurate", 87.6, 26.8)],
)
def test_the_scores_on_a_quarter_of_mctb_dev(shared, name, f1, exact):
    golds = read_trees(shared / "treebanks/mctb-en/dev.trees")[::4]
    assert_reaches(pipeline(name), golds, f1, exact)


def test_the_plain_sentences_are_kept_out_of_the_bundled_models_text():
    excluded = (Path(__file__).parents[2] / "assets/check-sentences.txt").read_text().splitlines()
    assert {unmarked(line)[0] for line in OWN_SENTENCES.read_text().splitlines()[1:]} <= {*excluded}

"""The bundled English models give whole phrases, in the Penn Treebank's conventions."""

import pytest

from spacy_npc.bundled import PARSERS
from tests.helpers import bundled_pipeline

pytestmark = pytest.mark.parametrize("name", PARSERS)

# A text, a Tregex pattern, and the texts of all its matches.
SHAPES = {
    "citation": ("Smith (1984) argued this.", "NP < PRN > S", ["Smith (1984)"]),
    "aside": (
        "She bought a laptop (a used one) for $450.",
        "NP < PRN > VP",
        ["a laptop (a used one)"],
    ),
    "quoted word": ('They sell "organic" eggs.', "NP > VP", ['"organic" eggs']),
    "subject question": ("Who broke the window?", "VP > SQ", ["broke the window"]),
    "empty it": ("It is important to sleep well.", "NP", ["It"]),
    "adjective and PP": ("I'm worried about the exam.", "ADJP", ["worried about the exam"]),
    "adjective and clause": ("She is able to swim.", "ADJP", ["able to swim"]),
    "noun and clause": ("It was a chance to learn.", "NP", ["It", "a chance to learn"]),
    "amount": ("It costs $1,200.", "NP|QP", ["It", "$1,200"]),
    "hashtags": ("Our team won the final #proud #weekend", "NP > VP", ["the final"]),
    "link": ("See our new shop https://example.org/x", "NP > VP", ["our new shop"]),
    "command": ("Preheat oven to 350 degrees.", "VP < VB", ["Preheat oven to 350 degrees"]),
}


@pytest.mark.parametrize("case", SHAPES)
def test_the_shape_of_a_phrase(name, case):
    text, pattern, expected = SHAPES[case]
    parse = bundled_pipeline(name)(text)._.parse
    assert [node.span.text for node in parse.tregex(pattern)] == expected, parse


@pytest.mark.parametrize(
    "text",
    [
        'He called the plan "a disaster" and resigned.',
        'She admitted a "steep learning curve," and asked for more time.',
        "The site will be known as the “Riverside Legal Center.”",
    ],
)
def test_no_phrase_has_half_a_quotation(name, text):
    parse = bundled_pipeline(name)(text)._.parse
    texts = [span.text for span in parse.to_spans()]
    assert [each for each in texts if sum(map(each.count, '"“”')) == 1] == []


def test_the_tags(name):
    doc = bundled_pipeline(name)("He joined in 2019, which was late; we met at 10 a.m.")
    tags = {token.text: token.tag_ for token in doc}
    assert (tags["2019"], tags["which"], tags[";"]) == ("CD", "WDT", ":")
    assert tags["a.m."] in ("RB", "NN")

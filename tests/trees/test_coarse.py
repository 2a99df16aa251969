from pathlib import Path

import pytest
from spacy.parts_of_speech import IDS

from spacy_npc.trees import coarse
from spacy_npc.trees.reading import parse_tree


@pytest.mark.parametrize(
    ("lang", "tree", "expected"),
    [
        ("en", "(VP (VBZ has) (VP (VBN had) (NP (DT that))))", "AUX VERB PRON"),
        ("en", "(S (NP (EX There)) (VP (VBZ ’s) (NP (DT that) (NN cat))))", "PRON VERB DET NOUN"),
        ("en", "(PP-DIR (TO to) (S (VP (TO to) (VP (VB go)))))", "ADP PART VERB"),
        ("en", "(PP (IN after) (S (VBG eating) (PP (IN in))))", "SCONJ VERB ADP"),
        ("zh", "(IP (PN 我) (VP (VV 会) (VP (VV 来))) (PU 。))", "PRON AUX VERB PUNCT"),
        ("id", "(S (PRN Saya) (VP (TAME akan) (VBI tidur)) (PUN .))", "PRON AUX VERB PUNCT"),
        ("en", "(X (UNHEARD word))", ""),
        ("de", "(NP (NN Wort))", ""),
    ],
)
def test_coarse_tags(lang, tree, expected):
    found = coarse.coarse_tags(parse_tree(tree, keep_function_tags=True), lang)
    assert " ".join(found) == expected


@pytest.mark.parametrize("file", sorted(Path(coarse._FOLDER).iterdir()), ids=lambda file: file.stem)
def test_every_tag_ends_in_a_coarse_tag_that_spacy_knows(file):
    for rules in coarse._rules(file.stem).values():
        assert {rule.coarse for rule in rules} <= IDS.keys()
        assert rules[-1] == coarse._Rule(rules[-1].coarse)

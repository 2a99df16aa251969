from functools import cache

import pytest
import spacy
from spacy.tokens import Doc

from spacy_npc import NpcError
from spacy_npc.combiner.members import Member, make_ensembles
from spacy_npc.trees.reading import parse_tree

BLANK = spacy.blank("en")


def gold_doc(*texts):
    doc = Doc(BLANK.vocab, words=[word for text in texts for word in parse_tree(text).words])
    doc._.parse = texts
    return doc


def printed(trees):
    return [str(tree) for tree in trees]


def everything(doc):
    """All that is stored, to compare a Doc with its copy."""
    return doc._.parse.analyses, {name: trees.analyses for name, trees in doc._.parses.items()}


def assert_covers(doc):
    """One tree for each sentence with a word, whose leaves are exactly its words."""
    expected = [[token.i for token in sent if not token.text.isspace()] for sent in doc.sents]
    leaves = [[leaf.span.start for leaf in tree.leaves] for tree in doc._.parse]
    assert leaves == [tokens for tokens in expected if tokens]
    for tree, tokens in zip(doc._.parse, leaves):
        assert len(parse_tree(str(tree))) == len(tokens)


@cache
def bundled_pipeline(name, lang="en"):
    """A bundled parser under the combiner, loaded once. Do not change it."""
    nlp = spacy.blank(lang)
    combiner = nlp.add_pipe("npc_combiner", config={"pretrained": name})
    try:
        assert combiner.own_parser().labels
    except NpcError as error:
        if "cannot be downloaded" in str(error):
            pytest.skip(f"{lang} {name} needs its encoder from the Hugging Face Hub")
        raise
    return nlp


def combined_rows(combiner, rows):
    """A trained combiner's trees for rows that have the analyses of its own members."""
    roster = combiner.roster
    members = [roster.describe(Member(name)) for name in roster.trained_on]
    return combiner.combine(make_ensembles(rows, members))

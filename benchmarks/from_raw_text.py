"""F1 from raw text against F1 from gold tokens, with brackets matched by their characters.

Part of `run.py`. Treebanks have lost their spaces, so the text is rebuilt by the usual rules
of typing.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace

import spacy
from spacy.training import Example

from spacy_npc.components.evaluation import score_parses
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Tree

PARAGRAPH_SENTENCES = 5
NO_SPACE_BEFORE = re.compile(r"[.,;:!?)\]}%]+|n't|'(?:s|m|d|ll|re|ve)", re.IGNORECASE)
NO_SPACE_AFTER = re.compile(r"[(\[{$]")


def as_typed(tree: Tree) -> Tree:
    return replace(tree, words=tuple(plain_spelling(word) or word for word in tree.words))


def text_of(tree: Tree) -> str:
    text, glued = "", True
    for word, tag in zip(tree.words, tree.tags):
        joins = tag == "HYPH" or word == "/"
        clings = joins or tag in ("POS", "''") or NO_SPACE_BEFORE.fullmatch(word)
        text += word if glued or clings else f" {word}"
        # MASC tags many opening quotes as closing ones.
        glued = joins or tag == "``" or text == '"' or bool(NO_SPACE_AFTER.fullmatch(word))
    return text


def paragraphs_of(trees: Sequence[Tree]) -> list[list[Tree]]:
    """A sentence without a final stop, such as a heading, ends its paragraph."""
    paragraphs: list[list[Tree]] = [[]]
    for tree in trees:
        paragraphs[-1].append(tree)
        if len(paragraphs[-1]) == PARAGRAPH_SENTENCES or "." not in tree.tags[-2:]:
            paragraphs.append([])
    return list(filter(None, paragraphs))


def cell(nlp: spacy.Language, groups: Sequence[list[Tree]], *, gold_tokens: bool) -> str:
    inputs = (
        doc_from_words(nlp.vocab, [tree.words for tree in trees])
        if gold_tokens
        else " ".join(map(text_of, trees))
        for trees in groups
    )
    references = (doc_from_trees(nlp.vocab, trees) for trees in groups)
    scores = score_parses(map(Example, nlp.pipe(inputs), references))
    return f"{100 * scores['parse_f']:.2f}, {100 * scores['parse_exact']:.1f}"


def score_raw_text(arguments: argparse.Namespace) -> None:
    golds = list(map(as_typed, read_trees(arguments.everyday)))
    golds = golds[: len(golds) // arguments.every]
    sentences, paragraphs = [[gold] for gold in golds], paragraphs_of(golds)
    print(
        "| Everyday F1, exact | Gold tokens | Raw sentences | Raw paragraphs |\n|---|--:|--:|--:|"
    )
    for name in arguments.models:
        nlp = spacy.blank("en")
        nlp.add_pipe("npc_combiner", config={"pretrained": name})
        scores = [cell(nlp, sentences, gold_tokens=True)]
        scores += [cell(nlp, groups, gold_tokens=False) for groups in (sentences, paragraphs)]
        print(f"| `{name}` | {' | '.join(scores)} |", flush=True)

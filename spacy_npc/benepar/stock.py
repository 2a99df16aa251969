"""The stock `benepar` component as a member.

It leaves an object in `doc.user_data` that cannot be saved. We copy the trees out, and put plain
lists in the object's place, from which benepar's own extensions go on answering.
"""

import sys
from bisect import bisect_left
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_npc.benepar.compat import EXTENSIONS_MODULE, replace_lambda_getters
from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence, sentences_of
from spacy_npc.doc.storage import warn_of_gaps
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.cleaning import ROOT_LABELS
from spacy_npc.trees.tree import UNKNOWN_TAG, Bracket, Tree, is_well_formed

FACTORY = "benepar"
_EXTENSION = "_constituent_data"
_KEY: Any = ("._.", _EXTENSION, None, None)
_ARRAYS = ("starts", "ends", "labels", "loc_to_constituent")


def keep_benepar_data_plain() -> None:
    """Make benepar store its trees on a Doc as plain lists, if it has been imported."""
    if EXTENSIONS_MODULE in sys.modules:
        Doc.set_extension(_EXTENSION, getter=_get_data, setter=_set_data, force=True)
        replace_lambda_getters()


def _get_data(doc: Doc) -> Any:
    data = doc.user_data.get(_KEY)
    if data is None:
        return sys.modules[EXTENSIONS_MODULE].NOT_PARSED_SENTINEL
    return SimpleNamespace(**data) if isinstance(data, dict) else data


def _set_data(doc: Doc, data: Any) -> None:
    arrays = {name: [int(value) for value in getattr(data, name)] for name in _ARRAYS}
    doc.user_data[_KEY] = {**arrays, "label_vocab": data.label_vocab}


def has_trees(doc: Doc) -> bool:
    """Tell whether the stock component has parsed a Doc."""
    return _KEY in doc.user_data


def last_enabled(nlp: Language) -> str:
    """Name the stock component whose trees are on a Doc: each overwrites those before it."""
    names = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).factory == FACTORY]
    return names[-1] if names else FACTORY


def stock_analyses(doc: Doc, sentences: list[Sentence]) -> list[Analysis | None]:
    """Read the trees that the stock component left on the Doc."""
    data = _get_data(doc)
    by_start: dict[int, list[Bracket]] = defaultdict(list)
    for start, end, chain in zip(data.starts, data.ends, data.labels):
        labels = (label for label in data.label_vocab[chain] if label not in ROOT_LABELS)
        by_start[int(start)] += [(label, int(start), int(end)) for label in labels]
    return [_analysis(sentence, by_start) for sentence in sentences]


def adopt_stock_trees(doc: Doc, name: str) -> None:
    """Store the trees that the stock component left on the Doc as those of the member `name`."""
    keep_benepar_data_plain()
    sentences = sentences_of(doc)
    analyses = stock_analyses(doc, sentences)
    _set_data(doc, _get_data(doc))
    warn_of_gaps(name, [s for s, analysis in zip(sentences, analyses) if analysis is None])
    storage.write_member(doc, name, sentences, analyses)


def _analysis(sentence: Sentence, by_start: dict[int, list[Bracket]]) -> Analysis | None:
    """Build a sentence's analysis from benepar's brackets, without its leaves of whitespace."""
    tokens, whole = sentence.tokens, sentence.doc[sentence.tokens[0]].sent
    found = [bracket for token in whole for bracket in by_start.get(token.i, ())]
    if any(end > whole.end for _, _, end in found):
        return None
    moved = ((label, bisect_left(tokens, i), bisect_left(tokens, j)) for label, i, j in found)
    tags = tuple(sentence.doc[token].tag_ or UNKNOWN_TAG for token in tokens)
    tree = Tree(sentence.words, tags, tuple(each for each in moved if each[1] < each[2]))
    return Analysis.from_tree(tree) if is_well_formed(tree) else None

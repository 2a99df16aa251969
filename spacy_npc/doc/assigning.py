"""Take trees from users and their parsers, and check them against a Doc's tokens."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any

import nltk
import numpy as np
from spacy.tokens import Doc

from spacy_npc.combiner.voting import vote
from spacy_npc.doc import storage
from spacy_npc.doc.constituents import Constituent
from spacy_npc.doc.sentences import Sentence, fill_sentence_starts, sentences_of
from spacy_npc.doc.storage import warn_of_gaps
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.cleaning import clean
from spacy_npc.trees.reading import from_nltk, scan_trees
from spacy_npc.trees.spelling import plain_spelling, same_word
from spacy_npc.trees.tree import Bracket, Tree

_ONE_TREE = (str, nltk.Tree, Constituent)


def assign_parse(doc: Doc, value: Any) -> None:
    """Carry out `doc._.parse = value`. Anything that does not fit the Doc is an error."""
    items = [value] if isinstance(value, _ONE_TREE) else _as_list(value, "doc._.parse")
    trees = [tree for item in items for tree in _trees_in(item) if tree.words]
    analyses = [Analysis.from_tree(tree) for tree in trees]
    storage.write_parse(doc, _tile(doc, analyses), analyses)


def assign_member(doc: Doc, name: str, value: Any) -> None:
    """Carry out `doc._.parses[name] = value`. What does not fit is left out, with a warning."""
    if not isinstance(name, str):
        raise NpcError(f"doc._.parses is keyed by component name, not {name!r}. Use a string.")
    alone = isinstance(value, (*_ONE_TREE, Mapping))
    items = [value] if alone else _as_list(value, f"doc._.parses[{name!r}]")
    known = sentences_of(doc) if any(isinstance(item, Mapping) for item in items) else []
    offered: list[Analysis | None] = []
    faults = []
    for position, item in enumerate(items):
        try:
            offered += analyses_in(item, known[position] if position < len(known) else None)
        except NpcError as fault:
            offered.append(None)
            faults.append(str(fault))
    analyses: Sequence[Analysis | None] = [analysis for analysis in offered if analysis]
    try:
        sentences = _tile(doc, [analysis for analysis in analyses if analysis])
    except NpcError:
        sentences = sentences_of(doc)
        analyses = _match(sentences, offered)
    warn_of_gaps(name, [s for s, a in zip(sentences, analyses) if a is None], *faults[:1])
    storage.write_member(doc, name, sentences, analyses, adopt=not storage.is_parsed(doc))


def _as_list(value: Any, target: str) -> list[Any]:
    if not isinstance(value, Iterable):
        raise NpcError(f"{target} was given {value!r}. Give a list with a tree for each sentence.")
    return list(value)


def _trees_in(item: Any) -> list[Tree]:
    if isinstance(item, str):
        source = f"The tree {item[:40]!r}"
        return [clean(found.tree, keep_function_tags=True) for found in scan_trees(item, source)]
    if isinstance(item, Constituent):
        return [item._view.tree.subtree(item._node)]
    if isinstance(item, nltk.Tree):
        return [from_nltk(item)]
    raise NpcError(f"{item!r:.60} is not a tree. Give a bracket string or an nltk.Tree.")


def _one_tree(item: Any) -> Tree:
    trees = _trees_in(item)
    if len(trees) != 1:
        raise NpcError(f"{item!r:.60} holds {len(trees)} trees. Give one.")
    return trees[0]


def analyses_in(item: Any, sentence: Sentence | None) -> list[Analysis | None]:
    """Read what a member gave for one sentence, in any of the forms in `docs/combining.md`."""
    if item is None:
        return [None]
    if isinstance(item, Mapping):
        return [_from_span_probabilities(item, sentence)]
    if isinstance(item, Constituent) and item.parent is None:
        return [item._view.analysis]
    if isinstance(item, _ONE_TREE) or not isinstance(item, Iterable):
        return [Analysis.from_tree(tree) for tree in _trees_in(item)] or [None]
    return [_from_nbest(list(item))]


def _from_nbest(pairs: list[Any]) -> Analysis:
    if not pairs or not all(_is_scored(pair) for pair in pairs):
        raise NpcError(f"{pairs!r:.60} is not an n-best list. Give (tree, finite score) pairs.")
    trees = [_one_tree(tree) for tree, _ in pairs]
    scores = [float(score) for _, score in pairs]
    if any(_spellings(tree.words) != _spellings(trees[0].words) for tree in trees):
        raise NpcError("The trees of an n-best list differ in their words. Give one sentence's.")
    if min(scores) < 0 or not 0 < max(scores) <= 1:
        top = max(scores)
        scores = [math.exp(score - top) for score in scores]
    return Analysis.from_nbest(zip(trees, scores))


def _is_scored(pair: Any) -> bool:
    is_pair = isinstance(pair, (tuple, list)) and len(pair) == 2
    return is_pair and isinstance(pair[1], (Real, np.floating)) and math.isfinite(pair[1])


def _from_span_probabilities(item: Mapping[Any, Any], sentence: Sentence | None) -> Analysis:
    """Read `{(label, start, end): probability}`, or `{"tree": tree, "spans": such a dict}`."""
    if "tree" in item:
        tree = _one_tree(item["tree"])
        return Analysis.from_spans(tree, _checked_spans(item.get("spans", {}), len(tree)))
    if sentence is None:
        raise NpcError("There are more span tables than sentences. Give one for each sentence.")
    spans = _checked_spans(item.get("spans", item), len(sentence))
    bare = replace(Tree.flat(sentence.words), brackets=())
    return Analysis.from_spans(vote([Analysis.from_spans(bare, spans)], [1.0]), spans)


def _checked_spans(spans: Mapping[Any, Any], length: int) -> list[tuple[Bracket, float]]:
    checked = []
    for key, probability in spans.items():
        try:
            label, start, end = key
            fits = isinstance(label, str) and 0 <= start < end <= length and 0 <= probability <= 1
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise NpcError(
                f"{key!r}: {probability!r} is not a span probability. Give (label, start, end): a "
                f"number from 0 to 1, counting the sentence's {length} words from 0."
            )
        checked.append(((label, int(start), int(end)), float(probability)))
    return checked


def _tile(doc: Doc, analyses: Sequence[Analysis]) -> list[Sentence]:
    """Lay the trees end to end over the Doc, set its sentence starts, and return the sentences."""
    text = Sentence.of(doc, doc)
    words = [(rank, word) for rank, each in enumerate(analyses, 1) for word in each.words]
    for (rank, word), token, own in zip(words, text.tokens, text.words):
        if not same_word(word, own):
            raise NpcError(
                f"Tree {rank} has the word {word!r} where the Doc has {own!r} (token {token}). "
                "Make the Doc from the trees' words: Doc(nlp.vocab, words=[...])."
            )
    if len(words) != len(text):
        raise NpcError(
            f"The trees have {len(words)} words and the Doc has {len(text)}. Give a tree for "
            "each sentence, over all its tokens but whitespace."
        )
    edges = [0, *accumulate(map(len, analyses))]
    sentences = [text.part(start, end) for start, end in pairwise(edges)]
    starts = []
    for rank, sentence in enumerate(sentences, 1):
        first, last = sentence.tokens[0], sentence.tokens[-1]
        # A sentence may start at the whitespace before its first word.
        gap = doc[sentences[rank - 2].tokens[-1] + 1 if rank > 1 else 0 : first + 1]
        may_start = [token for token in gap if token.is_sent_start is not False]
        if not may_start or any(token.is_sent_start for token in doc[first + 1 : last + 1]):
            raise NpcError(
                f"Tree {rank}, {sentence.describe()}, is not one of the Doc's sentences. Give a "
                "tree for each sentence, or leave the sentence starts unset."
            )
        if not any(token.is_sent_start for token in gap):
            starts.append(may_start[-1].i)
    fill_sentence_starts(doc, starts)
    return sentences


def _match(
    sentences: Sequence[Sentence], offered: Sequence[Analysis | None]
) -> list[Analysis | None]:
    """Find each sentence's analysis: the one in its place if the words agree, or else any such."""
    by_words = {_spellings(analysis.words): analysis for analysis in offered if analysis}
    in_place = offered if len(offered) == len(sentences) else None
    matched = []
    for position, sentence in enumerate(sentences):
        words = _spellings(sentence.words)
        own = in_place[position] if in_place else None
        settled = in_place and (own is None or _spellings(own.words) == words)
        matched.append(own if settled else by_words.get(words))
    return matched


def _spellings(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(plain_spelling(word).replace("_", "") for word in words)

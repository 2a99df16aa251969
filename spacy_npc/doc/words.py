"""Merging a Doc's characters into words, for languages that are written without spaces."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise

from spacy.tokens import Doc, Token

from spacy_npc.errors import warn

# Given passages of units (see `units_of`), it tells whether each unit of each starts a word.
WordStarts = Callable[[list[list[str]]], Sequence[Sequence[bool]]]

# Real words are never this many single characters in a row.
_PLAINLY_CHARACTERS = 30

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏＡ-Ｚａ-ｚ"
# Accents, variation selectors, skin tones, and whatever follows an emoji's joiner.
_ATTACHED = "[\u0300-\u036f\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]|\u200d."
_ADDRESS = r"https?://[!-~]*[A-Za-z0-9/]|(?a:[\w.+-]{1,64}@)?(?a:[\w-]{1,64}\.){1,5}[a-z]{2,6}"
_UNIT = re.compile(rf"(?:{_ADDRESS}|[{_LETTERS}]+|[0-9０-９]+|.)(?:{_ATTACHED})*", re.DOTALL)


def units_of(text: str) -> list[str]:
    """Cut text into characters, keeping whole each address and each run of letters or digits."""
    return _UNIT.findall(text) or [text]


def merge_characters(docs: Sequence[Doc], word_starts: WordStarts) -> None:
    """Merge the tokens of each Doc that has one for each character, and leave the other Docs.

    No word crosses a space, a sentence start or the edge of an entity.
    """
    docs = [doc for doc in docs if _needs_merging(doc)]
    runs = [_runs(doc) for doc in docs]
    units = [[units_of(doc[slice(*run)].text) for run in each] for doc, each in zip(docs, runs)]
    predicted = word_starts([list(chain(*each)) for each in units])
    for doc, bounds, by_run, found in zip(docs, runs, units, predicted):
        is_start = iter(found)
        with doc.retokenize() as retokenizer:
            for (first, last), run in zip(bounds, by_run):
                places = accumulate(map(len, run[:-1]), initial=first)
                starts = [place for place in places if next(is_start) or place == first]
                for start, end in pairwise([*starts, last]):
                    if end - start > 1:
                        retokenizer.merge(doc[start:end])


def _needs_merging(doc: Doc) -> bool:
    # Longer entities may have been merged already, by spaCy's `merge_entities`.
    if not all(len(token) == 1 or token.is_space or token.ent_type for token in doc):
        return False
    is_tagged = doc.has_annotation("TAG") or doc.has_annotation("DEP")
    if is_tagged and any(end - start > _PLAINLY_CHARACTERS for start, end in _runs(doc)):
        warn(
            "An earlier component has tagged single characters, so they are parsed as if they "
            "were words. Put an npc_parser before it, to find the words first."
        )
    return not is_tagged


def _runs(doc: Doc) -> list[tuple[int, int]]:
    """Return the start and end of each run of one-character tokens that a word could span."""
    runs: list[tuple[int, int]] = []
    for token in doc:
        if len(token) == 1 and not token.is_space:
            goes_on = runs and runs[-1][1] == token.i and _may_join_previous(token)
            runs.append((runs.pop()[0] if goes_on else token.i, token.i + 1))
    return runs


def _may_join_previous(token: Token) -> bool:
    previous = token.nbor(-1)
    at_entity_edge = token.ent_iob_ == "B" or token.ent_type != previous.ent_type
    return not (previous.whitespace_ or token.is_sent_start or at_entity_edge)

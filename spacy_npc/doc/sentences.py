"""A Doc's sentences as parsers see them: words only, never whitespace."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token


@dataclass(frozen=True, slots=True)
class Sentence:
    """The words of one sentence, with their places in the Doc."""

    doc: Doc
    tokens: tuple[int, ...]  # each word's index in the Doc
    words: tuple[str, ...]

    @classmethod
    def of(cls, doc: Doc, tokens: Iterable[Token]) -> "Sentence":
        pairs = [(token.i, text) for token in tokens if not (text := token.text).isspace()]
        return cls(doc, tuple([i for i, _ in pairs]), tuple([text for _, text in pairs]))

    def __len__(self) -> int:
        return len(self.words)

    def part(self, start: int, end: int) -> "Sentence":
        return Sentence(self.doc, self.tokens[start:end], self.words[start:end])

    def without(self, places: Sequence[int]) -> "Sentence":
        if not places:
            return self
        return Sentence.of(
            self.doc, (self.doc[i] for at, i in enumerate(self.tokens) if at not in places)
        )

    def span(self, start: int = 0, end: int | None = None, label: str = "") -> Span:
        last = self.tokens[-1 if end is None else end - 1]
        return Span(self.doc, self.tokens[start], last + 1, label=label)

    @property
    def start_char(self) -> int:
        return self.doc[self.tokens[0]].idx

    @property
    def end_char(self) -> int:
        return self.doc[self.tokens[-1]].idx + len(self.words[-1])

    def describe(self) -> str:
        """Quote the opening words, for a message."""
        return repr(" ".join(self.words[:6])[:60] + (" ..." if len(self) > 6 else ""))


def starts_at_stops(doc: Doc) -> list[int]:
    """List the tokens at which spaCy's sentencizer starts a sentence."""
    return np.flatnonzero(Sentencizer().predict([doc])[0]).tolist()


def sentences_of(doc: Doc) -> list[Sentence]:
    """List the sentences that hold a word. spaCy's sentencizer fills any unset starts first."""
    if has_unset_starts(doc):
        fill_sentence_starts(doc, starts_at_stops(doc))
    sentences = (Sentence.of(doc, sent) for sent in doc.sents)
    return [sentence for sentence in sentences if sentence.words]


def find_sentences(
    doc: Doc, find_starts: Callable[[Doc], list[int]] = starts_at_stops
) -> tuple[list[Sentence], list[int]]:
    """List the sentences as `sentences_of` does, but leave the Doc as it is.

    Where it has unset starts, also return the tokens to give `fill_sentence_starts` later.
    """
    if not has_unset_starts(doc):
        return sentences_of(doc), []
    starts = [0, *(np.flatnonzero(_filled(doc, find_starts(doc))[1:] == 1) + 1).tolist()]
    sentences = (Sentence.of(doc, doc[start:end]) for start, end in pairwise([*starts, len(doc)]))
    return [sentence for sentence in sentences if sentence.words], starts


def fill_sentence_starts(doc: Doc, starts: Iterable[int]) -> None:
    """Start sentences at these tokens and no others, except where the Doc already says."""
    if has_unset_starts(doc):
        # Through an array, since each setting of `token.is_sent_start` scans the whole Doc.
        doc.from_array("SENT_START", _filled(doc, starts).astype(np.uint64))


def _filled(doc: Doc, starts: Iterable[int]) -> Any:
    given = doc.to_array("SENT_START").astype(np.int64)
    wanted = np.full(len(doc), -1)
    wanted[[0, *starts]] = 1
    return np.where(given, given, wanted)


def has_unset_starts(doc: Doc) -> bool:
    """Tell whether it is still open where some of a Doc's sentences start."""
    # spaCy derives the starts from a dependency parse, and refuses to set them beside one.
    complete = doc.has_annotation("SENT_START", require_complete=True)
    return not complete and not doc.has_annotation("DEP")

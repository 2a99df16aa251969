"""A Doc's sentences as parsers see them: words only, never whitespace."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token

from spacy_npc.trees.spelling import plain_spelling

_STOPS = frozenset(Sentencizer.default_punct_chars)
_OPENERS = frozenset(["(", "[", "{", "“", "‘", "«", "``", "`", "¿", "¡", "「", "『", "（", "《"])
_OPENERS |= {"-LRB-", "-LSB-", "-LCB-"}
_BULLETS = frozenset("#*•-@§")
_CLOSERS = frozenset(")]}\"'」』）》")


@dataclass(frozen=True, slots=True)
class Sentence:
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
        """The opening words, for a message."""
        return repr(" ".join(self.words[:6])[:60] + (" ..." if len(self) > 6 else ""))


def sentences_of(doc: Doc) -> list[Sentence]:
    """The sentences that hold a word. Sentence starts that are unset are first filled by rule."""
    if _has_unset_starts(doc):
        fill_sentence_starts(doc, _starts_by_rule(doc))
    sentences = (Sentence.of(doc, sent) for sent in doc.sents)
    return [sentence for sentence in sentences if sentence.words]


def fill_sentence_starts(doc: Doc, starts: Iterable[int]) -> None:
    if _has_unset_starts(doc):
        # Through an array, since each setting of `token.is_sent_start` scans the whole Doc.
        given = doc.to_array("SENT_START").astype(np.int64)
        wanted = np.full(len(doc), -1)
        wanted[[0, *starts]] = 1
        filled: Any = np.where(given, given, wanted).astype(np.uint64)
        doc.from_array("SENT_START", filled)


def _has_unset_starts(doc: Doc) -> bool:
    # spaCy derives the starts from a dependency parse, and refuses to set them beside one.
    complete = doc.has_annotation("SENT_START", require_complete=True)
    return not complete and not doc.has_annotation("DEP")


def _starts_by_rule(doc: Doc) -> list[int]:
    """As spaCy's sentencizer, but an opening quote goes with the sentence that it opens, reported
    speech stays with its verb, and a blank line ends a heading."""
    starts, first = [], 0
    stopped = closed = blank_line = has_word = False
    for token in doc:
        text = token.text
        if token.is_sent_start:
            stopped = closed = blank_line = has_word = False
        if text.isspace():
            blank_line |= text.count("\n") > 1
            continue
        if not has_word:
            first = token.i
        elif stopped or blank_line:
            if token.is_punct or text in _OPENERS or plain_spelling(text) in _CLOSERS:
                begins = blank_line or _opens(token)
            else:
                begins = not text[0].islower() or (stopped and not closed)
            if begins:
                starts.append(first := token.i)
                stopped = False
        numbers_item = (
            text == "." and token.i == first + 1 and len(doc[first]) <= 2 and doc[first].is_digit
        )
        if _STOPS.issuperset(text) and ".." not in text and not numbers_item:
            stopped, closed = True, False
        elif stopped:
            stopped = closed = token.is_punct or plain_spelling(text) in _CLOSERS
        blank_line, has_word = False, True
    return starts


def _opens(token: Token) -> bool:
    before = token.nbor(-1)
    if token.text in _OPENERS:
        return True
    if token.text in _BULLETS:
        return bool(before.whitespace_ or before.is_space)
    touches_next = not token.whitespace_ and token.i + 1 < len(token.doc)
    touches_next = touches_next and not token.nbor().is_space
    return token.text in ("'", '"') and touches_next and bool(before.whitespace_ or before.is_space)

"""Tokenising text that may hold anything."""

import re

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

MAX_RUN, MAX_MARKS = 500, 32

_MANY_MARKS = rf"\S*?(?:[^\w\s]|_){{{MAX_MARKS + 1}}}\S*"
_LONG_RUN = re.compile(rf"(?<!\S)(\S{{{MAX_RUN + 1},}}|{_MANY_MARKS})( ?)")


def tokenise(nlp: Language, text: str) -> Doc:
    """Make a Doc as `nlp.make_doc` does, in a time that stays in proportion to the text.

    A run without spaces becomes one token if it is very long or has many punctuation marks. spaCy's
    tokenizer would peel it a mark at a time, in a time that grows with the square of its length.
    """
    if not isinstance(nlp.tokenizer, Tokenizer):
        return nlp.make_doc(text)
    parts = _LONG_RUN.split(text)
    if len(parts) == 1:
        return nlp.make_doc(text)
    tokens: list[tuple[str, bool]] = []
    for at in range(0, len(parts), 3):
        tokens += [(token.text, bool(token.whitespace_)) for token in nlp.make_doc(parts[at])]
        if at + 1 < len(parts):
            tokens.append((parts[at + 1], bool(parts[at + 2])))
    return Doc(nlp.vocab, words=[word for word, _ in tokens], spaces=[gap for _, gap in tokens])

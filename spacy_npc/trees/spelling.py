"""One spelling for words that treebanks, parsers and typists write differently."""

import re
import unicodedata
from functools import lru_cache

_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "\\/": "/",
    "\\*": "*",
    "``": '"',
    "''": '"',
}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‘’‚‹›`", "'"), "—": "--", "…": "..."}
)
# More than `_TYPOGRAPHY` has, which must stay as it is for saved models to read words as they did.
_QUOTES = str.maketrans({**dict.fromkeys("“”„‟«»″＂", '"'), **dict.fromkeys("‘’‚‛‹›ʼ´′＇", "'")})
_HYPHEN_AT_LINE_END = re.compile(r"(?<=\S)[-‐][ \t\r]*\n(?=\s*\w)")
_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Zs", "Zl", "Zp"})


@lru_cache(maxsize=2**16)
def plain_spelling(word: str) -> str:
    """Undo treebank escapes, straighten quotes, and drop spaces and invisible characters.

    A word that is wholly invisible gives the empty string, and one that a line's end broke loses
    its hyphen.
    """
    if word.isascii() and word.isalnum():
        return word
    word = _ESCAPE.sub(lambda match: _ESCAPES[match[0]], word).translate(_TYPOGRAPHY)
    word = unicodedata.normalize("NFC", _HYPHEN_AT_LINE_END.sub("", word))
    return "".join(char for char in word if unicodedata.category(char) not in _INVISIBLE)


def straight_quotes(text: str) -> str:
    """Replace every kind of apostrophe and quotation mark by the one on a keyboard."""
    return text.translate(_QUOTES)


@lru_cache(maxsize=2**16)
def search_spelling(word: str) -> str:
    """Spell a word, or a word in a pattern, in the one way in which searches compare them."""
    return plain_spelling(straight_quotes(word))


def same_word(first: str, second: str) -> bool:
    """Tell whether two spellings are one word. Bracket text has `_` for a space inside a word."""
    return first == second or (
        plain_spelling(first).replace("_", "") == plain_spelling(second).replace("_", "")
    )


def is_garbled(word: str) -> bool:
    """Tell whether characters were lost on the word's way, so that it might be any word."""
    is_invisible = not plain_spelling(word)
    return is_invisible or any(c == "\ufffd" or unicodedata.category(c) == "Cc" for c in word)

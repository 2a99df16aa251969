"""Noticing text that is not in a pipeline's language, by its script and by spaCy's stop words."""

import re
import runpy
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import spacy.lang
from spacy.language import Language
from spacy.tokens import Doc

from spacy_npc.bundled import describe_bundled_parsers
from spacy_npc.errors import advice, warn

_TOKENS_TO_JUDGE_BY = 100
# A Chinese character counts as a word. An address stays whole, so that its parts are not counted.
_WORD = re.compile(r"[一-鿿]|[^\W一-鿿]+(?:['’./:@]+[^\W一-鿿]+)*")

# About 0.4 of running text is its own language's stop words.
_PLAINLY_OTHER = 0.2
# Text with one of the pipeline's stop words for so many foreign ones only quotes that language.
_MIXED = 10
# One stop word proves little, unless it is such an article and starts the text: "El gato duerme."
_ARTICLES = frozenset(["das", "der", "ein", "eine", "el", "gli", "il", "la", "le", "les", "los"])


def warn_of_other_language(docs: Iterable[Doc], nlp: Language) -> bool:
    """Warn of the first Doc that is not in the pipeline's language, and tell if there was one."""
    for doc in docs:
        # Not its tokens, since the English tokenizer cuts the German "im" in two.
        text = doc[:_TOKENS_TO_JUDGE_BY].text
        if found := other_language(_WORD.findall(text), nlp.lang or "xx"):
            remedy = advice(command="Choose one with --lang.", python="Give spacy.blank its code.")
            warn(
                f"The text that starts {text[:40]!r} does not look like {type(nlp).__name__} "
                f"({found}), so its trees may be nonsense. {describe_bundled_parsers()} {remedy}"
            )
            return True
    return False


def other_language(words: Iterable[str], lang: str) -> str | None:
    """Say what the words seem to be in, such as "perhaps 'de'", if that is plainly not `lang`.

    Terse text with few stop words passes, and so does all text if spaCy has none for `lang`.
    """
    spelled = [word for word in words if word.isalpha()]
    own = _stop_words(lang)
    own_count = sum(word.lower() in own for word in spelled)
    if not (spelled and own) or own_count > len(spelled) / 2:
        return None
    # A capital inside a sentence marks a name, as in Los Angeles.
    plain = [word.lower() for at, word in enumerate(spelled) if not (at and word[0].isupper())]
    counts = Counter(code for word in plain for code in _languages_by_word().get(word, ()))
    for code, _ in counts.most_common(1):
        theirs = [word for word in plain if code in _languages_by_word().get(word, ())]
        theirs = [word for word in theirs if word not in own]
        ours = sum(word in own and word not in _stop_words(code) for word in plain)
        # A first word with a capital may be a name too: "Dan met Linda" is no Dutch.
        surely_theirs = set(theirs).intersection(spelled)
        is_telling = len(surely_theirs) > 1 or (len(plain) > 2 and plain[0] in _ARTICLES)
        if is_telling and len(theirs) > max(_PLAINLY_OTHER * len(spelled), _MIXED * ours):
            return f"perhaps '{code}'"
    in_script = sum(_script_of(lang) in map(_script, word) for word in spelled)
    is_other = 4 * in_script < len(spelled) and sum(map(len, spelled)) > 3
    return "in another script" if is_other else None


@cache
def _stop_words(lang: str) -> frozenset[str]:
    """Read a language's stop words from their file, since importing all languages takes seconds."""
    file = Path(spacy.lang.__path__[0], lang, "stop_words.py")
    return frozenset(runpy.run_path(str(file)).get("STOP_WORDS", ()) if file.is_file() else ())


@cache
def _languages_by_word() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for file in sorted(Path(spacy.lang.__path__[0]).glob("*/stop_words.py")):
        for word in _stop_words(file.parent.name):
            if len(word) > 1:  # formulas have single letters too
                found.setdefault(word, []).append(file.parent.name)
    return found


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def _script_of(lang: str) -> str:
    return Counter(_script(word[0]) for word in _stop_words(lang)).most_common(1)[0][0]

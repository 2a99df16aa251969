"""Find where sentences start, for a pipeline that does not set them."""

import re

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Token

from spacy_npc.doc.layout import layout_of
from spacy_npc.trees.spelling import plain_spelling

_STOPS = frozenset(Sentencizer.default_punct_chars)
_OPENERS = frozenset([*"([{“‘«`¿¡「『（《〈【〔［", "``", "-LRB-", "-LSB-", "-LCB-"])
_BULLETS = frozenset("#*•-@§")
_CLOSERS = frozenset(")]}\"'」』）》")
_DASHES = frozenset(["--", "—", "–"])
_QUOTES = frozenset(['"', "'", "”", "’", "''", "»", "」", "』"])
_NOTATION = re.compile(r"[$&^_=\\}]|\d[A-Za-z]")  # no abbreviation has these: `$m$.`, `3D.`
# After Chinese speech in quotes, a short clause that says who spoke: 他问。
_CHINESE_SPEAKER = re.compile(r"\w{1,12}[说說问問道答喊]。")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English abbreviations that spaCy's tokenizer cuts from their full stops.
_TITLES = _words("mr mrs ms dr prof capt col lt sgt maj hon fr mme mlle")
_BEFORE_NUMBERS = _words("al art ca ch chap eq ext fig figs no nos para pp ref sec tel vol")
_BEFORE_SMALL_LETTERS = _words(
    "appr approx appt apt assn avg blvd cf dept doz eg esp est etc excl fl ft govt hr hrs ie incl "
    "intl lb lbs misc oz pkg pt qt resp sp spp sq tbs tbsp tsp viz vs yr yrs "
    "abt ca max min mins sec wt"
)
# After an abbreviation that keeps its full stop, only such a word shows that a sentence has ended.
_FIRST_WORDS = _words(
    "The This These Those That There Then It Its She He They We You His Her Their Our My Your But "
    "And In If When What Why How However After Please Both Each Neither Nobody Nothing Everyone "
    "Everything Someone Some Here Now Where Who Also Although Because"
)
_NEVER_LAST = frozenset(["e.g.", "i.e.", "vs.", "v.", "cf.", "viz.", *(f"{t}." for t in _TITLES)])
# A letter after one of these is no initial.
_LETTERED = _words(
    "annex appendix block category class exhibit figure gate grade group hepatitis letter model "
    "option part plan point room row schedule section size table type vitamin item level phase "
    "platform route step version zone"
)
_SPEECH_VERBS = _words(
    "added answered asked asks called cried demanded exclaimed inquired muttered repeated replied "
    "said says screamed shouted snapped whispered wondered yelled"
)


def starts_by_rule(doc: Doc) -> list[int]:
    """Find the tokens that start a sentence, other than the first.

    A stop ends a sentence, as for spaCy's sentencizer. But an opening quote goes with the sentence
    that it opens, reported speech stays with its verb, and headings and list items stand alone.
    """
    starts, first = [], 0
    layout = layout_of(doc.text) if _has_several_lines(doc) else {}
    mark_end = 0
    stopped = closed = blank_line = has_word = in_quote = False
    for token in doc:
        text = token.text
        if token.is_sent_start:
            stopped = closed = blank_line = has_word = False
        if text.isspace():
            blank_line |= text.count("\n") > 1
            continue
        if layout and token.idx in layout:
            if has_word:
                starts.append(token.i)
            mark_end, stopped, has_word = layout[token.idx], False, False
        if not has_word:
            first = token.i
        elif stopped or blank_line:
            if token.is_punct or text in _OPENERS or plain_spelling(text) in _CLOSERS:
                begins = blank_line or _opens(token, in_quote)
            else:
                begins = not text[0].islower() or (stopped and not closed)
                begins = begins and (blank_line or not _names_speaker(token))
            if begins:
                starts.append(first := token.i)
                stopped = False
        numbers_item = (
            text == "." and token.i == first + 1 and len(doc[first]) <= 2 and doc[first].is_digit
        )
        is_mark = _STOPS.issuperset(text) and ".." not in text and not numbers_item
        if (mark_end and token.idx < mark_end) or (text == "." and _is_within_sentence(token)):
            stopped = False
        elif is_mark or (text[-1] == "." and _ends_sentence(token, first)):
            stopped, closed = True, False
        elif stopped:
            stopped = closed = token.is_punct or plain_spelling(text) in _CLOSERS
        in_quote = (in_quote and not blank_line) != (text == '"')
        blank_line, has_word = False, True
    return starts


def _has_several_lines(doc: Doc) -> bool:
    return bool(doc.to_array("IS_SPACE").any())  # or odd spaces, which is quicker to ask


def _names_speaker(token: Token) -> bool:
    """Tell whether the token starts a clause such as `John said` after `"Sit down!"`."""
    before = [each.text for each in token.doc[max(token.i - 3, 0) : token.i] if not each.is_space]
    if len(before) < 2 or before[-1] not in _QUOTES:
        return False
    if before[-2] in ("。", "？", "！"):
        return bool(_CHINESE_SPEAKER.match(token.doc[token.i : token.i + 14].text))
    if before[-2] not in ("?", "!"):
        return False
    words = [each.text for each in token.doc[token.i : token.i + 5] if not each.is_space]
    after_name = next((word for word in words if not word[0].isupper()), "")
    return token.text not in _FIRST_WORDS and after_name in _SPEECH_VERBS


def _opens(token: Token, in_quote: bool) -> bool:
    """Tell whether a mark that follows a stop belongs to the next sentence."""
    before = token.nbor(-1)
    if token.text in _OPENERS:
        return True
    if token.text in _DASHES:  # before an author's name, or the next speaker's words
        return bool(before.whitespace_ or before.is_space) and _next_word(token)[:1].isupper()
    if token.text in _BULLETS:
        return bool(before.whitespace_ or before.is_space)
    if token.text not in ("'", '"') or token.i + 1 == len(token.doc):
        return False
    touches_next = not (token.whitespace_ or token.nbor().is_space)
    follows_space = bool(before.whitespace_ or before.is_space)
    if token.text == '"' and touches_next != follows_space:  # the same on both sides, as in Chinese
        return not in_quote and _next_word(token)[:1].isalpha()
    return touches_next and follows_space


def _next_word(token: Token) -> str:
    following = token.doc[token.i + 1 : token.i + 3]
    return next((each.text for each in following if not each.is_space), "")


def _is_within_sentence(stop: Token) -> bool:
    """Tell whether a full stop only ends an abbreviation, as in `Fig. 2`."""
    if not stop.i or stop.nbor(-1).whitespace_:
        return False
    word, following = stop.nbor(-1), _next_word(stop)
    if word.lower_ in _TITLES:  # or milliseconds, or a disease
        return not word.is_lower and following not in _FIRST_WORDS
    if word.text == "al" and following in ("(", "[", ",", ";"):
        return True
    if word.lower_ in _BEFORE_SMALL_LETTERS:
        is_amount = following[:1].isdigit() or following[:1] in tuple("$€£")
        return following[:1].islower() or (is_amount and word.lower_ != "etc")
    return word.lower_ in _BEFORE_NUMBERS and word.text != "no" and following[:1].isdigit()


def _is_unit(word: Token) -> bool:
    """Tell the letter of `$630m.`, `5 g.` or `I/O.` from an initial."""
    before = word.nbor(-1)
    if len(word) != 2 or not (before.text[-1].isdigit() or before.text == "/"):
        return False
    return word.is_lower or not before.whitespace_


def _ends_sentence(word: Token, first: int) -> bool:
    """Tell whether a token that keeps its full stop ends a sentence, as in `Smith & Co. The`."""
    if len(word) < 2 or word.lower_ in _NEVER_LAST:
        return False
    following = _next_word(word)
    if word.i > first and (_NOTATION.search(word.text) or _is_unit(word)):
        return following[:1].isupper() or following in _OPENERS - {"(", "["} or following == '"'
    if not word.text[-2].isalpha():
        return False
    if len(word) == 2:
        if word.i == first:  # it numbers an item
            return False
        if word.nbor(-1).lower_ in _LETTERED:
            return following[:1].isupper()
        if following == "He":  # also a surname
            return word.text == "I."
    return following in _FIRST_WORDS

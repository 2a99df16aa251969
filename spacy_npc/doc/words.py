"""Making a Doc's tokens the words of its text, which itself never changes."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, pairwise

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span, Token

from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.trees.spelling import plain_spelling

# A word, as the offsets of its first character and of the one after its last.
Range = tuple[int, int]
# Given passages of units (see `units_of`), it tells whether each unit of each starts a word.
WordStarts = Callable[[list[list[str]]], Sequence[Sequence[bool]]]

MAX_RUN, MAX_MARKS = 500, 32

_MANY_MARKS = rf"\S*?(?:[^\w\s]|_){{{MAX_MARKS + 1}}}\S*"
_LONG_RUN = re.compile(rf"(?<!\S)(\S{{{MAX_RUN + 1},}}|{_MANY_MARKS})( ?)")
# A footnote's mark touches a word or its punctuation. `a[1]`, `km²` and `Fig.12` have none.
FOOTNOTE_MARK = re.compile(
    r"""(?=[\[\d¹²³⁰⁴-⁹])(?:
      (?:(?<=[^\W_]{3})|(?<=[.,;:!?)\]"”’%\u3001-\u9fff，！？]))
      \[(?:\d{1,3}(?:[,–-]\d{1,3}){0,5}|[a-z])\](?![A-Za-z\d(])
    | (?:(?<=[a-z]{4})|(?<=[.,;:!?"”’。，])) [¹²³⁰⁴-⁹]{1,3}(?!\w)
    | (?:(?<=[a-z]{4}[.,;?!])|(?<=[a-z][)"”’][.,])|(?<=[a-z][.,]["”’]))
      \d{1,3}(?:[,–-]\d{1,3}){0,5}(?!\S))""",
    re.VERBOSE,
)
# As in Indonesian anak-anaknya, berhari-hari and obat-obatan.
DOUBLED = re.compile(r"(?i)\b[a-z]{0,6}?([a-z]{3,20})[a-z]{0,4}-[a-z]{0,6}?\1[a-z]*\b")
_LINE_END_HYPHEN = re.compile(r"[-‐\xad](?<=[^\W\d_].)(?:[ \t\r]*\n){1,2}[ \t]*(?=([^\W\d_]+))")
_LAST_LETTERS = re.compile(r"[^\W\d_]*$")
_COMBINING = re.compile("[\u0300-\u036f]+")
# What stays whole in Chinese, whatever the model says: 12,000 and Wi-Fi.
_WHOLE = re.compile(r"(?a)\b\d{1,3}(?:,\d{3})+\b|\b[A-Za-z]+(?:-[A-Za-z]+)+")
_WRAP = re.compile(r"(?<=[一-鿿])\r?\n(?=[一-鿿])")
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


def mend_words(doc: Doc, nlp: Language, is_word: Callable[[str], bool]) -> None:
    """Tokenise raw text as if it had no footnote marks, broken words or decomposed accents.

    A Doc that is tagged, or has other tokens than the tokenizer's, is left as it is.
    """
    if doc.has_unknown_spaces or _is_tagged(doc) or not isinstance(nlp.tokenizer, Tokenizer):
        return
    text = doc.text
    apart = [mark.span() for mark in FOOTNOTE_MARK.finditer(text)]
    apart += [word.span() for word in DOUBLED.finditer(text)] if nlp.lang == "id" else []
    unread = [accents.span() for accents in _COMBINING.finditer(text) if accents.start()]
    for hyphen in _LINE_END_HYPHEN.finditer(text):
        at = hyphen.start()
        (before, *_), after = _LAST_LETTERS.findall(text, max(at - 30, 0), at), hyphen[1]
        is_compound = is_word(after) and (is_word(before) or len(after) > 4)
        if text[at] == "\xad" or is_word(before + after) or (after.islower() and not is_compound):
            unread.append(hyphen.span())
        else:
            apart.append((at, at + 1))
    if not (apart or unread) or _edges(doc) != _edges(tokenise(nlp, text)):
        return
    read = list(text)
    for start, end in unread:
        read[start - 1 : end] = [plain_spelling(text[start - 1 : end])[:1], *[""] * (end - start)]
    for start, end in apart:
        read[start:end] = " " * (end - start)
    places = [*(at for at, character in enumerate(read) if character), len(text)]
    tokens = (token for token in tokenise(nlp, "".join(read)) if not token.is_space)
    retokenise(doc, [*apart, *((places[t.idx], places[t.idx + len(t)]) for t in tokens)])
    for token in doc:
        if "\n" in token.text and not token.is_space:
            token.norm_ = plain_spelling(token.lower_)


def footnote_marks(sentence: Sentence) -> list[int]:
    """List the places of the words that are footnote marks."""
    places = []
    for at, word in enumerate(sentence.words):
        if at and word[0] in "[0123456789¹²³⁰⁴⁵⁶⁷⁸⁹":
            token = sentence.doc[sentence.tokens[at]]
            before = sentence.doc[max(token.i - 4, 0) : token.i].text_with_ws
            after = sentence.doc[token.i : token.i + 2].text
            mark = FOOTNOTE_MARK.match(before + after, len(before))
            places += [at] * bool(mark and mark[0] == word)
    return places


def _is_tagged(doc: Doc) -> bool:
    return doc.has_annotation("TAG") or doc.has_annotation("DEP")


def _edges(doc: Doc) -> list[int]:
    return doc.to_array("IDX").tolist()


def retokenise(doc: Doc, words: Iterable[Range]) -> None:
    """Make a token of each word, unless a sentence, an entity or a span has an edge inside it.

    spaCy's retokenizer alone would leave the spans of `doc.spans` on other text.
    """
    groups = [
        (group, [(s, s.start_char, s.end_char) for s in group]) for group in doc.spans.values()
    ]
    kept = {edge for _, spans in groups for _, *edges in spans for edge in edges}
    kept |= {edge for entity in doc.ents for edge in (entity.start_char, entity.end_char)}
    kept |= {at for at, start in doc.to_array(["IDX", "SENT_START"]).tolist() if start == 1}
    words = list(words)
    cuts = sorted(set(chain(*words)))
    with doc.retokenize() as retokenizer:
        for token in doc:
            start, end = token.idx, token.idx + len(token)
            if inner := cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]:
                parts = [
                    token.text[i - start : j - start] for i, j in pairwise([start, *inner, end])
                ]
                retokenizer.split(token, parts, [(token, rank) for rank in range(len(parts))])
    places, walls = _edges(doc), sorted(kept)
    with doc.retokenize() as retokenizer:
        for start, end in words:
            edges = [start, *walls[bisect_right(walls, start) : bisect_left(walls, end)], end]
            for first, last in pairwise(bisect_left(places, edge) for edge in edges):
                # Beside an edge that stays, a line break is no part of a word.
                first += last - first > 1 and doc[first].is_space
                last -= last - first > 1 and doc[last - 1].is_space
                if last - first > 1:
                    retokenizer.merge(doc[first:last])
    places = _edges(doc)
    for group, spans in groups:
        for rank, (old, start, end) in enumerate(spans):
            first, last = bisect_left(places, start), bisect_left(places, end)
            group[rank] = Span(doc, first, last, old.label, kb_id=old.kb_id, span_id=old.id)


def merge_characters(docs: Sequence[Doc], word_starts: WordStarts) -> None:
    """Merge the tokens of each Doc that has one for each character, and leave the other Docs.

    No word crosses a space, but one may cross the line break of wrapped text.
    """
    docs = list(filter(_needs_merging, docs))
    runs = [_runs(doc) for doc in docs]
    units = [[units_of("".join(token.text for token in run)) for run in each] for each in runs]
    predicted = word_starts([list(chain(*each)) for each in units])
    for doc, by_run, cut_up, found in zip(docs, runs, units, predicted):
        is_start, text, words = iter(found), doc.text, []
        marks = [mark.span() for mark in FOOTNOTE_MARK.finditer(text)]
        wholes = chain(marks, (whole.span() for whole in _WHOLE.finditer(text)))
        inside = {at for start, end in wholes for at in range(start + 1, end)}
        edges = set(chain(*marks))
        for run, run_units in zip(by_run, cut_up):
            ranks = accumulate(map(len, run_units[:-1]), initial=0)
            starts = [at for at in ranks if next(is_start) or not at or run[at].idx in edges]
            starts = [at for at in starts if not at or run[at].idx not in inside]
            words += [(run[i].idx, run[j - 1].idx + 1) for i, j in pairwise([*starts, len(run)])]
        retokenise(doc, words)


def _needs_merging(doc: Doc) -> bool:
    # Longer entities may have been merged already, by spaCy's `merge_entities`.
    if not all(len(token) == 1 or token.is_space or token.ent_type for token in doc):
        return False
    if _is_tagged(doc) and any(len(run) > _PLAINLY_CHARACTERS for run in _runs(doc)):
        raise NpcError(
            "An earlier component has tagged single characters, which are not words. Put an "
            "npc_parser before it, to find the words first."
        )
    return not _is_tagged(doc)


def _runs(doc: Doc) -> list[list[Token]]:
    """List the runs of one-character tokens that a word could span."""
    wraps = {wrap.start(): wrap.end() for wrap in _WRAP.finditer(doc.text)}
    runs: list[list[Token]] = []
    following = None
    for token in doc:
        if len(token) == 1 and not token.is_space:
            if token.idx != following or token.is_sent_start:
                runs.append([])
            runs[-1].append(token)
            following = wraps.get(token.idx + 1, token.idx + 1)
    return runs

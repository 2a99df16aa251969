"""Store trees on a Doc as plain data, and read them back. `docs/formats.md` has the format.

Each sentence has one entry, kept as a Token extension's value on its first word, since spaCy moves
those along when it joins and slices Docs. Copies of a Doc share entries, so an entry is replaced
and never changed. An entry holds a record, which is one stored analysis, for the Doc's own parse
and for each member.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from operator import itemgetter, lt
from typing import Any, NamedTuple

from spacy.tokens import Doc

from spacy_npc.doc.extensions import STORE, provide_noun_chunks
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError, newer_format, warn
from spacy_npc.trees.analysis import Analysis, RankedTree, join_trees, retokenise, squashed
from spacy_npc.trees.coarse import coarse_tags, features_by_tag
from spacy_npc.trees.tree import NO_HEAD, UNKNOWN_TAG, Functions, Tree

FORMAT_VERSION = 2

_ENTRY_FIELDS = itemgetter("parse", "members", "filled_tags")
# What values of the wrong kind or size raise.
_DAMAGE = (KeyError, IndexError, TypeError, ValueError)

Entry = dict[str, Any]
Record = dict[str, Any]


class Placed(NamedTuple):
    """An analysis with the tokens that it covers."""

    sentence: Sentence
    analysis: Analysis


class _Located(NamedTuple):
    """A stored analysis whose text is still in the Doc, with the tokens that touch that text."""

    offset: int
    record: Record
    sentence: Sentence

    @property
    def end(self) -> int:
        return self.offset + self.record["length"]


def write_member(
    doc: Doc,
    name: str,
    sentences: Sequence[Sentence],
    analyses: Sequence[Analysis | None],
    *,
    adopt: bool = False,
) -> None:
    """Replace a member's analyses. None marks a failure that has been reported.

    With `adopt` they are the Doc's own too, without being stored twice.
    """
    remove_member(doc, name)
    if adopt:
        remove_parse(doc)
    own = {"parse": name} if adopt else {}
    records = {s.start_char: a and _to_record(s, a) for s, a in zip(sentences, analyses)}
    for offset, record in (records or {0: None}).items():
        entry = _entry(doc, offset)
        _replace(doc, offset, entry, members={**entry["members"], name: record}, **own)


def remove_member(doc: Doc, name: str) -> None:
    for offset, entry in _entries(doc):
        if name in entry["members"]:
            others = {key: record for key, record in entry["members"].items() if key != name}
            # The Doc's own parse outlives the member that it came from.
            parse = _record(entry, None) if entry["parse"] == name else entry["parse"]
            _replace(doc, offset, entry, members=others, parse=parse)


def write_parse(doc: Doc, sentences: Sequence[Sentence], analyses: Sequence[Analysis]) -> None:
    """Replace the Doc's own analyses, which `doc._.parse` shows."""
    remove_parse(doc)
    records = {s.start_char: _to_record(s, a) for s, a in zip(sentences, analyses)}
    # A Doc without words still shows that it was parsed.
    for offset, record in (records or {0: {}}).items():
        _replace(doc, offset, _entry(doc, offset), parse=record)


def write_functions(
    doc: Doc, placed: Sequence[Placed], functions: Sequence[tuple[Functions, ...]]
) -> None:
    """Give function tags to the Doc's own trees, which `read_all` gave as `placed`."""
    for (sentence, _), tags in zip(placed, functions):
        entry = _entry(doc, offset := sentence.start_char)
        record, source = _record(entry, None), entry["parse"]
        if not record or sentence.words != tuple(record["words"]):
            # The tags are for the trees as they were fitted to merged or split tokens.
            tagged = [replace(each.analysis, functions=own) for each, own in zip(placed, functions)]
            write_parse(doc, [each.sentence for each in placed], tagged)
            return
        record = {**record, "functions": _spelled(tags)}
        if isinstance(source, str):
            _replace(doc, offset, entry, members={**entry["members"], source: record})
        else:
            _replace(doc, offset, entry, parse=record)


def remove_parse(doc: Doc) -> None:
    for offset, entry in _entries(doc):
        if entry["parse"] is not None:
            _replace(doc, offset, entry, parse=None)


def is_parsed(doc: Doc) -> bool:
    return any(entry["parse"] is not None for _, entry in _entries(doc))


def member_names(doc: Doc) -> list[str]:
    return list(dict.fromkeys(name for _, entry in _entries(doc) for name in entry["members"]))


def has_failed(sentence: Sentence, name: str) -> bool:
    """Tell whether the member is already recorded as having no tree for the sentence."""
    return _entry(sentence.doc, sentence.start_char)["members"].get(name, True) is None


def _filled_tags(sentence: Sentence) -> Sequence[str] | None:
    """Give the tags that our components put on the tokens, with '' where the user set one."""
    tags = _entry(sentence.doc, sentence.start_char)["filled_tags"]
    return tags if tags and len(tags) == len(sentence) else None


def read_all(doc: Doc, name: str | None = None) -> list[Placed]:
    """Read a member's analyses, or for None the Doc's own, fitted to the present tokens."""
    return _place(list(_locate(doc, sorted(_offsets(doc)), name)))


def read_members_at(sentence: Sentence) -> dict[str, Analysis]:
    """Read the analysis of each member that has one of exactly this sentence."""
    names = _entry(sentence.doc, sentence.start_char)["members"]
    found = {name: read_at(sentence.doc, sentence.tokens[0], name) for name in names}
    return {
        name: placed.analysis
        for name, placed in found.items()
        if placed and placed.sentence.tokens == sentence.tokens
    }


def read_at(doc: Doc, token: int, name: str | None = None) -> Placed | None:
    """Read only the analysis that covers one token, as `read_all` would give it."""
    last_char = doc[token].idx + len(doc[token]) - 1
    earlier = _locate(doc, range(last_char if doc.user_data else -1, -1, -1), name)
    first = last = next(earlier, None)
    if first is None or last is None:
        return None
    nearby = [first]
    # A token that sticks out of a record's text may have been merged with another sentence's.
    while first.sentence.start_char < first.offset and (before := next(earlier, None)):
        if before.sentence.tokens[-1] < first.sentence.tokens[0]:
            break
        nearby.append(first := before)
    nearby.reverse()
    while after := list(_locate(doc, range(last.end, last.sentence.end_char), name)):
        nearby += after
        last = after[-1]
    return next((each for each in _place(nearby) if token in each.sentence.tokens), None)


def damaged(place: str, cause: str) -> NpcError:
    return NpcError(f"The trees stored at {place} are damaged: {cause}. Parse its text again.")


def _locate(doc: Doc, offsets: Iterable[int], name: str | None) -> Iterator[_Located]:
    user_data = doc.user_data
    for offset in offsets:
        if _key(offset) in user_data and (record := _record(_entry(doc, offset), name)):
            try:
                sentence = _covered(doc, offset, record)
            except _DAMAGE as error:
                raise _damaged_at(offset, error) from None
            if sentence:
                yield _Located(offset, record, sentence)


def _covered(doc: Doc, offset: int, record: Record) -> Sentence | None:
    """Find a record's tokens, or None if its text is gone, as it may be after `Span.as_doc`."""
    end = offset + record["length"]
    if not 0 <= offset < end or not len(doc) or end > (last := doc[-1]).idx + len(last):
        return None
    span = doc.char_span(offset, end, alignment_mode="expand")
    if span is None:
        return None
    words = tuple(record["words"])
    if len(span) == len(words) and tuple([token.text for token in span]) == words:
        return Sentence(doc, tuple(range(span.start, span.end)), words)
    text = span.text[offset - span.start_char : end - span.start_char]
    return Sentence.of(doc, span) if squashed(text) == squashed(words) else None


def _place(located: Sequence[_Located]) -> list[Placed]:
    """Fit records to the present tokens, joining those whose sentences a merged token links."""
    groups: list[list[_Located]] = []
    for each in located:
        if not groups or each.sentence.tokens[0] > groups[-1][-1].sentence.tokens[-1]:
            groups.append([each])
        # Else it is left over from a Doc that this one was cut from, or a merge across the
        # boundary has made two sentences one.
        elif each.offset >= groups[-1][-1].end:
            groups[-1].append(each)
    return [_fit(group) for group in groups]


def _fit(group: Sequence[_Located]) -> Placed:
    sentence, analysis = group[0].sentence, _read(group[0])
    if len(group) > 1:
        doc, end = sentence.doc, group[-1].sentence.tokens[-1] + 1
        sentence = Sentence.of(doc, doc[sentence.tokens[0] : end])
        analysis = Analysis.from_tree(join_trees([_read(each).best for each in group]))
    if analysis.words != sentence.words:
        overhang = sentence.words[0][: max(group[0].offset - sentence.start_char, 0)]
        analysis = retokenise(analysis, sentence.words, len(squashed(overhang)))
    return Placed(sentence, analysis)


def _read(located: _Located) -> Analysis:
    try:
        _check(located.record)
        return _from_record(located.record)
    except _DAMAGE as error:
        raise _damaged_at(located.offset, error) from None


def _damaged_at(offset: int, error: Exception) -> NpcError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return damaged(f"character {offset} of this Doc", cause)


def _check(record: Record) -> None:
    """Raise ValueError if a record is damaged. It must be quick, since every read calls it."""
    length, starts, ends = len(record["words"]), record["starts"], record["ends"]
    count, best = len(record["labels"]), len(record["trees"][0][2])
    edges, brackets = _below(length + 1), _below(count)
    if not (edges.issuperset(starts) and edges.issuperset(ends)):
        raise ValueError(f"a bracket lies outside the sentence's {length} words")
    if not all(map(lt, starts, ends)):
        raise ValueError("a bracket ends before it starts")
    for _, tags, nodes in record["trees"]:
        if len(tags) != length or not brackets.issuperset(nodes):
            raise ValueError("a tree does not fit the words and brackets")
    if record["heads"] and not set(record["heads"]) - _below(length) <= {NO_HEAD}:
        raise ValueError(f"a head lies outside the sentence's {length} words")
    sizes = ("starts", count), ("ends", count), ("probabilities", count)
    for key, size in (*sizes, ("heads", best), ("functions", best)):
        if record.get(key) is not None and len(record[key]) != size:
            raise ValueError(f"{key!r} has {len(record[key])} values for {size} brackets")


@lru_cache(maxsize=256)
def _below(end: int) -> frozenset[int]:
    return frozenset(range(end))


def _to_record(sentence: Sentence, analysis: Analysis) -> Record:
    # Tuples, which cost no copy, and which the cycle collector soon stops looking at.
    labels, starts, ends = zip(*analysis.brackets) if analysis.brackets else ((), (), ())
    return {
        "length": sentence.end_char - sentence.start_char,
        "words": sentence.words,
        "labels": labels,
        "starts": starts,
        "ends": ends,
        "probabilities": analysis.probabilities,
        "trees": tuple(map(tuple, analysis.nbest)),
        "heads": analysis.heads,
        "functions": _spelled(analysis.functions),
    }


def _spelled(functions: Iterable[Functions] | None) -> list[str] | None:
    return None if functions is None else list(map(" ".join, functions))


def _from_record(record: Record) -> Analysis:
    functions = record.get("functions")  # version 1 has none
    return Analysis(
        tuple(record["words"]),
        tuple(zip(record["labels"], record["starts"], record["ends"])),
        None if record["probabilities"] is None else tuple(record["probabilities"]),
        tuple([RankedTree(p, tuple(tags), tuple(nodes)) for p, tags, nodes in record["trees"]]),
        None if record["heads"] is None else tuple(record["heads"]),
        None if functions is None else tuple(map(tuple, map(str.split, functions))),
    )


def _record(entry: Entry, name: str | None) -> Record | None:
    source = entry["parse"] if name is None else name
    return entry["members"].get(source) if isinstance(source, str) else source


def _key(offset: int) -> Any:
    return ("._.", STORE, offset, None)


def _entry(doc: Doc, offset: int) -> Entry:
    entry = doc.user_data.get(_key(offset))
    if entry is None:
        return {"version": FORMAT_VERSION, "parse": None, "members": {}, "filled_tags": None}
    try:
        if entry["version"] <= FORMAT_VERSION:
            _ENTRY_FIELDS(entry)  # raises if one is missing
            return entry
    except _DAMAGE as error:
        raise _damaged_at(offset, error) from None
    raise newer_format("This Doc's parse", entry["version"], FORMAT_VERSION)


def _offsets(doc: Doc) -> list[int]:
    user_data: dict[Any, Any] = doc.user_data
    return [
        key[2]
        for key, value in user_data.items()
        if value is not None and isinstance(key, tuple) and key[:2] == ("._.", STORE)
    ]


def _entries(doc: Doc) -> list[tuple[int, Entry]]:
    return [(offset, _entry(doc, offset)) for offset in _offsets(doc)]


def _replace(doc: Doc, offset: int, entry: Entry, **fields: Any) -> None:
    doc.user_data[_key(offset)] = {**entry, **fields, "version": FORMAT_VERSION}


def given_tags(sentence: Sentence) -> list[str] | None:
    """Give the tags that came from outside our components, with '' for the rest, or else None."""
    return _given(sentence, _token_tags(sentence))


def _token_tags(sentence: Sentence) -> list[str] | None:
    doc = sentence.doc
    # Checking a whole Doc is quicker than making its tokens, unless it has many sentences.
    if len(doc) <= 2 * len(sentence) and not doc.has_annotation("TAG"):
        return None
    return [doc[index].tag_ for index in sentence.tokens]


def _given(sentence: Sentence, tags: list[str] | None) -> list[str] | None:
    if tags and (filled := _filled_tags(sentence)):
        tags = ["" if tag == ours else tag for tag, ours in zip(tags, filled)]
    return tags if tags and any(tags) else None


def warn_of_gaps(name: str, sentences: Sequence[Sentence], cause: str = "") -> None:
    """Warn once that a member has no tree for these sentences, if there are any."""
    if sentences:
        others = f" and {len(sentences) - 1} more" if len(sentences) > 1 else ""
        warn(
            f"The member '{name}' has no tree over exactly the words of the sentence "
            f"{sentences[0].describe()}{others}, so it is left out there. {cause}".strip()
        )


def annotate_as_member(
    doc: Doc,
    name: str,
    sentences: Sequence[Sentence],
    analyses: Sequence[Analysis | None],
    *,
    use_tags: bool = True,
) -> None:
    """Store a parser's analyses as its own and as the Doc's. The caller warns of failures."""
    tagged = [
        analysis and _share_tags(s, analysis, use_tags) for s, analysis in zip(sentences, analyses)
    ]
    write_member(doc, name, sentences, tagged, adopt=all(tagged))
    if not all(tagged):
        annotate(doc, sentences, tagged, use_tags=use_tags)
    else:
        _serve_spacy(doc, sentences, list(filter(None, tagged)))


def annotate(
    doc: Doc,
    sentences: Sequence[Sentence],
    analyses: Sequence[Analysis | None],
    *,
    use_tags: bool = True,
) -> None:
    """Store analyses as the Doc's own. A sentence without one gets a flat tree."""
    complete = [
        _share_tags(sentence, analysis or Analysis.from_tree(Tree.flat(sentence.words)), use_tags)
        for sentence, analysis in zip(sentences, analyses)
    ]
    write_parse(doc, sentences, complete)
    _serve_spacy(doc, sentences, complete)


def _serve_spacy(doc: Doc, sentences: Sequence[Sentence], analyses: Sequence[Analysis]) -> None:
    """Provide `doc.noun_chunks`, `token.pos_` and `token.morph`, unless another component has."""
    # Here too, since a component that came from another pipeline was built for that one's Vocab.
    doc.noun_chunks_iterator = provide_noun_chunks(doc.vocab)  # type: ignore[attr-defined]
    has_some, features = doc.has_annotation("POS"), features_by_tag(doc.lang_)
    for sentence, analysis in zip(sentences, analyses):
        entry = _entry(doc, offset := sentence.start_char)
        filled = coarse_tags(analysis.best, doc.lang_)
        earlier = entry.get("filled_pos") or ()
        may_be_ours, tags = len(earlier) == len(sentence), analysis.nbest[0].tags
        for at, (index, coarse) in enumerate(zip(sentence.tokens, filled)):
            token = doc[index]
            is_ours = may_be_ours and token.pos_ == earlier[at] != ""
            if has_some and token.pos and not is_ours:
                filled[at] = ""
            elif coarse:
                token.pos_ = coarse
                if is_ours or (tags[at] in features and not token.has_morph()):
                    token.set_morph(features.get(tags[at]))  # type: ignore[attr-defined]
        if any(filled):
            _replace(doc, offset, entry, filled_pos=tuple(filled))
    if sum(map(len, sentences)) < len(doc):
        for token in doc:
            if token.is_space and not token.pos:
                token.pos_ = "SPACE"


def _share_tags(sentence: Sentence, analysis: Analysis, use_tags: bool) -> Analysis:
    """Make tokens and leaves agree: given tags go into the trees, and the rest come from them.

    Without `use_tags`, the trees keep their own tags and the tokens those that they were given.
    """
    present = _token_tags(sentence)
    given = _given(sentence, present)
    filled: Sequence[str] = analysis.nbest[0].tags
    if given:
        filled = ["" if theirs else ours for theirs, ours in zip(given, filled)]
    if given and use_tags:
        nbest = tuple(
            each._replace(tags=tuple(theirs or ours for theirs, ours in zip(given, each.tags)))
            for each in analysis.nbest
        )
        analysis = replace(analysis, nbest=nbest)
    if set(filled) <= {"", UNKNOWN_TAG}:
        return analysis
    for index, tag, old in zip(sentence.tokens, filled, present or repeat("")):
        if tag and tag != old:
            sentence.doc[index].tag_ = tag
    doc, offset = sentence.doc, sentence.start_char
    _replace(doc, offset, _entry(doc, offset), filled_tags=tuple(filled))
    return analysis

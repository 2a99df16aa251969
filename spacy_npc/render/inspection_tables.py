"""Print what `inspect` found in a treebank. The faults come last, where they are seen."""

import textwrap
from collections import Counter
from typing import Any

from spacy_npc.corpora.inspection import Inspection
from spacy_npc.render.pages import Table, printable

_LISTED, _LISTED_SHARED = 20, 3
_COUNTS = {
    "files": "Files",
    "trees": "Trees",
    "words": "Words",
    "distinct_words": "Distinct words",
    "phrases": "Phrases",
    "repeated": "Repeated sentences",
    "broken": "Broken trees",
    "without_words": "Trees without words",
    "percent_words_not_in_train": "Words not in train, %",
}


def format_inspection(found: Inspection) -> str:
    splits = found["splits"]
    sections = [_counts(splits), _lengths(splits), _names(splits, "labels"), _names(splits, "tags")]
    if found["missing_from_train"] is not None and len(splits) > 1:
        lines = [
            f"{each['kind']} {each['name']}: {each['count']:,} in {each['split']}, first at "
            + _place(each)
            for each in found["missing_from_train"]
        ]
        sections.append(_listing("Labels and tags missing from train", lines))
    if found["shared"]:
        sections.append(_shared(found["shared"]))
    if found["without_words"]:
        sections.append(_listing("Trees without words", list(map(_place, found["without_words"]))))
    if found["warnings"]:
        sections.append(_listing("Warnings", found["warnings"]))
    broken = [f"{_place(b)}: {b['cause']}" if b["line"] else b["cause"] for b in found["broken"]]
    return "\n".join([*sections, _listing("Broken trees", broken)])


def format_schemes(found: dict[str, Any], sources: list[str]) -> str:
    """Return tables of the rules and tags in which the sources differ most."""
    titles = {"rules": "Rules, per 10,000 phrases", "tags": "Tags, per 100 uses of the word"}
    tables = []
    for kind, title in titles.items():
        rows = [[name, *rates.values()] for name, rates in found[kind].items()]
        note = "--json lists more." if len(rows) > 2 * _LISTED else ""
        table = Table(title, ["", *sources], rows[: 2 * _LISTED], note)
        tables.append(table.text() if rows else f"{title}: no clear differences\n")
    return "\n".join(tables)


def _place(place: dict[str, Any]) -> str:
    return f"{place['file']}, line {place['line']}"


def _counts(splits: dict[str, Any]) -> str:
    rows = [[title, *(s[key] for s in splits.values())] for key, title in _COUNTS.items()]
    return Table("Counts", ["", *splits], rows).text()


def _lengths(splits: dict[str, Any]) -> str:
    lengths = [split["lengths"] or {"bands": {}} for split in splits.values()]
    rows = [
        [key.capitalize(), *(each.get(key) for each in lengths)]
        for key in ("mean", "median", "longest")
    ]
    rows += [
        [f"Trees of {band}", *(each["bands"].get(band, 0) for each in lengths)]
        for band in max((each["bands"] for each in lengths), key=len)
    ]
    longest = max(lengths, key=lambda each: each.get("longest", 0)).get("longest_at")
    note = printable(f"The longest is at {_place(longest)}.") if longest else ""
    return Table("Lengths in words", ["", *splits], rows, note).text()


def _names(splits: dict[str, Any], kind: str) -> str:
    total = sum((Counter(split[kind]) for split in splits.values()), Counter[str]())
    rows = [
        [name, *(split[kind].get(name, 0) for split in splits.values())]
        for name, _ in total.most_common()
    ]
    return Table(f"{kind.capitalize()}: {len(rows):,}", ["", *splits], rows).text()


def _shared(pairs: list[dict[str, Any]]) -> str:
    lines = []
    for pair in pairs:
        first, second = pair["splits"]
        if pair["trees"]:
            lines.append(
                f"{pair['trees']:,} of {second}'s trees ({pair['words']:,} words) are in {first}. "
                "The longest:"
            )
        for each in pair["sentences"][:_LISTED_SHARED]:
            text = textwrap.shorten(each["text"], 60, placeholder=" ...")
            lines.append(f'  "{text}" at {" and ".join(map(_place, each["places"]))}')
    return _listing("Sentences shared between splits", lines, len(lines))


def _listing(title: str, lines: list[str], most: int = _LISTED) -> str:
    if not lines:
        return f"{title}: none\n"
    more = [f"and {len(lines) - most:,} more, which --json lists"] * (len(lines) > most)
    return f"{title}\n" + "".join(f"  {printable(line)}\n" for line in lines[:most] + more)

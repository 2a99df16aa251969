"""Find where the lines of a text show that a list item or a heading starts or ends."""

import re
from dataclasses import dataclass
from itertools import pairwise

_COUNT = r"\d{1,3}(?:\.\d{1,2})*|[A-Za-z]|[ivx]{2,4}|[IVX]{2,4}"
_MARK = re.compile(
    rf"""(?:>[ >]*)?  # quoted, as in mail
    (?:(?P<heading>\#{{1,6}}\s+(?:(?:{_COUNT})\.\s)?|(?=\*\*[^*]+\*\*:?$))
    | (?P<bullet>[•◦‣⁃▪▫●○■□➢➤►✓✔☐\uf0a7\uf0b7])
    | (?P<dash>[-*+–—·→⇒\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?\s|-(?=[A-Za-z])|o(?:\t|\s\s))
    | (?:[(\[]|Step\ )?(?P<count>{_COUNT})
      (?P<closer>[.)\]](?=\s)|(?<=\.\d)(?=\s+[A-Z])
      | (?<=\d)(?:(?::|\ [-–])(?=\s)|[.)](?=[A-Z][a-z])))
      \s?)""",
    re.VERBOSE,
)
_RULE = re.compile(r"[-=_*~]{3,}")
_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv"]
_FINISHED = re.compile(r"[.!?:;。！？：；][\"'”’)*_]*$")
_UNFINISHED = re.compile(
    r"(?:[,&/(-]|\b(?:a|an|and|as|at|by|for|from|in|is|of|on|or|that|the|to|with|Mr|Mrs|Dr))$"
)
_CHINESE_TITLE = re.compile(r"[^，。]{1,24}[\u4e00-\u9fff]")
_STARTERS = frozenset(["A", "An", "It", "The", "There", "These", "This", "We", "You"])
_NARROWEST_WRAP = 55  # characters; a line that is shorter was ended on purpose


@dataclass(slots=True)
class _Line:
    text: str
    start: int
    indent: int
    after_gap: bool
    mark: re.Match[str] | None
    in_series: bool = False


def layout_of(text: str) -> dict[int, int]:
    """Map each offset at which the layout starts a sentence to the end of its bullet or number.

    A wrapped line may begin with a dash or a number too. So such a mark counts only if it is one of
    a series, or if the line above is finished.
    """
    lines = _lines(text)
    _find_series(lines)
    starts: dict[int, int] = {}
    item: _Line | None = None  # the item or heading that the last line was part of
    for rank, line in enumerate(lines):
        above = lines[rank - 1] if rank else None
        if line.mark and (above is None or _is_marked(line, above)):
            starts[line.start], item = line.start + line.mark.end(), line
        elif above is None or _RULE.fullmatch(line.text):
            continue
        elif (
            _RULE.fullmatch(above.text)
            or (item and _ends_item(item, above, line))
            or (above.after_gap and _is_title(above.text, line.text))
        ):
            starts[line.start], item = line.start, None
    return starts


def _lines(text: str) -> list[_Line]:
    lines, offset, gap = [], 0, True
    for whole in text.splitlines(keepends=True):
        if line := whole.strip():
            indent = len(whole) - len(whole.lstrip())
            lines.append(_Line(line, offset + indent, indent, gap, _MARK.match(line)))
        offset, gap = offset + len(whole), not line
    return lines


def _find_series(lines: list[_Line]) -> None:
    """Mark the lines whose dash or number continues a list, or is continued by a later line."""
    last: dict[tuple[int, str], tuple[int, _Line, str]] = {}
    for rank, line in enumerate(lines):
        if not (mark := line.mark) or not (mark["dash"] or mark["count"]):
            continue
        count = mark["count"] or ""
        style = (count[:1].isdigit(), (mark["dash"] or mark["closer"]).strip())
        if style in last:
            earlier_rank, earlier, earlier_count = last[style]
            near = rank - earlier_rank <= 2 or lines[earlier_rank + 1].indent > earlier.indent
            if (count != earlier_count and _follows(count, earlier_count)) or (
                count == earlier_count and near and count in ("", "1")
            ):
                line.in_series = earlier.in_series = True
        last[style] = rank, line, count


def _follows(count: str, earlier: str) -> bool:
    if count[0].isdigit():
        numbers, earlier_numbers = count.split("."), earlier.split(".")
        return int(numbers[-1]) == int(earlier_numbers[-1]) + 1 or numbers[:-1] == earlier_numbers
    in_alphabet = len(count) == len(earlier) == 1 and ord(count) == ord(earlier) + 1
    return in_alphabet or (earlier.lower(), count.lower()) in pairwise(_ROMAN)


def _is_marked(line: _Line, above: _Line) -> bool:
    assert line.mark is not None
    if line.mark["heading"] or line.mark["bullet"] or line.in_series or line.after_gap:
        return True
    if line.mark["closer"] == "." and line.mark["count"].isalpha():
        return False  # an initial, or the `v.` of a case
    is_below_heading = bool(above.mark and above.mark["heading"])
    return is_below_heading or bool(_FINISHED.search(above.text[-8:]))


def _ends_item(item: _Line, above: _Line, line: _Line) -> bool:
    assert item.mark is not None
    if item.mark["heading"] or line.after_gap:
        return True
    if line.indent > item.indent or not line.text[0].isupper():
        return False
    if not item.in_series and not (item is above and item.after_gap):
        return False
    width = _NARROWEST_WRAP if item.in_series else _NARROWEST_WRAP // 2
    return len(above.text) < width and not _UNFINISHED.search(above.text)


def _is_title(first: str, second: str) -> bool:
    """Tell whether a paragraph's first line is a heading that nothing marks."""
    if _CHINESE_TITLE.fullmatch(first):
        return True
    if len(first) > 40 or not first[-1].isalnum() or _UNFINISHED.search(first):
        return False
    if not (first[0].isupper() and second[0].isupper()) or second.isupper():
        return False
    if second.split(maxsplit=1)[0] in _STARTERS or (first.isupper() and len(first) > 5):
        return True
    in_capitals = all(word[0].isupper() or len(word) < 4 for word in first.split()[1:])
    is_titled = in_capitals and not first.split()[-1].islower()
    return len(second) >= 2 * len(first) + (0 if is_titled else _NARROWEST_WRAP // 2)

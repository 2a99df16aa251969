"""Signs that text is not what the command takes it for."""

import re
from itertools import pairwise

_STOP = re.compile(r"[.!?。！？][\"'”’)\]]*\s*$")
_LIST_ITEM = re.compile(r"\s*(?:[^\w\s\"“(]|\(?\w{1,3}[.)]\s)")


def has_a_sentence_a_line(paragraph: str) -> bool:
    """Whether lines without stops were ended by their writer, unlike hard-wrapped ones."""
    lines = [line.rstrip() for line in paragraph.split("\n")]
    unmarked = [line for line in lines if not (_STOP.search(line[-8:]) or _LIST_ITEM.match(line))]
    if 2 * len(unmarked) <= len(lines) or len(lines) < 2:
        return False
    if len(unmarked) == len(lines) and ". " not in paragraph:
        return True
    width = max(map(len, lines))
    had_room = sum(
        len(line) + len(following.split(maxsplit=1)[0]) < 0.85 * width or following[0].isupper()
        for line, following in pairwise(lines)
        if following
    )
    return len(lines) > 2 and had_room > 0.6 * (len(lines) - 1)

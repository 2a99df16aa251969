"""Files of named Tregex patterns."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from spacy_npc.errors import NpcError, warn
from spacy_npc.files import display_name, read_text
from spacy_npc.queries.patterns.tregex import Tregex, compile_tregex

# Unlike the `NP=a` and `NP : VP` of a pattern that has no name.
_NAMED = re.compile(r"([^:=\t<>$]*?)(?:(?<!\s):|\s=\s|\t)(.*)")
_FORMS = "Write each as `name: pattern`, or as a table with the header `name,pattern`."


def read_patterns(path: str | Path) -> dict[str, Tregex]:
    """Read a file that has `name: pattern` on each line, or a table as a spreadsheet saves it.

    `#` starts a comment, but not in a table's row that holds a pattern, such as `# of NPs,NP`.
    Where several patterns have one name, any of them may match.
    """
    source = display_name(path)
    patterns: dict[str, Tregex] = {}
    for line, name, text in _entries(read_text(path).split("\n"), source):
        try:
            if not (name := name.strip()):
                raise NpcError(f"{text.strip()[:60]!r} has no name. {_FORMS}")
            pattern = compile_tregex(text.strip())
            if earlier := patterns.get(name):
                pattern = compile_tregex(f"{earlier.text} || ({pattern.text})")
            patterns[name] = pattern
        except NpcError as error:
            raise NpcError(f"{source}, line {line}: {error}") from None
    if not patterns:
        raise NpcError(f"{source} holds no pattern. {_FORMS}")
    return patterns


def _is_pattern(text: str) -> bool:
    """Tell a pattern, which names a label in capitals, from the words of a comment."""
    try:
        return any(label.text.isupper() for label in compile_tregex(text.strip()).labels)
    except NpcError:
        return False


def _entries(lines: list[str], source: str) -> Iterator[tuple[int, str, str]]:
    """Give each pattern's line, name and text. What stands above a table's header is its title."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            header = [cell.strip(' "').lower() for cell in line.split(delimiter)]
            if {"name", "pattern"} <= set(header):
                yield from _rows(lines, number, header, delimiter)
                return
    for number, line in enumerate(map(str.strip, lines), 1):
        named = _NAMED.fullmatch(line)
        if line and not line.startswith("#"):
            yield (number, named[1].strip().strip('"“”'), named[2]) if named else (number, "", line)
        elif named and _is_pattern(named[2]):
            warn(
                f"{source}, line {number} starts with #, so it is a comment. To search for it, put "
                f'its name in quotes: "{named[1].strip()}".'
            )


def _rows(
    lines: list[str], above: int, header: list[str], delimiter: str
) -> Iterator[tuple[int, str, str]]:
    body = (f"{line}\n" for line in lines[above:])  # a cell may have several lines
    rows = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    name, pattern = header.index("name"), header.index("pattern")
    for row in rows:
        if "".join(row).strip():
            # Typed by hand, the comma of `NP <, DT` is not quoted.
            spread = slice(pattern, pattern + 1 + max(0, len(row) - len(header)))
            row[spread] = [delimiter.join(row[spread])]
            row += [""] * len(header)
            if not row[0].startswith("#") or _is_pattern(row[pattern]):
                yield above + rows.line_num, row[name], row[pattern]

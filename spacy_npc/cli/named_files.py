"""Files given as `NAME=FILE`, or as `FILE` and named after it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spacy_npc.errors import NpcError
from spacy_npc.files import display_name


def name_files(arguments: Sequence[str]) -> dict[str, str]:
    """Name → path, in order. A file without a name takes its stem, else its folder's name."""
    pairs = [_split(argument) for argument in arguments]
    choices = [[name] * 3 if name else _names_for(path) for name, path in pairs]
    takers = [Counter(names) for names in zip(*choices)]
    files: dict[str, str] = {}
    for names, (_, path) in zip(choices, pairs):
        name = next((n for n, taken in zip(names, takers) if n and taken[n] == 1), names[-1])
        if name in files:
            raise NpcError(f"Two files are named {name!r}. Give each its own name, as NAME=FILE.")
        files[name] = path
    return files


def _split(argument: str) -> tuple[str | None, str]:
    name, equals, path = argument.partition("=")
    if not equals or not name or Path(argument).exists():
        return None, argument
    if not path:
        raise NpcError(f"{argument!r} names no file. Write it as NAME=FILE.")
    return name, path


def _names_for(path: str) -> list[str]:
    shown = display_name(path)
    return [Path(shown.removesuffix(".gz")).stem, Path(shown).parent.name, shown]

"""Read trees as textbooks write them: `[S [NP the cat] [VP sat]]`."""

import re
from collections.abc import Callable, Iterable, Iterator

from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import Tree

_OPENING = re.compile(r"\s*\[\.?[A-Za-z][^\s\[\]\",:]*\s*(?:\[\.?[A-Za-z]|$)")
_ONE_PHRASE = re.compile(r"\s*\[\.?(?:S|[A-Z][A-Za-z]*P)\s.*\]\s*$")
_TOKEN = re.compile(r"\[\s*\.?(?P<label>[^\s\[\]]*)|(?P<close>\])|(?P<word>[^\s\[\]]+)")
# `[VP sat]` is a phrase whose word has no tag, and `[V sat]` is a word with its tag.
_PHRASE = re.compile(r"(?!(?:NNP|PRP|VBP|WP|RP|NFP)\b)(?:S|\w+P|\w+['′])(?:[-=_].*)?")


def starts_textbook_tree(line: str) -> bool:
    """Tell such a tree from a JSON list, or prose such as `[AP photo] Prices fell`."""
    return bool(_OPENING.match(line) or _ONE_PHRASE.match(line))


def scan_textbook(
    lines: Iterable[str], source: str, on_broken: Callable[[NpcError], None]
) -> Iterator[tuple[Tree, int]]:
    """Give each tree with the line on which it begins. A word without a tag has the tag ""."""
    words: list[str] = []
    tags: list[str] = []
    brackets: list[tuple[str, int, int]] = []
    unclosed: list[int] = []
    first_line = 0

    def report(line: int, fault: str) -> None:
        on_broken(NpcError(f"{source}, line {line}: {fault}."))

    for number, line in enumerate(lines, 1):
        for token in _TOKEN.finditer(line):
            if token["label"] is not None:
                first_line = first_line if unclosed else number
                unclosed.append(len(brackets))
                brackets.append((token["label"], len(words), 0))
            elif not unclosed:
                report(number, f"{token[0][:30]!r} is outside any tree. Check the square brackets")
                break
            elif token["word"]:
                words.append(token["word"])
                tags.append("")
            else:
                index = unclosed.pop()
                label, start, _ = brackets[index]
                if start == len(words):  # as in `[C ]`, for a silent word
                    words.append("∅")
                    tags.append("")
                brackets[index] = label, start, len(words)
                is_lowest = index == len(brackets) - 1 and not tags[-1]
                if is_lowest and len(words) == start + 1 and not _PHRASE.fullmatch(label):
                    tags[-1] = brackets.pop()[0]
                if not unclosed:
                    yield Tree(tuple(words), tuple(tags), tuple(brackets)), first_line
                    words, tags, brackets = [], [], []
    if unclosed:
        report(first_line, f"the tree is never closed. Add the missing {len(unclosed)} ']'")

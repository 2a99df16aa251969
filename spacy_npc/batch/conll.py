"""Read the sentences of a CoNLL-U file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from spacy_npc.batch.text import word_offsets
from spacy_npc.errors import warn
from spacy_npc.trees.reading import conllu_blocks, constituency_of
from spacy_npc.trees.tree import unescape


class ConllSentence(NamedTuple):
    """One sentence, whose `text` is its words with the spaces that stood between them.

    `fields` has the comments, and each filled column as a list. `tree` comes with its line.
    """

    line: int
    words: list[str]
    text: str
    fields: dict[str, Any]
    tree: tuple[int, str] | None


def conll_sentences(
    lines: Iterator[str], source: str, skip: Callable[[str], None]
) -> Iterator[ConllSentence]:
    """Give each sentence. Its words leave out multiword ranges and empty nodes."""
    import conllu
    from conllu.exceptions import ParseException
    from conllu.parser import DEFAULT_FIELDS

    columns = list(DEFAULT_FIELDS)
    for first, block in conllu_blocks(lines, source):
        if not block[0].strip():
            continue
        as_written: dict[str, Any] = {name: _cell for name in columns if name != "id"}
        try:
            [sentence] = conllu.parse("\n".join(map(_guarded, block)), columns, as_written)
        except ParseException as error:
            skip(f"{source}, line {first}: the sentence is not CoNLL-U ({error}). Mend it.")
            continue
        fields: dict[str, Any] = dict(sentence.metadata)
        columns = fields.pop("global.columns", "").lower().split() or columns
        rows = [row for row in sentence if not isinstance(row.get("id"), tuple)]
        numbered = (row.get("id", at) == at and row.get("form") for at, row in enumerate(rows, 1))
        if not all(numbered):
            skip(
                f"{source}, line {first}: the sentence's words are not numbered 1, 2, 3. End "
                "each sentence with an empty line."
            )
        elif rows:
            for name in columns:
                values = [row.get(name, "_") for row in rows]
                if name not in ("id", "form") and set(values) != {"_"}:
                    fields[name] = values
            fields.pop("constituency", None)
            tree = constituency_of(block)
            words = [unescape(row["form"]) for row in rows]
            text = fields.get("text") or ""
            if not word_offsets(words, text):
                if text:
                    warn(
                        f"{source}: the words of some sentences do not spell their `# text`, so "
                        "offsets index the words as they are. `fields` keeps the original."
                    )
                text = _spaced(sentence)
            yield ConllSentence(first, words, text, fields, tree and (first + tree[0], tree[1]))


def _spaced(rows: Sequence[dict[str, Any]]) -> str:
    """Join the words as `SpaceAfter=No` and multiword ranges say."""
    words = [row for row in rows if not isinstance(row.get("id"), tuple)]
    forms = [unescape(row["form"]) for row in words]
    gaps = ["" if "SpaceAfter=No" in row.get("misc", "") else " " for row in words]
    for row in rows:
        match row.get("id"):
            case (first, "-", last) if first < last <= len(words):
                if "".join(forms[first - 1 : last]) == row.get("form"):  # unlike de + le for du
                    gaps[first - 1 : last - 1] = [""] * (last - first)
                gaps[last - 1] = "" if "SpaceAfter=No" in row.get("misc", "") else " "
    return "".join(form + gap for form, gap in zip(forms, [*gaps[:-1], ""]))


def _guarded(line: str) -> str:
    """Keep the library from taking two spaces for a tab in a line that has tabs."""
    return line.strip().replace("  ", " \0") if "\t" in line and line[0] != "#" else line


def _cell(cells: list[str], at: int) -> str:
    return cells[at].replace("\0", " ")

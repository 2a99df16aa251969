"""The unit of input, a record, and how JSON says where one came from."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from spacy_npc.errors import NpcError
from spacy_npc.trees.tree import Tree

FORMAT_VERSION = 1
USER_DATA_KEY = "npc_record"

_SURROGATE = re.compile("[\ud800-\udfff]")
# JSON allows these in a string, but some readers end a line at them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")

Sentences = list[list[str]]


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a record came from. `offset` is set if its characters stand in the file from there."""

    source: str
    id: Any
    line: int | None = None
    offset: int | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "source": self.source,
            "id": self.id,
            "line": self.line,
            "offset": self.offset,
            "fields": self.fields,
        }

    @classmethod
    def from_json(cls, data: Any) -> "Origin | None":
        """Read the origin in what `parse` wrote. Give None if `data` is something else."""
        keys = ("source", "id", "line", "offset", "fields")
        if not isinstance(data, dict) or not {"version", *keys} <= data.keys():
            return None
        if data["version"] != FORMAT_VERSION:
            raise NpcError(
                f"the record is in format {data['version']}, and this release reads format "
                f"{FORMAT_VERSION}. Upgrade spacy_npc."
            )
        return cls(*(data[key] for key in keys))


@dataclass(frozen=True, slots=True)
class Record:
    """One unit of input: raw text, tokenised sentences, a tree, or a Doc as bytes."""

    content: str | Sentences | Tree | bytes
    origin: Origin
    place: str  # for messages
    number: int  # in its file, from 1
    characters: int
    one_sentence: bool = False
    text: str | None = None  # of given words, where the file says how they were spaced


def without_surrogates(text: str) -> str:
    """Replace what UTF-8 cannot hold, such as half an emoji, by U+FFFD. Lengths do not change."""
    return _SURROGATE.sub("\ufffd", text)


def json_line(data: dict[str, Any]) -> str:
    line = json.dumps(data, ensure_ascii=False)
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"

"""The record, which is the unit of input, and the JSON and Docs that carry one."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy_npc.errors import NpcError, newer_format
from spacy_npc.files import display_name, open_input
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy.tokens import Doc

FORMAT_VERSION = 1
# In a Doc's user data. A DocBin does not keep the language itself.
ORIGIN_KEY, LANGUAGE_KEY = "npc_record", "npc_lang"

_ORIGIN_FIELDS = ("source", "id", "line", "offset", "fields")
_SURROGATE = re.compile("[\ud800-\udfff]")
# JSON allows these in a string, but some readers end a line at them.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a record first came from. `offset` is set if its text stands there in that file."""

    source: str
    id: Any
    line: int | None = None
    offset: int | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **{key: getattr(self, key) for key in _ORIGIN_FIELDS}}

    @classmethod
    def from_json(cls, data: Any) -> "Origin | None":
        """Read the origin in what `parse` wrote. Give None if `data` is something else."""
        if not isinstance(data, dict) or not {"version", *_ORIGIN_FIELDS} <= data.keys():
            return None
        if data["version"] != FORMAT_VERSION:
            raise newer_format("the record", data["version"], FORMAT_VERSION)
        return cls(*(data[key] for key in _ORIGIN_FIELDS))


@dataclass(frozen=True, slots=True)
class Record:
    """One unit of input: raw text, tokenised sentences, a tree, or a Doc as bytes.

    `file`, `line` and `number` say where it was read, which differs from `origin` if `parse` wrote
    that file. `text` spells the content, where that is not text and the file says how.
    """

    content: str | list[list[str]] | Tree | bytes
    origin: Origin
    file: str
    line: int | None
    number: int
    one_sentence: bool = False
    text: str | None = None

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else f"{self.file}, Doc {self.number}"

    @property
    def characters(self) -> int:
        if isinstance(self.content, (str, bytes)):
            return len(self.text or self.content)
        sentences = [self.content.words] if isinstance(self.content, Tree) else self.content
        return sum(len(word) + 1 for words in sentences for word in words)


def json_line(data: dict[str, Any]) -> str:
    """Write an object as a line of JSONL."""
    line = json.dumps(data, ensure_ascii=False)
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def json_object(line: str) -> dict[str, Any]:
    """Read a line of JSONL. What UTF-8 cannot hold, such as half an emoji, becomes U+FFFD."""
    try:
        data = json.loads(line, strict=False)
        if "\\ud" in line or "\\uD" in line:
            data = json.loads(_SURROGATE.sub("\ufffd", json.dumps(data, ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too long")
        raise NpcError(f"not JSON ({cause}). Write one whole object a line.") from None
    if not isinstance(data, dict):
        raise NpcError('not a JSON object. Write each record as {"text": "..."}.')
    return data


def read_docs(path: Path) -> Iterator["Doc"]:
    """Read the Docs of a DocBin. `-` is standard input."""
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    remember_msgpack_registries()
    with open_input(path) as stream:
        data = stream.read()
    try:
        yield from DocBin().from_bytes(data).get_docs(Vocab())
    except Exception:  # damage shows as any of zlib's, msgpack's, NumPy's and spaCy's errors
        raise NpcError(
            f"{display_name(path)} is damaged or is not a DocBin. Save it again with "
            "DocBin.to_disk, or name its format with --from."
        ) from None


def doc_bin_bytes(docs: Iterable["Doc"]) -> bytes:
    """Pack Docs, with their trees, as a `.spacy` file holds them."""
    from spacy.tokens import DocBin

    remember_msgpack_registries()
    return DocBin(store_user_data=True, docs=docs).to_bytes()


@cache
def remember_msgpack_registries() -> None:
    """Cache srsly's search of its registries, which it repeats for each value that it packs.

    Those searches take as long for each Doc as parsing a sentence does. The cache is the whole
    process's, so only our commands call this. A new registration still takes effect.
    """
    import catalogue
    import srsly.msgpack

    def remembering(search: Callable[[], dict[str, Any]]) -> Callable[[], dict[str, Any]]:
        last: tuple[list[Any], dict[str, Any]] = [], {}

        def get_all() -> dict[str, Any]:
            nonlocal last
            if (registered := list(catalogue.REGISTRY.values())) != last[0]:
                last = registered, search()
            return dict(last[1])

        return get_all

    for name in ("msgpack_encoders", "msgpack_decoders"):
        if isinstance(registry := getattr(srsly.msgpack, name, None), catalogue.Registry):
            vars(registry)["get_all"] = remembering(registry.get_all)

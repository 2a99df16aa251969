"""Read a line of JSONL as a record."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from spacy_npc.batch.inputs.records import Origin, Record, Sentences, without_surrogates
from spacy_npc.batch.inputs.splitting import tokens_of
from spacy_npc.errors import NpcError
from spacy_npc.formats import TEXT_FIELDS

_FIELDS_SHOWN = 20


@dataclass(frozen=True)
class JsonlReader:
    """The options for reading JSONL: where the text and the id are, and how the text is divided."""

    field: str | None
    id_field: str
    one_sentence: bool
    tokenized: bool

    @property
    def content_fields(self) -> tuple[str, ...]:
        if self.field:
            return (self.field,)
        return (*TEXT_FIELDS[1:], TEXT_FIELDS[0]) if self.tokenized else TEXT_FIELDS

    def read(self, text: str, source: str, line: int, number: int) -> Record:
        data = _load(text)
        name = self._content_field(data)
        content = self._content(data.pop(name), name)
        origin = Origin.from_json(data) or Origin(
            source, data.pop(self.id_field, number), line, fields=data
        )
        place = f"{source}, line {line}"
        return Record(content, origin, place, number, len(text), self.one_sentence)

    def _content_field(self, data: dict[str, Any]) -> str:
        for name in self.content_fields:
            if name in data:
                return name
        raise NpcError(
            f"the record has no field {self.content_fields[0]!r}. Name one of its fields "
            f"({listed(data)}) with --field."
        )

    def _content(self, value: Any, name: str) -> str | Sentences:
        if isinstance(value, str):
            return [tokens_of(value)] if self.tokenized else value
        if _is_sentence(value):
            return [value]
        if isinstance(value, list) and all(map(_is_sentence, value)):
            return value
        raise NpcError(
            f"the field {name!r} holds {json.dumps(value)[:40]}. Give a string, a list of tokens "
            "or a list of such lists, with no empty token."
        )


def listed(fields: Iterable[str]) -> str:
    return ", ".join(map(repr, islice(fields, _FIELDS_SHOWN))) or "none"


def fields_of(line: str) -> list[str]:
    """List the fields of a line's object. A malformed line has none."""
    try:
        return list(_load(line))
    except NpcError:
        return []


def _is_sentence(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(token, str) and token for token in value)


def _load(line: str) -> dict[str, Any]:
    try:
        data = json.loads(line, strict=False)
        if "\\ud" in line or "\\uD" in line:
            data = json.loads(without_surrogates(json.dumps(data, ensure_ascii=False)))
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg}, column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else "too deep or too long"
        )
        raise NpcError(f"not JSON ({cause}). Write one whole object a line.") from None
    if not isinstance(data, dict):
        raise NpcError('not a JSON object. Write each record as {"text": "..."}.')
    return data

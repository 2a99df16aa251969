"""Turn a batch of parsed records into the bytes that `parse` writes, in each of its formats."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from spacy_npc.batch.fingerprints import records_fingerprint
from spacy_npc.batch.inputs.records import USER_DATA_KEY, Record, json_line
from spacy_npc.batch.job import Outcome
from spacy_npc.formats import format_by_name

if TYPE_CHECKING:
    from spacy.tokens import Doc


class Format(str, Enum):
    TREES = "trees"
    JSONL = "jsonl"
    SPACY = "spacy"


def format_of(output: Path | None) -> Format:
    """Choose the format by the output's name, and refuse a name that promises another."""
    suffixes = {f".{each.value}": each for each in Format} | {".ndjson": Format.JSONL}
    return format_by_name(output, suffixes, Format.TREES)


class Chunk(NamedTuple):
    """The results of one batch. Chunks of text, gzipped or not, can be joined as they are."""

    data: bytes
    records: int
    failures: list[str]
    fingerprint: str  # of the records
    place: str  # of the last record

    @property
    def parsed(self) -> int:
        return self.records - len(self.failures)


@dataclass(frozen=True)
class Encoder:
    """An output format. `render` encodes one record in a worker, and `chunk` joins a batch."""

    format: Format
    gzipped: bool = False
    functions: bool = False

    @property
    def suffix(self) -> str:
        return f".{self.format.value}{'.gz' if self.gzipped else ''}"

    def render(self, record: Record, doc: "Doc") -> bytes:
        if self.format == Format.SPACY:
            doc.user_data[USER_DATA_KEY] = record.origin.to_json()
            return doc.to_bytes(exclude=["tensor"])
        if self.format == Format.JSONL:
            trees = [tree.to_json() for tree in doc._.parse or ()]
            return json_line({**record.origin.to_json(), "text": doc.text, "trees": trees}).encode()
        return "".join(
            f"{tree.brackets(functions=self.functions)}\n" for tree in doc._.parse or ()
        ).encode()

    def chunk(self, batch: Sequence[Record], outcomes: Sequence[Outcome]) -> Chunk:
        values, failures = [], []
        for record, outcome in zip(batch, outcomes):
            if outcome.error is not None:
                failures.append(f"{record.place}: {outcome.error}")
            if outcome.value:
                values.append(outcome.value)
            elif self.format == Format.TREES and record.one_sentence:
                values.append(b"\n")  # so that lines pair up
        fingerprint = records_fingerprint(batch)
        return Chunk(self.encode(values), len(batch), failures, fingerprint, batch[-1].place)

    def encode(self, values: Sequence[bytes]) -> bytes:
        if self.format == Format.SPACY:
            return _doc_bin(values)
        data = b"".join(values)
        return gzip.compress(data, mtime=0) if self.gzipped else data


def _doc_bin(values: Sequence[bytes]) -> bytes:
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    from spacy_npc.components.msgpack_registries import remember_msgpack_registries

    remember_msgpack_registries()
    vocab = Vocab()
    docs = (Doc(vocab).from_bytes(value) for value in values)
    return DocBin(store_user_data=True, docs=docs).to_bytes()

"""Merge many small DocBins into one in constant memory, which `DocBin.merge` cannot do.

A DocBin is a zlib-compressed msgpack map of columns, each preceded by its length. So the columns
wait in temporary files until the lengths are known.
"""

import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from spacy_npc.errors import NpcError

_MAP_32, _BINARY_32, _ARRAY_32 = b"\xdf", b"\xc6", b"\xdd"
_MAX_LENGTH = 2**32 - 1
_SAME_IN_ALL = ("version", "attrs")
_STRINGS_REMEMBERED = 100_000  # beyond these some are repeated, which readers do not mind
_BLOCK_BYTES = 1 << 20


def merge_doc_bins(doc_bins: Iterable[bytes], stream: IO[bytes], scratch: Path | None) -> None:
    """Write one or more serialised DocBins to `stream` as one. `scratch` holds temporary files."""
    import srsly

    from spacy_npc.components.msgpack_registries import remember_msgpack_registries

    remember_msgpack_registries()
    with ExitStack() as files:
        columns: dict[str, _Column] = {}
        seen: set[str] = set()
        for data in doc_bins:
            fields = srsly.msgpack_loads(zlib.decompress(data))
            constants = {name: fields.pop(name) for name in _SAME_IN_ALL}
            fields["strings"] = [string for string in fields["strings"] if string not in seen]
            if len(seen) > _STRINGS_REMEMBERED:
                seen.clear()
            seen.update(fields["strings"])
            for name, values in fields.items():
                if name not in columns:
                    file = files.enter_context(tempfile.TemporaryFile(dir=scratch))
                    columns[name] = _Column(file, is_binary=isinstance(values, bytes))
                columns[name].extend(values)
        compressor = zlib.compressobj()
        stream.writelines(map(compressor.compress, _packed(constants, columns)))
        stream.write(compressor.flush())


class _Column:
    def __init__(self, file: IO[bytes], *, is_binary: bool) -> None:
        self._file, self._is_binary, self._length = file, is_binary, 0

    def extend(self, values: Any) -> None:
        import srsly

        self._length += len(values)
        if self._length > _MAX_LENGTH:
            raise NpcError(
                "The output has more tokens than one .spacy file can hold. Divide it with "
                "--shard-size."
            )
        self._file.writelines([values] if self._is_binary else map(srsly.msgpack_dumps, values))

    def packed(self) -> Iterator[bytes]:
        yield _header(_BINARY_32 if self._is_binary else _ARRAY_32, self._length)
        self._file.seek(0)
        while block := self._file.read(_BLOCK_BYTES):
            yield block


def _packed(constants: dict[str, Any], columns: dict[str, _Column]) -> Iterator[bytes]:
    import srsly

    yield _header(_MAP_32, len(constants) + len(columns))
    for name, value in constants.items():
        yield srsly.msgpack_dumps(name) + srsly.msgpack_dumps(value)
    for name, column in columns.items():
        yield srsly.msgpack_dumps(name)
        yield from column.packed()


def _header(kind: bytes, length: int) -> bytes:
    return kind + struct.pack(">I", length)

"""Reading and writing `.spacy` files."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from spacy_npc.errors import NpcError
from spacy_npc.files import STANDARD_STREAM, display_name, replacing

if TYPE_CHECKING:
    from spacy.tokens import Doc

_GZIP_MAGIC = b"\x1f\x8b"


def read_docs(path: Path) -> Iterator["Doc"]:
    """Read the Docs of a DocBin, gzipped or not. `-` is standard input."""
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    from spacy_npc.components.msgpack_registries import remember_msgpack_registries

    remember_msgpack_registries()
    name = display_name(path)
    try:
        data = sys.stdin.buffer.read() if str(path) == STANDARD_STREAM else path.read_bytes()
    except OSError as error:
        raise NpcError(f"{name} cannot be read: {error.strerror}. Check the path.") from None
    try:
        data = gzip.decompress(data) if data.startswith(_GZIP_MAGIC) else data
        yield from DocBin().from_bytes(data).get_docs(Vocab())
    except Exception:  # damage shows as any of gzip's, msgpack's, NumPy's and spaCy's errors
        raise NpcError(
            f"{name} is damaged or is not a DocBin. Save it again with DocBin.to_disk, or name "
            "its format with --from."
        ) from None


def write_docs(docs: Iterable["Doc"], output: Path | None) -> None:
    """Write Docs as a DocBin. A place that cannot be written is refused before any is made."""
    if output is None or str(output) == STANDARD_STREAM:
        if sys.stdout.isatty():
            raise NpcError("A .spacy file is binary. Name it with --output.")
        sys.stdout.buffer.write(_packed(docs))
        return
    with replacing(output) as part:
        data = _packed(docs)
        part.write_bytes(gzip.compress(data) if output.suffix == ".gz" else data)


def _packed(docs: Iterable["Doc"]) -> bytes:
    from spacy.tokens import DocBin

    from spacy_npc.components.msgpack_registries import remember_msgpack_registries

    remember_msgpack_registries()
    return DocBin(store_user_data=True, docs=docs).to_bytes()

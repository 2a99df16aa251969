"""Digests that tell whether a job is the one that was interrupted."""

import hashlib
from collections.abc import Iterable
from importlib import metadata, util
from pathlib import Path

from spacy_npc.about import __version__
from spacy_npc.batch.inputs.records import Record
from spacy_npc.bundled import DEFAULT_LANGUAGE, bundled_combiner, bundled_folder, default_parser
from spacy_npc.files import checksum, files_in
from spacy_npc.trees.tree import Tree

# Of release 0.1's default pipeline, whose unfinished jobs go on with today's.
FIRST_BUNDLED_PIPELINE = "38786127"


def records_fingerprint(records: Iterable[Record]) -> str:
    """Digest the records' content and origins, the same in every process and release."""
    digest = hashlib.sha256()
    for record in records:
        parts = _content(record), record.origin.to_json(), record.place, record.one_sentence
        digest.update(ascii(parts).encode())
    return digest.hexdigest()


def _content(record: Record) -> object:
    if isinstance(record.content, Tree):
        return record.content.words
    if isinstance(record.content, bytes):
        import srsly

        # The order of a Doc's strings differs between processes. Its array has their hashes.
        fields = {**srsly.msgpack_loads(record.content), "strings": None}
        return hashlib.sha256(srsly.msgpack_dumps(fields)).hexdigest()
    return record.content


def pipeline_fingerprint(
    model: str | None, pretrained: str | None = None, lang: str | None = None
) -> str:
    """Digest a pipeline's files without loading it. One without files is known by its name."""
    if model is None:
        name = pretrained or default_parser(lang or DEFAULT_LANGUAGE) or ""
        return f"{name} {bundled_fingerprint(name, 'combiner', lang=lang or DEFAULT_LANGUAGE)}"
    folder = _pipeline_folder(model)
    if folder is None:
        return model
    return f"{checksum(f for f in files_in(folder) if '__pycache__' not in f.parts):08x}"


def bundled_fingerprint(*names: str, lang: str = DEFAULT_LANGUAGE) -> str:
    """Digest bundled weights, without their model cards, which change more often."""
    found = (bundled_combiner(lang) if n == "combiner" else bundled_folder(lang, n) for n in names)
    files = (file for each in found if each for file in files_in(each) if file.suffix != ".md")
    return f"{checksum(files):08x}"


def is_later_bundled_parser(old: str, new: str) -> bool:
    """Tell whether two pipelines' fingerprints are of one bundled parser, with other weights."""
    # A bundled parser's name stands before its digest.
    name = "balanced" if old == FIRST_BUNDLED_PIPELINE else old.rpartition(" ")[0]
    return old != new and new.startswith(f"{name} ")


def _pipeline_folder(model: str) -> Path | None:
    # As in spacy.load, an installed package comes before a folder of its name.
    if model.isidentifier() and any(True for _ in metadata.distributions(name=model)):
        package = util.find_spec(model)
        folders = package.submodule_search_locations if package else None
        return next(map(Path, folders or ()), None)
    return Path(model) if Path(model, "config.cfg").is_file() else None


def releases() -> str:
    return f"spacy-npc {__version__}, spacy {metadata.version('spacy')}"

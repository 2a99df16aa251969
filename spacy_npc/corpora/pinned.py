"""Read published files at pinned commits, downloaded or local, and check their contents."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from spacy_npc.errors import NpcError
from spacy_npc.files import read_text, replacing

GITHUB = "https://raw.githubusercontent.com"
DOWNLOADS = Path("assets/downloads")

_TIMEOUT_SECONDS = 30
# A busy server gets two minutes in all, or what it asks for. A missing one fails at once.
_RETRY = Retry(total=6, connect=1, backoff_factor=2, status_forcelist=(429, 500, 502, 503, 504))

Document = TypeVar("Document")


@dataclass(frozen=True)
class Share:
    """One source's files in one split. A local copy of them is in a folder named `source`."""

    source: str
    split: str
    location: str
    files: Sequence[str]
    sha256: str


def pinned_shares(manifest: str) -> list[Share]:
    """Read the manifest `NAME.json` beside this module, which lists a corpus's files.

    A manifest packs several names on a line, so a space within a name is written `%20`.
    """
    sources = json.loads(read_text(Path(__file__).with_name(f"{manifest}.json")))
    return [
        Share(
            name,
            split,
            "/".join(filter(None, (source[key] for key in ("repository", "commit", "folder")))),
            [source["file"].format(unquote(stem)) for stem in " ".join(share["documents"]).split()],
            share["sha256"],
        )
        for name, source in sources.items()
        for split, share in source["splits"].items()
    ]


def checksum(contents: Iterable[bytes]) -> str:
    """Return the SHA-256 of the joined contents, as manifests record it."""
    return hashlib.sha256(b"".join(contents)).hexdigest()


@dataclass(frozen=True)
class PinnedFiles:
    """Gives access to a corpus's published files.

    With a `host`, `folder` is the cache of downloads. Without, it is the user's own copy, which is
    never changed.
    """

    shares: Sequence[Share]
    folder: Path
    host: str | None = None

    @classmethod
    def of(cls, manifest: str, source: Path | None) -> "PinnedFiles":
        """Use the manifest's files in the folder `source`, or download them if that is None."""
        return cls(pinned_shares(manifest), source or DOWNLOADS, None if source else GITHUB)

    def read(
        self, share: Share, read: Callable[[Path], Document], content: Callable[[Document], bytes]
    ) -> list[Document]:
        """Return what `read` makes of each of the share's files, once their checksum agrees.

        The checksum is taken of each document's `content`, so line endings do not affect it.
        """
        files = {self.folder / share.source / name: name for name in share.files}

        def checked() -> list[Document]:
            if missing := [file for file in files if not file.is_file()]:
                raise NpcError(f"{missing[0]} is missing. Give as the source {self._layout()}.")
            documents = [read(file) for file in files]
            if checksum(map(content, documents)) != share.sha256:
                raise NpcError(
                    f"{self.folder / share.source}: the {share.split} files ({share.files[0]} to "
                    f"{share.files[-1]}) do not have the expected checksum. Use the files of "
                    f"{share.location} on GitHub, unchanged."
                )
            return documents

        if self.host is None:
            return checked()
        urls = {file: f"{self.host}/{share.location}/{quote(name)}" for file, name in files.items()}
        self._fetch_missing(urls)
        try:
            return checked()
        except NpcError:
            for file in files:  # a damaged cache mends itself
                file.unlink()
        self._fetch_missing(urls)
        return checked()

    def _layout(self) -> str:
        *others, last = dict.fromkeys(f"{share.source}/" for share in self.shares)
        folders = f"{', '.join(others)} and {last}" if others else last
        return f"a folder with the published files in {folders}"

    def _fetch_missing(self, urls: dict[Path, str]) -> None:
        """Download the missing files, each whole or not at all, so that a later run resumes."""
        missing = [path for path in urls if not path.is_file()]
        with requests.Session() as session:
            session.mount(self.host or GITHUB, HTTPAdapter(max_retries=_RETRY))
            for path in tqdm(missing, desc="Downloading", unit="file", disable=None, leave=False):
                try:
                    response = session.get(urls[path], timeout=_TIMEOUT_SECONDS)
                    response.raise_for_status()
                except requests.RequestException as error:
                    raise NpcError(
                        f"{urls[path]} cannot be fetched: {error}. Run the command again, which "
                        f"keeps the files that it has, or give as the source {self._layout()}."
                    ) from None
                with replacing(path) as part:
                    part.write_bytes(response.content)

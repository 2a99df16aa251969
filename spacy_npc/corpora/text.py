"""The corpus `text`: published English as plain files, without repeats or evaluation sentences."""

import json
import re
import zipfile
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

from markdown_it import MarkdownIt

from spacy_npc.corpora.corpus import part_path, read_corpus
from spacy_npc.corpora.pinned import PinnedFiles
from spacy_npc.errors import NpcError
from spacy_npc.files import read_lines, read_text, write_text
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.spelling import plain_spelling

_EVALUATION_PARTS = ("dev", "test", "heldout")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_POSSIBLE_SENTENCE_END = re.compile(r"[.!?…][^\w\s]*\s")
_INVISIBLE = re.compile("[\x00-\x08\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]")
_WORD = re.compile("[A-Za-z]{2}")

_BLANK_LINE = re.compile(r"\n\s*\n")
_SENTENCE_GAP = re.compile(r"(?<=[a-z]{3}[.!?])(?<!Mrs\.) +(?=[A-Z])|(?<=[!?]) +(?=[A-Z])")
_SPACE_BEFORE_CLITIC = re.compile(r" (?=[?!,;:)](?: |$)|n't\b|'(?:s|m|d|re|ve|ll)\b)|(?<=s) (?=' )")
_TRANSCRIBERS_NOTE = re.compile(
    r"\[(?:Illustration|Footnote)[^]]*\]|^\W*Transcriber's [Nn]ote[\s\S]*", re.M
)
_TYPE_MARKS = str.maketrans("", "", "_|")  # italics and large initials
# Page numbers of the printed report, as `*157` or `990*990`, and footnote marks.
_PAGE_MARK = re.compile(r"(?:\b\d+)?\*+\d+\b|\[[*\d]{1,4}\]|\*(?=[A-Za-z])")
_ENDS_AS_PROSE = re.compile(r"""[.?!:;]["'”’)\]]*\s*$""")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_TITLE = re.compile(r"""^title: *["']?(.*?)["']? *$""", re.M)
_LEADING_EMOJI = re.compile(r"^[\u2190-\u2bff\ufe0f\u200d\U0001f000-\U0001faff\s]+")
_MARKDOWN = MarkdownIt().enable("table")


def prepare_text(files: PinnedFiles, excluded: Sequence[Path], output: Path) -> dict[Path, int]:
    """Write a file for each genre, a paragraph a line, and count its words.

    No paragraph holds a sentence of the `excluded`: files of sentences, `.trees` files, and
    prepared corpora, of which only the parts for evaluation count.
    """
    reserved = sorted({_key(sentence) for path in excluded for sentence in _sentences_of(path)})
    seen: set[str] = set()
    texts = {}
    for share in files.shares:
        kept = []
        for file in files.read(share, Path, file_bytes):
            for raw in GENRE_READERS[share.source](file):
                paragraph = " ".join(_INVISIBLE.sub("", raw).split())
                pieces = [*filter(None, map(_key, _POSSIBLE_SENTENCE_END.split(paragraph)))]
                key = "".join(pieces)
                if key not in seen and _WORD.search(paragraph) and not _holds(pieces, reserved):
                    seen.add(key)
                    kept.append(f"{paragraph}\n")
        texts[output / f"{share.source}.txt"] = "".join(kept)
    for path, text in texts.items():
        if path.is_file() and path.read_bytes() != text.encode():
            raise NpcError(f"{path} holds other text, which would be lost. Choose another folder.")
    for path, text in texts.items():
        write_text(path, text)
    return {path: len(text.split()) for path, text in texts.items()}


def file_bytes(file: Path) -> bytes:
    """What is checksummed: the same for any checkout's line ends."""
    return file.read_bytes().replace(b"\r\n", b"\n")


def _key(text: str) -> str:
    """Letters and digits alone, so that tokenised and running text compare equal."""
    return _NOT_ALPHANUMERIC.sub("", normalize("NFC", text)).casefold()


def _sentences_of(path: Path) -> Iterator[str]:
    if path.is_file() and path.suffix != ".trees":
        yield from read_lines(path)
        return
    files = [path]
    if not path.is_file():
        files = [
            part_path(path, part) for part in read_corpus(path).parts.keys() & _EVALUATION_PARTS
        ]
    for file in files:
        for tree in read_trees(file):
            yield "".join(map(plain_spelling, tree.words))


def _holds(pieces: Sequence[str], sentences: Sequence[str]) -> bool:
    """Whether any run of pieces is among the sorted sentences: a full stop may not end one."""
    for start in range(len(pieces)):
        run = ""
        for piece in pieces[start:]:
            run += piece
            index = bisect_left(sentences, run)
            if index == len(sentences) or not sentences[index].startswith(run):
                break
            if sentences[index] == run:
                return True
    return False


def _chat(file: Path) -> Iterator[str]:
    for conversation in json.loads(read_text(file)).values():
        yield from (turn["message"] for turn in conversation["content"])


def _novel(file: Path) -> list[str]:
    return _BLANK_LINE.split(_TRANSCRIBERS_NOTE.sub("", read_text(file)).translate(_TYPE_MARKS))


def _questions(file: Path) -> Iterator[str]:
    for line in read_lines(file):
        question, rating = line.split("\t")
        if float(rating):  # someone found it well formed
            yield _SPACE_BEFORE_CLITIC.sub("", question)


def _reviews(file: Path) -> Iterator[str]:
    """A sentence at a time, since a review's edited variants repeat most of it."""
    with zipfile.ZipFile(file) as archive:
        for part in ("train_inclusive", "dev", "test"):
            for review in json.loads(archive.read(f"{file.stem}/{part}.json")):
                yield from _SENTENCE_GAP.split(review["description"])


def _passages(file: Path) -> Iterator[str]:
    for line in list(read_lines(file))[1:]:
        passage = line.split("\t")[1].replace("``", '"').replace("''", '"')
        # GAP has a star for each character beyond ASCII.
        yield " ".join(part for part in _SENTENCE_GAP.split(passage) if "*" not in part)


def _decisions(file: Path) -> Iterator[str]:
    for decision in json.loads(read_text(file)).values():
        lines = _PAGE_MARK.sub("", decision["text"]).replace("`", "'").splitlines()
        # The rest are captions, docket numbers and signatures.
        yield from filter(_ENDS_AS_PROSE.search, lines)


def _markdown(file: Path) -> Iterator[str]:
    text = read_text(file)
    if front := _FRONT_MATTER.match(text):
        yield from _TITLE.findall(front[0])
        text = text[front.end() :]
    blocks = _MARKDOWN.parse(text)
    for opening, block in pairwise(blocks):
        # `{%` opens a template's placeholder.
        if opening.type in ("paragraph_open", "heading_open") and "{%" not in block.content:
            pieces = (
                " " if piece.type.endswith("break") else piece.content
                for piece in block.children or ()
                if piece.type not in ("image", "html_inline")
            )
            yield _LEADING_EMOJI.sub("", "".join(pieces))


# For each genre, what takes a file's paragraphs out of the format that it was published in.
GENRE_READERS: dict[str, Callable[[Path], Iterable[str]]] = {
    "chat": _chat,
    "fiction": _novel,
    "sentences": read_lines,
    "questions": _questions,
    "reviews": _reviews,
    "wikipedia": _passages,
    "news": read_lines,
    "courts": _decisions,
    "terms": _markdown,
    "recipes": _markdown,
}

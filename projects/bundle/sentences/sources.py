"""Read the texts that the sentence models learn from, each as one list of sentences."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Tree

# Marks in a text: a sentence starts here, or it is not known whether one does.
CUT, UNKNOWN = "\x01", "\x02"
# Gaps that `variation.py` chooses how to write.
PARAGRAPH, LINE = "paragraph", "line"

TREEBANKS = {"zh": "mctb-zh", "id": "icon", "es": "ancora", "fr": "sequoia"}

STOP = re.compile(r"""[.!?…。！？]+(?=["'”’)\]）]*$)""")
_CLINGS_LEFT = re.compile(r"[.,;:!?%)\]}]+|n't|'(?:s|m|d|re|ve|ll)|-?(?:nya|lah|kah|ku|mu)", re.I)
_CLINGS_RIGHT = frozenset("([{$#¿¡")
_POSSIBLE_END = re.compile(r"""([\w.]*?)([.!?]+)(["'”’)\]]*) (?=["'“‘(]?(\w))""")
_SPEAKER = re.compile(
    r"(?:I|(?:Mrs?\. |Miss )?[A-Z]\w+) (?:said|asked|cried|shouted|exclaimed|demanded|inquired)\b"
)
_ITEM_NUMBER = re.compile(r"\(?(?:[\d.]{1,6}|[A-Za-z]|[IVXivx]{1,4})[.)]")
_NOTE_NUMBER = re.compile(r"\[?\d{1,3}\]?|\[\*+\]")


class Piece(NamedTuple):
    """A sentence, and the white space after it: as it was written, or PARAGRAPH or LINE."""

    text: str
    gap: str


def is_held_out(name: str, one_in: int) -> bool:
    """Choose documents for the held-out part, by their names alone."""
    return zlib.crc32(name.encode()) % one_in == 0


def read_conllu(files: Iterable[Path]) -> list[Piece]:
    """Read sentences as they were typed, with their paragraphs."""
    pieces: list[Piece] = []
    for file in files:
        for line in ["# newdoc", *file.read_text("utf-8").splitlines()]:
            if line.startswith(("# newpar", "# newdoc")) and pieces:
                pieces[-1] = pieces[-1]._replace(gap=PARAGRAPH)
            elif line.startswith("# text = "):
                pieces.append(Piece(line.removeprefix("# text = "), " "))
    return pieces


def ewt_files(folder: Path, held_out: bool) -> list[Path]:
    files = sorted(folder.rglob("*.conllu"))
    return [file for file in files if is_held_out(file.name, 12) == held_out]


def decisions(folder: Path, held_out: bool) -> Iterator[tuple[str, list[int]]]:
    """Give court decisions, with the offsets at which their gold sentences start."""
    for file in sorted(folder.glob("*.json")):
        for name, decision in json.loads(file.read_text("utf-8")).items():
            if is_held_out(name, 5) == held_out:
                yield decision["text"], sorted({each["start"] for each in decision["annotations"]})


def decision_pieces(text: str, starts: Sequence[int]) -> list[Piece]:
    """Divide a decision as its gold does, but keep item numbers and footnote marks in sentences."""
    parts: list[str] = []
    for start, end in pairwise([*starts, len(text)]):
        part = text[start:end]
        is_note = parts and not parts[-1][-1].isspace() and _NOTE_NUMBER.fullmatch(part.strip())
        if is_note or (parts and _ITEM_NUMBER.fullmatch(parts[-1].strip())):
            parts[-1] += part
        elif part.strip():
            parts.append(part)
    return [Piece(part.strip(), part[len(part.rstrip()) :]) for part in parts]


def text_of(words: Sequence[str], tags: Sequence[str], lang: str) -> str:
    """Rebuild the text of a treebank's words, which have lost their spaces."""
    if lang == "zh":
        words = [plain_spelling(word) if word.isascii() else word for word in words]
        return re.sub(r"(?<![A-Za-z]) | (?![A-Za-z])", "", " ".join(words))
    text, glued = "", True
    for word, tag in zip(map(plain_spelling, words), tags):
        joins = tag == "HYPH" or word == "/" or (word == "-" and lang == "id")
        opens = tag == "``" or not text if word == "'" else not text.count('"') % 2
        is_quote = word in ("'", '"') and tag != "POS"
        closes = is_quote and (not opens or (len(text.split()) > 3 and text[-1] in ".!?"))
        if lang in ("es", "fr"):  # whose tags tell the quotes apart
            closes = tag == "''" or (len(word) > 1 and word[0] == "-" and word[1].isalpha())
        clings = joins or closes or tag == "POS" or _CLINGS_LEFT.fullmatch(word)
        text += word if glued or clings else f" {word}"
        glued = joins or word in _CLINGS_RIGHT or (is_quote and not closes)
        glued |= lang == "fr" and len(word) > 1 and word[-1] == "'"
    return re.sub(r"(?<=[?!])\.$", "", text) if lang == "es" else text


def trees_in(files: Iterable[Path]) -> list[Tree]:
    return [tree for file in files for tree in read_trees(file)]


def tree_pieces(trees: Iterable[Tree], lang: str) -> list[Piece]:
    """Treebanks keep no layout. A sentence without a stop, such as a heading, ended its line."""
    texts = filter(None, (text_of(tree.words, tree.tags, lang) for tree in trees))
    gap = "" if lang == "zh" else " "
    pieces: list[Piece] = []
    for text in texts:
        if pieces and _ITEM_NUMBER.fullmatch(pieces[-1].text):
            text = f"{pieces.pop().text} {text}"
        pieces.append(Piece(text, gap if STOP.search(text) else LINE))
    return pieces


def abbreviations_in(text: str) -> set[str]:
    """Find the short words that hardly occur without a full stop."""
    counts = Counter(re.findall(r"\b[A-Za-z]{1,5}\b\.?", text))
    stopped = (word[:-1] for word in counts if word[-1] == ".")
    return {word for word in stopped if counts[f"{word}."] > 3 * counts[word]}


def unlabelled_pieces(paragraphs: Iterable[str], abbreviations: set[str]) -> list[Piece]:
    """Divide paragraphs where the punctuation leaves no doubt, and mark the rest as unknown."""

    def mark(end: re.Match[str]) -> str:
        word, stop, closers, following = end.groups()
        is_short = stop == "." and (word in abbreviations or "." in word or len(word) == 1)
        if word in ("Mr", "Mrs", "Ms", "Dr") or (following.islower() and (closers or is_short)):
            return end[0]
        if closers and stop != "." and _SPEAKER.match(end.string, end.end()):
            return end[0]
        is_sure = following.isupper() and not is_short and ".." not in stop
        return end[0] + (CUT if is_sure else UNKNOWN)

    pieces: list[Piece] = []
    for paragraph in paragraphs:
        paragraph = _POSSIBLE_END.sub(mark, paragraph)
        if pieces and pieces[-1].text.endswith((":", ";", ",", " and", " or")):  # perhaps a list
            paragraph = f"{pieces.pop().text}\n{UNKNOWN}{paragraph}"
        *texts, last = paragraph.split(f" {CUT}")
        pieces += [*(Piece(text, " ") for text in texts), Piece(last, PARAGRAPH)]
    return pieces


def chinese_sentences(piece: Piece) -> list[Piece]:
    *texts, last = re.split(r"(?<=[。！？])(?=[\w“])", piece.text)
    return [*(Piece(text, "") for text in texts), piece._replace(text=last)]


def first_clauses(pieces: Iterable[Piece]) -> list[Piece]:
    """Make short sentences, which treebanks of news lack, from the text before a first comma."""
    found = []
    for text, gap in pieces:
        clause, *rest = re.split("，|, ", text)
        if rest and STOP.search(text) and re.fullmatch(r"[\w' -]{3,}", clause):
            found.append(Piece(clause + ("." if gap == " " else "。"), gap))
    return found

"""Members' analyses of gold sentences, computed once and kept in a folder.

The folder has `gold.trees`, and for each member `NAME.trees` or `NAME.jsonl.gz`, line for line.
`docs/formats.md` describes the formats.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output, read_lines
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.parallel import read_parallel
from spacy_npc.trees.tree import Tree, is_well_formed

FORMAT_VERSION = 1
GOLD_FILE = "gold.trees"
TREES_SUFFIX, ANALYSES_SUFFIX = ".trees", ".jsonl.gz"

_REMEDY = "Make it with `spacy-npc candidates` or `spacy-npc jackknife`."


class Row(NamedTuple):
    """One sentence's gold tree and its members' analyses. None is a member's failure."""

    gold: Tree
    members: dict[str, Analysis | None]


def member_files(folder: Path) -> dict[str, Path]:
    """Find each member's file in a folder, in the order of their names."""
    files: dict[str, Path] = {}
    for suffix in (TREES_SUFFIX, ".jsonl", ANALYSES_SUFFIX):
        for file in folder.glob(f"[!.]*{suffix}"):
            name = file.name.removesuffix(suffix)
            if file.name != GOLD_FILE and files.setdefault(name, file) != file:
                raise NpcError(f"{files[name]} and {file} are the same member. Remove one.")
    return dict(sorted(files.items()))


def read_candidates(path: Path | None) -> Iterator[Row]:
    """Yield the sentences of a folder, and of the folders within it, whose members may differ."""
    if path is None:
        raise NpcError("No candidates were named. Pass --paths.train FOLDER --paths.dev FOLDER.")
    golds = [
        file
        for file in sorted(path.rglob(GOLD_FILE))
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not golds:
        raise NpcError(f"{path} is not a folder of candidates: it has no {GOLD_FILE}. {_REMEDY}")
    for gold in golds:
        yield from _read_folder(gold.parent)


def _read_folder(folder: Path) -> Iterator[Row]:
    files = member_files(folder)
    bracketed = [name for name, file in files.items() if file.suffix == TREES_SUFFIX]
    rows = read_parallel([folder / GOLD_FILE, *(files[name] for name in bracketed)])
    golds, *trees = zip(*rows) if rows else [()] * (1 + len(bracketed))
    columns = {name: list(map(_analysis_of, each)) for name, each in zip(bracketed, trees)}
    for name in files.keys() - columns.keys():
        columns[name] = _read_analyses(files[name], golds)
    for index, gold in enumerate(golds):
        if gold is not None:
            yield Row(gold, {name: columns[name][index] for name in files})


def _analysis_of(tree: Tree | None) -> Analysis | None:
    analysis = Analysis.from_tree(tree) if tree else None
    return None if analysis and analysis.is_stand_in else analysis


def write_analyses(path: Path, analyses: Sequence[Analysis | None]) -> None:
    """Write a member's analyses, with their n-best lists and probabilities."""
    with open_output(path) as stream:
        print(json.dumps({"format": FORMAT_VERSION}), file=stream)
        for analysis in analyses:
            record = analysis and {
                "words": analysis.words,
                "brackets": analysis.brackets,
                "probabilities": analysis.probabilities,
                "trees": analysis.nbest,
            }
            print(json.dumps(record, separators=(",", ":")), file=stream)


def _read_analyses(path: Path, golds: Sequence[Tree | None]) -> list[Analysis | None]:
    header, *lines = [line for line in read_lines(path) if line.strip()] or [""]
    try:
        version = int(json.loads(header)["format"])
    except (ValueError, TypeError, KeyError):
        raise NpcError(f"{path}, line 1: the format's version is missing. {_REMEDY}") from None
    if version > FORMAT_VERSION:
        raise NpcError(
            f"{path} is in format {version}, and this release of spacy_npc reads formats up to "
            f"{FORMAT_VERSION}. Upgrade spacy_npc."
        )
    if len(lines) != len(golds):
        raise NpcError(
            f"{path} has {len(lines)} sentences and {GOLD_FILE} has {len(golds)}. {_REMEDY}"
        )
    analyses = []
    for number, (line, gold) in enumerate(zip(lines, golds), 2):
        try:
            analyses.append(_parse_analysis(line, gold.words) if gold else None)
        except (ValueError, TypeError, LookupError) as error:
            raise NpcError(
                f"{path}, line {number}: not an analysis of the gold sentence ({error}). {_REMEDY}"
            ) from None
    return analyses


def _parse_analysis(line: str, words: tuple[str, ...]) -> Analysis | None:
    record = json.loads(line)
    if record is None:
        return None
    if tuple(record["words"]) != words:
        raise ValueError("it has other words")
    brackets = tuple((label, start, end) for label, start, end in record["brackets"])
    known = record["probabilities"]
    if known is not None and (len(known) != len(brackets) or not all(map(_is_probability, known))):
        raise ValueError("each bracket needs a probability from 0 to 1")
    trees = tuple(RankedTree(p, tuple(tags), tuple(nodes)) for p, tags, nodes in record["trees"])
    if not all(_is_probability(tree.probability) for tree in trees):
        raise ValueError("each tree needs a probability from 0 to 1")
    analysis = Analysis(words, brackets, None if known is None else tuple(known), trees)
    inside = all(0 <= start < end <= len(words) for _, start, end in brackets)
    if (
        not inside
        or not trees
        or not all(is_well_formed(analysis.tree(n)) for n in range(len(trees)))
    ):
        raise ValueError("its brackets do not make a tree")
    return analysis


def _is_probability(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1 + 1e-9  # a sum can round up


def make_example(vocab: Vocab, row: Row) -> Example:
    """Make an example whose predicted Doc holds the members' analyses, and no tags."""
    predicted = doc_from_words(vocab, [row.gold.words])
    sentence = Sentence.of(predicted, predicted)
    for name, analysis in row.members.items():
        storage.write_member(predicted, name, [sentence], [analysis])
    return Example(predicted, doc_from_trees(vocab, [row.gold]))


@dataclass
class CandidateCorpus:
    """An example for each gold tree. spaCy asks for them many times, so they are read once."""

    path: Path | None
    max_length: int = 0
    limit: int = 0
    _examples: list[Example] = field(default_factory=list, init=False, repr=False)

    def __call__(self, nlp: Language) -> Iterator[Example]:
        if not self._examples or self._examples[0].predicted.vocab is not nlp.vocab:
            rows = (
                row
                for row in read_candidates(self.path)
                if not self.max_length or len(row.gold) <= self.max_length
            )
            wanted = islice(rows, self.limit or None)
            self._examples = [make_example(nlp.vocab, row) for row in wanted]
            if not self._examples:
                raise NpcError(f"No gold trees were found in {self.path}. {_REMEDY}")
        return iter(self._examples)


def make_candidate_corpus(
    path: Path | str | None, max_length: int = 0, limit: int = 0
) -> Callable[[Language], Iterable[Example]]:
    """Build the reader `spacy_npc.CandidateCorpus.v1`."""
    return CandidateCorpus(None if path is None else Path(path), max_length, limit)

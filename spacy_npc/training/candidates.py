"""Candidates: members' analyses of gold sentences, kept in a folder for a combiner to train on.

The folder has `gold.trees`, and for each member `NAME.trees` or `NAME.jsonl.gz`, line for line.
`docs/formats.md` describes the formats.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.training import Example
from spacy.vocab import Vocab
from tqdm import tqdm

from spacy_npc.combiner.outputs import read_rows
from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError, newer_format
from spacy_npc.files import display_name, files_in, open_output, read_lines
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.parallel import read_parallel, with_gold
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import FAILED_PARSE, Tree, is_well_formed

FORMAT_VERSION = 1
GOLD_FILE = "gold.trees"
TREES_SUFFIX, ANALYSES_SUFFIX = ".trees", ".jsonl.gz"

_MEMBER_NAME = re.compile(r"\w[\w.-]*")
_REMEDY = "Make it with `spacy-npc candidates` or `spacy-npc jackknife`."

Column = list[Analysis | None]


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


def read_candidates(path: Path | str | None) -> Iterator[Row]:
    """Yield the sentences of a folder, and of the folders within it, whose members may differ."""
    if path is None:
        raise NpcError("No candidates were named. Pass --paths.train FOLDER --paths.dev FOLDER.")
    golds = [file for file in files_in(Path(path)) if file.name == GOLD_FILE]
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
        raise newer_format(path, version, FORMAT_VERSION)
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
    """`spacy_npc.CandidateCorpus.v1`. spaCy asks for its examples often, so they are read once."""

    path: Path | str | None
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


def read_tree_files(
    gold: str | Path, members: Mapping[str, str | Path], encoding: str | None = None
) -> tuple[list[Tree], dict[str, list[Tree | None]]]:
    """Read the gold trees that hold a word, and each member's trees of them on the gold tokens."""
    table = read_rows([str(path) for path in (gold, *members.values())], encoding)
    rows = ([each and each.best for each in row] for row in with_gold(table, display_name(gold)))
    golds, *columns = map(list, zip(*rows))
    return golds, dict(zip(members, columns))


def run_members(nlp: Language, golds: Sequence[Tree]) -> dict[str, Column]:
    """Parse the gold tokens with the pipeline, and return each member's analyses."""
    columns: dict[str, Column] = {}
    docs = nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds)
    for index, doc in enumerate(tqdm(docs, "Parsing", len(golds), leave=False, disable=None)):
        for name in storage.member_names(doc):
            if name not in columns:
                columns[name] = [None] * len(golds)
            for _, analysis in storage.read_all(doc, name):
                if analysis.words == golds[index].words:
                    columns[name][index] = analysis
    if not columns:
        raise NpcError(
            f"None of the pipeline's components ({', '.join(nlp.pipe_names)}) gave trees. Give a "
            "pipeline with npc_parser, npc_benepar or another member."
        )
    return columns


def write_candidates(
    folder: Path,
    golds: Sequence[Tree],
    trees: Mapping[str, Sequence[Tree | None]],
    analyses: Mapping[str, Column],
) -> None:
    """Add the members to the folder, in place of any of the same names."""
    names, files, gold_file = [*trees, *analyses], member_files(folder), folder / GOLD_FILE
    for name in names:
        if not _MEMBER_NAME.fullmatch(name) or f"{name.lower()}{TREES_SUFFIX}" == GOLD_FILE:
            raise NpcError(
                f"{name!r} cannot name a member's file. Use letters, digits, '_', '-' and '.', and "
                "not the word gold."
            )
        if names.count(name) > 1:
            raise NpcError(f"Two members are named {name!r}. Give each a name of its own.")
    saved = read_trees(gold_file) if gold_file.is_file() else []
    is_same = list(map(tree_line, saved)) == list(map(tree_line, golds))
    others = [file for name, file in files.items() if name not in names]
    if others and [tree.words for tree in saved] != [tree.words for tree in golds]:
        raise NpcError(
            f"{folder} holds {others[0].name}, which is not of these sentences. Choose another "
            "folder, or empty this one."
        )
    if saved and not files and not is_same:
        raise NpcError(f"{gold_file} has other trees, which would be lost. Choose another folder.")
    for name in files.keys() & names:
        files[name].unlink()
    # The user's own gold file may have more than is read, such as function tags.
    for name, column in {**({} if is_same else {gold_file.stem: golds}), **trees}.items():
        with open_output(folder / f"{name}{TREES_SUFFIX}") as stream:
            stream.writelines(tree_line(tree) if tree else f"{FAILED_PARSE}\n" for tree in column)
    for name, parsed in analyses.items():
        write_analyses(folder / f"{name}{ANALYSES_SUFFIX}", parsed)

"""Make a folder of candidates: gold trees with each member's parses, for training a combiner."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from spacy.language import Language
from tqdm import tqdm

from spacy_npc.combiner.members.reading import read_rows
from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.errors import NpcError
from spacy_npc.files import open_output
from spacy_npc.training.candidate_corpus import (
    ANALYSES_SUFFIX,
    GOLD_FILE,
    TREES_SUFFIX,
    member_files,
    write_analyses,
)
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import FAILED_PARSE, Tree

Column = list[Analysis | None]

_MEMBER_NAME = re.compile(r"\w[\w.-]*")


def check_member_name(name: str) -> None:
    if not _MEMBER_NAME.fullmatch(name) or f"{name.lower()}{TREES_SUFFIX}" == GOLD_FILE:
        raise NpcError(
            f"{name!r} cannot name a member's file. Use letters, digits, '_', '-' and '.', and "
            "not the word gold."
        )


def read_tree_files(
    gold: str | Path, members: Mapping[str, str | Path], encoding: str | None = None
) -> tuple[list[Tree], dict[str, list[Tree | None]]]:
    """Read the gold trees that hold a word, and each member's trees of them on the gold tokens."""
    table = read_rows([str(path) for path in (gold, *members.values())], encoding)
    rows = [[each.best if each else None for each in row] for row in table if row[0]]
    if not rows:
        raise NpcError(f"No gold trees were found in {gold}. Name a file of bracketed trees.")
    columns = {name: [row[place] for row in rows] for place, name in enumerate(members, 1)}
    return [row[0] for row in rows if row[0]], columns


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


def check_folder(folder: Path, golds: Sequence[Tree], names: Sequence[str] = ()) -> None:
    """Refuse a folder whose other members' files would not be of these sentences."""
    others = [file for name, file in member_files(folder).items() if name not in names]
    gold = folder / GOLD_FILE
    if others and (
        not gold.is_file() or [t.words for t in read_trees(gold)] != [t.words for t in golds]
    ):
        raise NpcError(
            f"{folder} holds {others[0].name}, which is not of these sentences. Choose another "
            "folder, or empty this one."
        )
    if gold.is_file() and not member_files(folder) and not _holds(gold, golds):
        raise NpcError(f"{gold} has other trees, which would be lost. Choose another folder.")


def _holds(file: Path, golds: Sequence[Tree]) -> bool:
    return file.is_file() and list(map(tree_line, read_trees(file))) == list(map(tree_line, golds))


def write_candidates(
    folder: Path,
    golds: Sequence[Tree],
    trees: Mapping[str, Sequence[Tree | None]],
    analyses: Mapping[str, Column],
) -> None:
    """Add the members to the folder, in place of any of the same names."""
    names = [*trees, *analyses]
    for name in names:
        check_member_name(name)
        if names.count(name) > 1:
            raise NpcError(f"Two members are named {name!r}. Give each a name of its own.")
    check_folder(folder, golds, names)
    for name, file in member_files(folder).items():
        if name in names:
            file.unlink()
    if not _holds(folder / GOLD_FILE, golds):  # the user's own may have more than is read
        with open_output(folder / GOLD_FILE) as stream:
            stream.writelines(map(tree_line, golds))
    for name, column in trees.items():
        with open_output(folder / f"{name}{TREES_SUFFIX}") as stream:
            stream.writelines(tree_line(tree) if tree else f"{FAILED_PARSE}\n" for tree in column)
    for name, parsed in analyses.items():
        write_analyses(folder / f"{name}{ANALYSES_SUFFIX}", parsed)

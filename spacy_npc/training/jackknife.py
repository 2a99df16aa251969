"""K-fold jackknifing: each training sentence is parsed by a parser that never saw its document."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.errors import NpcError
from spacy_npc.files import locked, read_text, replacing_folder
from spacy_npc.io.resuming import JobRecord
from spacy_npc.training.candidates import run_members, write_candidates
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

Document = Sequence[Tree]
# From training trees and a folder to work or resume in, to a trained pipeline.
Train = Callable[[Sequence[Tree], Path], Language]

_PLAN_FILE = "jackknife.json"
_WORK_FOLDER = ".training"
_VERSION = 1
_BLOCKS_PER_FOLD = 8


class Progress(NamedTuple):
    """Reports a finished fold, and whether an earlier run had already done it."""

    folder: Path
    sentences: int
    was_done: bool


def read_documents(path: Path, folds: int) -> tuple[list[Document], bool]:
    """Read `NAME.trees` by document, and tell whether those are real documents.

    `NAME.documents` has each one's number of trees. Without it, or with too few documents, long
    runs of sentences stand in.
    """
    trees, listing = read_trees(path), path.with_suffix(".documents")
    fields = read_text(listing).split() if listing.is_file() else []
    sizes = [int(field) for field in fields if field.isdecimal()]
    if fields and (len(sizes) != len(fields) or sum(sizes) != len(trees)):
        raise NpcError(
            f"{listing} does not add up to the {len(trees)} trees of {path.name}. Write each "
            "document's number of trees on a line, or prepare the corpus again."
        )
    are_real = sum(map(bool, sizes)) >= folds
    blocks = max(folds, 1) * _BLOCKS_PER_FOLD
    edges = (
        [0, *accumulate(sizes)]
        if are_real
        else [len(trees) * n // blocks for n in range(blocks + 1)]
    )
    return [trees[start:end] for start, end in pairwise(edges) if start < end], are_real


def assign_folds(documents: Sequence[Document], folds: int) -> list[int]:
    """Give each document to the fold with the fewest words so far, which also spreads genres."""
    if not 2 <= folds <= len(documents):
        raise NpcError(
            f"{len(documents)} documents cannot be split into {folds} folds. Ask for at least 2 "
            "folds, and no more than there are documents."
        )
    words = [0] * folds
    assigned = []
    for document in documents:
        assigned.append(words.index(min(words)))
        words[assigned[-1]] += sum(map(len, document))
    return assigned


def jackknife(
    documents: Sequence[Document],
    folds: int,
    output: Path,
    train: Train,
    *,
    recipe: str,
    restart: bool = False,
) -> Iterator[Progress]:
    """Write a folder of candidates for each fold that `output` lacks.

    `recipe` is whatever decides what `train` does. Folds made from other trees or by another
    recipe are an error, or with `restart` are removed.
    """
    placed = [
        (fold, tree)
        for fold, each in zip(assign_folds(documents, folds), documents)
        for tree in each
    ]
    described = recipe + "".join(f"{fold}{tree_line(tree)}" for fold, tree in placed)
    digest = hashlib.sha256(described.encode()).hexdigest()
    with locked(output):
        _claim(output, {"folds": folds, "sha256": digest}, restart)
        for fold in range(folds):
            held_out = [tree for place, tree in placed if place == fold]
            folder = output / f"fold-{fold + 1:0{len(str(folds))}}"
            was_done = folder.is_dir()
            if not was_done:
                work = output / _WORK_FOLDER
                work.mkdir(exist_ok=True)
                nlp = train([tree for place, tree in placed if place != fold], work)
                analyses = run_members(nlp, held_out)
                with replacing_folder(folder) as part:
                    write_candidates(part, held_out, {}, analyses)
                shutil.rmtree(work)
            yield Progress(folder, len(held_out), was_done)


def _claim(output: Path, plan: dict[str, object], restart: bool) -> None:
    record = JobRecord(output / _PLAN_FILE, _VERSION, "folds", "trees")
    done = list(output.glob("fold-*"))
    if not record.resume(plan, has_work=lambda _: bool(done), restart=restart):
        for folder in [*done, *output.glob(_WORK_FOLDER)]:
            shutil.rmtree(folder)
        record.write(plan)

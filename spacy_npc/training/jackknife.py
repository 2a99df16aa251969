"""K-fold jackknifing: each training sentence is parsed by a parser that never saw its document."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from spacy_npc.components.loading import load_pipeline
from spacy_npc.corpora.corpus import part_path, read_corpus, write_corpus
from spacy_npc.corpora.treebanks import Document
from spacy_npc.errors import NpcError
from spacy_npc.files import read_text, replacing_folder
from spacy_npc.training.candidates import run_members, write_candidates
from spacy_npc.training.loop import fit
from spacy_npc.training.plans import Plan, Setup
from spacy_npc.training.resuming import Job, digest
from spacy_npc.trees.reading import read_trees

_RECORD, _TRAINING = "jackknife.json", ".training"
_SMALL_CORPUS_TREES = 1000
_BLOCKS_PER_FOLD = 8


def jackknife(
    plan: Plan, output: Path, folds: int = 0, *, restart: bool = False
) -> Iterator[tuple[Path, int, bool]]:
    """Write a folder of candidates for each fold of the plan's corpus that `output` lacks.

    Yields each fold's folder, its number of sentences, and whether an earlier run had done it.
    """
    assert plan.corpus is not None
    corpus, dev = read_corpus(plan.corpus), read_trees(part_path(plan.corpus, "dev"))
    folds = folds or (2 if corpus.parts["train"] < _SMALL_CORPUS_TREES else 5)
    documents = read_documents(part_path(plan.corpus, "train"), folds)
    places = assign_folds(documents, folds)
    # Each parser makes as many passes over its trees as the plan makes over them all.
    plan = replace(plan, steps=max((plan.steps or corpus.steps) * (folds - 1) // folds, 1))
    recipe = digest(Setup(plan).recipe(), places, list(map(len, documents)))
    with Job(output, _RECORD, ("fold-*", _TRAINING), recipe).claimed(restart) as job:
        job.begin()
        for fold in range(folds):
            held_out = [tree for at, each in zip(places, documents) if at == fold for tree in each]
            folder = output / f"fold-{fold + 1:0{len(str(folds))}}"
            if not (was_done := folder.is_dir()):
                work = output / _TRAINING / folder.name
                others = [each for at, each in zip(places, documents) if at != fold]
                sizes = {"train": sum(map(len, others)), "dev": len(dev)}
                write_corpus(work, replace(corpus, parts=sizes), {"train": others, "dev": [dev]})
                nlp = load_pipeline(fit(replace(plan, corpus=work), work))
                with replacing_folder(folder) as new:
                    write_candidates(new, held_out, {}, run_members(nlp, held_out))
                shutil.rmtree(output / _TRAINING)
            yield folder, len(held_out), was_done
        job.finish()


def read_documents(path: Path, folds: int) -> list[Document]:
    """Read `NAME.trees` by document.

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
    edges = [0, *accumulate(sizes)]
    if sum(map(bool, sizes)) < folds:
        blocks = folds * _BLOCKS_PER_FOLD
        edges = [len(trees) * n // blocks for n in range(blocks + 1)]
    return [trees[start:end] for start, end in pairwise(edges) if start < end]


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

"""Parse raw text into model-labelled training trees, with the job that `parse` runs."""

import zlib
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from spacy.tokens import Doc

from spacy_npc.batch.job import Job as Teacher
from spacy_npc.batch.outputs import Tally
from spacy_npc.batch.parsing import parse_corpus
from spacy_npc.batch.reading import Inputs
from spacy_npc.batch.records import Record
from spacy_npc.batch.workers import Workers
from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.doc import storage
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum, files_in
from spacy_npc.training.resuming import Job, digest
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import UNKNOWN_TAG, Tree

_RECORD = ".labelling.json"  # hidden, so that the folder reads as a corpus
# An earlier release's shards, or this one's shares, would be trained on beside the new trees.
_TREES, _WORK = "trees", ("trees", ".trees.progress", "[0-9]*.trees", "share-*")
_SHARD_PARAGRAPHS = 500


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which trees a sentence gives. A tree's confidence is the mean of its phrases'.

    The `draws` come from the n-best, each about as often as it is probable, so that plain trees
    serve as soft targets.
    """

    min_confidence: float = 0.0
    max_length: int = 100
    draws: int = 1

    def __call__(self, _: Record, doc: Doc) -> str:
        kept = (each.analysis for each in storage.read_all(doc) if self.keeps(each.analysis.best))
        return "".join(tree_line(tree) for analysis in kept for tree in self.draw(analysis))

    def draw(self, analysis: Analysis) -> list[Tree]:
        masses = list(accumulate(each.probability for each in analysis.nbest))
        # Evenly spaced, from a point that the words decide, so that every run draws alike.
        offset = zlib.crc32(ascii(analysis.words).encode()) / 2**32
        points = ((draw + offset) / self.draws * masses[-1] for draw in range(1, self.draws))
        return [analysis.best, *(analysis.tree(bisect_left(masses, point)) for point in points)]

    def keeps(self, tree: Tree) -> bool:
        if len(tree) > self.max_length or UNKNOWN_TAG in tree.tags:
            return False
        if self.min_confidence and tree.brackets and tree.confidences is None:
            raise NpcError(
                "The pipeline gives no confidences, so its trees cannot be filtered by them. Add "
                "an npc_combiner to it, or leave out --min-confidence."
            )
        return fmean(tree.confidences or [1.0]) >= self.min_confidence


def label(
    files: list[Path],
    teacher: Teacher,
    output: Path,
    *,
    share: tuple[int, int] = (1, 1),
    n_process: int = 1,
    encoding: str | None = None,
    restart: bool = False,
) -> str:
    """Label the Kth of N shares of the paragraphs, and return a line that says how it went.

    The teacher renders with a `Selection`.
    """
    number, shares = share
    folder = output / f"share-{number}-of-{shares}" if shares > 1 else output
    recipe = digest(repr(teacher.render), teacher.fingerprint(), encoding, checksum(files))
    with Tally(output) as tally, Job(folder, _RECORD, _WORK, recipe).claimed(restart) as job:
        if job.is_finished:
            return f"{folder} is already labelled."
        records = Inputs(files, tally.skip, encoding=encoding, line_is_paragraph=True)
        own = (e for at, e in enumerate(records) if at // _SHARD_PARAGRAPHS % shares == number - 1)
        job.begin()
        workers = Workers(teacher, n_process)
        parse_corpus(own, workers, folder / _TREES, tally, shard_size=_SHARD_PARAGRAPHS)
        job.finish()
    trees = sum(file.read_bytes().count(b"\n") for file in files_in(folder))
    return f"{folder}: {trees:,} trees from {tally.done:,} paragraphs."

"""Raw text parsed into model-labelled training trees, shard by shard, so that it resumes."""

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from spacy.language import Language
from spacy.util import minibatch

from spacy_npc.corpora.treebanks import tree_line
from spacy_npc.doc import storage
from spacy_npc.doc.tokenising import tokenise
from spacy_npc.errors import NpcError
from spacy_npc.files import checksum, locked, open_output, require_unlocked
from spacy_npc.io.resuming import JobRecord
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import UNKNOWN_TAG, Tree

# Hidden, so that the folder reads as a corpus.
_PLAN_FILE = ".labelling.json"
_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A tree's confidence is the mean of its phrases'. With `draws`, a sentence gives so many
    trees from its n-best, each about as often as it is probable: soft targets, as plain trees."""

    min_confidence: float = 0.0
    max_length: int = 100
    shard_paragraphs: int = 500
    draws: int | None = None

    def trees(self, analysis: Analysis) -> list[Tree]:
        if not self.keeps(analysis.best):
            return []
        draws = self.draws or 1
        masses = list(accumulate(each.probability for each in analysis.nbest))
        # Evenly spaced, from a point that the words decide, so that every run draws alike.
        offset = zlib.crc32(ascii(analysis.words).encode()) / 2**32
        points = ((draw + offset) / draws * masses[-1] for draw in range(1, draws))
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


class Shard(NamedTuple):
    """`parsed` and `kept` count sentences, and are 0 for a shard that was already done."""

    paragraphs: int
    parsed: int = 0
    kept: int = 0


def claim_folder(
    output: Path,
    selection: Selection,
    inputs: Sequence[Path],
    model: str,
    encoding: str | None = None,
    restart: bool = False,
) -> None:
    """Refuse to add to shards that were made from other text or settings."""
    texts = [[file.name, f"{checksum([file]):08x}"] for file in inputs]
    plan = {**asdict(selection), "texts": texts, "encoding": encoding, "model": model}
    record = JobRecord(output / _PLAN_FILE, _VERSION, "parsed text", "text")
    shards, is_begun = list(output.glob("[0-9]*.trees")), record.path.exists()
    if not record.resume(plan, has_work=lambda _: bool(shards), restart=restart):
        if is_begun:  # else the shares of one job could not start together
            require_unlocked(output)
        for shard in shards:
            shard.unlink()
        record.write(plan)


def label(
    nlp: Language,
    paragraphs: Iterable[str],
    output: Path,
    selection: Selection,
    *,
    worker: int = 0,
    workers: int = 1,
) -> Iterator[Shard]:
    """Write the shards that `output` lacks; with several `workers`, this one's share of them."""
    with locked(output, part=f"{worker + 1}-of-{workers}"):
        for number, texts in enumerate(minibatch(paragraphs, selection.shard_paragraphs)):
            path = output / f"{number:06}.trees"
            if number % workers != worker or path.exists():
                yield Shard(len(texts))
                continue
            docs = nlp.pipe(tokenise(nlp, text) for text in texts)
            parses = [each.analysis for doc in docs for each in storage.read_all(doc)]
            if not parses:
                raise NpcError(
                    f"The pipeline, with {', '.join(nlp.pipe_names) or 'no components'}, sets no "
                    "trees. Name one that has an npc_parser, an npc_benepar or an npc_combiner."
                )
            kept = list(filter(None, map(selection.trees, parses)))
            with open_output(path) as stream:
                stream.writelines(tree_line(tree) for trees in kept for tree in trees)
            yield Shard(len(texts), len(parses), len(kept))

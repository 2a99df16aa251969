"""Fine-tuning on 200 of CRAFT's held-out trees, with their NML, which no bundled model knows.

    python benchmarks/fine_tuning.py targets TREEBANKS EVERYDAY_TEST [--pretrained NAME]
    python benchmarks/fine_tuning.py picking TREEBANKS --pretrained fast

TREEBANKS holds `craft/`. `targets` times the installed command on one thread. `picking` sets the
sentences that `parse --least-sure` would choose against as many at random.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import typer
from spacy.language import Language

from spacy_npc.batch.least_sure import least_sure
from spacy_npc.bundled import DEFAULT_PARSER
from spacy_npc.components.loading import load_pipeline
from spacy_npc.corpora.treebanks import TreebankReader, tree_line
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.training.fine_tuning.job import Settings, fine_tune
from spacy_npc.training.fine_tuning.outcome import label_f1, scores
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

HELD_OUT = (17244351, 17425782, 17447844, 17590087, 17608565, 17696610)
TEST = (11319941, 11604102, 14624252)
TREES, POOL = 200, 1500

app = typer.Typer(help=__doc__, add_completion=False)


def craft(treebanks: Path, articles: Sequence[int]) -> list[Tree]:
    spliced = ("TITLE", "HEADING", "CAPTION")
    reader = TreebankReader(skip_broken=True, delete_tags=("CODE", "SU"), splice_labels=spliced)
    return list(reader.read(treebanks / "craft" / f"{each}.tree" for each in articles))


def parse(nlp: Language, golds: Sequence[Tree]) -> list[Tree]:
    docs = nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds)
    return [storage.read_all(doc)[0].analysis.best for doc in docs]


def scored(nlp: Language, golds: Sequence[Tree], *, has_nml: bool = True) -> str:
    trees = parse(nlp, golds)
    if not has_nml:
        trees = [tree.relabelled(lambda name: None if name == "NML" else name) for tree in trees]
    nml = f", NML {label_f1(golds, trees, 'NML'):.1f}" if has_nml else ""
    return "F1 {f1:.2f}, exact {exact:.1f}".format(**scores(golds, trees)) + nml


def written(trees: Sequence[Tree], folder: str) -> Path:
    path = Path(folder, "given.trees")
    path.write_text("".join(map(tree_line, trees)), encoding="utf-8")
    return path


@app.command()
def targets(
    treebanks: Path, everyday_test: Path, pretrained: str = DEFAULT_PARSER, seed: int = 0
) -> None:
    test, everyday = craft(treebanks, TEST), read_trees(everyday_test)
    with TemporaryDirectory() as folder:
        given = written(Random(seed).sample(craft(treebanks, HELD_OUT), TREES), folder)
        command = ["fine-tune", str(given), "-o", "tuned", "--pretrained", pretrained]
        one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        subprocess.run(
            [sys.executable, "-m", "spacy_npc", *command], cwd=folder, env=one_thread, check=True
        )
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{used.ru_utime + used.ru_stime:.0f} CPU seconds")
        pipelines = load_pipeline(None, pretrained), load_pipeline(Path(folder, "tuned"))
    for name, nlp in zip(("Before", "After"), pipelines):
        print(f"{name}: CRAFT {scored(nlp, test)}; everyday {scored(nlp, everyday, has_nml=False)}")


@app.command()
def picking(treebanks: Path, pretrained: str = "fast", seeds: int = 3) -> None:
    """Each seed draws its own pool of sentences, from which both ways pick."""
    held_out, test = craft(treebanks, HELD_OUT), craft(treebanks, TEST)
    start = load_pipeline(None, pretrained)
    pairs = list(zip(held_out, parse(start, held_out)))
    print(f"Before: {scored(start, test)}")
    for seed in range(seeds):
        pool = Random(seed).sample(pairs, POOL)
        picks = {"least sure": least_sure(pool, TREES, tree_of=lambda pair: pair[1])}
        picks["random"] = pool[:TREES]
        for way, picked in picks.items():
            golds = [gold for gold, _ in picked]
            with TemporaryDirectory() as folder:
                output, settings = Path(folder, "tuned"), Settings(pretrained=pretrained, seed=seed)
                fine_tune([written(golds, folder)], [], output, settings, TreebankReader())
                result = scored(load_pipeline(output), test)
            print(f"Seed {seed}, {way}, {sum(map(len, golds)):,} words: {result}", flush=True)


if __name__ == "__main__":
    app()

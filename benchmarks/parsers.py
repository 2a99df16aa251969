"""Accuracy and one-thread speed of the bundled parser, benepar and their combination, in one run.

    python benchmarks/parsers.py corpus/english BENEPAR_FOLDER [--split dev] [--parser PIPELINE]

Our pipelines are timed through `nlp.pipe`, from Docs of gold tokens to trees on the Docs. benepar
is timed at its fastest, through its own batch interface, which writes to no Doc.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import spacy
import torch
from spacy.language import Language

from spacy_npc.pipeline.docs import doc_from_words
from spacy_npc.scoring.brackets import Counts, compare
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

WARM_UP_SENTENCES = 30
Run = Callable[[list[Tree]], tuple[float, list[Tree]]]


def run_pipeline(nlp: Language, gold: list[Tree]) -> tuple[float, list[Tree]]:
    docs = [doc_from_words(nlp.vocab, [tree.words]) for tree in gold]
    start = time.perf_counter()
    docs = list(nlp.pipe(docs))
    return time.perf_counter() - start, [doc._.parse.analyses[0].best for doc in docs]


def run_benepar(parser: Any, gold: list[Tree]) -> tuple[float, list[Tree]]:
    from benepar.ptb_unescape import guess_space_after, ptb_unescape

    inputs = [
        SimpleNamespace(words=ptb_unescape(words), space_after=guess_space_after(words), tree=None)
        for words in (list(tree.words) for tree in gold)
    ]
    start = time.perf_counter()
    outputs = parser.parse(inputs, return_compressed=True, subbatch_max_tokens=500)
    seconds = time.perf_counter() - start
    chains = parser.decoder.label_from_index
    return seconds, [
        Tree(
            tree.words,
            tuple(parser.tag_from_index[tag] for tag in output.tags),
            tuple(
                (label, int(start), int(end))
                for start, end, chain in zip(output.starts, output.ends, output.labels)
                for label in chains[chain].split("::")
                if label
            ),
        )
        for tree, output in zip(gold, outputs)
    ]


def pipeline(**components: dict[str, Any]) -> Run:
    nlp = spacy.blank("en")
    for factory, config in components.items():
        nlp.add_pipe(factory, config=config)
    return partial(run_pipeline, nlp)


def systems(benepar_folder: str, others: list[str]) -> dict[str, Run]:
    ours = {
        "npc_parser, beam 8": pipeline(npc_parser={}),
        "npc_parser, beam 1": pipeline(npc_parser={"beam_width": 1}),
        "npc_combiner, bare": pipeline(npc_combiner={}),
        **{name: partial(run_pipeline, spacy.load(name)) for name in others},
        "npc_benepar + npc_parser + npc_combiner": pipeline(
            npc_benepar={"model": benepar_folder}, npc_parser={}, npc_combiner={}
        ),
    }
    from benepar.parse_chart import ChartParser

    return {"benepar": partial(run_benepar, ChartParser.from_trained(benepar_folder)), **ours}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus", type=Path, help="a folder that `spacy-npc prepare english` made")
    options.add_argument("benepar", help="a benepar model's folder")
    options.add_argument("--split", default="test")
    options.add_argument("--parser", action="append", default=[], help="one more saved pipeline")
    arguments = options.parse_args()
    torch.set_num_threads(1)
    masc, craft = (
        read_trees(arguments.corpus / f"{arguments.split}.{part}.trees")
        for part in ("masc", "craft")
    )
    gold = masc + craft
    print("| System | F1 | MASC | CRAFT | Tags | Words/s | × benepar |\n" + "|---" * 7 + "|")
    baseline = 0.0
    for name, run in systems(arguments.benepar, arguments.parser).items():
        run(gold[:WARM_UP_SENTENCES])
        seconds, trees = run(gold)
        baseline = baseline or seconds
        counts = list(map(compare, gold, trees))
        whole, *parts = (
            sum(each, Counts()) for each in (counts, counts[: len(masc)], counts[len(masc) :])
        )
        scores = [whole.f1, *(part.f1 for part in parts), whole.tag_accuracy]
        cells = [name, *(f"{score:.2f}" for score in scores)]
        cells += [f"{sum(map(len, gold)) / seconds:,.0f}", f"{baseline / seconds:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

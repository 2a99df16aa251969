"""Accuracy, speed, latency and memory of our parsers and their peers. Part of `run.py`.

Each system has a process of its own, with one thread. The MCTB test set is dealt into eight
slices, and the systems take turns on each slice while the others wait, so that a change in the
machine's speed falls on all of them. No sentence is timed twice. Pipelines are timed through
`nlp.pipe`, from Docs of gold tokens to trees on the Docs. benepar is timed at its fastest, through
its own batch interface, which writes to no Doc.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import measure

from spacy_npc.scoring.brackets import Counts, compare
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

SLICES, LATENCY_SENTENCES, ENCODER_SENTENCES = 8, 64, 60
BENEPAR, SPACY = "benepar", "spaCy's dependency parser"
AVX2_ALONE = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def systems(arguments: argparse.Namespace) -> Iterator[tuple[str, dict[str, Any]]]:
    """Describe the systems that are timed, and scored on every test set."""
    yield BENEPAR, {"benepar": arguments.benepar}
    for model in arguments.models:
        config = {"pretrained": model}
        yield f"{model} parser", {"pipes": {"npc_parser": config}}
        yield f"{model} with the combiner", {"pipes": {"npc_combiner": config}}
    for name, _, path in (each.partition("=") for each in arguments.pipeline):
        yield name, {"load": path}


def variants(arguments: argparse.Namespace) -> Iterator[tuple[str, dict[str, Any]]]:
    """Describe the systems that are timed, and scored on the timed set alone."""
    yield "default with npc_functions", {"pipes": {"npc_combiner": {}, "npc_functions": {}}}
    if arguments.spacy:
        yield SPACY, {"load": arguments.spacy, "options": {"enable": ["tok2vec", "parser"]}}
        yield "default after spaCy's", {"load": arguments.spacy, "pipes": {"npc_combiner": {}}}
    for model in arguments.models:
        pipes = {"npc_combiner": {"pretrained": model}}
        if arguments.avx2:
            yield f"{model}, AVX2 alone", {"pipes": pipes, "environment": AVX2_ALONE}
        if arguments.floats:
            in_floats = {"npc_combiner": {"pretrained": model, "precision": "float32"}}
            yield f"{model}, float32", {"pipes": in_floats}


@dataclass
class System:
    process: ProcessPoolExecutor = field(
        default_factory=lambda: ProcessPoolExecutor(1, get_context("spawn"))
    )
    seconds: list[float] = field(default_factory=list)  # by slice
    latencies: list[float] = field(default_factory=list)
    megabytes: float = 0
    counts: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))

    def ask(self, *call: Any) -> Any:
        return self.process.submit(*call).result()


def words_of(trees: Sequence[Tree]) -> list[tuple[str, ...]]:
    return [tree.words for tree in trees]


def counts_of(golds: Sequence[Tree], trees: Sequence[Tree]) -> Counts:
    assert len(trees) in (0, len(golds))
    return sum(map(compare, golds, trees), Counts())


def started(described: dict[str, dict[str, Any]]) -> dict[str, System]:
    found, futures = {name: System() for name in described}, []
    for name, system in described.items():
        # The process starts at the first call, and takes our environment of that moment.
        with patch.dict(os.environ, system.get("environment", {})):
            futures.append(found[name].process.submit(measure.start, system))
    for future in futures:
        future.result()
    return found


def read_sets(arguments: argparse.Namespace) -> dict[str, list[Tree]]:
    """Read the test sets. The first is the one that is timed."""
    paths = {name: getattr(arguments, name) for name in ("mctb", "english", "everyday")}
    return {name: read_trees(path)[:: arguments.every] for name, path in paths.items()}


def compare_systems(arguments: argparse.Namespace) -> None:
    (first, timed_set), *others = (sets := read_sets(arguments)).items()
    scored = started(dict(systems(arguments)))
    timed = scored | started(dict(variants(arguments)))
    singles = words_of(sets["everyday"][:: max(len(sets["everyday"]) // LATENCY_SENTENCES, 1)])
    for turn in range(SLICES):
        golds = timed_set[turn::SLICES]
        for system in timed.values():
            seconds, trees = system.ask(measure.parse, words_of(golds))
            system.seconds.append(seconds)
            system.counts[first] += counts_of(golds, trees)
            system.latencies += system.ask(measure.parse_singly, singles[turn::SLICES])
    for system in timed.values():
        system.megabytes = system.ask(measure.megabytes)

    # Nothing is timed from here on, so all run at once.
    tasks = [(system, name, golds) for system in scored.values() for name, golds in others]
    futures = [each.process.submit(measure.parse, words_of(golds)) for each, _, golds in tasks]
    for (system, name, golds), future in zip(tasks, futures):
        system.counts[name] = counts_of(golds, future.result()[1])
    for system in timed.values():
        system.process.shutdown()

    words = sum(map(len, timed_set))
    print_systems(timed, list(sets), words)
    if arguments.plot:
        plot(scored, words, arguments.plot)


def scores(counts: Counts) -> str:
    return f"{counts.f1:.2f}, {counts.exact_match:.1f}" if counts.sentences else ""


def speed_ratio(system: System, peer: System) -> str:
    ratios = [theirs / own for theirs, own in zip(peer.seconds, system.seconds)]
    return f"{sum(peer.seconds) / sum(system.seconds):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"


def print_systems(timed: dict[str, System], sets: list[str], words: int) -> None:
    header = ["System", *sets, "Words/s", "× benepar", "Latency ms", "Peak MB"]
    print(f"| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for name, system in timed.items():
        cells = (
            name,
            *(scores(system.counts[each]) for each in sets),
            f"{words / sum(system.seconds):,.0f}",
            speed_ratio(system, timed[BENEPAR]),
            f"{1000 * median(system.latencies):.1f}",
            f"{system.megabytes:,.0f}",
        )
        print(f"| {' | '.join(cells)} |")


def compare_encoders(arguments: argparse.Namespace) -> None:
    reference = words_of(read_sets(arguments)["english"])
    sentences, system = reference[:: max(len(reference) // ENCODER_SENTENCES, 1)], System()
    rates = system.ask(measure.product_rates)
    listed = ", ".join(f"{name} {rate:.0f}" for name, rate in rates.items())
    print(f"Billions of multiply-adds a second in a large product: {listed}.")
    for model in arguments.models:
        rate = system.ask(measure.encoder_rate, model, sentences)
        bits = "16 bits" if model == "fast" else "8 bits"
        print(
            f"The {model} encoder does {rate:.0f}, or {rate / rates[bits]:.0%} of that in {bits}."
        )
    system.process.shutdown()


def plot(timed: dict[str, System], words: int, path: Path) -> None:
    from matplotlib import pyplot, ticker

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7, 3.6), layout="constrained")
    for name, system in timed.items():
        if name.endswith(" parser"):
            continue
        point = words / sum(system.seconds), system.counts["mctb"].f1
        colour = "gray" if name == BENEPAR else "tab:blue"
        axes.plot(*point, "o", color=colour)
        label = "benepar-minilm" if name == BENEPAR else name.removesuffix(" with the combiner")
        axes.annotate(label, point, xytext=(7, 3), textcoords="offset points")
    axes.set(xscale="log", xlabel="Words a second, one thread", ylabel="F1, MCTB English test set")
    axes.set_xlim(right=axes.get_xlim()[1] * 2.5)
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})

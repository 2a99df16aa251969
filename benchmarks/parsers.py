"""Accuracy, speed, memory, start-up and latency of our parsers and their peers, in one run.

    python benchmarks/parsers.py corpus/english BENEPAR_FOLDER [--spacy en_core_web_sm]
        [--parser NAME=PIPELINE]... [--combiner NAME=PIPELINE]... [--candidates FOLDER]
        [--beams 1,8] [--split dev] [--plot FILE.svg] [--only TEXT]

Each system runs on one thread in a process of its own. Pipelines are timed through `nlp.pipe`, from
Docs of gold tokens to trees on the Docs. benepar is timed at its fastest, through its own batch
interface, which writes to no Doc. A trained combiner is timed alone, on its members' stored trees.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
COLUMNS = {
    "F1": "{f1:.2f}",
    "MASC": "{masc:.2f}",
    "CRAFT": "{craft:.2f}",
    "Tags": "{tags:.2f}",
    "Words/s": "{rate:,.0f}",
    "× benepar": "{ratio:.1f}",
    "Peak MB": "{megabytes:,.0f}",
    "Start-up s": "{start_up:.1f}",
    "Latency ms": "{latency:.1f}",
}


def systems(arguments: argparse.Namespace) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's name, and what `measure.py` builds it from."""
    yield "benepar", {"benepar": arguments.benepar}
    beams = [int(width) for width in arguments.beams.split(",")]
    for beam in beams:
        yield f"npc_parser, beam {beam}", {"pipes": {"npc_parser": {"beam_width": beam}}}
    yield "npc_combiner, bare", {"pipes": {"npc_combiner": {}}}
    members = {"npc_benepar": {"model": arguments.benepar}, "npc_parser": {}}
    for name, method in {"chart": "auto", "vote": "vote", "select": "select"}.items():
        pipes = {**members, "npc_combiner": {"method": method}}
        yield f"npc_benepar + npc_parser, {name}", {"pipes": pipes}
    for name, _, path in (each.partition("=") for each in arguments.combiner):
        yield name, {"combiner": path, "candidates": f"{arguments.candidates}/{arguments.split}"}
    for name, _, path in (each.partition("=") for each in arguments.parser):
        for beam in beams:
            overrides = {"components.npc_parser.beam_width": beam}
            yield f"{name}, beam {beam}", {"load": path, "options": {"config": overrides}}
    if arguments.spacy:
        enabled = {"enable": ["tok2vec", "parser"]}
        yield "spaCy's dependency parser", {"load": arguments.spacy, "options": enabled}


def measure(system: dict[str, Any], corpus: Path, split: str) -> dict[str, float]:
    job = json.dumps({**system, "corpus": str(corpus), "split": split, "launched": time.time()})
    command = [sys.executable, str(Path(__file__).with_name("measure.py")), job]
    done = subprocess.run(command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def cell(pattern: str, figures: dict[str, float]) -> str:
    try:
        return pattern.format(**figures)
    except KeyError:
        return ""


def plot(results: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib import pyplot, ticker

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7, 3.6), layout="constrained")
    lines: dict[str, dict[str, tuple[float, float]]] = {}
    for name, figures in results.items():
        if "f1" in figures and not name.endswith((", vote", ", select")):
            system, _, beam = name.partition(", beam ")
            lines.setdefault(system, {})[beam] = figures["rate"], figures["f1"]
    for system, points in lines.items():
        axes.plot(*zip(*points.values()), "o-", color="gray" if system == "benepar" else "tab:blue")
        label = f"{system}, beams {', '.join(reversed(points))}" if len(points) > 1 else system
        offset = (6, 5 if "+" in system else -3)  # that label would run into the bare combiner's
        axes.annotate(label, max(points.values()), xytext=offset, textcoords="offset points")
    axes.set(xscale="log", xlabel="Words a second, one thread", ylabel="F1")
    axes.set_xlim(right=axes.get_xlim()[1] * 6)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus", type=Path, help="a folder that `spacy-npc prepare english` made")
    options.add_argument("benepar", help="a benepar model's folder")
    options.add_argument("--spacy", help="a pipeline with a tok2vec and a dependency parser")
    options.add_argument("--parser", action="append", default=[], metavar="NAME=PIPELINE")
    options.add_argument("--combiner", action="append", default=[], metavar="NAME=PIPELINE")
    options.add_argument("--candidates", default="training/paper/candidates")
    options.add_argument("--beams", default="1,8")
    options.add_argument("--split", default="test")
    options.add_argument("--plot", type=Path, help="an SVG to draw; needs the extra [benchmarks]")
    options.add_argument("--only", default="", help="benepar, and systems with this in their name")
    arguments = options.parse_args()
    print(f"| System | {' | '.join(COLUMNS)} |\n|---" + "|--:" * len(COLUMNS) + "|")
    results: dict[str, dict[str, float]] = {}
    for name, system in systems(arguments):
        if name != "benepar" and arguments.only not in name:
            continue
        figures = results[name] = measure(system, arguments.corpus, arguments.split)
        figures["ratio"] = figures["rate"] / results["benepar"]["rate"]
        cells = (cell(pattern, figures) for pattern in COLUMNS.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        if "combiner" in system:
            del results[name]  # timed without its members, so it has no place on the plot
    rates = measure({"encoder": True}, arguments.corpus, arguments.split)
    print(
        f"\nThe bundled encoder does {rates['encoder']:.0f} GFLOPS, "
        f"{rates['encoder'] / rates['product']:.0%} of a large matrix product's "
        f"{rates['product']:.0f}."
    )
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()

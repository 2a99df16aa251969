"""Compare this checkout's trees and speed with earlier releases, and with another processor.

    python benchmarks/releases.py speed corpus/everyday/dev.trees
    python benchmarks/releases.py saved corpus/everyday/dev.trees
    python benchmarks/releases.py processors corpus/everyday/dev.trees

Releases are installed from Git's history. All parse gold tokens, with one thread.

- `speed` runs each bundled parser here and in the last release, alone and under the combiner. The
  two take turns on slices of the sentences, so that a change in the machine's speed falls on both.
- `saved` lets each release save its bundled parsers, and loads what it saved in this checkout.
- `processors` parses once as usual, and once with nothing later than SSE4.2.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
# From the first to the last, with the parsers that `saved` tries.
RELEASES = {"fd9944e": [None], "8c4a344": ["fast", "balanced"], "05aecee": ["fast", "balanced"]}
FACTORIES = ("npc_parser", "npc_combiner")
SLICES = 8
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
WITHOUT_AVX2 = {
    "NUMBA_CPU_NAME": "nehalem",
    "NUMBA_CPU_FEATURES": "+sse4.2",
    "ATEN_CPU_CAPABILITY": "default",
    "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
    "MKL_CBWR": "COMPATIBLE",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
}


def serve() -> None:
    """Answer requests, one a line. Every release runs this, so it uses only the public API."""
    import spacy
    from spacy.tokens import Doc

    for request in map(json.loads, sys.stdin):
        if "load" in request:
            nlp = spacy.load(request["load"])
        if "factory" in request:
            nlp = spacy.blank(request.get("lang", "en"))
            nlp.add_pipe(request["factory"], config=request["config"])
        docs = [
            Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))
            for words in request["sentences"]
        ]
        start = time.process_time()
        docs = list(nlp.pipe(docs))
        seconds = time.process_time() - start
        if "save" in request:
            nlp.to_disk(request["save"])
        print(json.dumps([[str(doc._.parse[0]) for doc in docs], seconds]), flush=True)


@contextmanager
def worker(**environment: str) -> Iterator[Any]:
    """Start a process that serves, and give a function from a request to trees and seconds."""
    command, pipe = [sys.executable, __file__, "--serve"], subprocess.PIPE
    variables = os.environ | ONE_THREAD | environment
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, text=True) as process:

        def ask(**request: Any) -> tuple[list[str], float]:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def install(release: str, work: Path) -> str:
    """Install a release into a folder of its own, without its dependencies."""
    work.mkdir(parents=True, exist_ok=True)
    folder = work / release
    if not folder.exists():
        archive = work / f"{release}.tar"
        subprocess.run(["git", "archive", "-o", archive, release], cwd=REPOSITORY, check=True)
        options = "--quiet", "--no-deps", "--no-build-isolation", "--no-compile", "--target", folder
        subprocess.run([sys.executable, "-m", "pip", "install", *options, archive], check=True)
        archive.unlink()
    return str(folder)


def report(name: str, first: list[str], second: list[str], *more: str) -> None:
    changed = sum(one != other for one, other in zip(first, second, strict=True))
    print(f"| {' | '.join([name, f'{changed} of {len(first):,}', *more])} |", flush=True)


def compare_speed(sentences: list, given: argparse.Namespace) -> None:
    print("| Pipeline | Trees that differ | Speed against the release |\n|---|--:|--:|")
    release = install([*RELEASES][-1], given.work)
    for model, factory in ((model, factory) for model in given.models for factory in FACTORIES):
        with worker(PYTHONPATH=release) as theirs, worker() as ours:
            trees, seconds = {theirs: [], ours: []}, {theirs: [], ours: []}
            for ask in trees:  # which also loads and compiles
                system = {"lang": given.lang, "factory": factory, "config": {"pretrained": model}}
                ask(**system, sentences=sentences[:20])
            for turn in range(SLICES):
                for ask in (theirs, ours) if turn % 2 else (ours, theirs):
                    found, taken = ask(sentences=sentences[20:][turn::SLICES])
                    trees[ask] += found
                    seconds[ask].append(taken)
        ratios = [old / new for old, new in zip(*seconds.values())]
        ratio = sum(seconds[theirs]) / sum(seconds[ours])
        speed = f"{ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
        report(f"{model}, {factory}", *trees.values(), speed)


def compare_saved(sentences: list, given: argparse.Namespace) -> None:
    print("| Pipeline | Trees that differ |\n|---|--:|")
    for release, models in RELEASES.items():
        with worker(PYTHONPATH=install(release, given.work)) as theirs, worker() as ours:
            for model, factory in ((model, factory) for model in models for factory in FACTORIES):
                name = f"{release}-{factory}-{model or 'default'}"
                folder, config = str(given.work / name), {"pretrained": model} if model else {}
                then, _ = theirs(factory=factory, config=config, sentences=sentences, save=folder)
                report(name, then, ours(load=folder, sentences=sentences)[0])


def compare_processors(sentences: list, given: argparse.Namespace) -> None:
    print("| Pipeline | Trees that differ |\n|---|--:|")
    with worker() as usual, worker(**WITHOUT_AVX2) as older:
        for model, precision in ((m, p) for m in given.models for p in ("int8", "float32")):
            config = {"pretrained": model, "precision": precision}
            request = {"factory": "npc_combiner", "config": config, "sentences": sentences}
            report(f"{model}, {precision}", usual(**request)[0], older(**request)[0])


def main() -> None:
    from spacy_npc.trees.reading import read_trees

    parts = {"speed": compare_speed, "saved": compare_saved, "processors": compare_processors}
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("part", choices=parts)
    options.add_argument("trees", type=Path, help="A treebank file, whose words are parsed.")
    options.add_argument("--limit", type=int, default=1000, help="How many sentences.")
    options.add_argument("--models", nargs="+", default=["fast", "balanced", "accurate"])
    options.add_argument("--lang", default="en", help="The language, for `speed`.")
    options.add_argument("--work", type=Path, default=Path("training/releases"))
    given = options.parse_args()
    given.work = given.work.resolve()
    parts[given.part]([list(tree.words) for tree in read_trees(given.trees)[: given.limit]], given)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()

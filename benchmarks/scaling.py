"""How the default pipeline starts, how its cost grows with cores and corpus, and what each
process-wide effect earns. Part of `run.py`. It needs two idle cores."""

import argparse
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import megabytes

from spacy_npc.files import read_lines

WORDS = 20_000
FRESH_LAUNCHES, LATER_LAUNCHES = 2, 4
BLANK = "import spacy; nlp = spacy.blank('en')"
FIRST_TREE = f"{BLANK}; nlp.add_pipe('npc_combiner'); str(nlp('Prices fell.')._.parse[0])"
PREAMBLE = f"""
import sys, time, torch
{FIRST_TREE}
texts = open(sys.argv[1], encoding="utf-8").read().split("\\n\\n")
def seconds(docs):
    start = time.perf_counter()
    for doc in docs:
        pass
    return time.perf_counter() - start
"""
PIPE = f"{PREAMBLE}print(seconds(nlp.pipe(texts, n_process=int(sys.argv[2]), batch_size=128)))"
ONE_DOC = f"""{PREAMBLE}
torch.set_num_threads(int(sys.argv[2]))
print(seconds(nlp.pipe([" ".join(texts)])))
"""
EFFECTS = f"""{PREAMBLE.replace("'npc_combiner'", "'npc_combiner', config={'pretrained': 'fast'}")}
from spacy.tokens import Doc
from spacy_npc.batch.records import remember_msgpack_registries
texts = [sentence.text for doc in nlp.pipe(texts) for sentence in doc.sents]
def sent_across():
    return seconds(Doc(nlp.vocab).from_bytes(doc.to_bytes()) for doc in nlp.pipe(texts))
without = sent_across()
remember_msgpack_registries()
print(without / sent_across())
"""
FORK = """
import os, sys, spacy, torch
if sys.argv[1] == "without":
    os.register_at_fork = lambda **_: None
nlp = spacy.blank("en")
nlp.add_pipe("npc_combiner", config={"pretrained": "fast"})
torch.set_num_threads(2)
texts = ["Prices fell again in the long and dry summer."] * 100
list(nlp.pipe(texts[:30]))
print(flush=True)
list(nlp.pipe(texts, n_process=2, batch_size=50))
"""
FORK_SECONDS = 10


def run(*arguments: object, **settings: str) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output of a Python process."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, megabytes(usage), output


def write_start(text: Path, words: int, folder: str) -> Path:
    path = Path(folder, f"{words}.txt")
    with path.open("w", encoding="utf-8") as stream:
        for line in read_lines(text):
            print(line, end="\n\n", file=stream)
            if (words := words - len(line.split())) <= 0:
                return path
    sys.exit(f"{text} is too short.")


def summary(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} × ({min(ratios):.2f} to {max(ratios):.2f})"


def time_launches(_: argparse.Namespace) -> None:
    """In pairs with a blank pipeline, so that a change in the machine's speed falls on both."""
    fresh, later = [], []
    for _ in range(FRESH_LAUNCHES):
        with TemporaryDirectory() as cache:
            for ratios in [fresh] + [later] * (LATER_LAUNCHES // FRESH_LAUNCHES):
                ours, blank = run("-c", FIRST_TREE, NUMBA_CACHE_DIR=cache)[0], run("-c", BLANK)[0]
                ratios.append(ours / blank)
    print(f"First tree against a blank pipeline's {blank:.1f} s")
    print(f"  After a fresh install: {summary(fresh)}\n  On later launches: {summary(later)}")


def time_the_command(arguments: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        words = WORDS // arguments.every
        small, large = (write_start(arguments.text, each, folder) for each in (words, 10 * words))
        command = "-m", "spacy_npc", "parse", "-o", Path(folder, "out"), "--n-process"
        few, one, two = (run(*command, *job) for job in [(1, small), (1, large), (2, large)])
    print(f"spacy-npc parse on {10 * words:,} words, start-up included")
    print(f"  Two processes against one: {one[0] / two[0]:.2f} × ({two[0]:.1f} s, {one[0]:.1f} s)")
    print(f"  Peak memory: {one[1]:.0f} MB, against {few[1]:.0f} on a tenth of the words")


def time_two_cores(arguments: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        for name, script, words in (
            ("nlp.pipe, two processes", PIPE, 4 * WORDS // arguments.every),
            ("One Doc, two threads", ONE_DOC, WORDS // arguments.every),
        ):
            text = write_start(arguments.text, words, folder)
            one, two = (float(run("-c", script, text, count)[2]) for count in (1, 2))
            print(f"{name} against one, on {words:,} words: {one / two:.2f} ×")


def fork_ends(hook: str) -> bool:
    command = [sys.executable, "-c", FORK, hook]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(FORK_SECONDS) == 0
        os.killpg(process.pid, signal.SIGKILL)
    return False


def time_effects(arguments: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        text = write_start(arguments.text, WORDS // arguments.every, folder)
        memory = float(run("-c", EFFECTS, text)[2])
    print("The fast pipeline's time on one sentence a Doc, without")
    print(f"  remembering srsly's registries, where Docs go through bytes: {memory:.2f} ×")
    for hook in ("with", "without"):
        print(f"Two forked processes {hook} the fork hook: {'end' if fork_ends(hook) else 'hang'}")

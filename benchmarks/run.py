"""The benchmark: about 12 minutes of an idle machine with two cores.

    python benchmarks/run.py --mctb TREES --english TREES --everyday TREES --benepar FOLDER
        --text TEXT [--spacy en_core_web_sm] [--avx2]
        [--plot SVG] [--parts PART...]

Every process has one thread, unless the part is about threads. Compare only within one run.
"""

import argparse
import os
import time
from pathlib import Path

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

import from_raw_text
import parsers
import scaling

from spacy_npc.bundled import PARSERS

PARTS = {
    "systems": parsers.compare_systems,
    "encoders": parsers.compare_encoders,
    "launch": scaling.time_launches,
    "command": scaling.time_the_command,
    "cores": scaling.time_two_cores,
    "raw-text": from_raw_text.score_raw_text,
    "effects": scaling.time_effects,
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    add = options.add_argument
    for name in ("mctb", "english", "everyday"):
        add(f"--{name}", type=Path, required=True, help="that corpus's test trees")
    add("--benepar", required=True, help="a benepar model's folder")
    add("--text", type=Path, required=True, help="200,000 words or more, a paragraph a line")
    add("--spacy", help="a pipeline with a tok2vec and a dependency parser")
    add("--pipeline", action="append", default=[], metavar="NAME=PIPELINE", help="a further system")
    add("--avx2", action="store_true", help="also time the models with no instructions past AVX2")
    add("--models", nargs="+", choices=PARSERS, default=PARSERS)
    add("--no-floats", dest="floats", action="store_false", help="leave out the float32 runs")
    add("--plot", type=Path, help="an SVG to draw; needs the extra [benchmarks]")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--every", type=int, default=1, metavar="N", help="to try it out: use 1/N of the data")
    arguments = options.parse_args()
    print(scaling.run("-m", "spacy_npc", "compile")[2], flush=True)
    for name in arguments.parts:
        start = time.perf_counter()
        PARTS[name](arguments)
        print(f"({name}: {time.perf_counter() - start:.0f} s)\n", flush=True)


if __name__ == "__main__":
    main()

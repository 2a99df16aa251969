"""What can only be seen in a new interpreter. One script does it all, since a start is slow."""

import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, multiprocessing, sys
import spacy

TEXTS = [f"The {n} owls hunt at night. Prices fell." for n in range(8)]

def agree(method, *members):
    multiprocessing.set_start_method(method, force=True)
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    for member in members:
        nlp.add_pipe(member, config={"model": sys.argv[1]})
    nlp.add_pipe("npc_combiner", config={"pretrained": "fast"})
    one, two = (
        [[str(doc._.parse), str(doc._.parses)] for doc in docs]
        for docs in (nlp.pipe(TEXTS, batch_size=2, n_process=n) for n in (1, 2))
    )
    return one == two and len(one) == len(TEXTS)

if __name__ == "__main__":
    nlp = spacy.blank("en")
    found = {"modules": sorted(sys.modules)}
    from spacy_npc import enable_benepar_extensions

    # benepar cannot be imported once our extensions have taken its names.
    found["benepar first"] = "benepar" in sys.modules
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("benepar", config={"model": sys.argv[1]})
    found["stock"] = nlp("Owls hunt.")[:]._.parse_string
    if sys.platform == "linux":  # the only place where fork is safe
        found["fork"] = agree("fork", "npc_benepar", "benepar")
    found["spawn"] = agree("spawn", "npc_benepar")
    print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tiny_benepar, tmp_path_factory):
    (script := tmp_path_factory.mktemp("processes") / "script.py").write_text(SCRIPT)
    # Two threads, since it is OpenMP's thread pool that a fork breaks.
    environment = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, script, tiny_benepar]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_other_pipelines_load_little_of_ours_and_nothing_heavy(found):
    assert 0 < sum(name.startswith("spacy_npc") for name in found["modules"]) <= 15
    assert {"numba", "benepar", "transformers", "nltk"}.isdisjoint(found["modules"])


def test_benepar_can_come_later(found):
    assert found["benepar first"] and found["stock"].startswith("(")


@pytest.mark.parametrize("method", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_two_processes_give_the_same_trees(found, method):
    assert found[method]

"""What can only be seen in a new interpreter."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest


def run(tmp_path, script, *arguments):
    (tmp_path / "script.py").write_text(dedent(script))
    # Two threads, since it is OpenMP's thread pool that a fork breaks.
    environment = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, "script.py", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_two_processes_give_the_same_trees(tmp_path, tiny_benepar, method):
    if method == "fork" and sys.platform != "linux":
        pytest.skip("fork is safe only on Linux")
    script = """
        import multiprocessing, sys
        import spacy

        def trees(docs):
            return [[str(doc._.parse), str(doc._.parses)] for doc in docs]

        if __name__ == "__main__":
            multiprocessing.set_start_method(sys.argv[1])
            nlp = spacy.blank("en")
            nlp.add_pipe("sentencizer")
            nlp.add_pipe("npc_benepar", config={"model": sys.argv[2]})
            if sys.argv[1] == "fork":
                import benepar
                nlp.add_pipe("benepar", config={"model": sys.argv[2]})
            nlp.add_pipe("npc_combiner")
            texts = [f"The {n} owls hunt at night. Prices fell." for n in range(8)]
            alone = trees(nlp.pipe(texts, batch_size=2))
            print(alone == trees(nlp.pipe(texts, batch_size=2, n_process=2)), len(alone))
    """
    assert run(tmp_path, script, method, tiny_benepar) == ["True", "8"]


def test_other_pipelines_load_nothing_heavy_and_benepar_can_come_later(tmp_path, tiny_benepar):
    script = """
        import sys
        import spacy

        nlp = spacy.blank("en")
        heavy = {"numba", "benepar", "transformers", "nltk"}
        print("spacy_npc" in sys.modules, heavy & {*sys.modules})
        import spacy_npc

        spacy_npc.enable_benepar_extensions()
        import benepar

        nlp.add_pipe("sentencizer")
        nlp.add_pipe("benepar", config={"model": sys.argv[1]})
        print(nlp("Owls hunt.")[:]._.parse_string[0])
    """
    assert run(tmp_path, script, tiny_benepar) == ["True", "set()", "("]

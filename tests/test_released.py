"""The default pipelines that earlier releases saved, with their real weights.

The weights come from Git's history. test_stored.py has the fixtures that need none.
"""

import shutil
import subprocess

import pytest
import spacy

from spacy_npc.doc.building import doc_from_words
from spacy_npc.kernels.precision import INSTRUCTIONS
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY

STORED = REPOSITORY / "tests/fixtures/releases"
# Each release, and the folder of its default parser's weights.
RELEASES = {"fd9944e": "en_parser", "8c4a344": "en_balanced"}
RECORDED_WITH = "AVX-512 with VNNI"


def saved_default_pipeline(release, tmp_path):
    """The fixture lacks the weights, which the release saved exactly as it bundled them."""
    folder = shutil.copytree(STORED / release / "default", tmp_path / "default")
    for place, name in (("model", "en_combiner"), ("parser/model", RELEASES[release])):
        command = ["git", "show", f"{release}:spacy_npc/weights/{name}/model"]
        shown = shutil.which("git") and subprocess.run(command, cwd=REPOSITORY, capture_output=True)
        if not shown or shown.returncode:
            pytest.skip(f"needs {release} in the history of a Git clone")
        (folder / "npc_combiner" / place).write_bytes(shown.stdout)
    return spacy.load(folder, exclude=["tokenizer", "vocab"])


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_the_releases_default_pipeline_gives_the_trees_that_it_gave(release, tmp_path):
    """The sentences are long, so that another rounding changes several of their trees."""
    nlp = saved_default_pipeline(release, tmp_path)
    sentences = (tree.words for tree in read_trees(STORED / release / "parser.trees"))
    docs = list(nlp.pipe(doc_from_words(nlp.vocab, [words]) for words in sentences))
    for name, found in {
        "parser": [str(doc._.parses["npc_parser"][0]) for doc in docs],
        "combiner": [str(doc._.parse[0]) for doc in docs],
    }.items():
        recorded = (STORED / release / f"{name}.trees").read_text(encoding="utf-8").splitlines()
        changed = sum(one != other for one, other in zip(found, recorded, strict=True))
        assert changed <= (0 if INSTRUCTIONS == RECORDED_WITH else len(docs) // 3), name

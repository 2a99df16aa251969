"""What a release offered is still offered, and what it stored is still tested as it stored it.

To add a release, record its surface with `python -m tests.surface`, and list its fixtures' CRC-32s.
"""

import json
import shutil
import subprocess
import zlib

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_npc.doc.building import doc_from_words
from spacy_npc.kernels.processor import INSTRUCTIONS
from spacy_npc.trees.reading import read_trees
from tests.conftest import REPOSITORY
from tests.surface import public_surface
from tests.test_stored_architectures import BARNS, VOLES, assert_parses

RECORDS = REPOSITORY / "tests/fixtures/surface"
STORED = REPOSITORY / "tests/fixtures/releases"
# Each release, and the folder of its default parser's weights.
RELEASES = {"fd9944e": "en_parser", "8c4a344": "en_balanced"}
RECORDED_WITH = "AVX-512 with VNNI"


@pytest.fixture(scope="module")
def surface():
    return public_surface()


@pytest.mark.parametrize("release", RELEASES)
def test_nothing_of_the_public_surface_has_gone(release, surface):
    assert set((RECORDS / f"{release}.txt").read_text().splitlines()) - surface == set()


@pytest.mark.parametrize("release", RELEASES)
def test_the_fixtures_of_the_release_are_unchanged(release):
    for line in (RECORDS / f"{release}-fixtures.txt").read_text().splitlines():
        digest, name = line.split()
        assert f"{zlib.crc32((REPOSITORY / name).read_bytes()):08x}" == digest, name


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


def test_the_second_releases_docs_open_whole():
    """The first release's are in test_stored_formats.py."""
    folder = STORED / "8c4a344"
    doc, empty = DocBin().from_disk(folder / "docs.spacy").get_docs(spacy.blank("xx").vocab)
    recorded = json.loads((folder / "docs.json").read_text())
    for tree, expected in zip(doc._.parse, recorded["trees"], strict=True):
        found = tree.to_json()
        for node, old in zip(found.pop("nodes"), expected.pop("nodes"), strict=True):
            assert old.items() <= node.items()
        assert expected.items() <= found.items()
    assert [len(tree.nbest) for tree in doc._.parses["npc_parser"]] == recorded["nbest"]
    assert empty._.parse == ()


def test_a_pipeline_that_the_second_release_trained_gives_the_same_output():
    nlp = spacy.load(STORED / "8c4a344/pipeline")
    assert nlp.pipe_names == ["npc_parser", "npc_combiner"]
    assert_parses(nlp, BARNS, [1.0, 1.0, 1.0, 0.962, 0.898])
    assert_parses(nlp, VOLES, [1.0, 0.908, 0.96, 0.96])

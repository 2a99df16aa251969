"""A fixture of a stored format stands for users' files, so it must stay as it was written.

If this fails, restore the fixture. A new format gets a new folder or file, and a new line here.
"""

import hashlib
from pathlib import Path

TESTS = Path(__file__).parent
NOT_STORED = {"cli/fixtures/toy_pipeline.py", "components/fixtures/plain-sentences.txt"}
LITTER = {"__pycache__", ".DS_Store", "Thumbs.db"}
DIGESTS = {
    "cli/fixtures/parsed-v1.jsonl": "5a824beeec8e7aed",
    "cli/fixtures/parsed-v1.spacy": "6894b661a9060c1f",
    "components/fixtures/forest_combiner_1": "11a76456d6e71df0",
    "components/fixtures/functions_1": "0acf37c63a895971",
    "components/fixtures/functions_2": "083f2b625e59c2fd",
    "components/fixtures/parser_2": "74c4941218f2997a",
    "components/fixtures/sequence_combiner_1": "2a3ed8caa655b501",
    "doc/fixtures/docs-v2.spacy": "d5b0418e6407c2d8",
    "fixtures/releases/05aecee": "e5343169e42c37d2",
    "fixtures/releases/8c4a344": "66b77cd59aee366a",
    "fixtures/releases/fd9944e": "d5dbc707921df453",
    "fixtures/v1": "b1ad2e781ce62802",
    "training/fixtures/candidates_1": "6808674f3a3133fc",
}


def digests():
    """Digest the names and contents of each fixture's files, hidden ones too."""
    found = {}
    for path in [*TESTS.glob("**/fixtures/*"), *TESTS.glob("fixtures/releases/*")]:
        name, digest = path.relative_to(TESTS).as_posix(), hashlib.sha256()
        if name in {*NOT_STORED, "fixtures/releases"} or path.name in LITTER:
            continue
        files = (each for each in [path, *path.rglob("*")] if each.is_file())
        for file in sorted(each.relative_to(TESTS).as_posix() for each in files):
            if LITTER.isdisjoint(file.split("/")):
                digest.update(file.encode() + (TESTS / file).read_bytes())
        found[name] = digest.hexdigest()[:16]
    return found


def test_no_fixture_of_a_stored_format_is_changed_or_deleted():
    assert digests() == DIGESTS

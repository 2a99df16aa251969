from dataclasses import replace
from pathlib import Path

import pytest

from spacy_npc import NpcError
from spacy_npc.corpora.corpus import Corpus, write_corpus
from spacy_npc.training.candidates import read_candidates
from spacy_npc.training.jackknife import assign_folds, jackknife, read_documents
from spacy_npc.training.plans import Plan
from spacy_npc.trees.reading import parse_tree

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

# Every sentence of a document has the document's name as its word and its label.
DOCUMENTS = [[parse_tree(f"(D{n} (NN d{n}))")] * size for n, size in enumerate([4, 1, 2, 2, 3, 1])]


@pytest.fixture
def plan(tmp_path):
    corpus = Corpus("c", "xx", "en", 8, "", {"train": 13, "dev": 4})
    write_corpus(tmp_path / "corpus", corpus, {"train": DOCUMENTS, "dev": DOCUMENTS[:1]})
    settings = {"vars.eval_frequency": 2, "components.npc_parser.model.encoder.lstm_width": 8}
    return Plan(config="efficiency", corpus=tmp_path / "corpus", overrides=settings)


def test_it_resumes_within_a_fold_and_no_parser_saw_its_documents(
    plan, tmp_path, steps, monkeypatch
):
    steps.stops = [7]
    with pytest.raises(KeyboardInterrupt):
        list(jackknife(plan, tmp_path / "folds"))
    monkeypatch.chdir(tmp_path)
    for other in ((plan, Path("folds"), 3), (replace(plan, steps=20), Path("folds"))):
        with pytest.raises(NpcError, match="--restart"):
            list(jackknife(*other))
    assert [each[1:] for each in jackknife(plan, Path("folds"))] == [(7, True), (6, False)]
    assert steps == [0, 1, 2, 3, 0, 1, 2, 2, 3]
    rows = list(read_candidates(Path("folds")))
    assert sorted(row.gold.words for row in rows) == [t.words for d in DOCUMENTS for t in d]
    for row in rows:
        labels = {label for label, _, _ in row.members["npc_parser"].brackets}
        assert labels and row.gold.brackets[0][0] not in labels
    assert next(jackknife(plan, Path("folds"), restart=True))[2] is False


def test_folds_are_balanced():
    assert assign_folds(DOCUMENTS, 2) == [0, 1, 1, 1, 0, 1]
    for folds in (1, 7):
        with pytest.raises(NpcError, match=f"6 documents cannot be split into {folds}"):
            assign_folds(DOCUMENTS, folds)


def test_documents_are_as_listed_or_else_runs_of_sentences(tmp_path):
    path = tmp_path / "train.trees"
    path.write_text("(NP (NN a))\n" * 32)
    assert list(map(len, read_documents(path, 2))) == [2] * 16
    (tmp_path / "train.documents").write_text("30\n2\n")
    assert list(map(len, read_documents(path, 2))) == [30, 2]
    (tmp_path / "train.documents").write_text("30\n")
    with pytest.raises(NpcError, match="32 trees"):
        read_documents(path, 2)

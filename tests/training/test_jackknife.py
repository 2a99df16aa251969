import pytest
import spacy
from spacy.language import Language

from spacy_npc.errors import NpcError
from spacy_npc.training.candidate_corpus import read_candidates
from spacy_npc.training.jackknife import assign_folds, jackknife, read_documents
from spacy_npc.trees.reading import parse_tree

# Every sentence of a document is the document's name.
DOCUMENTS = [[parse_tree(f"(NP (NN d{n}))")] * size for n, size in enumerate([4, 1, 2, 2, 3, 1])]


@Language.factory("recaller")
def make_recaller(nlp, name, seen: list):
    def recall(doc):
        doc._.parses[name] = [f"({'SEEN' if doc.text in seen else 'NEW'} (NN {doc.text}))"]
        return doc

    return recall


class Trainer:
    def __init__(self, fail_after=None):
        self.sizes, self.fail_after = [], fail_after

    def __call__(self, trees, work):
        if len(self.sizes) == self.fail_after:
            raise KeyboardInterrupt
        self.sizes.append(len(trees))
        nlp = spacy.blank("xx")
        nlp.add_pipe("recaller", config={"seen": [tree.words[0] for tree in trees]})
        return nlp


def run(output, trainer, folds=3, recipe="", **options):
    return list(jackknife(DOCUMENTS, folds, output, trainer, recipe=recipe, **options))


def test_each_sentence_is_parsed_once_by_a_parser_that_never_saw_its_document(tmp_path):
    progress = run(tmp_path, trainer := Trainer())
    rows = list(read_candidates(tmp_path))
    assert sorted(row.gold.words for row in rows) == [t.words for d in DOCUMENTS for t in d]
    assert {row.members["recaller"].brackets[0][0] for row in rows} == {"NEW"}
    assert trainer.sizes == [13 - fold.sentences for fold in progress]


def test_a_second_run_is_refused_and_the_first_goes_on(tmp_path):
    first = jackknife(DOCUMENTS, 3, tmp_path, Trainer(), recipe="")
    next(first)
    with pytest.raises(NpcError, match="another run"):
        run(tmp_path, Trainer(), folds=2, restart=True)
    list(first)
    assert len(list(read_candidates(tmp_path))) == 13


def test_an_interrupted_run_goes_on_from_the_next_fold(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, Trainer(fail_after=2))
    progress = run(tmp_path, trainer := Trainer())
    assert [fold.was_done for fold in progress] == [True, True, False]
    assert len(trainer.sizes) == 1
    assert len(list(read_candidates(tmp_path))) == 13


@pytest.mark.parametrize("change", [{"folds": 2}, {"recipe": "longer"}])
def test_folds_of_another_plan_are_replaced_only_on_request(tmp_path, change):
    run(tmp_path, Trainer())
    with pytest.raises(NpcError, match="--restart"):
        run(tmp_path, Trainer(), **change)
    assert not any(fold.was_done for fold in run(tmp_path, Trainer(), restart=True, **change))
    assert len(list(read_candidates(tmp_path))) == 13


def test_a_folder_of_other_things_is_never_overwritten(tmp_path):
    (tmp_path / "fold-1").mkdir()
    with pytest.raises(NpcError, match="other than folds"):
        run(tmp_path, Trainer(), restart=True)


def test_folds_are_balanced():
    assert assign_folds(DOCUMENTS, 2) == [0, 1, 1, 1, 0, 1]
    for folds in (1, 7):
        with pytest.raises(NpcError, match=f"6 documents cannot be split into {folds}"):
            assign_folds(DOCUMENTS, folds)


def test_documents_are_as_listed_or_else_runs_of_sentences(tmp_path):
    path = tmp_path / "train.trees"
    path.write_text("(NP (NN a))\n" * 32)
    documents, are_real = read_documents(path, 2)
    assert ([len(each) for each in documents], are_real) == ([2] * 16, False)
    (tmp_path / "train.documents").write_text("30\n2\n")
    documents, are_real = read_documents(path, 2)
    assert ([len(each) for each in documents], are_real) == ([30, 2], True)
    (tmp_path / "train.documents").write_text("30\n")
    with pytest.raises(NpcError, match="does not add up to the 32 trees"):
        read_documents(path, 2)

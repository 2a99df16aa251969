import shutil
from pathlib import Path

import pytest
import spacy

from spacy_npc.errors import NpcError
from spacy_npc.training.candidates import read_candidates, write_analyses
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree

FIXTURE = Path(__file__).parent / "fixtures/candidates_1"
NBEST = Analysis.from_nbest(
    [
        (parse_tree("(S (NP (NN Owls)) (VP (VB hunt)))"), 3),
        (parse_tree("(NP (NN Owls) (NN hunt))"), 1),
    ]
)


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FIXTURE, tmp_path / "fold"))


def test_the_first_format_reads_with_its_probabilities_and_failures():
    first, second = read_candidates(FIXTURE)
    assert first.members["scored"] == NBEST
    assert first.members["plain"].best == parse_tree("(NP (NN Owls) (NN hunt))")
    assert second.members == {"plain": None, "scored": None}


def test_analyses_survive_writing(folder):
    write_analyses(folder / "again.jsonl.gz", [NBEST, None])
    assert [row.members["again"] for row in read_candidates(folder)] == [NBEST, None]


def test_the_reader_joins_folders_with_different_members(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "later", ignore=shutil.ignore_patterns("scored*"))
    shutil.copytree(folder, tmp_path / ".unfinished")
    nlp = spacy.blank("xx")
    reader = spacy.registry.readers.get("spacy_npc.CandidateCorpus.v1")
    examples = list(reader(tmp_path, max_length=2)(nlp))
    assert [list(each.predicted._.parses) for each in examples] == [["plain", "scored"], ["plain"]]
    assert not examples[0].predicted.has_annotation("TAG")
    assert str(examples[0].reference._.parse[0]) == "(TOP (S (NP (NN Owls)) (VP (VB hunt))))"
    assert len(list(reader(tmp_path, limit=3)(nlp))) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 99', "format 99"),
        ('{"format": 1}', "[]", "line 1: the format's version"),
        ("null\n", "", "has 1 sentences and gold.trees has 2"),
        ("Owls", "Bats", "line 2: .*other words"),
        ('["VP",1,2]', '["VP",1,7]', "line 2: .*do not make a tree"),
        ("0.25]", "7]", "line 2: .*probability"),
        ("[[0.75", '[["0.75"', "line 2: .*each tree needs a probability"),
        ("[3]]", "[9]]", "line 2: not an analysis"),
        ('"trees"', "", "line 2: not an analysis"),
    ],
)
def test_a_bad_file_is_named(folder, old, new, message):
    file = folder / "scored.jsonl"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(NpcError, match=rf"scored\.jsonl.*{message}"):
        list(read_candidates(folder))


@pytest.mark.parametrize("path", [None, FIXTURE / "gold.trees", FIXTURE / "absent"])
def test_something_other_than_candidates_is_refused(path):
    with pytest.raises(NpcError, match="candidates"):
        list(read_candidates(path))

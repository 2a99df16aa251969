import gzip
import io
import tracemalloc
from pathlib import Path

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_npc.batch import doc_bin_merging
from spacy_npc.batch.doc_bin_merging import merge_doc_bins
from spacy_npc.batch.inputs.doc_bins import read_docs


def shards(folder):
    return sorted(Path(folder).iterdir())


def test_shards_join_to_the_single_file_and_replace_earlier_ones(corpus):
    corpus.parse("-o", "out.jsonl.gz", "--shard-size", 2)
    corpus.interrupt("-o", "out.jsonl.gz", "--shard-size", 9)
    assert len(shards("out.jsonl.gz")) == 12
    assert corpus.parse("-o", "out.jsonl.gz", "--shard-size", 9).code == 3
    found = shards("out.jsonl.gz")
    assert [file.name for file in found] == [f"part-00000{n}.jsonl.gz" for n in range(3)]
    joined = b"".join(gzip.decompress(file.read_bytes()) for file in found)
    assert joined.decode() == corpus.parse("--to", "jsonl").out


def test_no_input_gives_files_that_open(corpus):
    Path("in.jsonl").write_text("")
    assert corpus.parse("-o", "out.gz").code == corpus.parse("-o", "out.spacy").code == 0
    assert Path("out.gz").read_bytes() == gzip.compress(b"", mtime=0)
    assert list(read_docs(Path("out.spacy"))) == []


def test_shards_replace_nothing_else(corpus, cli):
    assert "Name it with --output" in corpus.parse("--shard-size", 9).err
    assert "in.jsonl in it is not a shard" in corpus.parse("--shard-size", 9, "-o", ".").err
    Path("notes").touch()
    assert "is a file" in corpus.parse("--shard-size", 9, "-o", "notes").err
    corpus.parse("--shard-size", 9, "-o", "out")
    assert "is a folder" in corpus.parse("-o", "out").err
    assert "both an input and" in cli("parse", "out", "--shard-size", 9, "-o", "out").err
    assert len(shards("out")) == 3


def test_too_many_tokens_for_one_doc_bin_can_be_sharded_without_parsing_again(corpus, monkeypatch):
    monkeypatch.setattr(doc_bin_merging, "_MAX_LENGTH", 5000)
    assert "--shard-size" in corpus.parse("-o", "out.spacy").err
    assert corpus.parse("-o", "out.spacy", "--shard-size", 6).code == 3
    docs = [doc for file in shards("out.spacy") for doc in read_docs(file)]
    assert "".join(f"{doc._.parse[0]}\n" for doc in docs) == corpus.parse().out
    assert len(corpus.loads()) == 2  # the first run's, and the one just above


def annotated(number):
    doc = Doc(Vocab(), words=["We", f"w{number}"], tags=["PRP", f"T{number}"])
    doc.cats, doc.user_data = {"a": number / 2}, {("key", 1): number}
    doc.spans["found"] = [Span(doc, 0, 1, f"L{number}")]
    return doc


@pytest.mark.parametrize("remembered", [0, 100])
def test_merging_gives_the_doc_bin_that_spacy_would(monkeypatch, remembered):
    monkeypatch.setattr(doc_bin_merging, "_STRINGS_REMEMBERED", remembered)
    groups = [[annotated(0), Doc(Vocab())], [], [annotated(1)], [annotated(2), annotated(1)]]
    merged = io.BytesIO()
    parts = (DocBin(store_user_data=True, docs=docs).to_bytes() for docs in groups)
    merge_doc_bins(parts, merged, None)
    whole = DocBin(store_user_data=True, docs=[doc for docs in groups for doc in docs])
    assert DocBin(store_user_data=True).from_bytes(merged.getvalue()).to_bytes() == whole.to_bytes()


def test_merging_takes_less_memory_than_the_docs(tmp_path):
    part = DocBin(docs=[Doc(Vocab(), words=["owl"] * 1000)]).to_bytes()
    tracemalloc.start()
    try:
        with (tmp_path / "out.spacy").open("wb") as stream:
            merge_doc_bins([part] * 200, stream, tmp_path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    held = sum(array.nbytes for array in DocBin().from_disk(tmp_path / "out.spacy").tokens)
    assert peak < held / 4

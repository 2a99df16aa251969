import json
import zipfile

import pytest

from spacy_npc.corpora.corpus import Corpus, write_corpus
from spacy_npc.corpora.pinned import PinnedFiles, Share, checksum, pinned_shares
from spacy_npc.corpora.text import GENRE_READERS, file_bytes
from spacy_npc.trees.tree import Tree

RECIPE = """---
title: "Toast"
author: someone
---
![A photo](/toast.webp)

## Steps
- 🍳 Cook *gently*, as [Ann](/ann)
  does &amp; Bob.
1. Eat `it`.

| Bread | Slices |
|---|---|
| Rye | Two |

Write to {% data contact %}.
"""
CHAT = {"id": {"content": [{"message": "Hi  there.\nAll well?", "agent": "one"}]}}
DECISION = {"id": {"text": "ANN v. BOB\r\nWe *12 agree[3] with 14*14 the `court.'\nDocket 4"}}


@pytest.fixture
def prepare(cli, tmp_path, monkeypatch):
    """Pin one file for each genre, and run the command beside two prepared corpora."""
    monkeypatch.chdir(tmp_path)
    for name, sentences in [
        ("english", {"train": "Cats purr .", "dev": "Dr. Lee does n't mind ."}),
        ("everyday", {"test": "Go -LSB- home -RSB- !", "heldout": "It rained ."}),
    ]:
        parts = {part: [[Tree.flat(words.split())]] for part, words in sentences.items()}
        corpus = Corpus(name, "en", "en", 1, "", dict.fromkeys(parts, 1))
        write_corpus(tmp_path / "corpus" / name, corpus, parts)

    def run(texts, *options):
        shares = []
        for genre, text in texts.items():
            (tmp_path / genre).mkdir(exist_ok=True)
            (tmp_path / genre / "a").write_text(text, encoding="utf-8", newline="")
            pinned = checksum([text.replace("\r\n", "\n").encode()])
            shares.append(Share(genre, "text", "owner/repo", ["a"], pinned))
        monkeypatch.setattr("spacy_npc.corpora.pinned.pinned_shares", lambda _: shares)
        return cli("prepare", "text", "--source", ".", "-o", "out", *options)

    return run


@pytest.fixture
def lines(tmp_path):
    return lambda genre: (tmp_path / f"out/{genre}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("genre", "published", "paragraphs"),
    [
        ("chat", json.dumps(CHAT), ["Hi there. All well?"]),
        (
            "fiction",
            "|ONE _fine_\r\nday.\r\n\r\n* * *\n\n[Illustration: A\ncat]\n\nTranscriber's note: a",
            ["ONE fine day."],
        ),
        (
            "questions",
            "Why is n't Ann 's cat at the Lees ' house ?\t0.6\nWhat teh ?\t0.0\n",
            ["Why isn't Ann's cat at the Lees' house?"],
        ),
        (
            "wikipedia",
            "ID\tText\n1\tShe sang ``Rain'' twice. Then Ren*e left. All wept.\ther\n",
            ['She sang "Rain" twice. All wept.'],
        ),
        ("news", "\ufeffRates ro\xadse. \n\nSo?\n", ["Rates rose.", "So?"]),
        ("courts", json.dumps(DECISION), ["We agree with the 'court.'"]),
        ("recipes", RECIPE, ["Toast", "Steps", "Cook gently, as Ann does & Bob.", "Eat it."]),
    ],
)
def test_each_format_gives_plain_paragraphs(prepare, lines, genre, published, paragraphs):
    result = prepare({genre: published})
    assert lines(genre) == paragraphs
    assert f"{genre}.txt: {len(' '.join(paragraphs).split())} words" in result.out


def test_reviews_come_a_sentence_at_a_time(tmp_path):
    with zipfile.ZipFile(tmp_path / "v1.zip", "w") as archive:
        for part, reviews in [
            ("train_inclusive", ["Fine food. Mrs. Lee left! Bye"]),
            ("dev", []),
            ("test", []),
        ]:
            archive.writestr(f"v1/{part}.json", json.dumps([{"description": r} for r in reviews]))
    assert [*GENRE_READERS["reviews"](tmp_path / "v1.zip")] == [
        "Fine food.",
        "Mrs. Lee left!",
        "Bye",
    ]


def test_repeats_and_evaluation_sentences_are_left_out(prepare, lines):
    kept = ["Cats purr.", "It rained all day.", "Dr. Lee left."]
    dropped = ["CATS purr", "Ask him. “Dr. Lee doesn’t mind.” Good.", "Go [home]!", "Oh! It rained"]
    prepare({"news": "\n".join(kept + dropped), "sentences": "Cats purr!\nBirds sing."})
    assert (lines("news"), lines("sentences")) == (kept, ["Birds sing."])


def test_a_file_of_sentences_can_be_excluded(prepare, lines, tmp_path):
    (tmp_path / "mine.txt").write_text("Zoe\u0308 sings.\n\n", "utf-8")
    prepare({"news": "Listen. Zoë sings.\nIt rained."}, "--exclude", "mine.txt")
    assert lines("news") == ["It rained."]


def test_the_sentences_of_a_tree_file_can_be_excluded(prepare, lines, tmp_path):
    (tmp_path / "mine.trees").write_text("(S (NP (NNP Ann)) (VP (VBZ sings)) (. .))")
    prepare({"news": "Listen. Ann sings.\nIt rained."}, "--exclude", "mine.trees")
    assert lines("news") == ["It rained."]


def test_the_corpora_must_be_prepared_first(prepare, tmp_path):
    assert "absent is not a prepared corpus" in prepare({"news": "Hi."}, "--exclude", "absent").err
    assert not (tmp_path / "out").exists()


def test_it_runs_again_but_replaces_no_other_text(prepare, lines):
    assert [prepare({"news": "Old."}).code for _ in range(2)] == [0, 0]
    assert "would be lost" in prepare({"news": "New."}).err
    assert lines("news") == ["Old."]


def test_every_pinned_genre_has_a_reader():
    assert {share.source for share in pinned_shares("text")} == set(GENRE_READERS)


def test_the_published_files_have_their_checksums(shared):
    files = PinnedFiles.of("text", shared / "text")
    found = {file for share in files.shares for file in files.read(share, lambda f: f, file_bytes)}
    assert found == {file for file in (shared / "text").glob("*/**/*") if file.is_file()}

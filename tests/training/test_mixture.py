import gzip
from collections import Counter
from pathlib import Path

import pytest

from spacy_npc import NpcError
from spacy_npc.training.mixture import Source, TreeMixture
from tests.helpers import BLANK


def write(path, prefix, count, encoding="utf-8", end="\n"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(f"(TOP (N {prefix}{n})){end}" for n in range(count)).encode(encoding))
    return path


def words(trees):
    return [tree.words[0] for tree in trees]


def sampled(*sources):
    return [each.reference[0].text for each in TreeMixture(sources).sample(BLANK)]


def test_trees_come_by_weight_and_each_once_a_pass(tmp_path):
    write(tmp_path / "parsed/1.trees", "p", 10, "utf-8-sig", "\r\n\r\n")
    write(tmp_path / "parsed/2.trees", "é", 30)
    sources = [
        Source(write(tmp_path / "gold", "g", 10), 3),
        Source(tmp_path / "parsed", 1, limit=30),
        Source(write(tmp_path / "unused", "u", 5), 0),
    ]
    mixture = TreeMixture(sources, seed=1)
    counts = Counter(
        word for block in range(6) for word in words(tree for tree, _ in mixture.draw(block, 20))
    )
    assert counts == {
        **{f"g{n}": 6 for n in range(10)},
        **{f"p{n}": 2 for n in range(10)},
        **{f"é{n}": 2 for n in range(20)},
    }
    assert "u0" in sampled(*sources)
    again = list(TreeMixture(sources, seed=1).draw(4, 20))
    assert again == list(mixture.draw(4, 20)) != list(mixture.draw(1, 20))


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "bad.trees").write_text("(TOP (N a))\n(TOP (S b (N c)))\n")
    with pytest.raises(NpcError, match=r"bad\.trees, line 2"):
        sampled(Source(tmp_path / "bad.trees"))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("trees", "(TOP (N é))\n(TOP (-NONE- *))\n(TOP (N b))".encode()),
        ("trees", "(TOP (N é))\r(TOP (N b))".encode()),
        ("trees.gz", gzip.compress("# A comment\n( (S\n  (N é)))\n(N b)".encode(), mtime=0)),
    ],
)
def test_any_tree_file_is_a_source_and_wordless_trees_are_left_out(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert sampled(Source(tmp_path / name)) == ["é", "b"]


def test_sources_are_written_with_weight_and_limit():
    assert Source.parse("a/b.trees") == Source(Path("a/b.trees"))
    assert Source.parse("a=b=0.5,20") == Source(Path("a=b"), 0.5, 20)
    for text in ("a=", "a=-1", "a=nan", "a=1,0", "a=1,x"):
        with pytest.raises(NpcError, match="PATH=WEIGHT"):
            Source.parse(text)


def test_a_sources_mark_comes_with_each_of_its_trees(tmp_path):
    marked, plain = write(tmp_path / "m", "m", 3), write(tmp_path / "p", "p", 3)
    sources = [Source.parse(f"{marked}=1,2@¶"), Source(plain)]
    assert sources[0] == Source(marked, 1, 2, "¶")
    found = {(tree.words[0][0], mark) for tree, mark in TreeMixture(sources).draw(0, 10)}
    assert found == {("m", "¶"), ("p", "")}

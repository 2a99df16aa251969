import numpy as np
import pytest
import spacy

from spacy_npc.models.vocabulary import vector_keys

pytestmark = pytest.mark.usefixtures("quick_tokenizers")


@pytest.fixture
def vectors_of(cli, tmp_path):
    pytest.importorskip("gensim")
    lines = ["the owl flew", "the bat flew", "flew far the", "some other words here"] * 200
    (tmp_path / "text.txt").write_text("\n".join([*lines, "Aye", "Bee", "Cee"]))

    def train(width, sided):
        options = ["--width", width, "--epochs", 9, "--sided" if sided else "--plain"]
        done = cli(
            "vectors", tmp_path / "text.txt", *options, "--lang", "xx", "-o", tmp_path / "out"
        )
        assert done.code == 0, done.err
        vocab = spacy.load(tmp_path / "out").vocab
        assert any(map(vocab.has_vector, vector_keys("Zee")))
        return [vocab.get_vector(word) for word in ("owl", "bat", "far")]

    return train


def test_plain_vectors_ignore_the_side_of_a_neighbour(vectors_of):
    owl, _, far = vectors_of(8, sided=False)
    assert (owl @ owl, owl @ far) == pytest.approx((1, 1), abs=0.2)


@pytest.mark.parametrize("width", [8, 9])
def test_the_second_half_of_a_vector_tells_left_from_right(vectors_of, width):
    owl, bat, far = vectors_of(width, sided=True)
    nearby, sided = slice(width - 4), slice(-4, None)
    assert owl.shape == (width,)
    assert np.linalg.norm(owl[nearby]) == pytest.approx(1)
    assert owl[nearby] @ far[nearby] > 0.8
    assert owl[sided] @ bat[sided] > 0.8 > owl[sided] @ far[sided]


def test_bad_input_is_explained_and_writes_nothing(cli, tmp_path):
    pytest.importorskip("gensim")
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "a.txt").write_bytes("a naïve café\n".encode("cp1252") * 9)
    assert "too few words" in cli("vectors", tmp_path / "empty.txt", "-o", tmp_path / "out").err
    assert "--encoding" in cli("vectors", tmp_path / "a.txt", "-o", tmp_path / "out").err
    assert not (tmp_path / "out").exists()


def test_a_bad_record_is_skipped_and_the_rest_trained_on(cli, tmp_path):
    pytest.importorskip("gensim")
    (tmp_path / "a.jsonl").write_text('{"text": "the owl flew"}\n' * 9 + "{cut off")
    code, _, err = cli("vectors", tmp_path / "a.jsonl", "--lang", "xx", "-o", tmp_path / "out")
    assert code == 3 and "line 10" in err
    assert spacy.load(tmp_path / "out").vocab.has_vector("owl")

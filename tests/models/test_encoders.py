"""The paper's network, spaCy's tok2vec and a transformer behind the one transition system."""

import pickle
import shutil

import numpy as np
import pytest
import spacy
import torch
from spacy.pipeline.tok2vec import DEFAULT_TOK2VEC_MODEL
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_npc import NpcError
from spacy_npc.doc.building import doc_from_words
from spacy_npc.kernels.precision import HAS_AVX2
from spacy_npc.models.compact_weights import shrink
from spacy_npc.models.optimizers import make_adagrad
from spacy_npc.models.torch_layer import shim_of
from spacy_npc.training.readers import example_of
from spacy_npc.trees.reading import parse_tree
from tests.components.test_parser import GOLD, MODELS, PARSER, parse_gold
from tests.helpers import assert_covers, everything

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

TREES = [parse_tree(text) for text in GOLD]
TOK2VEC = {**DEFAULT_TOK2VEC_MODEL, "width": 16, "depth": 1, "embed_size": 200}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 16, "upstream": "*"}
FEED_FORWARD = {"@architectures": "spacy_npc.FeedForwardParser.v1", "hidden_width": 32}


def over_tok2vec(layer):
    return {
        **PARSER,
        "encoder": {"@architectures": "spacy_npc.Tok2VecEncoder.v1", "tok2vec": layer},
    }


def over_transformer(folder, **settings):
    encoder = {"@architectures": "spacy_npc.TransformerEncoder.v1", "name": str(folder)}
    return {**PARSER, "encoder": {**encoder, "dropout": 0.0, "rate_factor": 1.0, **settings}}


def trained(model, *, shared_tok2vec=False, optimizer=None, steps=80):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    for word in sorted({word.lower() for tree in TREES for word in tree.words} - {"owl"}):
        nlp.vocab.set_vector(word, np.random.normal(size=12).astype("f"))
    if shared_tok2vec:
        nlp.add_pipe("tok2vec", config={"model": TOK2VEC})
    nlp.add_pipe("npc_parser", config={"model": model})
    examples = [example_of(nlp, tree) for tree in TREES]
    nlp.initialize(lambda: examples)
    optimizer = optimizer or Adam(0.01)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def assert_overfits_and_reloads(nlp, folder):
    docs = parse_gold(nlp)
    assert [str(doc._.parse[0]) for doc in docs] == GOLD
    nlp.to_disk(folder)
    loaded = spacy.load(folder)
    for copy in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert list(map(everything, parse_gold(copy))) == list(map(everything, docs))
    for doc in nlp.pipe(
        ["the  assets\nare sold. Run \u200b [SEP]\n", "", " ", "🦉 \x00 :-) " * 120]
    ):
        assert_covers(doc)


def test_the_papers_network_learns_by_adagrad_and_leaves_the_vectors_alone(tmp_path):
    nlp = trained(FEED_FORWARD, optimizer=make_adagrad(), steps=100)
    assert_overfits_and_reloads(nlp, tmp_path)
    assert np.array_equal(nlp.vocab.vectors.data, trained(FEED_FORWARD, steps=0).vocab.vectors.data)


def test_the_papers_network_forgets_its_word_types_when_it_learns():
    nlp = trained(FEED_FORWARD, steps=0)
    before = list(map(everything, parse_gold(nlp)))
    nlp.update([example_of(nlp, tree) for tree in TREES], sgd=make_adagrad())
    unused = pickle.loads(pickle.dumps(nlp))
    after = list(map(everything, parse_gold(nlp)))
    assert before != after == list(map(everything, parse_gold(unused)))


def test_the_papers_network_notices_a_new_vector():
    nlp = trained(FEED_FORWARD, steps=0)
    before = everything(nlp("the owl"))
    nlp.vocab.set_vector("owl", np.ones(12, "f"))
    assert everything(nlp("the owl")) != before


@pytest.mark.parametrize("kind", ["float16", "float64"])
def test_vectors_of_any_precision_serve(kind):
    nlp = trained(FEED_FORWARD, steps=0)
    nlp.vocab.vectors.data = nlp.vocab.vectors.data.astype(kind)
    assert_covers(nlp("the assets"))


def test_the_papers_network_asks_for_vectors():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser", config={"model": FEED_FORWARD})
    with pytest.raises(NpcError, match=r"needs word vectors.*spacy-npc vectors"):
        nlp.initialize(lambda: [example_of(nlp, TREES[0])])
    with pytest.raises(NpcError, match=r"no group of units 'pos'.*tags"):
        nlp.add_pipe("npc_parser", "other", config={"model": {**FEED_FORWARD, "without": ["pos"]}})


def test_adagrad_takes_the_same_steps_in_thinc_as_in_torch():
    weights, optimizer = np.ones(3, "f"), make_adagrad(0.5, accumulator=0.1)
    parameter = torch.ones(3, requires_grad=True)
    reference = torch.optim.Adagrad([parameter], 0.5, initial_accumulator_value=0.1)
    for gradient in ([1.0, -2.0, 0.0], [0.5, 0.1, 3.0]):
        weights, _ = optimizer((0, "W"), weights, np.array(gradient, "f"))
        parameter.grad = torch.tensor(gradient)
        reference.step()
    assert weights == pytest.approx(parameter.detach().numpy(), abs=1e-6)


def word_encoder(nlp):
    return shim_of(nlp.get_pipe("npc_parser").model.layers[0].layers[0]).module.eval()


def test_the_word_encoder_keeps_its_own_copy_of_the_vectors_and_folds_it(tmp_path):
    nlp, sentence = trained(MODELS["recurrent"]), [["The", "assets", "owl"]]
    table = word_encoder(nlp).pretrained.table
    assert torch.equal(table, word_encoder(trained(MODELS["recurrent"], steps=0)).pretrained.table)
    before = word_encoder(nlp)(sentence)
    nlp.vocab.reset_vectors(width=0)
    shrink(nlp.get_pipe("npc_parser").model)
    assert (table.shape[1], word_encoder(nlp).pretrained.table.shape[1]) == (12, 8)
    assert torch.allclose(word_encoder(nlp)(sentence), before, atol=0.01)
    assert_overfits_and_reloads(nlp, tmp_path)


@pytest.mark.parametrize("most", [9, 0])
def test_a_word_unseen_in_training_is_read_by_its_vector(most):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    for word, vector in {"qqqqwqqqq": [1, 0], "qqqqxqqqq": [0, 1], "qqqqzqqqq": [0, 2]}.items():
        nlp.vocab.set_vector(word, np.array(vector, "f"))
    encoder = {**MODELS["recurrent"]["encoder"], "max_vectors": most}
    nlp.add_pipe("npc_parser", config={"model": {**PARSER, "encoder": encoder}})
    nlp.initialize(lambda: [example_of(nlp, tree) for tree in TREES])
    first, second, third = (word_encoder(nlp)([[f"Qqqq{x}qqqq"]]) for x in "wxz")
    assert torch.equal(second, third)
    assert torch.equal(first, second) == (not most)


def test_an_embedded_tok2vec(tmp_path):
    assert_overfits_and_reloads(trained(over_tok2vec(TOK2VEC)), tmp_path)


def test_a_listener_trains_the_shared_tok2vec(tmp_path):
    nlp = trained(over_tok2vec(LISTENER), shared_tok2vec=True)
    assert_overfits_and_reloads(nlp, tmp_path)
    before = nlp.get_pipe("tok2vec").model.to_bytes()
    # The predicted tokens need not be the gold ones.
    other = Example(nlp.make_doc("the as sets are  sold."), example_of(nlp, TREES[0]).reference)
    nlp.update([other], sgd=Adam(0.01, L2=0.0))
    assert nlp.get_pipe("tok2vec").model.to_bytes() != before


def test_a_transformer_is_fine_tuned_and_saved_whole(transformer, tmp_path):
    nlp = trained(over_transformer(transformer, window=16, frozen_layers=1))
    fresh = trained(over_transformer(transformer), steps=0)
    tuned, first = (
        shim_of(each.get_pipe("npc_parser").model.layers[0].layers[0]).module.state_dict()
        for each in (nlp, fresh)
    )
    changed = {name for name in first if not torch.equal(first[name], tuned[name])}
    assert changed and all(".layer.1." in name for name in changed)
    shutil.rmtree(transformer)
    assert_overfits_and_reloads(nlp, tmp_path / "saved")
    assert_covers(nlp(doc_from_words(nlp.vocab, [["word"] * 700 + ["x" * 5000]])))


def test_every_piece_is_owned_by_one_window(transformer):
    from spacy_npc.models.pieces import Splitter
    from spacy_npc.models.transformer import load_tokenizer

    splitter = Splitter(load_tokenizer(str(transformer)))
    words = ["Owls", "\u200b", "hunt", "[SEP]", "mice", "x" * 50, "."] * 3
    expected = [(p, w) for w, pieces in enumerate(splitter.split(words), 5) for p in pieces]
    assert {word for _, word in expected} == set(range(5, 26))
    for size in (16, 17, 40, 500):
        windows = list(splitter.lay_out(splitter.split(words), size, 5))
        assert [pair for each in windows for pair in zip(*each) if pair[1] >= 0] == expected
        assert all(len(each.pieces) <= size and each.pieces.count(3) == 1 for each in windows)


def test_a_bad_transformer_setting_is_explained(transformer, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(NpcError, match=r"empty' cannot be loaded.*safetensors"):
        trained(over_transformer(tmp_path / "empty"))
    with pytest.raises(NpcError, match="has 2 layers, so 9 cannot be kept"):
        trained(over_transformer(transformer, layers=9))


@pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")
def test_a_transformer_predicts_alike_in_integers_and_in_floats(transformer, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    encoder, sentences = word_encoder(trained(over_transformer(transformer), steps=0)), [["a", "b"]]
    with torch.no_grad():
        predicted = encoder(sentences)
    assert 0 < (predicted - encoder(sentences)).abs().max() < 0.01


def test_a_transformer_outweighs_the_bundled_parser_by_its_strength_and_not_its_kind(transformer):
    nlp = spacy.blank("en")
    large = nlp.add_pipe("npc_parser", "large", config={"model": over_transformer(transformer)})
    bundled, combiner = nlp.add_pipe("npc_parser"), nlp.add_pipe("npc_combiner")
    assert list(map(combiner.weight, ["large", "npc_parser"])) == [1, 1]
    large.strength = 1 - (1 - bundled.strength) / 2
    assert list(map(combiner.weight, ["large", "npc_parser"])) == pytest.approx([1, 1 / 8])


def test_a_transformers_whole_words_become_vectors(cli, transformer, tmp_path):
    import transformers

    assert cli("transformer-vectors", transformer, "-o", tmp_path / "vectors").code == 0
    vocab = spacy.load(tmp_path / "vectors").vocab
    pieces = transformers.AutoTokenizer.from_pretrained(transformer).get_vocab()
    words = [vocab.strings[key] for key in vocab.vectors]
    assert words and set(words) == {
        piece for piece in pieces if piece.isalpha() and piece.islower()
    }  # uncased
    table = transformers.AutoModel.from_pretrained(transformer).get_input_embeddings().weight
    expected = table[[pieces[word] for word in words]].detach().numpy()
    assert vocab.vectors.data == pytest.approx(expected - expected.mean(0), abs=1e-6)
    assert "cannot be loaded" in cli("transformer-vectors", tmp_path, "-o", tmp_path / "x").err

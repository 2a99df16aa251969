import json
import pickle
import shutil
from unittest.mock import Mock

import pytest
import spacy
import torch
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import registry
from thinc.api import Adam, fix_random_seed

from spacy_npc import NpcError, NpcWarning
from spacy_npc.doc.building import doc_from_words
from spacy_npc.models.optimizers import torch_optimizer
from spacy_npc.training.readers import TreeCorpus
from spacy_npc.trees.reading import parse_tree, read_trees
from tests.conftest import REPOSITORY
from tests.helpers import BLANK, everything, gold_doc, printed

GOLD = [
    "(TOP (S (NP (DT the) (NNS assets)) (VP (VBP are) (VP (VBN sold))) (. .)))",
    "(TOP (S (VP (VB Run))))",
    "(TOP (SYM *))",
    "(TOP (INTJ (UH Oh)) (NP (NP (DT a) (JJ big) (NN owl))) (. !))",
]
PARSER = {"@architectures": "spacy_npc.ShiftReduceParser.v1", "hidden_width": 32, "dropout": 0.0}
ENCODER = {"@architectures": "spacy_npc.WordEncoder.v1", "word_width": 8, "spelling_width": 8}
MODELS = {
    "recurrent": {**PARSER, "encoder": {**ENCODER, "lstm_width": 8, "dropout": 0.0}},
    "paper": {
        **PARSER,
        "minor_width": None,
        "span_edges": False,
        "encoder": {**ENCODER, "depth": 0},
    },
}


def examples_of(texts):
    return [Example(unparsed(text), gold_doc(text)) for text in texts]


def unparsed(text):
    return doc_from_words(BLANK.vocab, [parse_tree(text).words])


def overfit(model):
    fix_random_seed(0)
    nlp = spacy.blank("en", vocab=BLANK.vocab)
    nlp.add_pipe("npc_parser", config={"model": model})
    examples = examples_of(GOLD)
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.01)
    for _ in range(60):
        nlp.update(examples, sgd=optimizer)
    return nlp, optimizer


def parse_gold(nlp):
    return [nlp(doc_from_words(nlp.vocab, [parse_tree(text).words])) for text in GOLD]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_it_overfits_saves_and_reloads(model, tmp_path):
    nlp, _ = overfit(model)
    docs = parse_gold(nlp)
    assert [str(doc._.parse[0]) for doc in docs] == GOLD
    assert nlp.get_pipe("npc_parser").labels == ("INTJ", "NP", "S", "VP")
    assert nlp.evaluate(examples_of(GOLD))["parse_f"] == 1
    nlp.to_disk(tmp_path)
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in (spacy.load(tmp_path), from_bytes, pickle.loads(pickle.dumps(nlp))):
        assert list(map(everything, parse_gold(copy))) == list(map(everything, docs))


def test_averaged_weights_are_swapped_in_and_out():
    nlp, optimizer = overfit(MODELS["paper"])
    own = nlp.get_pipe("npc_parser").to_bytes()
    with nlp.use_params(optimizer.averages):
        assert nlp.get_pipe("npc_parser").to_bytes() != own
    assert nlp.get_pipe("npc_parser").to_bytes() == own


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_new_labels_tags_and_shapes_are_learned_beside_the_old(model, tmp_path):
    nlp, optimizer = overfit(model)
    new = ["(TOP (NEW (NN Hoot)))", "(TOP (S (S (S (NP (ODD lark) (NN song))))))"]
    for _ in range(60):
        nlp.update(examples_of([*new, *GOLD]), sgd=optimizer)
    with nlp.use_params(optimizer.averages):
        nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    docs = [nlp(doc_from_words(nlp.vocab, [parse_tree(text).words])) for text in [*new, *GOLD]]
    assert [str(doc._.parse[0]) for doc in docs] == [*new, *GOLD]


def test_adding_a_label_keeps_the_trees():
    nlp, _ = overfit(MODELS["recurrent"])
    parser = nlp.get_pipe("npc_parser")
    assert [parser.add_label(label) for label in ("NML", "NML", "NP")] == [1, 0, 0]
    assert parser.labels == ("INTJ", "NML", "NP", "S", "VP")
    assert [str(doc._.parse[0]) for doc in parse_gold(nlp)] == GOLD


def test_spacy_train_learns_from_bracket_files_and_doc_bins(tmp_path):
    (tmp_path / "train.trees").write_text("\n".join(GOLD))
    DocBin(docs=[gold_doc(*GOLD)], store_user_data=True).to_disk(tmp_path / "dev.spacy")
    overrides = {
        "paths.train": str(tmp_path / "train.trees"),
        "paths.dev": str(tmp_path / "dev.spacy"),
        "vars.steps": 60,
        "vars.eval_frequency": 30,
    }
    train(REPOSITORY / "configs/efficiency.cfg", tmp_path / "out", overrides=overrides)
    nlp = spacy.load(tmp_path / "out/model-best")
    assert nlp.meta["performance"]["parse_f"] == 1
    assert [str(doc._.parse[0]) for doc in parse_gold(nlp)] == GOLD


def test_it_starts_fresh_on_examples_unless_given_a_source():
    nlp = spacy.blank("en")
    parser = nlp.add_pipe("npc_parser")
    nlp.initialize()
    bundled = spacy.blank("en").add_pipe("npc_parser", config={"pretrained": "fast"}).to_bytes()
    assert "WHNP" in parser.labels
    parser.initialize(lambda: examples_of(GOLD))
    assert "WHNP" not in parser.labels
    unused = spacy.blank("en").add_pipe("npc_parser")
    unused.initialize(lambda: examples_of(GOLD))
    assert parser.model.layers[0].name == unused.model.layers[0].name == "word_encoder"
    parser.initialize(lambda: examples_of(GOLD), source="fast")
    assert parser.to_bytes() == bundled


def test_the_binarisation_stays_with_the_weights(tmp_path):
    examples = examples_of(["(TOP (UCP (JJ old) (CC and) (NN wise)))"])
    left, tuned = (spacy.blank("en").add_pipe("npc_parser") for _ in range(2))
    left.initialize(lambda: examples, binarisation="left")
    left.to_disk(tmp_path / "left")
    tuned.initialize(lambda: examples, source=str(tmp_path / "left"))
    assert tuned.update(examples)["npc_parser"] > 0
    assert ["HEAD_LEFT", "UCP", True] in tuned.actions.to_json()["nodes"]
    with pytest.raises(NpcError, match=r"no binarisation 'right'.*head or left"):
        left.initialize(lambda: examples, binarisation="right")


def test_a_doc_bin_without_user_data_is_explained(tmp_path):
    DocBin(docs=[gold_doc(GOLD[0])]).to_disk(tmp_path / "train.spacy")
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser")
    for corpus in (TreeCorpus, spacy.training.Corpus):
        with pytest.raises(NpcError, match=r"No gold trees were found.*store_user_data=True"):
            nlp.initialize(lambda corpus=corpus: corpus(tmp_path / "train.spacy")(nlp))


def test_a_missing_corpus_is_named(tmp_path):
    with pytest.raises(NpcError, match=r"nowhere\.trees does not exist"):
        list(registry.readers.get("spacy_npc.TreeCorpus.v1")(tmp_path / "nowhere.trees")(BLANK))


@pytest.mark.parametrize("lang, config", [("de", {}), ("en", {"model": MODELS["paper"]})])
def test_without_weights_it_says_to_train(lang, config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("npc_parser", config=config)
    with pytest.raises(NpcError, match=r"has no weights.*Train"):
        nlp("Eulen jagen.")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    overfit(MODELS["paper"])[0].to_disk(folder)
    return folder


@pytest.mark.parametrize(
    "name, damage, message",
    [
        ("model", lambda data: data[:-200], "model is truncated"),
        ("model", lambda data: b"", "model is truncated"),
        ("model", None, "model is missing"),
        ("cfg.json", lambda data: data[:40], r"cfg\.json is truncated"),
        (
            "cfg.json",
            lambda data: json.dumps({**json.loads(data), "format": 9}).encode(),
            r"cfg\.json is in format 9",
        ),
    ],
)
def test_a_damaged_folder_is_named(saved, tmp_path, name, damage, message):
    file = shutil.copytree(saved, tmp_path / "copy") / "npc_parser" / name
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(NpcError, match=message):
        spacy.load(tmp_path / "copy")


def test_nbest_trees_differ_and_the_best_comes_first(english):
    root = english("I saw the man on the hill with a telescope.")._.parses["npc_parser"][0]
    trees, probabilities = zip(*root.nbest)
    assert trees[0] == root and 1 < len(set(printed(trees))) == len(trees) <= 8
    assert list(probabilities) == sorted(probabilities, reverse=True)


def test_the_scorer_matches_other_tokens_by_their_characters():
    score = registry.scorers.get("spacy_npc.parse_scorer.v1")()
    gold = gold_doc("(S (NP (A ab) (B c)) (VP (C d)))", "(S (D e))")
    guess = gold_doc("(S (NP (NP (A a)) (A bc)) (VP (C d)))", "(NP (D e))")
    scores = score([Example(guess, gold)])
    assert (scores["parse_p"], scores["parse_r"]) == pytest.approx((3 / 5, 3 / 4))
    assert score([Example(guess, BLANK("abc d e"))])["parse_f"] is None


def test_predictions_follow_the_weights_through_training_and_averaging():
    nlp, optimizer = overfit(MODELS["recurrent"])

    def agrees_with_a_fresh_copy():
        copy = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
        return everything(nlp("Run the owl")) == everything(copy("Run the owl"))

    assert agrees_with_a_fresh_copy()
    with nlp.use_params(optimizer.averages):
        assert agrees_with_a_fresh_copy()
    assert agrees_with_a_fresh_copy()
    nlp.update(examples_of(GOLD[:1]), sgd=optimizer)
    assert agrees_with_a_fresh_copy()


def test_trees_do_not_depend_on_batch_size_or_order(english):
    texts = [" ".join(tree.words) for tree in read_trees(REPOSITORY / "assets/sample/dev.trees")]
    together = [printed(doc._.parse) for doc in english.pipe(texts)]
    assert [printed(doc._.parse) for doc in english.pipe(texts[::-1], batch_size=3)][
        ::-1
    ] == together
    assert [printed(english(text)._.parse) for text in texts] == together


def test_weights_for_other_actions_are_refused(saved, tmp_path):
    file = shutil.copytree(saved, tmp_path / "copy") / "npc_parser/cfg.json"
    settings = json.loads(file.read_text())
    settings["actions"]["nodes"].append(["LEAF", "NEW", False])
    file.write_text(json.dumps(settings))
    with pytest.raises(NpcError, match=r"npc_parser.model .*actions"):
        spacy.load(tmp_path / "copy")


def test_zeros_within_the_weights_are_noticed(saved, tmp_path):
    file = shutil.copytree(saved, tmp_path / "copy") / "npc_parser/model"
    data = file.read_bytes()
    file.write_bytes(data[:-900] + bytes(100) + data[-800:])
    with pytest.raises(NpcError, match=r"npc_parser.model is truncated or damaged.*checksum"):
        spacy.load(tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "kind"), [("SGD.v1", "SGD"), ("RAdam.v1", "RAdam"), ("Adam.v1", "AdamW")]
)
def test_the_optimizer_is_the_one_that_was_named(name, kind):
    optimizer = registry.optimizers.get(name)(learn_rate=0.1)
    assert type(torch_optimizer(optimizer, [torch.nn.Parameter(torch.ones(1))])).__name__ == kind


def test_scoring_without_gold_trees_says_why():
    score = registry.scorers.get("spacy_npc.parse_scorer.v1")()
    with pytest.warns(NpcWarning, match="--gold-preproc"):
        score([Example(gold_doc("(S (A a))"), BLANK("a"))])


def test_given_tags_can_be_ignored():
    def parse(tags, **config):
        nlp = spacy.blank("en")
        nlp.add_pipe("npc_parser", config={"pretrained": "fast", **config})
        doc = nlp(Doc(nlp.vocab, words=["The", "dogs", "ran", "home"], tags=tags))
        return doc._.parse.analyses[0].best.brackets

    nouns = ["DT", "NN", "NN", "NN"]
    assert parse(nouns) != parse(None) == parse(nouns, use_tags=False)


def test_keeping_pairs_whole_is_saved_and_ends_with_the_users_own_training():
    nlp = spacy.blank("en", vocab=BLANK.vocab)
    parser = nlp.add_pipe("npc_parser", config={"pretrained": "fast"})
    copy = spacy.blank("en").add_pipe("npc_parser")
    assert copy.from_bytes(parser.to_bytes()).whole_pairs
    nlp.update(examples_of(GOLD), sgd=Adam(0.001))
    assert not copy.from_bytes(parser.to_bytes()).whole_pairs


def test_the_pipelines_config_has_every_size_and_spacys_own_settings_stay():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser")
    model = nlp.config["components"]["npc_parser"]["model"]
    assert (model["hidden_width"], model["encoder"]["lstm_width"]) == (256, 160)
    assert nlp.batch_size == spacy.blank("en").batch_size and "create_optimizer" not in vars(nlp)


def test_a_word_encoder_of_the_default_sizes_starts_as_the_fast_parser():
    model = {"encoder": {"@architectures": "spacy_npc.WordEncoder.v1"}}
    parser, fast = (
        spacy.blank("en").add_pipe("npc_parser", config=config)
        for config in ({"model": model}, {"pretrained": "fast"})
    )
    assert parser.strength == fast.strength > 0.8


def test_whole_weights_under_another_config_are_not_called_damaged(saved):
    with pytest.raises(NpcError, match="is whole, but does not fit"):
        spacy.load(saved, config={"components.npc_parser.model.hidden_width": 8})


@pytest.mark.parametrize("fault", [MemoryError, ImportError, RuntimeError, AssertionError])
def test_a_fault_of_the_machine_is_not_blamed_on_the_files(saved, fault, monkeypatch):
    monkeypatch.setattr(torch.nn.init, "normal_", Mock(side_effect=fault("the real cause")))
    with pytest.raises(fault, match=r"^the real cause$"):
        spacy.load(saved)


TEXT = "The dogs ran home"


def behind_a_tagger_of_nouns(factory, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("dogs"), {"tags": ["NN"]})])
    nlp.add_pipe(factory, config={"pretrained": "fast", **config})
    return nlp


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner"])
def test_a_trained_taggers_tags_stay_on_the_tokens_and_out_of_the_tree(factory, tmp_path):
    blank = spacy.blank("en")
    blank.add_pipe(factory, config={"pretrained": "fast"})
    nlp = behind_a_tagger_of_nouns(factory)
    nlp.to_disk(tmp_path)
    for doc in (nlp(TEXT), spacy.load(tmp_path)(TEXT)):
        assert [token.tag_ for token in doc] == ["NN"] * 4
        assert str(doc._.parse) == str(blank(TEXT)._.parse)
        assert "(VBD ran)" in str(doc._.parse)


@pytest.mark.parametrize("factory", ["npc_parser", "npc_combiner"])
def test_tags_bind_when_asked_or_when_they_came_with_the_doc(factory):
    assert "(NN ran)" in str(behind_a_tagger_of_nouns(factory, use_tags=True)(TEXT)._.parse)
    nlp = behind_a_tagger_of_nouns(factory)
    nlp.disable_pipe("tagger")
    assert "(NN ran)" in str(nlp(Doc(nlp.vocab, TEXT.split(), tags=["NN"] * 4))._.parse)


def test_an_error_handler_that_ignores_a_failure_gets_the_doc_back():
    nlp = spacy.blank("xx")
    nlp.add_pipe("npc_parser")  # without weights, so it fails
    nlp.set_error_handler(spacy.util.ignore_error)
    assert nlp("Owls hunt.")._.parse is None

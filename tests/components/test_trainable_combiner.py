import json
import pickle
from pathlib import Path

import pytest
import spacy
from spacy.language import Language
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import Adam

from spacy_npc import combine
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.training.candidates import Row, make_example
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree
from tests.conftest import REPOSITORY
from tests.helpers import combined_rows

MODEL = {
    "@architectures": "spacy_npc.SequenceCombiner.v1",
    "embedding_width": 16,
    "encoder_width": 8,
    "decoder_width": 16,
    "hidden_width": 32,
    "word_width": 8,
    "word_depth": 1,
    "dropout": 0.0,
    "member_dropout": 0.0,
    "max_length": 6,
}
# Gold, then the two members. Neither proposes the last sentence's S or ADVP.
SENTENCES = [
    (
        "(S (NP (DT the) (NN dog)) (VP (VB runs)))",
        "(S (NP (DT the) (NN dog)) (VP (VB runs)))",
        "(NP (DT the) (NN dog) (NN runs))",
    ),
    (
        "(S (NP (NN cats)) (VP (VB see) (NP (NN mice))))",
        "(S (NP (NN cats) (NN see)) (VP (VB mice)))",
        "(S (NP (NN cats)) (VP (VB see) (NP (NN mice))))",
    ),
    ("(S (VP (VB go) (ADVP (RB home))))", "(VP (VB go) (NN home))", "(NP (NN go) (NN home))"),
]
GOLD = [f"(TOP {gold})" for gold, _, _ in SENTENCES]


@Language.component("idle_member")
def idle_member(doc):
    return doc


def examples(nlp, names=("left", "right")):
    made = []
    for gold, *members in SENTENCES:
        analyses = (Analysis.from_tree(parse_tree(each)) for each in members)
        made.append(make_example(nlp.vocab, Row(parse_tree(gold), dict(zip(names, analyses)))))
    return made


def outputs(nlp, **options):
    docs = nlp.pipe(example.predicted for example in examples(nlp, **options))
    return [str(doc._.parse[0]) for doc in docs]


def pipeline(lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("npc_combiner", config={"model": MODEL, **config})
    return nlp


def combined(nlp, **members):
    doc = doc_from_words(nlp.vocab, [parse_tree(next(iter(members.values()))).words])
    for name, tree in members.items():
        doc._.parses[name] = [tree]
    return str(nlp(doc)._.parse[0])


@pytest.fixture(scope="module")
def trained():
    fix_random_seed(0)
    nlp = pipeline()
    nlp.initialize(lambda: examples(nlp))
    optimizer = Adam(0.02)
    for _ in range(60):
        nlp.update(examples(nlp), sgd=optimizer)
    return nlp


def test_it_learns_constituents_that_no_member_proposed(trained):
    assert outputs(trained) == GOLD
    assert trained.evaluate(examples(trained))["parse_f"] == 1


def test_it_is_the_same_after_saving_or_pickling(trained, tmp_path):
    trained.to_disk(tmp_path)
    assert sorted(p.name for p in (tmp_path / "npc_combiner").iterdir()) == ["cfg.json", "model"]
    assert outputs(spacy.load(tmp_path)) == GOLD
    assert outputs(pipeline().from_bytes(trained.to_bytes())) == GOLD
    assert outputs(pickle.loads(pickle.dumps(trained))) == GOLD


@pytest.mark.parametrize("words", [["."], ["\u200b", "\x00"], ["🦉", "a\nb", ":-)"], ["x"] * 300])
def test_any_words_get_a_tree(trained, words):
    doc = doc_from_words(trained.vocab, [words])
    doc._.parses["left"] = doc._.parses["right"] = [{("NP", 0, len(words)): 1.0}]
    assert [leaf.span.text for leaf in trained(doc)._.parse[0].leaves] == words


def test_the_beam_can_be_set_on_loading(trained, tmp_path):
    trained.to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.npc_combiner.model.beam_width": 1})
    doc = nlp(examples(nlp)[0].predicted)
    assert {phrase.confidence for phrase in doc._.parse[0].find("NP")} == {1.0}


def test_weights_saved_in_the_first_format_load_without_a_configured_model():
    nlp = spacy.blank("xx")
    nlp.add_pipe("npc_combiner").from_disk(Path(__file__).parent / "fixtures/sequence_combiner_1")
    assert outputs(nlp) == GOLD


def test_members_are_known_by_name_not_by_order(trained):
    _, left, right = SENTENCES[1]
    assert combined(trained, right=right, left=left) == GOLD[1]


def test_the_wrong_members_are_refused_with_the_right_ones_named(trained):
    with pytest.raises(NpcError, match="trained on the members left, right, and is given left, b"):
        outputs(trained, names=("left", "b"))
    with pytest.raises(NpcError, match="left, right, and is given left\\."):
        outputs(pipeline(members=["left"]).from_bytes(trained.to_bytes()))


def test_files_in_another_order_than_the_members_are_refused(trained, tmp_path):
    trained.to_disk(tmp_path / "model")
    _, left, right = SENTENCES[1]
    files = [tmp_path / "left.trees", tmp_path / "right.trees"]
    for file, tree in zip(files, (left, right)):
        file.write_text(tree)
    assert list(map(str, combine(files, model=tmp_path / "model"))) == [GOLD[1]]
    with pytest.raises(NpcError, match="in that order"):
        combine(files[::-1], model=tmp_path / "model")


def test_a_further_member_is_left_out_with_a_warning(trained):
    _, left, right = SENTENCES[2]
    with pytest.warns(NpcWarning, match="leaves out its member 'more'"):
        assert combined(trained, left=left, right=right, more=left) == GOLD[2]


def test_the_rest_vote_where_a_member_is_absent(trained):
    nlp = pipeline().from_bytes(trained.to_bytes())
    nlp.add_pipe("idle_member", name="right", first=True)
    left = SENTENCES[2][1]
    with pytest.warns(NpcWarning, match="leaves out its member 'right'"):
        assert combined(nlp, left=left) == f"(TOP {left})"
    row = [None, Analysis.from_tree(parse_tree(left))]
    tree, nothing = combined_rows(nlp.get_pipe("npc_combiner"), [row, [None, None]])
    assert (format_tree(tree), nothing) == (f"(TOP {left})", None)


@pytest.mark.parametrize("tree", ["(NEW (VB go) (NN home))", f"(S{' (NP (NN w))' * 700})"])
def test_new_labels_and_long_sentences_are_voted_on(trained, tree):
    assert combined(trained, left=tree, right=tree) == f"(TOP {tree})"


def test_it_votes_on_request_though_it_has_a_model(trained):
    nlp = pipeline(method="vote").from_bytes(trained.to_bytes())
    assert "ADVP" not in outputs(nlp)[2]


def test_the_command_combines_with_it(trained, cli, tmp_path):
    trained.to_disk(tmp_path / "model")
    for place in (1, 2):
        (tmp_path / f"{place}").write_text("\n".join(each[place] for each in SENTENCES))
    result = cli("combine", tmp_path / "1", tmp_path / "2", "--model", tmp_path / "model")
    assert result.out.splitlines() == GOLD
    assert "left, right" in cli("combine", tmp_path / "1", "--model", tmp_path / "model").err


def test_training_can_go_on_from_saved_weights(trained, tmp_path):
    trained.get_pipe("npc_combiner").to_disk(tmp_path)
    nlp = pipeline()
    nlp.get_pipe("npc_combiner").initialize(lambda: examples(nlp), source=str(tmp_path))
    assert outputs(nlp) == GOLD


def test_a_saved_pipeline_that_voted_still_votes_once_a_model_is_bundled(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setattr("spacy_npc.bundled.BUNDLED_WEIGHTS", tmp_path)
    before, after = spacy.blank("xx"), spacy.blank("xx")
    before.add_pipe("npc_combiner")
    before.to_disk(tmp_path / "before")
    trained.get_pipe("npc_combiner").to_disk(tmp_path / "xx_combiner")
    assert spacy.load(tmp_path / "before").get_pipe("npc_combiner").model is None
    assert after.add_pipe("npc_combiner").model is not None
    assert not after.get_pipe("npc_combiner").is_trainable


def test_a_bare_combiner_is_untouched_by_training_other_components():
    nlp = spacy.blank("xx")
    nlp.add_pipe("npc_combiner")
    optimizer = nlp.initialize()
    assert nlp.update(examples(nlp), sgd=optimizer) == {}


def test_what_training_lacks_is_named():
    nlp = pipeline()
    with pytest.raises(NpcError, match="has no weights"):
        outputs(nlp)
    with pytest.raises(NpcError, match="No gold trees"):
        nlp.initialize()
    tree = parse_tree(SENTENCES[0][0])
    bare = Example(doc_from_words(nlp.vocab, [tree.words]), doc_from_trees(nlp.vocab, [tree]))
    with pytest.raises(NpcError, match="CandidateCorpus"):
        nlp.initialize(lambda: [bare])
    with pytest.raises(NpcError, match="no trees from other"):
        pipeline(members=["left", "other"]).initialize(lambda: examples(nlp))


def test_damaged_weights_and_another_architecture_are_named(trained, tmp_path):
    trained.to_disk(tmp_path)
    folder = tmp_path / "npc_combiner"
    (folder / "model").write_bytes((folder / "model").read_bytes()[:500])
    with pytest.raises(NpcError, match="npc_combiner/model is truncated"):
        spacy.load(tmp_path)
    saved = json.loads((folder / "cfg.json").read_text())
    saved["model"]["architecture"]["@architectures"] = "other.v1"
    (folder / "cfg.json").write_text(json.dumps(saved))
    with pytest.raises(NpcError, match=r"holds a other\.v1"):
        spacy.load(tmp_path)


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("configs/combiner_sequence*.cfg")))
def test_each_config_takes_a_step(path):
    config = spacy.util.load_config(path, interpolate=True)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    optimizer = nlp.initialize(lambda: examples(nlp))
    assert nlp.update(examples(nlp), sgd=optimizer)["npc_combiner"] > 0

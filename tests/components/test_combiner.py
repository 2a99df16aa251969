import json

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Doc

import spacy_npc
from spacy_npc import NpcError, NpcWarning
from spacy_npc.training.readers import example_of
from spacy_npc.trees.reading import parse_tree
from tests.helpers import assert_covers, everything, printed

pytestmark = pytest.mark.filterwarnings("error::spacy_npc.NpcWarning")

LEFT = "(TOP (S (NML (A a) (B b)) (C c)))"
RIGHT = "(TOP (S (A a) (NEW (Z b) (C c))))"


@spacy_npc.member("left")
def left(words):
    return LEFT.replace("TOP", "ROOT")


@spacy_npc.member("right")
def right(words):
    return RIGHT[5:-1]


@Language.component("undeclared")
def undeclared(doc):
    doc._.parses["undeclared"] = [RIGHT]
    return doc


def pipeline(*members, lang="xx", **config):
    nlp = spacy.blank(lang)
    for member in members:
        nlp.add_pipe(member)
    nlp.add_pipe("npc_combiner", config=config)
    return nlp


def test_the_first_example(english):
    doc = english("The assets are sold. Prices fell.")
    tree = doc._.parse[0]
    assert str(tree) == "(TOP (S (NP (DT The) (NNS assets)) (VP (VBP are) (VP (VBN sold))) (. .)))"
    [(text, confidence)] = [(np.span.text, np.confidence) for np in tree.find("NP")]
    assert text == "The assets" and 0.9 < confidence <= 1
    assert list(doc._.parses) == english.get_pipe("npc_combiner").members == ["npc_parser"]


@pytest.mark.parametrize("method", ["vote", "select"])
@pytest.mark.parametrize("heavy, expected", [("left", LEFT), ("right", RIGHT)])
def test_the_heavier_member_wins_brackets_and_tags(method, heavy, expected):
    doc = pipeline("left", "right", weights={heavy: 3}, method=method)("a b c")
    assert printed(doc._.parse) == [expected]
    assert doc[1].tag_ == doc[1]._.parse.label
    assert [node.confidence for node in doc._.parse.find("S", "NML", "NEW")] == [1, 0.75]
    assert [printed(trees) for trees in doc._.parses.values()] == [[LEFT], [RIGHT]]


def test_assigning_trees_is_all_that_a_member_has_to_do():
    doc = pipeline("left", "undeclared", weights={"undeclared": 2})("a b c")
    assert printed(doc._.parse) == [RIGHT]


def test_a_list_of_members_leaves_out_the_rest():
    nlp = pipeline("left", "right", "undeclared", lang="en", members=["left"], method="vote")
    doc = nlp("a b c")
    assert printed(doc._.parse) == [LEFT] and "npc_parser" not in doc._.parses


def test_the_bundled_parser_joins_unless_there_is_an_npc_parser():
    assert list(pipeline("left", lang="en")("a b c")._.parses) == ["left", "npc_parser"]
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser", name="own")
    nlp.add_pipe("npc_combiner")
    assert list(nlp("Owls hunt.")._.parses) == ["own"]


def test_a_label_that_the_english_default_never_saw_can_win():
    doc = pipeline("right", lang="en", weights={"right": 20})("a b c")
    assert [node.span.text for node in doc._.parse.find("NEW")] == ["b c"]


@pytest.mark.parametrize(
    "new, expected",
    [("NP", LEFT.replace("NML", "NP")), (None, "(TOP (S (A a) (B b) (C c)))")],
)
def test_label_maps_rename_and_splice(new, expected):
    doc = pipeline("left", label_maps={"left": {"NML": new}})("a b c")
    assert printed(doc._.parse) == [expected] and printed(doc._.parses["left"]) == [LEFT]


def test_a_disabled_member_is_left_out_with_one_warning():
    nlp = pipeline("left", "right", weights={"left": 5})
    with nlp.select_pipes(disable="left"), pytest.warns(NpcWarning, match="'left'") as caught:
        assert [printed(nlp("a b c")._.parse) for _ in range(3)] == [[RIGHT]] * 3
    assert len(caught) == 1
    assert printed(nlp("a b c")._.parse) == [LEFT]


def test_a_sentence_that_a_member_fails_on_is_combined_from_the_rest():
    nlp = pipeline(
        "left", lang="en", weights={"left": 50}, method="vote", label_maps={"left": {"NML": "NML"}}
    )
    doc = Doc(nlp.vocab, words=["a", "b", "c", "Birds", "sing"], sent_starts=[1, -1, -1, 1, -1])
    with pytest.warns(NpcWarning, match="'left'.*'Birds sing'") as caught:
        doc = nlp(doc)
    assert len(caught) == 1
    alone = pipeline(lang="en", method="vote")("Birds sing")
    assert printed(doc._.parse) == [LEFT, *printed(alone._.parse)]


def test_a_member_with_other_sentence_bounds_is_left_out(english):
    doc = english.make_doc("a b c")
    doc._.parses["early"] = [LEFT]
    doc[2].is_sent_start = True
    with pytest.warns(NpcWarning, match="'early'") as caught:
        assert_covers(english(doc))
    assert len(caught) == 1


def test_a_sentence_that_all_fail_on_gets_a_flat_tree():
    with pytest.warns(NpcWarning):
        assert printed(pipeline("left")("x y")._.parse) == ["(TOP (X (XX x) (XX y)))"]


@pytest.mark.parametrize(
    "members, config, message",
    [
        ([], {}, "has no members.*Put a trained npc_parser"),
        (["left"], {"members": ["left", "lfet"]}, "'lfet', in the members.*is not in the pipeline"),
        (["left"], {"weights": {"lfet": 1}}, "'lfet', in the weights"),
        (["left"], {"label_maps": {"lfet": {}}}, "'lfet', in the label_maps"),
        (["left"], {"weights": {"left": -1}}, "cannot be a weight"),
        (["left"], {"weights": {"left": 0}}, "No member has any weight"),
        (["left"], {"method": "magic"}, "no method 'magic'"),
        (["left"], {"threshold": 2.0}, "cannot be a threshold"),
    ],
)
def test_bad_settings_are_explained(members, config, message):
    with pytest.raises(NpcError, match=message):
        pipeline(*members, **config)("a b c")


def test_a_member_after_the_combiner_is_explained():
    nlp = pipeline(members=["left"])
    nlp.add_pipe("left")
    with pytest.raises(NpcError, match="before='npc_combiner'"):
        nlp("a b c")


def test_a_saved_pipeline_does_not_depend_on_the_package_defaults(tmp_path, monkeypatch):
    nlp = pipeline("left", lang="en")
    nlp.to_disk(tmp_path)
    expected = everything(nlp("a b c"))
    settings = json.loads((tmp_path / "npc_combiner/cfg.json").read_text())
    assert settings["members"] == ["left", "npc_parser"]
    monkeypatch.setattr("spacy_npc.bundled.BUNDLED_WEIGHTS", tmp_path / "gone")
    assert everything(spacy.load(tmp_path)("a b c")) == expected


def test_a_batched_function_fails_one_sentence_at_a_time():
    sizes = []

    @spacy_npc.member("batched", batch_size=3)
    def parse(sentences):
        sizes.append(len(sentences))
        if ["boom"] in sentences:
            raise RuntimeError("out of cheese")
        return [f"(NP (NN {words[0]}))" for words in sentences]

    nlp = spacy.blank("xx")
    nlp.add_pipe("batched")
    with pytest.warns(NpcWarning, match="'batched'.*'boom'.*out of cheese") as caught:
        docs = list(nlp.pipe(["a", "b", "c", "boom", "e"]))
    assert (sizes, len(caught)) == ([3, 2, 1, 1], 1)
    assert [doc._.parse[0].children[0].label for doc in docs] == ["NP", "NP", "NP", "X", "NP"]


def test_phrases_keep_the_heads_that_their_parser_learned():
    nlp = spacy.blank("xx")
    nlp.add_pipe("npc_parser")
    examples = [example_of(nlp, parse_tree("(TOP (Q (A a) (B-HD b) (C c)))"))]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(20):
        nlp.update(examples, sgd=optimizer)
    nlp.add_pipe("npc_combiner")
    assert [phrase.head.text for phrase in nlp("a b c")._.parse.find("Q")] == ["b"]


@pytest.mark.parametrize(("lang", "head"), [("zh", "c"), ("xx", "b")])
def test_other_phrases_get_their_languages_heads(lang, head):
    nlp = pipeline("right", lang=lang)
    (phrase,) = nlp(Doc(nlp.vocab, ["a", "b", "c"]))._.parse.find("NEW")
    assert phrase.head.text == head


def test_a_member_weighs_by_the_strength_that_it_carries():
    nlp = pipeline("left", "right")
    nlp.get_pipe("left").strength, nlp.get_pipe("right").strength = 0.8, 0.9
    assert [nlp.get_pipe("npc_combiner").weight(name) for name in ("left", "right")] == [0.125, 1]
    assert printed(nlp("a b c")._.parse) == [RIGHT]
    nlp.get_pipe("left").strength = 80
    with pytest.raises(NpcError, match="from 0 to 1"):
        nlp("a b c")


@pytest.mark.parametrize(("weights", "expected"), [({}, RIGHT), ({"right": 1}, LEFT)])
def test_a_fine_tuned_member_has_the_last_word_unless_it_is_given_a_weight(weights, expected):
    nlp = pipeline("left", "right", weights={"left": 9, **weights})
    nlp.get_pipe("right").is_tuned = True
    assert printed(nlp("a b c")._.parse) == [expected]


def test_a_sourced_combiner_knows_members_that_were_sourced_from_elsewhere():
    members, nlp = pipeline("left", "right"), spacy.blank("xx")
    nlp.add_pipe("left", source=members)
    nlp.add_pipe("right", source=members).is_tuned = True
    nlp.add_pipe("npc_combiner", source=pipeline())
    assert printed(nlp("a b c")._.parse) == [RIGHT]


def test_predict_leaves_the_doc_as_it_is(english):
    text, combiner = "Owls hunt mice.\n\n They fly.", english.get_pipe("npc_combiner")
    doc = english.make_doc(text)
    before = doc.to_bytes()
    predictions = combiner.predict([doc])
    assert doc.to_bytes() == before
    combiner.set_annotations([doc], predictions)
    assert everything(doc) == everything(english(text))
    assert [sent.text.strip() for sent in doc.sents] == ["Owls hunt mice.", "They fly."]


def test_nbest_has_the_members_readings_after_the_combined_tree():
    [root] = pipeline("left", "right", weights={"right": 3})("a b c")._.parse
    assert [(str(tree), share) for tree, share in root.nbest] == [(RIGHT, 0.75), (LEFT, 0.25)]


def test_nbest_has_the_readings_of_the_bundled_parser(english):
    doc = english("I saw the man with the telescope.")
    trees, shares = zip(*doc._.parse[0].nbest)
    assert str(trees[0]) == str(doc._.parse[0]) and len(trees) > 1
    assert {*map(str, trees)} >= {str(tree) for tree, _ in doc._.parses["npc_parser"][0].nbest[1:]}
    assert sum(shares) == pytest.approx(1) and list(shares) == sorted(shares, reverse=True)


def test_pretrained_none_adds_no_parser():
    assert list(pipeline("left", lang="en", pretrained="none")("a b c")._.parses) == ["left"]


def test_a_sourced_combiner_serves_its_new_pipeline_and_leaves_the_old_as_it_was():
    source, nlp = pipeline("left"), spacy.blank("xx")
    saved = source.get_pipe("npc_combiner").to_bytes()
    nlp.add_pipe("right")
    nlp.add_pipe("npc_combiner", source=source, name="merge")
    with pytest.warns(NpcWarning, match="leaves out its member 'left'"):
        assert printed(nlp("a b c")._.parse) == [RIGHT]
    assert printed(source("a b c")._.parse) == [LEFT]
    assert source.get_pipe("npc_combiner").to_bytes() == saved


def test_a_sourced_combiner_does_not_replace_the_trees_of_its_new_pipelines_parser():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_parser", config={"pretrained": "fast"})
    alone = nlp("Owls hunt mice.")._.parses["npc_parser"].analyses
    nlp.add_pipe("npc_combiner", source=pipeline(lang="en"))
    assert nlp("Owls hunt mice.")._.parses["npc_parser"].analyses == alone


def test_all_members_disabled_and_an_unknown_name_are_explained():
    nlp = pipeline("left")
    with nlp.select_pipes(disable="left"), pytest.raises(NpcError, match="all are disabled"):
        nlp("a b c")
    with pytest.raises(NpcError, match="no member 'lfet'"):
        nlp.get_pipe("npc_combiner").weight("lfet")
    with pytest.raises(NpcError, match="needs a name"):
        spacy_npc.member(left)


def test_members_are_resolved_again_only_when_the_pipeline_changes():
    nlp = pipeline("left", weights={"left": 0.5})
    assert [printed(nlp("a b c")._.parse) for _ in range(2)] == [[LEFT]] * 2
    nlp.add_pipe("right", first=True)
    assert printed(nlp("a b c")._.parse) == [RIGHT]
    assert len(nlp.get_pipe("npc_combiner")._resolved) == 2

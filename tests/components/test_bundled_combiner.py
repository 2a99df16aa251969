"""The default pipeline as applications meet it."""

from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest
import spacy
from spacy.tokens import Doc

from spacy_npc import NpcError, NpcWarning, member
from spacy_npc.bundled import BUNDLED_SAMPLES
from spacy_npc.trees.reading import parse_tree, read_trees
from spacy_npc.trees.tree import escape
from tests.conftest import REPOSITORY
from tests.helpers import printed

OWLS = "(TOP (S (NP (DT The) (NNS owls)) (VP (VBP hunt) (NP (NNS mice))) (. .)))"
SAMPLE = read_trees(REPOSITORY / "assets/sample/dev.trees")


def bare(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner", config=config)
    return nlp


def test_a_verb_keeps_its_phrase(english):
    texts = [
        f"{verb} {rest}." for verb in ("Close", "Clean", "Lock") for rest in ("it", "the door")
    ]
    verbs = [t for doc in english.pipe([*texts, "Do it"]) for t in doc if t.tag_ == "VB"]
    assert len(verbs) > 4 and {verb._.parse.parent.label for verb in verbs} == {"VP"}


def test_one_phrase_covers_the_sentence_with_its_punctuation(english):
    for doc in english.pipe(["Best regards,", "Hi Tom,", "Cheers,", "Lock your phone."]):
        assert len(doc._.parse[0].children) == 1, doc._.parse


@pytest.mark.parametrize(
    "tree",
    [
        "(TOP (S (NP (ART Der) (NN Hund)) (VVFIN jagt) (NP (NN Mäuse)) (PP (APPR im) (NN Wald))))",
        "(TOP (CL (ARG (DT The) (NNS owls)) (VBP hunt) (ARG (NNS mice)) (MOD (RB often))))",
    ],
)
def test_another_scheme_is_left_as_it_is(tree):
    nlp = bare(members=["a", "b"], weights={"a": 1, "b": 1})
    doc = Doc(nlp.vocab, words=list(parse_tree(tree).words))
    doc._.parses["a"] = doc._.parses["b"] = [tree]
    assert printed(nlp(doc)._.parse) == [tree]


def test_a_label_that_is_mapped_away_stays_away(cli, tmp_path):
    doc = bare(label_maps={"npc_parser": {"VP": None}})("The assets are sold.")
    assert doc._.parse.find("NP") and not doc._.parse.find("VP")
    (tmp_path / "a").write_text(OWLS)
    output = cli("combine", tmp_path / "a", tmp_path / "a", "--map", "VP=").out
    assert "(NP" in output and "(VP" not in output


def test_a_combiner_sourced_without_its_parser_still_parses():
    source, nlp = spacy.blank("en"), spacy.blank("en")
    source.add_pipe("npc_parser")
    source.add_pipe("npc_combiner")
    nlp.add_pipe("npc_combiner", source=source)
    with pytest.warns(NpcWarning, match="the bundled parser stands in"):
        parse = nlp("The assets are sold.")._.parse
    assert parse.find("VP") and printed(parse) == printed(source("The assets are sold.")._.parse)


@pytest.mark.parametrize("trial", range(3))
def test_threads_may_share_a_fresh_pipeline(english, trial):
    text, nlp = "The assets are sold at a loss, he said.", bare()
    docs = [nlp.make_doc(text) for _ in range(12)]

    def parse(rank):
        sleep(0.01 * rank * trial)  # so that some arrive while the weights load
        return printed(nlp(docs[rank])._.parse)

    with ThreadPoolExecutor(len(docs)) as threads:
        assert list(threads.map(parse, range(len(docs)))) == [printed(english(text)._.parse)] * 12


def test_a_pipeline_that_votes_is_no_chart_combiner(cli, tmp_path):
    bare(method="vote", members=["a"]).to_disk(tmp_path / "voting")
    (tmp_path / "a").write_text(OWLS)
    result = cli("combine", tmp_path / "a", "--method", "chart", "--model", tmp_path / "voting")
    assert "set to use no model" in result.err


def test_questions_get_no_invented_phrase(english):
    for doc in english.pipe(f"What {noun} is it?" for noun in ("time", "day", "colour", "size")):
        assert not doc._.parse.search("NP < WHNP"), doc._.parse


def test_the_combiner_passes_its_settings_to_its_parser_and_saves_them(tmp_path):
    nlp = bare(pretrained="fast", use_tags=False)
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path)):
        doc = each(Doc(each.vocab, ["The", "dogs", "are", "here"], tags=["DT", "NNS", "NN", "RB"]))
        assert (doc[2].tag_, doc[2]._.parse.label, doc[2]._.parse.parent.label) == (
            "NN",
            "VBP",
            "VP",
        )
        assert each.get_pipe("npc_combiner").own_parser().pretrained == "fast"


@pytest.mark.parametrize("setting", [{"pretrained": "fast"}, {"precision": "float32"}])
def test_a_parsers_setting_is_refused_where_it_would_do_nothing(setting):
    with pytest.raises(NpcError, match="No pretrained parser is called 'best'"):
        bare(pretrained="best")
    nlp = bare(**setting)
    nlp.add_pipe("npc_parser", first=True, config={"pretrained": "fast"})
    with pytest.raises(NpcError, match="set it on the npc_parser"):
        nlp("Owls hunt.")


def test_a_fine_tuned_parser_of_its_own_has_the_last_word():
    nlp = bare(pretrained="fast")
    nlp.get_pipe("npc_combiner").own_parser().labels  # noqa: B018 (loads the weights)
    nlp.get_pipe("npc_combiner").own_parser().is_tuned = True
    for doc in nlp.pipe(" ".join(tree.words[::-1]) for tree in SAMPLE[:20]):
        assert printed(doc._.parse) == printed(doc._.parses["npc_parser"])


CALLS = []


@member("rightward")
def rightward(words):
    CALLS.append(words)
    return "".join(f"(S (XX {escape(word)}) " for word in words) + ")" * len(words)


@member("oracle")
def oracle(words):
    trees = read_trees(BUNDLED_SAMPLES / "en.trees")
    return str(next(tree for tree in trees if list(tree.words) == words))


@member("broken")
def broken(words):
    return None


def after(*members, **config):
    nlp = bare(pretrained="fast", **config)
    for name in members:
        nlp.add_pipe(name, before="npc_combiner")
    return nlp


def test_a_stranger_is_measured_once_and_the_pipeline_remembers(tmp_path):
    nlp, text = after("rightward"), "The owls hunt mice."
    assert printed(nlp(text)._.parse) == printed(bare(pretrained="fast")(text)._.parse)
    nlp.to_disk(tmp_path)
    CALLS.clear()
    loaded = spacy.load(tmp_path)
    assert printed(loaded(text)._.parse) == printed(nlp(text)._.parse) and len(CALLS) == 2
    assert loaded.get_pipe("npc_combiner").weight("rightward") < 0.01


def test_a_stronger_stranger_outweighs_the_bundled_parser_even_in_a_loaded_pipeline(tmp_path):
    bare(pretrained="fast").to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    nlp.add_pipe("oracle", first=True)
    combiner = nlp.get_pipe("npc_combiner")
    assert combiner.weight("npc_parser") < 0.1 and combiner.strengths["oracle"] == 1


def test_a_member_with_a_weight_is_not_measured():
    CALLS.clear()
    after("rightward", weights={"rightward": 0.1})("Owls hunt.")
    assert len(CALLS) == 1


def test_a_member_that_cannot_be_measured_gets_one_warning_with_the_remedy():
    combiner = after("broken").get_pipe("npc_combiner")
    with pytest.warns(NpcWarning, match='{"weights": {"broken": 0.5}}') as caught:
        assert combiner.weight("broken") == combiner.weight("broken") == 1
    assert len(caught) == 1


def test_strengths_can_be_estimated_on_ones_own_text(tmp_path):
    nlp = after("rightward")
    combiner = nlp.get_pipe("npc_combiner")
    strengths = combiner.estimate_strengths(" ".join(tree.words) for tree in SAMPLE[:10])
    assert strengths["rightward"] < 0.6 < strengths["npc_parser"] == combiner.own_parser().strength
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path).get_pipe("npc_combiner")
    assert loaded.weight("rightward") < 0.05
    assert loaded.strengths == pytest.approx({"rightward": strengths["rightward"]})


@pytest.fixture
def flawed(tmp_path):
    texts = [OWLS.replace("(NP (NNS mice))", "(NNS mice)"), OWLS.replace("(NP (DT", "(PP (DT")]
    for name, text in zip("ab", texts):
        (tmp_path / name).write_text(text)
    return tmp_path / "a", tmp_path / "b"


def test_combine_prints_the_strengths_and_keeps_what_the_members_agree_on(cli, flawed):
    assert cli("combine", *flawed).err.count("F1 about") == 3
    assert cli("combine", flawed[0], flawed[0]).out == f"{flawed[0].read_text()}\n"


def test_combine_puts_right_what_the_members_dispute(cli, flawed):
    assert cli("combine", *flawed).out == f"{OWLS}\n"

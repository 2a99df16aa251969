"""The default pipeline as applications meet it."""

from concurrent.futures import ThreadPoolExecutor
from time import sleep

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_npc import NpcError, NpcWarning, combine, evaluate, member
from spacy_npc.doc.building import doc_from_words
from spacy_npc.trees.reading import parse_tree, read_trees
from spacy_npc.trees.tree import escape
from tests.conftest import REPOSITORY
from tests.helpers import printed

OWLS = "(TOP (S (NP (DT The) (NNS owls)) (VP (VBP hunt) (NP (NNS mice))) (. .)))"
HYPHENED = (
    "(TOP (S (NP (PRP We)) (VP (VBP sell) (NP (NML (NML (JJ long) (HYPH -) (NN term)) (NN care))"
    " (NNS plans))) (. .)))"
)
SAMPLE = read_trees(REPOSITORY / "assets/sample/dev.trees")
# These differ only in an article, so the parser will get one of them wrong.
SAMPLE += [
    parse_tree(f"(S (NP (PRP I)) (VP (VBD saw) {phrases}) (. .))")
    for phrases in (
        "(NP (NP (DT the) (NN man)) (PP (IN with) (NP (DT the) (NN telescope))))",
        "(NP (DT the) (NN man)) (PP (IN with) (NP (DT a) (NN telescope)))",
    )
]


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
    nlp.get_pipe("npc_combiner").own_parser().ensure_weights()
    nlp.get_pipe("npc_combiner").own_parser().is_tuned = True
    for doc in nlp.pipe(" ".join(tree.words[::-1]) for tree in SAMPLE[:20]):
        assert printed(doc._.parse) == printed(doc._.parses["npc_parser"])


CALLS = []


@member("rightward")
def rightward(words):
    CALLS.append(words)
    return "".join(f"(S (XX {escape(word)}) " for word in words) + ")" * len(words)


@member("flat")
def flat(words):
    return "(S " + " ".join(f"(XX {escape(word)})" for word in words) + ")"


@member("gold")
def gold(words):
    return str(next(tree for tree in SAMPLE if list(tree.words) == words))


@member("with_nml")
def with_nml(words):
    return HYPHENED


def after(*members, **config):
    nlp = bare(**{"pretrained": "fast", **config})
    for name in members:
        nlp.add_pipe(name, before="npc_combiner")
    return nlp


def parsed(nlp):
    docs = nlp.pipe(doc_from_words(nlp.vocab, [tree.words]) for tree in SAMPLE)
    return [str(doc._.parse[0]) for doc in docs]


def f1(trees):
    return evaluate(SAMPLE, trees)["f1"]


def test_a_member_is_called_only_on_the_users_sentences(tmp_path):
    CALLS.clear()
    nlp = after("rightward")
    assert nlp.get_pipe("npc_combiner").weight("rightward") == 1
    nlp.to_disk(tmp_path)
    assert printed(spacy.load(tmp_path)("The owls hunt mice.")._.parse) == [OWLS]
    assert CALLS == [["The", "owls", "hunt", "mice", "."]]


@pytest.mark.parametrize("name", ["flat", "rightward"])
def test_a_worthless_member_does_no_harm(name):
    assert f1(parsed(after(name))) > f1(parsed(after())) - 1


def test_a_better_member_helps_unasked_and_files_give_the_same_trees():
    trees = parsed(after("gold"))
    assert f1(trees) > f1(parsed(after()))
    assert list(map(str, combine([SAMPLE], pretrained="fast"))) == trees
    assert f1(parsed(after("gold", weights={"gold": 20}))) == 100


def test_the_result_has_the_bundled_parsers_labels_unless_a_map_keeps_others():
    text, heavy = "We sell long-term care plans.", {"with_nml": 5}
    assert not after("with_nml", weights=heavy)(text)._.parse.find("NML")
    assert "NML" not in str(combine([[HYPHENED]] * 2)[0])
    kept = after("with_nml", weights=heavy, label_maps={"with_nml": {"NML": "NML"}})
    assert printed(kept(text)._.parse) == [HYPHENED]


@pytest.mark.parametrize(("model", "is_known"), [("models/benepar_en3", True), ("mine", False)])
def test_a_published_benepar_model_is_known_by_its_name(model, is_known):
    nlp = after("flat", pretrained="balanced")
    nlp.get_pipe("flat").model_name = model
    combiner = nlp.get_pipe("npc_combiner")
    assert (combiner.weight("flat") > combiner.weight("npc_parser")) == is_known


def test_combine_puts_right_what_the_members_dispute_and_claims_no_score(cli, tmp_path):
    texts = [OWLS.replace("(NP (NNS mice))", "(NNS mice)"), OWLS.replace("(NP (DT", "(PP (DT")]
    for name, text in zip("ab", texts):
        (tmp_path / name).write_text(text)
    result = cli("combine", tmp_path / "a", tmp_path / "b")
    assert result.out == f"{OWLS}\n" and "balanced" in result.err and "F1" not in result.err


def test_tune_weighs_the_bundled_parser_too(cli, tmp_path):
    (gold := tmp_path / "gold.trees").write_text("".join(f"{tree}\n" for tree in SAMPLE[-2:]))
    options = cli("tune", gold, gold, "--pretrained", "fast").out.splitlines()[-1].split()
    file, ours = map(float, options[options.index("--weights") + 1].split(","))
    assert file == 1 > ours
    assert cli("combine", gold, *options).out == gold.read_text()


def test_a_sourced_combiner_is_not_bound_by_the_tags_of_a_trained_pipeline():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner", source=after())
    doc = Doc(nlp.vocab, ["The", "dogs", "are", "here"], tags=["DT", "NNS", "NN", "RB"])
    given, doc.tensor = doc.copy(), np.ones((4, 2), "f")  # as a tok2vec leaves it
    assert [nlp(each)[2]._.parse.label for each in (given, doc)] == ["NN", "VBP"]


def test_without_the_bundled_parser_what_the_files_agree_on_stays(cli, tmp_path):
    flawed = OWLS.replace("(NP (NNS mice))", "(NNS mice)")
    (file := tmp_path / "a").write_text(flawed)
    assert cli("combine", file, file, "--pretrained", "none").out == f"{flawed}\n"

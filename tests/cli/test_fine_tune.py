import json
import shutil
from itertools import product

import pytest
import spacy
import torch

from spacy_npc.models.torch_layer import shim_of
from spacy_npc.training.fine_tuning import general, job, recipe
from spacy_npc.training.loop import Run
from spacy_npc.training.readers import example_of
from spacy_npc.trees.reading import parse_tree

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

NOUNS = ("bone", "cell", "gene", "skin", "nerve", "blood")
NEW = "(S (NP (DT The) (NML (NN {}) (NN {})) (NN test)) (VP (VERB failed)) (. .))"
OLD = NEW.replace("(NML (NN {}) (NN {}))", "(NN {}) (NN {})").replace("VERB", "VBD")
LSTM = {"@architectures": "spacy_npc.WordEncoder.v1", "lstm_width": 16, "depth": 1}
LSTM |= {"word_width": 16, "spelling_width": 8}
TEXT = "The gene cell test failed."
TUNED = f"(TOP {NEW.format('gene', 'cell')})"


def lines(shape):
    return [shape.format(*pair) + "\n" for pair in product(NOUNS, repeat=2)]


def trained(nlp, encoder=LSTM, **config):
    model = {"@architectures": "spacy_npc.ShiftReduceParser.v1", "hidden_width": 32}
    model |= {"span_width": 8, "dropout": 0.0, "encoder": encoder}
    nlp.add_pipe("npc_parser", config={"model": model, **config})
    examples = [example_of(nlp, parse_tree(line)) for line in lines(OLD)[::4]]
    spacy.util.fix_random_seed(0)
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(15):
        nlp.update(examples, sgd=optimizer)
    return nlp


def tree_of(folder):
    return str(spacy.load(folder)(TEXT)._.parse[0])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, quick_tokenizers):
    folder = tmp_path_factory.mktemp("tiny")
    trained(spacy.blank("en")).to_disk(folder)
    return folder


@pytest.fixture
def tune(cli, tiny, tmp_path, monkeypatch):
    """With few general sentences, and a rate that suits a tiny model."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "general.txt").write_text("A dog barked.\nIt was late.\nWho came?\n")
    monkeypatch.setattr(general, "_FILE", tmp_path / "general.txt")
    monkeypatch.setattr(recipe, "_RATE", 0.01)
    monkeypatch.setattr(recipe, "_BATCH_WORDS", 60)
    (tmp_path / "mine.trees").write_text("".join(lines(NEW)))

    def run(*arguments, model=tiny, steps=2, trees="mine.trees", output="out"):
        start = ("--model", model) if model else ()
        return cli("fine-tune", trees, "-o", output, "--steps", steps, *start, *arguments)

    return run


def test_new_labels_and_tags_are_learned_and_every_tree_is_accounted_for(tune, tmp_path):
    with (tmp_path / "mine.trees").open("a") as stream:
        stream.write(f"(NP (-NONE- *))\n(NP {'(NN x) ' * 151})\n(S (NP oops (NN y)))\n")
    code, out, err = tune("--skip-broken", steps=30, output="o$ut")
    assert code == 0, err
    assert tree_of("o$ut") == TUNED
    for expected in (
        "Trained on 31 of your trees, and scored on 5 more",
        "Before   85.7",
        "After   100.0",
        "New labels: NML (F1 100).\nNew tags: VERB.",
        "VBD to VERB",
        "General English has moved by",
        "Trees left out: 1 broken, 1 without words, 1 over 150 words.",
    ):
        assert expected in out
    assert not list(tmp_path.glob("*.partial"))


def test_it_says_when_nothing_was_gained_and_never_learns_a_dev_tree(tune, tmp_path):
    (tmp_path / "mine.trees").write_text("".join(lines(OLD)))
    (tmp_path / "dev.trees").write_text("".join(lines(OLD)[:3]))
    out = tune("--dev", "dev.trees").out
    assert "Trained on 33 of your trees, and scored on 3 more" in out
    assert "Nothing was gained" in out
    assert "3 also among the dev trees" in out


@pytest.mark.parametrize("stage", ["general_sentences", "save_finished"])
def test_a_second_run_is_refused_and_the_first_goes_on(tune, tmp_path, monkeypatch, stage):
    proceed, second = getattr(job, stage), []

    def meanwhile(*arguments):
        monkeypatch.setattr(job, stage, proceed)
        second.append(tune("--restart", steps=3))
        return proceed(*arguments)

    monkeypatch.setattr(job, stage, meanwhile)
    assert tune().code == 0
    assert second[0].code == 1 and "out is being written by another run" in second[0].err
    assert "already tuned" in tune().err
    assert not list(tmp_path.glob("*.partial"))


def test_it_resumes_and_replaces_nothing_unasked(tune, tmp_path, monkeypatch):
    update, steps = Run._update, []

    def interrupted(run, *arguments):
        steps.append(run.progress.step)
        if len(steps) == 14:
            raise KeyboardInterrupt
        update(run, *arguments)

    monkeypatch.setattr(Run, "_update", interrupted)
    assert tune(steps=30, trees=tmp_path / "mine.trees").code == 130
    assert not (tmp_path / "out").exists()
    assert "--restart" in tune(steps=31).err
    finished = tune(steps=30)
    assert steps == [*range(14), *range(10, 30)]
    assert tree_of("out") == TUNED
    again = tune(steps=30)
    assert (again.out, len(steps)) == (finished.out, 34)
    assert "--restart" in tune(steps=9).err
    steps[:] = range(9)  # so that the replacement is interrupted too, and resumed without --restart
    assert (tune("--restart", steps=9).code, tree_of("out")) == (130, TUNED)
    assert (tune(steps=9).code, steps[9:]) == (0, [*range(5), *range(3, 9)])
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize(
    ("trees", "message"),
    [
        (lines(NEW)[:19] * 2, "Too few trees: there are 19 different sentences"),
        ([], "Too few trees: there are 0"),
        ([*lines(NEW), "(S (NP (NN x)\n"], "mine.trees, line 37"),
        (lines("(S (D Der) (N {}) (V ist) (A nicht) (P auf) (D dem) (N {}))"), "(perhaps 'de')"),
        (lines("(S (N ᏣᎳᎩ) (N ᎦᏬᏂ) (V ᎠᏍᎦᏯ) (N ᎠᎨᏯ) (N {}-{}))"), "another script"),
    ],
)
def test_unfit_trees_are_refused_before_anything_is_written(tune, tmp_path, trees, message):
    (tmp_path / "mine.trees").write_text("".join(trees), encoding="utf-8")
    code, _, err = tune()
    assert code == 1
    assert message in err
    assert not list(tmp_path.glob("out*"))


def test_the_users_files_are_safe(tune, tiny, tmp_path):
    shutil.copytree(tiny, "start")
    assert "would replace start" in tune("--restart", model="start", output="start").err
    assert "would replace mine.trees" in tune("--restart", output="mine.trees").err
    for folder in ("out.partial", "out"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes").write_text("mine")
        refused = tune("--restart")
        assert refused.code == 1 and folder in refused.err and "notes" in refused.err
        assert (tmp_path / folder / "notes").exists()


def test_a_pipeline_without_a_parser_is_refused(tune):
    assert "has no npc_parser to tune" in tune(model="blank:en").err


def test_other_components_survive_and_none_overrules_the_parser(tune):
    nlp = spacy.blank("en")
    embed = {"@architectures": "spacy.HashEmbedCNN.v2", "width": 16, "depth": 1, "embed_size": 50}
    nlp.add_pipe("tok2vec", config={"model": embed})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 16}
    trained(nlp, {"@architectures": "spacy_npc.Tok2VecEncoder.v1", "tok2vec": listener})
    nlp.add_pipe("npc_combiner", config={"method": "vote"})
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "THING", "pattern": "gene"}])
    nlp.to_disk("start")
    code, _, err = tune(model="start", steps=30)
    assert code == 0, err
    assert "'npc_combiner' would overrule the tuned parser" in err
    tuned = spacy.load("out")
    assert (tuned.component_names, tuned.disabled) == (nlp.pipe_names, ["npc_combiner"])
    doc = tuned(TEXT)
    assert (str(doc._.parse[0]), doc.ents[0].text) == (TUNED, "gene")
    assert (doc.tensor == nlp(TEXT).tensor).all()


@pytest.mark.parametrize(
    ("config", "running"),
    [(None, ["npc_parser", "npc_combiner"]), ({}, ["npc_combiner"]), ({"method": "vote"}, None)],
    ids=["bundled", "bare combiner", "voting combiner"],
)
def test_a_bundled_parser_has_the_last_word(tune, monkeypatch, config, running):
    monkeypatch.setattr(recipe, "_EVALUATIONS", 1)  # each saves the whole parser
    if config is None:
        code, _, err = tune("--pretrained", "fast", model=None, steps=15)
    else:
        nlp = spacy.blank("en")
        nlp.add_pipe("npc_combiner", config={"pretrained": "fast", **config})
        nlp.to_disk("start")
        code, _, err = tune(model="start", steps=15)
    assert code == 0, err
    assert spacy.load("out").pipe_names == (running or ["npc_parser"])
    assert tree_of("out") == TUNED


def test_a_berts_embeddings_stay_and_its_top_layer_learns(tune, transformer):
    encoder = {"@architectures": "spacy_npc.BertEncoder.v1", "name": str(transformer)}
    trained(spacy.blank("en"), {**encoder, "train_embeddings": True}).to_disk("start")
    shutil.rmtree(transformer)
    assert tune(model="start", steps=3).code == 0
    old, new = (
        shim_of(spacy.load(each).get_pipe("npc_parser").model.layers[0].layers[0]).module.bert
        for each in ("start", "out")
    )
    assert torch.equal(old.pieces, new.pieces)
    assert not torch.equal(old.layers[-1].widen.weight, new.layers[-1].widen.weight)


def test_another_language_gets_no_general_english(tune, tmp_path):
    trained(spacy.blank("xx")).to_disk("start")
    assert "General English" not in tune(model="start").out
    meta = json.loads((tmp_path / "out" / "meta.json").read_text())
    assert (meta["lang"], meta["npc_fine_tuning"]["general"]) == ("xx", None)

import pickle

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_npc import NpcError
from spacy_npc.training.readers import FunctionCorpus
from spacy_npc.trees.reading import parse_tree
from spacy_npc.trees.tree import format_tree
from tests.conftest import REPOSITORY
from tests.helpers import gold_doc, printed

GOLD = [
    "(TOP (S (NP-SBJ (PRP We)) (VP (VBD left) (NP-TMP (JJ last) (NN night))) (. .)))",
    "(TOP (S (NP-SBJ (NNS Owls)) (VP (VBD ate) (NP (DT the) (NNS mice))) (. .)))",
    "(TOP (S (NP-SBJ (PRP She)) (VP (VBZ is) (PP-LOC-PRD (IN in) (NP (NNP Paris)))) (. .)))",
]
BARE = [format_tree(parse_tree(text)) for text in GOLD]
SMALL = {"word_width": 8, "spelling_width": 8, "hidden_width": 16, "lstm_width": 8, "dropout": 0.0}


def with_tags(doc):
    return [tree.brackets(functions=True) for tree in doc._.parse]


def blank(lang="xx", **model):
    nlp = spacy.blank(lang)
    nlp.add_pipe("npc_functions", config={"model": model} if model else {})
    return nlp


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("treebank") / "gold.trees"
    path.write_text("\n".join(GOLD).replace("SBJ", "SBJ-1"))
    return path


@pytest.fixture(scope="module")
def trained(treebank):
    fix_random_seed(0)
    nlp = blank(**SMALL)
    examples = list(FunctionCorpus(treebank)(nlp))
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.02)
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    return nlp


def test_it_learns_a_treebanks_tags_and_scores_them(trained, treebank):
    doc = trained(gold_doc(*BARE))
    assert (with_tags(doc), printed(doc._.parse)) == (GOLD, BARE)
    assert trained.get_pipe("npc_functions").labels == ("LOC", "PRD", "SBJ", "TMP")
    scores = trained.evaluate(list(FunctionCorpus(treebank)(trained)))
    assert scores["functions_f"] == scores["functions_per_type"]["TMP"]["f"] == 1.0


def test_it_reloads_from_disk_bytes_and_a_pickle(trained, tmp_path):
    trained.to_disk(tmp_path)
    sourced = blank(**SMALL)
    sourced.get_pipe("npc_functions").initialize(list, source=str(tmp_path))
    copies = [
        spacy.load(tmp_path),
        blank(**SMALL).from_bytes(trained.to_bytes()),
        pickle.loads(pickle.dumps(trained)),
        sourced,
    ]
    assert [with_tags(nlp(gold_doc(*BARE))) for nlp in copies] == [GOLD] * 4


def test_tags_within_labels_win_and_are_not_seen(trained):
    given = BARE[0].replace("(NP (JJ", "(NP-ADV (JJ")
    assert with_tags(trained(gold_doc(given))) == [GOLD[0].replace("TMP", "ADV")]


def test_it_tags_a_members_trees_and_trees_over_merged_tokens(trained):
    doc = Doc(trained.vocab, words=[word for text in BARE for word in parse_tree(text).words])
    doc._.parses["other"] = BARE
    assert with_tags(trained(doc)) == GOLD
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    assert [node.span.text for node in trained(doc)._.parse.find("NP-SBJ")] == ["We", "Owls", "She"]


def test_odd_trees_and_empty_docs_pass(trained):
    docs = [gold_doc("(UH Oh)"), gold_doc("(ZP (ZP (?? ж)) (, ,))"), trained.make_doc(" ")]
    assert [len(doc._.parse or ()) for doc in trained.pipe(docs)] == [1, 1, 0]


def test_what_is_missing_is_explained(trained, tmp_path):
    with pytest.raises(NpcError, match=r"without trees.*after 'npc_combiner'"):
        trained("Not parsed.")
    with pytest.raises(NpcError, match="bundled only for English"):
        blank()(gold_doc(BARE[0]))
    (tmp_path / "bare.trees").write_text(BARE[0])
    nlp = blank()
    with pytest.raises(NpcError, match="No trees with function tags"):
        nlp.initialize(lambda: FunctionCorpus(tmp_path / "bare.trees")(nlp))


def test_the_config_trains(cli, treebank, tmp_path):
    arguments = ["--train", treebank, "--dev", treebank, "--steps", 3, "-o", tmp_path]
    assert cli("fit", "functions", *arguments).code == 0
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.get_pipe("npc_functions").labels == ("LOC", "PRD", "SBJ", "TMP")
    assert 0 <= nlp.meta["performance"]["functions_f"] <= 1


@pytest.mark.parametrize("settings", ["=2", "=1,5", "=1@¶"])
def test_fit_refuses_a_sources_settings_that_it_would_ignore(cli, treebank, tmp_path, settings):
    arguments = ["--train", f"{treebank}{settings}", "--dev", treebank, "-o", tmp_path / "out"]
    code, _, err = cli("fit", "functions", *arguments)
    assert code == 1 and "without a weight" in err


def test_fit_starts_from_the_bundled_tagger(cli, treebank, tmp_path):
    arguments = ["--train", treebank, "--dev", treebank, "--steps", 1, "-o", tmp_path]
    assert cli("fit", "functions", *arguments, "--source", "bundled").code == 0
    assert "MNR" in spacy.load(tmp_path / "model-best").get_pipe("npc_functions").labels


def test_it_learns_on_a_parsers_tree_where_the_brackets_are_right():
    fix_random_seed(0)
    nlp = blank(**SMALL)
    mistaken = "(S (NP (PRP We)) (VP (VBD left)) (NP (JJ last) (NP (NN night))) (. .))"
    examples = [Example(gold_doc(mistaken), gold_doc(GOLD[0]))]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.02)
    for _ in range(30):
        nlp.update(examples, sgd=optimizer)
    assert nlp(gold_doc(mistaken))._.parse.find("NP")[1].functions == ("TMP",)


def test_the_corpus_adds_a_parsers_trees_where_they_are_wrong(tmp_path):
    (tmp_path / "odd.trees").write_text("(Q (NP-SBJ (PRP We) (VBD left)) (. .))")
    given, parsed = FunctionCorpus(tmp_path / "odd.trees", parser="fast")(spacy.blank("en"))
    assert given.reference is parsed.reference
    assert [bool(each.predicted._.parse.find("Q")) for each in (given, parsed)] == [True, False]
    assert not given.predicted._.parse.find("NP-SBJ")


def test_the_bundled_weights_tag_assigned_trees_and_are_saved(tmp_path):
    blank("en").to_disk(tmp_path)
    assert with_tags(spacy.load(tmp_path)(gold_doc(*BARE))) == GOLD


@pytest.mark.parametrize("fixture", ["functions_1", "functions_2"])
def test_a_saved_tagger_of_each_version_gives_the_same_tags(fixture):
    nlp = blank(**SMALL)
    nlp.get_pipe("npc_functions").from_disk(REPOSITORY / "tests/components/fixtures" / fixture)
    assert with_tags(nlp(gold_doc(*BARE))) == GOLD

import csv
import json
from importlib.resources import files

import pytest

from spacy_npc import NpcError
from spacy_npc.corpora import romance
from spacy_npc.corpora.corpus import SPLITS, read_corpus
from spacy_npc.corpora.pinned import pinned_shares
from spacy_npc.trees.heads import find_heads, load_head_rules
from spacy_npc.trees.reading import parse_tree, read_trees

ANCORA = """<article><sentence>
<sn><spec><d pos="da0ms0" wd="El"/></spec><grup.nom><n pos="np00000" wd="Banco_de_Soria"/>
<sn><f pos="fc" wd=","/><grup.nom><n pos="ncfs000" wd="caja"/>
<S><participi><a pos="aq0fsp" wd="fundida"/></participi></S></grup.nom><f pos="fc" wd=","/></sn>
</grup.nom></sn>
<inc><S><f pos="fpa" wd="("/><sn elliptic="yes"/><grup.verb><v pos="vmip3p0" wd="dicen"/>
</grup.verb><f pos="fpt" wd=")"/></S></inc>
<grup.verb><v pos="vmip3s0" wd="debe"/><infinitiu><v pos="vmn0000" wd="salir"/></infinitiu>
</grup.verb><sp><prep><s pos="sps00" wd="de"/></prep><sn><grup.nom><w wd="1999"/></grup.nom></sn>
</sp><f pos="fp" wd="."/></sentence><sentence><sn missing="yes"/></sentence></article>"""


def test_ancora_gets_familiar_labels_divided_names_and_no_commas_at_edges(tmp_path):
    (tmp_path / "a.xml").write_text(ANCORA, encoding="utf-8")
    parts = romance.finish_ancora({"train": [romance.ancora_trees(tmp_path / "a.xml")]})
    assert list(map(str, parts["train"][0])) == [
        "(TOP (S (NP (DET El) (PROPN Banco) (ADP de) (PROPN Soria) (, ,) "
        "(NP (NOUN caja) (ADJP (ADJ fundida)))) (, ,) "
        "(PRN (-LRB- -LRB-) (S (VN (VERB dicen))) (-RRB- -RRB-)) "
        "(VN (VERB debe) (VINF salir)) (PP (ADP de) (NP (NUM 1999))) (. .)))"
    ]


def test_a_damaged_ancora_file_is_named(tmp_path):
    (tmp_path / "cut.xml").write_text(ANCORA[:200], encoding="utf-8")
    with pytest.raises(NpcError, match=r"cut\.xml"):
        romance.ancora_trees(tmp_path / "cut.xml")


def test_sequoia_gets_spacys_words_and_whole_quotations():
    published = parse_tree(
        "(SENT (ADV Aujourd'_hui) (NP (DET l') (PONCT \") (PREF ex-) (NC roi)) (PONCT \") "
        "(VN (V a) (CLS -t-il) (ADV en_effet) (VPP fui)) (PP (P en) (NP (NC train))) (PONCT ?))"
    )
    parts = romance.finish_sequoia({"all": [[published]]})
    assert list(map(str, parts["train"][0])) == [
        "(TOP (SENT (ADV Aujourd'hui) (NP (DET l') (`` \") (NC ex-roi) ('' \")) "
        "(VN (V a) (CLS -t) (CLS -il) (AdP (P en) (ADV effet)) (VPP fui)) "
        "(PP (P en) (NP (NC train))) (. ?)))"
    ]


def test_the_manifests_have_the_reference_splits(shared):
    def listed(name):
        with (shared / f"treebanks/{name}/splits.tsv").open() as table:
            return {tuple(row.values()) for row in csv.DictReader(table, delimiter="\t")}

    shares = pinned_shares("ancora")
    assert {(name, each.split) for each in shares for name in each.files} == listed("ancora")
    manifest = json.loads(files("spacy_npc.corpora").joinpath("sequoia.json").read_bytes())
    lines = manifest["sequoia"]["lines"]
    ours = {(line, split) for split in lines for line in " ".join(lines[split]).split()}
    assert ours == {row for row in listed("sequoia") if row[1] != "train"}


def test_sequoia_has_no_joined_word_and_no_phrase_that_starts_with_a_comma(cli, shared, tmp_path):
    assert cli("prepare", "sequoia", "--source", shared / "treebanks", "-o", tmp_path).code == 0
    corpus = read_corpus(tmp_path)
    assert corpus.parts == dict(zip(SPLITS, [2_188, 439, 472]))
    assert (corpus.lang, corpus.head_rules) == ("fr", "fr")
    for tree in read_trees(tmp_path / "train.trees"):
        assert "_" not in "".join(tree.words) and "PONCT" not in tree.tags
        assert all(tree.tags[start] != "," for _, start, _ in tree.brackets)


@pytest.mark.parametrize(
    ("lang", "brackets", "head"),
    [
        ("es", "(NP (NUM dos) (NOUN libros) (PP (ADP de) (NP (NOUN cocina))))", "libros"),
        ("es", "(S (NP (PROPN Ana)) (VN (AUX ha) (VPP comido)) (NP (NOUN pan)))", "comido"),
        ("es", "(NP (DET el) (PP (ADP de) (ADVP (ADV ayer))))", "el"),
        ("fr", "(NP (DET le) (NC pain) (COORD (CC et) (NP (DET le) (NC vin))))", "pain"),
        ("fr", "(SENT (VN (CLS Il) (V a) (VPP dit)) (Ssub (CS que) (ADV oui)))", "dit"),
    ],
)
def test_heads(lang, brackets, head):
    tree = parse_tree(brackets)
    assert tree.words[find_heads(tree, load_head_rules(lang))[-1]] == head

from spacy_npc.queries.patterns.nodes import Nodes
from spacy_npc.queries.patterns.pattern_files import read_patterns
from spacy_npc.trees.reading import parse_tree


def test_any_pattern_of_one_name_may_match_and_a_node_counts_once(tmp_path):
    (tmp_path / "p.txt").write_text("C: S < VP\nC: FRAG || NP=a\nC: S=a < NP")
    nodes = Nodes(parse_tree("(FRAG (S (NP (PRP I)) (VP (VBD left))))"))
    found = read_patterns(tmp_path / "p.txt")["C"].matches(nodes)
    assert [node.label for node in found] == ["FRAG", "S", "NP"]

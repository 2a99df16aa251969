"""A remedy names a command's flags only while a command is running."""

import pytest

from spacy_npc.errors import NpcError
from spacy_npc.queries.patterns.tgrep import compile_pattern
from spacy_npc.trees.reading import read_trees


def test_only_a_command_is_told_to_give_a_flag(cli, tmp_path):
    file = tmp_path / "a.trees"
    file.write_bytes(b"(NP (NN a\0))")
    assert "--encoding" in cli("convert", file).err
    assert "--tregex" in cli("search", "VP <# VB", file).err
    for call in (lambda: read_trees(file), lambda: compile_pattern("VP <# VB")):
        with pytest.raises(NpcError) as error:
            call()
        assert " --" not in str(error.value)

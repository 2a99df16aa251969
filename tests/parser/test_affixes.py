from spacy_npc.parser.affixes import AffixNumbers, commonest_affixes


def test_affixes_are_counted_by_type():
    assert commonest_affixes(["mice", "mice", "mice", "owls", "cats"], 2) == ["$s", "^m"]


def test_a_word_has_a_prefix_and_a_suffix_of_each_length():
    numbers = AffixNumbers(["^o", "$s", "^owls", "^s", "$(", "$^"])
    assert numbers.of(["owls", "-LRB-", "^", "\u200b"]).tolist() == [
        [1, 2, 0, 0, 0, 0, 3, 0],
        [0, 5] * 4,
        [0, 6] * 4,
        [0, 0] * 4,
    ]

"""Splitting a coordination, such as "milk, eggs and bread", into its conjuncts."""

from collections.abc import Sequence

from spacy_npc.queries.roles import lexicon
from spacy_npc.queries.roles.nodes import (
    CLAUSES,
    CONJUNCTIONS,
    PAUSES,
    Node,
    without_edge_punctuation,
)

_DETERMINERS = frozenset({"DT", "PDT", "PRP$"})

Run = Sequence[Node]


def find_conjuncts(node: Node) -> list[Run]:
    """Return what a phrase coordinates, each as a run of neighbouring nodes."""
    family = _with_negations_freed(node.children)
    if family and family[0].label == "DT" and family[0].word in lexicon.CORRELATIVES:
        family = family[1:]
    runs = [words for run in _runs(family) if (words := without_edge_punctuation(run))]
    if len(runs) < 2:
        return []
    inner = [child for child in family if runs[0][0].start < child.start < runs[-1][0].start]
    joints = [child for child in inner if child.label in CONJUNCTIONS]
    if not joints:  # "I came, I saw". Noun phrases like that are in apposition.
        alike = all(not run[1:] and _is_main(run[0], node.label) for run in runs)
        return runs if alike and node.label in CLAUSES | {"VP"} else []
    split = sum(run[0].start < joints[-1].start for run in runs)
    # An aside may stand on either side of the conjunction: "bought it but, sadly, lost it".
    left = next(
        (run for run in reversed(runs[:split]) if not _is_aside(run, node)), runs[split - 1]
    )
    right = next((run for run in runs[split:] if not _is_aside(run, node)), runs[split])
    # What is set off after the last conjunct, as in "tea or coffee, please", is none.
    runs = [*(run for run in runs[:split] if run is left or not _is_aside(run, node)), right]
    if left[-1].word and right[_is_not(right[0]) and len(right) > 1].word:
        return _flat_conjuncts(runs)
    category = left[-1].label
    if any(child.label == category for child in right):
        places = [at for at, child in enumerate(family) if child.label == category]
        main = [at for at in places if _is_main(family[at], category)]
        return [
            family[at - (at > 0 and _is_not(family[at - 1])) : at + 1]
            for at in (main if len(main) > 1 else places)
        ]
    return runs


def _with_negations_freed(family: Run) -> list[Node]:
    """Open a CONJP such as "but not", so that its "not" can join the conjunct that it denies."""
    freed: list[Node] = []
    for child in family:
        words = child.children
        opens = child.label == "CONJP" and words[0].label == "CC" and _is_not(words[-1])
        freed += words if opens else [child]
    return freed


def _is_not(node: Node) -> bool:
    return (node.children[0] if len(node.children) == 1 else node).word == "not"


def _runs(family: Run) -> list[list[Node]]:
    """Cut a phrase's children at each pause and conjunction."""
    runs: list[list[Node]] = [[]]
    for child in family:
        separates = child.label in PAUSES or child.label in CONJUNCTIONS
        if not separates:
            runs[-1].append(child)
        if separates or _ends_in_quoted_pause(child):
            runs.append([])
    return runs


def _ends_in_quoted_pause(node: Node) -> bool:
    """Tell whether a phrase holds the comma that follows it, as `a "quick fix,"` does."""
    while node.children[-1:] and node.children[-1].children:
        node = node.children[-1]
    last = [child.label for child in node.children[-2:]]
    return last[1:] == ["''"] and last[0] in PAUSES


def _is_main(node: Node, category: str) -> bool:
    return node.label == category and not node.is_adverbial


def _is_aside(run: Run, coordination: Node) -> bool:
    """Tell whether a run is a remark such as "sadly" or "of course" between the conjuncts."""
    if coordination.label in ("ADVP", "PP", "UCP", "INTJ"):
        return False
    return all(each.label in ("ADVP", "RB", "PP", "PRN", "INTJ", "UH") for each in run)


def _flat_conjuncts(runs: Sequence[Run]) -> list[Run]:
    """Trim runs of words, leaving out what the first and the last share with the others."""
    first, *middle, last = runs
    if len(first) > 1 and not any(run[0].label in _DETERMINERS for run in runs[1:]):
        first = [*(child for child in first[:-1] if child.label not in _DETERMINERS), first[-1]]
    before = (middle or [first])[-1]
    if _are_modifiers(before, last):
        last = last[: _first_word_length(last)]
    elif all(child.word for child in first):
        while len(last) > 1 and not last[-1].word:
            last = last[:-1]
    return [first, *middle, last]


def _first_word_length(run: Run) -> int:
    """Count the nodes of the first word, which is several if it has "not" or hyphens."""
    length = 1 + (len(run) > 1 and _is_not(run[0]))
    while length + 1 < len(run) and (run[length].label == "HYPH" or run[length].word == "-"):
        length += 2
    return length


def _are_modifiers(before: Run, last: Run) -> bool:
    """Tell whether the last run ends in words that all the conjuncts share."""
    left, right = before[-1], last[_is_not(last[0]) and len(last) > 1]
    if left.word.endswith("-") or left.label == "AFX":  # "pre- and post-war years"
        return True
    if left.label[:2] == "NN":
        return share_their_noun([each.label for each in before], [each.label for each in last])
    return left.label[:2] == right.label[:2]  # "red and green apples", "buy or sell it"


def share_their_noun(before: Sequence[str], last: Sequence[str]) -> bool:
    """Tell "car and truck engines" from "cats and guide dogs", by the two conjuncts' tags."""
    if "POS" in last[:-1]:  # "Ann and Bo's house"
        return True
    is_compound = len(before) > 1 and before[-2] == before[-1]
    is_modifier = before[-1] in ("NN", "NNP") and before[-1] == last[0] and not is_compound
    return is_modifier and len(last) > 1 and last[-1] in ("NN", "NNS")

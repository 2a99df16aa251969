"""Members against each other, where there are no gold trees, as data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import permutations
from operator import and_, or_
from typing import Any

from spacy_npc.combiner.members.strengths import (
    Column,
    Comparison,
    Reference,
    credited,
    estimate_strengths,
    weights_of,
)
from spacy_npc.scoring.comparison import LISTED_SENTENCES, Report
from spacy_npc.trees.writing import format_tree

_VERSION = 1


def compare_members(members: Mapping[str, Column], references: Sequence[Reference]) -> Report:
    """Their ranking, their agreement, and the labels and sentences on which they differ most."""
    names, columns = list(members), list(members.values())
    strengths = estimate_strengths(columns, references)
    comparison = Comparison(columns, sample=len(columns[0]))
    proposed: Counter[str] = Counter()
    contested: Counter[str] = Counter()
    disputes: Counter[int] = Counter()
    for index, row in enumerate(zip(*comparison.brackets)):
        if parses := [each for each in row if each is not None]:
            union = reduce(or_, parses)
            differing = union - reduce(and_, parses)
            proposed.update(label for label, _, _ in union.elements())
            contested.update(label for label, _, _ in differing.elements())
            disputes[index] = differing.total()
    agreement: dict[str, dict[str, float]] = {name: {} for name in names}
    for first, second in permutations(range(len(names)), 2):
        agreement[names[first]][names[second]] = 100 * comparison.agreement(first, second)
    weights = weights_of(credited(strengths, references))
    ranking: list[dict[str, Any]] = [
        {
            "member": name,
            "estimated_f1": strength and 100 * strength,
            "weight": weight,
            "failed": sum(each is None for each in members[name]),
        }
        for name, strength, weight in zip(names, strengths, weights)
    ]
    return {
        "version": _VERSION,
        "sentences": len(columns[0]),
        "unanimous_sentences": sum(not count for count in disputes.values()),
        "judged_by_bundled_parsers": bool(references),
        "ranking": sorted(ranking, key=lambda each: -(each["estimated_f1"] or 0)),
        "agreement": agreement,
        "by_label": [
            {"label": label, "proposed": proposed[label], "contested": count}
            for label, count in contested.most_common()
        ],
        "most_contested": [
            {
                "sentence": index + 1,
                "contested": count,
                "text": " ".join(next(each.words for c in columns if (each := c[index]))),
                "trees": {n: format_tree(a.best) for n in names if (a := members[n][index])},
            }
            for index, count in disputes.most_common(LISTED_SENTENCES)
            if count
        ],
    }

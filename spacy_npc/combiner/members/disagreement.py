"""The figures of `report` without gold trees: how the members rank, and where they differ."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy_npc.combiner.cores import comparable_phrases
from spacy_npc.combiner.members.member import Member, Row
from spacy_npc.combiner.members.strengths import agreements
from spacy_npc.scoring.comparison import LISTED_SENTENCES, Report
from spacy_npc.trees.tree import format_tree

_VERSION = 1


def compare_members(
    members: Sequence[Member], weights: Sequence[float], rows: Sequence[Row]
) -> Report:
    """Compare the members of the rows. `members` may end with a bundled one that judged them."""
    names = [each.name for each in members if not each.is_bundled]
    proposed: Counter[str] = Counter()
    contested: Counter[str] = Counter()
    disputes: Counter[int] = Counter()
    for index, row in enumerate(rows):
        if any(row):
            phrases = comparable_phrases([each.best for each in row if each])
            union = set.union(*phrases)
            differing = union - set.intersection(*phrases)
            proposed.update(sorted(bracket[0] for bracket, _ in union))
            contested.update(sorted(bracket[0] for bracket, _ in differing))
            disputes[index] = len(differing)
    ranking: list[dict[str, Any]] = [
        {
            "member": member.name,
            "estimated_f1": member.strength and 100 * member.strength,
            "weight": weight,
            "failed": column.count(None),
        }
        for member, weight, column in zip(members, weights, zip(*rows))
    ]
    return {
        "version": _VERSION,
        "sentences": len(rows),
        "unanimous_sentences": sum(not count for count in disputes.values()),
        "judged_by_bundled_parsers": members[-1].is_bundled,
        "ranking": sorted(ranking, key=lambda each: -(each["estimated_f1"] or 0)),
        "agreement": {
            name: {other: 100 * f1 for other, f1 in zip(names, scores) if other != name}
            for name, scores in zip(names, agreements(rows, len(names)).tolist())
        },
        "by_label": [
            {"label": label, "proposed": proposed[label], "contested": count}
            for label, count in contested.most_common()
        ],
        "most_contested": [
            {
                "sentence": index + 1,
                "contested": count,
                "text": " ".join(next(each.words for each in rows[index] if each)),
                "trees": {name: format_tree(a.best) for name, a in zip(names, rows[index]) if a},
            }
            for index, count in disputes.most_common(LISTED_SENTENCES)
            if count
        ],
    }

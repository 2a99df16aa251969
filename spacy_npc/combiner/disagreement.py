"""The figures of `report` without gold trees: how far the members agree, and where they differ."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from spacy_npc.combiner.cores import Cores
from spacy_npc.combiner.members import Row
from spacy_npc.scoring.comparison import LISTED_SENTENCES, Report
from spacy_npc.trees.tree import format_tree

_VERSION = 2


def compare_members(names: Sequence[str], rows: Sequence[Row]) -> Report:
    """Compare the members of the rows. A pair is compared on the sentences that both parsed."""
    shared: Counter[tuple[str, str]] = Counter()
    total: Counter[tuple[str, str]] = Counter()
    proposed: Counter[str] = Counter()
    contested: Counter[str] = Counter()
    disputes: Counter[int] = Counter()
    for index, row in enumerate(rows):
        if trees := {name: each.best for name, each in zip(names, row) if each}:
            cores = Cores(list(trees.values()))
            phrases = {name: set(cores.proposals(tree.brackets)) for name, tree in trees.items()}
            for first, second in permutations(phrases, 2):
                shared[first, second] += len(phrases[first] & phrases[second])
                total[first, second] += len(phrases[first]) + len(phrases[second])
            union = set.union(*phrases.values())
            differing = union - set.intersection(*phrases.values())
            proposed.update(sorted(bracket[0] for bracket, _ in union))
            contested.update(sorted(bracket[0] for bracket, _ in differing))
            disputes[index] = len(differing)
    return {
        "version": _VERSION,
        "sentences": len(rows),
        "unanimous_sentences": sum(not count for count in disputes.values()),
        "failed": {name: column.count(None) for name, column in zip(names, zip(*rows))},
        "agreement": {
            a: {b: 200 * shared[a, b] / (total[a, b] or 1) for b in names if b != a} for a in names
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

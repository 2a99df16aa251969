"""Measure the bundled combiner. See docs/results.md.

    python benchmarks/combiner.py pipelines CANDIDATES
    python benchmarks/combiner.py files CANDIDATES

CANDIDATES is a folder from `spacy-npc candidates`. `pipelines` combines each member that has an
n-best list on its own. `files` combines every pair and triple as `spacy-npc combine` would their
plain tree files, with no weights given.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import typer

from spacy_npc.cli.options import Judge
from spacy_npc.combiner.members.strengths import Column, outclass
from spacy_npc.combiner.members.tiebreaking import Tiebreaking
from spacy_npc.io.bundled import PARSERS
from spacy_npc.pipeline.candidate_corpus import read_candidates
from spacy_npc.pipeline.components.references import bundled_references
from spacy_npc.pipeline.loading import load_combiner
from spacy_npc.scoring.brackets import Counts, score_trees, scored_brackets
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import UNKNOWN_TAG, Tree

BINS = 10
CLOSE = 2.0
FEWEST_UNARIES = 5

Trees = Sequence[Tree | None]
Model = Annotated[str | None, typer.Option(help="A pipeline to measure. Default: the bundled.")]
app = typer.Typer(
    help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def read_columns(folder: Path) -> tuple[list[Tree], dict[str, Column]]:
    rows = list(read_candidates(folder))
    return [row.gold for row in rows], {
        n: [row.members[n] for row in rows] for n in rows[0].members
    }


def best_trees(column: Column) -> Trees:
    return [each and each.best for each in column]


def as_in_a_file(column: Column, *, hide_tags: bool) -> Column:
    return [
        tree
        and Analysis.from_tree(
            Tree(tree.words, (UNKNOWN_TAG,) * len(tree) if hide_tags else tree.tags, tree.brackets)
        )
        for tree in best_trees(column)
    ]


def score(golds: Sequence[Tree], trees: Trees) -> Counts:
    return score_trees(golds, (tree or Tree.flat(()) for tree in trees))


def shown(counts: Counts) -> str:
    return f"{counts.f1:.2f}, {counts.exact_match:.2f}"


def calibration_error(golds: Sequence[Tree], trees: Trees) -> float:
    """Over the brackets that are scored, in equal bins of confidence."""
    judged = []
    for gold, tree in zip(golds, trees):
        unmatched = scored_brackets(gold, gold.tags)
        for confidence, bracket in sorted(zip(tree.confidences, tree.brackets), reverse=True):
            for scored in scored_brackets(replace(tree, brackets=(bracket,)), gold.tags):
                judged.append((confidence, unmatched[scored] > 0))
                unmatched[scored] -= 1
    confidences, right = np.array(judged).T
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, confidences - right)).sum() / len(judged)


def unaries(trees: Trees) -> Counter[tuple[str, str]]:
    return Counter(
        (label, children[0].label)
        for tree in filter(None, trees)
        for (label, _, _), children in zip(tree.brackets, tree.children())
        if len(children) == 1
    )


def odd_unaries(trees: Trees, others: Sequence[Trees]) -> str:
    """Parents and only children that are over three times as common as in any of the others."""
    usual = [unaries(each) for each in others]
    odd = [
        f"{parent} over {child}: {count}"
        for (parent, child), count in unaries(trees).items()
        if count >= FEWEST_UNARIES and count > 3 * max(own[parent, child] for own in usual)
    ]
    return "; ".join(odd) or "none"


def unproposed(golds: Sequence[Tree], trees: Trees, columns: Sequence[Column]) -> str:
    """How many phrases are in none of the members' trees, and how many of those are right."""
    count = right = 0
    for gold, tree, *row in zip(golds, trees, *columns):
        new = scored_brackets(tree or Tree.flat(()), gold.tags)
        for each in filter(None, row):
            for rank in range(len(each.candidates)):
                new -= scored_brackets(each.tree(rank), gold.tags)
        count += new.total()
        right += (new & scored_brackets(gold, gold.tags)).total()
    return f"{right} of {count}"


@app.command()
def pipelines(candidates: Path, model: Model = None) -> None:
    """F1 and exact match of each parser, alone and under the combiner."""
    combiner, (golds, columns) = load_combiner(model), read_columns(candidates)
    print("| Parser | Alone | Combined | Calibration error | New phrases right | Odd unaries |")
    print("|---" * 6 + "|")
    for name, column in columns.items():
        if any(each and len(each.candidates) > 1 for each in column):
            own, trees = best_trees(column), combiner.combine_rows([[each] for each in column])
            print(
                f"| {name} | {shown(score(golds, own))} | {shown(score(golds, trees))} "
                f"| {calibration_error(golds, trees):.3f} | {unproposed(golds, trees, [column])} "
                f"| {odd_unaries(trees, [golds, own])} |"
            )


@app.command()
def files(
    candidates: Path, model: Model = None, judge: Judge = None, hide_tags: bool = False
) -> None:
    """Each pair's and triple's gain in F1 and exact match over its best member."""
    combiner, (golds, columns) = load_combiner(model), read_columns(candidates)
    columns = {name: as_in_a_file(each, hide_tags=hide_tags) for name, each in columns.items()}
    alone = {name: score(golds, best_trees(column)) for name, column in columns.items()}
    # Parsing takes the time, so it is done once, and each set of members gets those it would call.
    parsed = bundled_references(list(columns.values()), "en", judge or PARSERS[-1])
    print("; ".join(f"{name}: {shown(counts)}" for name, counts in alone.items()))
    print("| Members | Estimated F1 | Combined | Gain | New phrases right | Odd unaries |")
    print("|---" * 6 + "|")
    gains, close = [], []
    for names in (names for size in (2, 3) for names in combinations(columns, size)):
        members = [columns[name] for name in names]
        calls_all = judge or outclass(members, parsed[:-1])
        tiebreaking = Tiebreaking(members, parsed if calls_all else parsed[:-1])
        trees = combiner.combine(tiebreaking.ensembles(None, 0.5))
        counts, levels = score(golds, trees), sorted(alone[name].f1 for name in names)
        best_exact = max(alone[name].exact_match for name in names)
        gains.append((counts.f1 - levels[-1], counts.exact_match - best_exact))
        if levels[-1] - levels[-2] <= CLOSE:
            close.append(gains[-1])
        estimates = ", ".join(f"{100 * each:.1f}" for each in tiebreaking.strengths)
        print(
            f"| {' + '.join(names)} | {estimates} | {shown(counts)} "
            f"| {gains[-1][0]:+.2f}, {gains[-1][1]:+.2f} | {unproposed(golds, trees, members)} "
            f"| {odd_unaries(trees, [golds, *map(best_trees, members)])} |",
            flush=True,
        )
    print("Least gains of {}: {:+.2f}, {:+.2f}".format(len(gains), *map(min, zip(*gains))))
    if close:
        print("Mean of the {} close: {:+.2f}, {:+.2f}".format(len(close), *map(fmean, zip(*close))))


if __name__ == "__main__":
    app()

"""Measure what fine-tuning achieved, as data for the pipeline's meta and as text for the user."""

from collections.abc import Collection, Sequence
from typing import Any

from spacy_npc.render.pages import Table
from spacy_npc.scoring.brackets import compare, score_trees
from spacy_npc.scoring.comparison import PairedBootstrap
from spacy_npc.training.fine_tuning.general import labels_of
from spacy_npc.trees.tree import Tree

_MOST_NAMES = 12


def scores(golds: Sequence[Tree], trees: Sequence[Tree]) -> dict[str, float]:
    counts = score_trees(golds, trees)
    return {"f1": counts.f1, "exact": counts.exact_match, "tags": counts.tag_accuracy}


def gain_interval(
    golds: Sequence[Tree], before: Sequence[Tree], after: Sequence[Tree]
) -> tuple[float, float] | None:
    """Give the 95% interval of the gain in F1, or None if there are too few trees."""
    systems = [list(map(compare, golds, trees)) for trees in (after, before)]
    return PairedBootstrap(systems).difference(0, 1).interval


def label_f1(golds: Sequence[Tree], trees: Sequence[Tree], label: str) -> float | None:
    """Give the F1 of one label's phrases, or None if the gold trees have none."""
    if label not in labels_of(golds):
        return None
    return score_trees(only(golds, {label}), only(trees, {label})).f1


def only(trees: Sequence[Tree], labels: Collection[str]) -> list[Tree]:
    """Splice out every phrase that has none of these labels."""
    return [tree.relabelled(lambda label: label if label in labels else None) for tree in trees]


def summary(outcome: dict[str, Any]) -> str:
    """Write the report that `fine-tune` prints."""
    before, after = outcome["before"], outcome["after"]
    rows = [
        [name, *(f"{each[key]:.1f}" for key in ("f1", "exact", "tags"))]
        for name, each in (("Before", before), ("After", after))
    ]
    title = f"Trained on {outcome['train']:,} of your trees, and scored on {outcome['dev']:,} more"
    lines = [Table(title, ["", "F1", "Exact", "Tags"], rows).text(), _verdict(outcome)]
    if labels := outcome["new_labels"]:
        scored = [name if f1 is None else f"{name} (F1 {f1:.0f})" for name, f1 in labels.items()]
        lines.append(f"New labels: {_listed(scored)}.")
    if tags := outcome["new_tags"]:
        lines.append(f"New tags: {_listed(tags)}.")
    if renamed := outcome["renamed"]:
        changes = [f"{old} to {new or 'no phrase'}" for old, new in renamed]
        lines.append(f"Absent from your trees, so changed in general English: {_listed(changes)}.")
    if general := outcome["general"]:
        lines.append(
            f"General English has moved by {100 - general['f1']:.1f}: its trees match the starting "
            f"model's at F1 {general['f1']:.1f}, and {general['exact']:.0f}% are the same."
        )
    lines.append(f"Trees left out: {describe(outcome['left_out']) or 'none'}.")
    return "\n".join(lines)


def _verdict(outcome: dict[str, Any]) -> str:
    gain, interval = outcome["after"]["f1"] - outcome["before"]["f1"], outcome["interval"]
    if round(gain, 1) <= 0:
        return (
            "Nothing was gained in F1. Keep to the starting model, or correct more trees and check "
            "that they follow one scheme."
        )
    if interval is None:
        return f"F1 rose by {gain:.1f}, but so few trees cannot tell that from chance."
    doubt = ", which may be chance" if interval[0] <= 0 else ""
    return f"F1 rose by {gain:.1f} (95% interval {interval[0]:.1f} to {interval[1]:.1f}){doubt}."


def describe(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more

"""Label maps, which bring members that follow different schemes into one."""

from collections.abc import Mapping
from dataclasses import replace

from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.tree import Bracket, numbered


def without_functions(analysis: Analysis) -> Analysis:
    """Cut the function tags, such as the SBJ of `NP-SBJ`, from an analysis's labels and tags."""
    bare = {label: strip_function_tags(label) for label, _, _ in analysis.brackets}
    trees = (c._replace(tags=tuple(map(strip_function_tags, c.tags))) for c in analysis.nbest)
    changed = {label: new for label, new in bare.items() if new != label}
    return map_labels(replace(analysis, nbest=tuple(trees)), changed)


def map_labels(analysis: Analysis, mapping: Mapping[str, str | None]) -> Analysis:
    """Rename phrases, or splice out those that map to None.

    Brackets that become alike pool their probability, unless one tree holds both: then they are
    a repeated label.
    """
    if not any(label in mapping for label, _, _ in analysis.brackets):
        return analysis
    renamed: dict[int, Bracket] = {
        node: (new, start, end)
        for node, (label, start, end) in enumerate(analysis.brackets)
        if (new := mapping.get(label, label)) is not None
    }
    places: dict[tuple[Bracket, int], int] = {}
    repeats = [repeat for _, repeat in numbered(analysis.brackets)]
    nbest = []
    for probability, tags, nodes in analysis.nbest:
        kept = [node for node in nodes if node in renamed]
        keys = numbered(renamed[node] for node in kept)
        for node, (_, repeat) in zip(kept, keys):
            repeats[node] = max(repeats[node], repeat)
        new_nodes = tuple(places.setdefault(key, len(places)) for key in keys)
        nbest.append(RankedTree(probability, tags, new_nodes))
    pooled = dict.fromkeys(places, 0.0)
    for node, bracket in renamed.items():
        key = bracket, repeats[node]
        probability = 1.0 if analysis.probabilities is None else analysis.probabilities[node]
        pooled[key] = min(1.0, pooled.get(key, 0.0) + probability)
    best = analysis.nbest[0].nodes
    return Analysis(
        analysis.words,
        tuple(bracket for bracket, _ in pooled),
        None if analysis.probabilities is None else tuple(pooled.values()),
        tuple(nbest),
        analysis.heads and tuple(h for h, node in zip(analysis.heads, best) if node in renamed),
    )

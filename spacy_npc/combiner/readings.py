"""The n-best list of a combined tree: the other readings that the members gave."""

from spacy_npc.combiner.members import Ensemble
from spacy_npc.trees.analysis import Analysis, RankedTree
from spacy_npc.trees.tree import Bracket, Tree, numbered


def with_readings(tree: Tree, ensemble: Ensemble) -> Analysis:
    """List the combined tree first, and then the members' other trees.

    A tree's probability is the members' weighted mean. The combined tree, which no member need
    have given whole, counts as no less likely than any other. A phrase that it lacks has the
    members' mean probability for its confidence.
    """
    lone = ensemble.analyses[0]
    best = lone.nbest[0].nodes
    if (  # the usual case, in which the member's own list does as it is
        len(ensemble.analyses) == 1
        and lone.probabilities
        and (tree.tags, tree.brackets)
        == (lone.nbest[0].tags, tuple(lone.brackets[n] for n in best))
    ):
        updated = list(lone.probabilities)
        for node, confidence in zip(best, tree.confidences or ()):
            updated[node] = confidence
        return Analysis(
            tree.words, lone.brackets, tuple(updated), lone.nbest, tree.heads, tree.functions
        )

    size, total = len(tree.brackets), sum(ensemble.weights)
    places: dict[tuple[Bracket, int], int] = dict(zip(numbered(tree.brackets), range(size)))
    means = [0.0] * size
    readings = {tuple(range(size)): (0.0, tree.tags)}
    for analysis, weight in zip(ensemble.analyses, ensemble.weights):
        moved = [places.setdefault(key, len(places)) for key in numbered(analysis.brackets)]
        means += [0.0] * (len(places) - len(means))
        for place, probability in zip(moved, analysis.probabilities or [1.0] * len(moved)):
            means[place] += probability * weight / total
        for probability, tags, own in analysis.nbest if weight else ():
            nodes = tuple([moved[node] for node in own])
            earlier, tags = readings.get(nodes, (0.0, tags))
            readings[nodes] = earlier + probability * weight / total, tags
    first, *others = (RankedTree(p, tags, nodes) for nodes, (p, tags) in readings.items())
    others.sort(key=lambda each: -each.probability)
    ranked = [first._replace(probability=max(p for p, _ in readings.values())), *others]
    mass = sum(each.probability for each in ranked)
    return Analysis(
        tree.words,
        tuple([bracket for bracket, _ in places]),
        (*(tree.confidences or means[:size]), *(min(mean, 1.0) for mean in means[size:])),
        tuple([RankedTree(p / mass, tags, nodes) for p, tags, nodes in ranked]),
        tree.heads,
        tree.functions,
    )

"""Hypothesis strategies for trees."""

from hypothesis import strategies as st

from spacy_npc.trees.tree import Tree

LABELS = ["S", "NP", "VP", "PP"]
TAGS = ["DT", "NN", "VB", ","]


@st.composite
def trees(draw, words=None, max_words=8):
    """Any well-formed tree, with unary chains, repeated labels and several children of the root."""
    if words is None:
        words = [f"w{index}" for index in range(draw(st.integers(1, max_words)))]
    brackets = []
    pending = [(0, len(words))]
    while pending:
        start, end = pending.pop()
        brackets += [
            (label, start, end) for label in draw(st.lists(st.sampled_from(LABELS), max_size=2))
        ]
        if end - start > 1:
            split = draw(st.integers(start + 1, end - 1))
            pending += [(split, end), (start, split)]
    tags = [draw(st.sampled_from(TAGS)) for _ in words]
    return Tree(tuple(words), tuple(tags), tuple(brackets))

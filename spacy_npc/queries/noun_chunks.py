"""Find base noun phrases: each noun with what comes before it, but no phrase that follows it."""

import unicodedata
from collections.abc import Iterator
from itertools import cycle, groupby, pairwise

from spacy_npc.queries.roles.conjuncts import share_their_noun
from spacy_npc.trees.coarse import labels_in, tags_meaning
from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import Child, Tree

_NOUN_PHRASES = ("NP", "WHNP")
# How nouns' tags and labels begin. M is a Chinese measure word.
_NOUNS = (*tags_meaning("NOUN", "PROPN") - {"M"}, "NML", "NX")
_FOLLOWING_NOUN, _LONE_NOUNS = labels_in("@after-noun"), labels_in("@lone-noun")
_TAKING_NOUNS = {"S", "SINV", "SQ", "SBAR", "SBARQ", "CP", "RPN", "VP", "PP", "UCP", "FRAG"}
_CONJUNCTIONS = tags_meaning("CCONJ")
_SEPARATORS = {*_CONJUNCTIONS, "CONJP", ",", ":", "PU", "PUN"}
_OPENERS, _CLOSERS = {"``", "-LRB-"}, {"''", "-RRB-"}
_PAIRED = {*_OPENERS, *_CLOSERS, '"'}
_PUNCTUATION = {*_PAIRED, ",", ":", ".", "HYPH", "NFP", "PU", "PUN"}
_SIDES = {"Ps": "-LRB-", "Pe": "-RRB-", "Pi": "``", "Pf": "''"}  # by Unicode category


def noun_chunks(tree: Tree) -> list[tuple[int, int]]:
    """Give the start and end of each base noun phrase, in order. They do not overlap."""
    tree = tree.relabelled(strip_function_tags)
    chunks: list[tuple[int, int]] = []
    is_taken = [False] * len(tree)
    earlier_starts: dict[int, int] = {}
    tags = tuple(_sided_tags(tree))
    *families, top = tree.children()
    chunks += _lone_nouns(top)
    for (label, start, _), family in zip(tree.brackets, families):  # from the top down
        if is_taken[start]:
            continue
        if label in _TAKING_NOUNS:
            chunks += _lone_nouns(family)
        if label not in _NOUN_PHRASES:
            continue
        for first, end, is_prefix in _stretches(tree, family):
            is_taken[first:end] = [True] * (end - first)
            if is_prefix:
                earlier_starts[end] = earlier_starts.get(first, first)
            else:
                chunks += _trimmed(tags, earlier_starts.get(first, first), end)
    return sorted(chunks)


def _sided_tags(tree: Tree) -> Iterator[str]:
    """Give quotes and brackets their Penn Treebank tags, where one tag serves all punctuation."""
    straight = cycle(["``", "''"])
    for word, tag in zip(tree.words, tree.tags):
        if tag in ("PU", "PUN"):
            mark = word if len(word) == 1 else plain_spelling(word)[:1] or "."
            tag = next(straight) if mark == '"' else _SIDES.get(unicodedata.category(mark), tag)
        yield tag


def _lone_nouns(family: list[Child]) -> list[tuple[int, int]]:
    return [(c.start, c.end) for c in family if c.bracket is None and c.label in _LONE_NOUNS]


def _list_joints(tree: Tree, family: list[Child]) -> set[Child]:
    """Find the commas and conjunctions between the nouns of a flat list, as in "tea, jam and ham".

    There are none in "red and green apples", "car and truck engines" or "Marks & Spencer".
    """
    joints = {
        child
        for before, child in pairwise(family)
        if child.label in _SEPARATORS
        and tree.words[child.start] not in ("&", "/", "-")
        and (before.label.startswith((*_NOUNS, "PR")) or before.label in _SEPARATORS)
        and before.label != "PRP$"
    }
    last = [at for at, c in enumerate(family) if c in joints and c.label in _CONJUNCTIONS][-1:]
    last = last or [at for at, c in enumerate(family) if tree.words[c.start] == "、"][-1:]
    if not last:
        return set()
    left = [each.label for each in family[: last[0]] if each.label not in _SEPARATORS]
    right = [each.label for each in family[last[0] + 1 :]]
    has_nouns = bool(left and right) and left[-1].startswith((*_NOUNS, "PR"))
    return joints if has_nouns and not share_their_noun(left, right) else set()


def _stretches(tree: Tree, family: list[Child]) -> Iterator[tuple[int, int, bool]]:
    """Yield each chunk of a noun phrase's own words, and each prefix to an inner NP's chunk."""
    inner = {c for c in family if c.label in _NOUN_PHRASES and _follows_noun(tree, c)}
    # A phrase that has inner NPs may list bare nouns among them.
    joints = {c for c in family if c.label in _SEPARATORS} if inner else _list_joints(tree, family)
    for is_joint, group in groupby(family, key=joints.__contains__):
        if is_joint:
            continue
        run = list(group)
        nouns = [at for at, child in enumerate(run) if child.label.startswith(_NOUNS)]
        end = nouns[-1] + 1 if nouns else 0
        while end < len(run) and not _follows_noun(tree, run[end]):
            end += 1
        if end and (nouns or not inner):  # "those" and "the rich" have no noun
            yield run[0].start, run[end - 1].end, False
        elif 0 < end < len(run) and run[end] in inner:  # the "all" of "all the men"
            yield run[0].start, run[end].start, True


def _follows_noun(tree: Tree, child: Child) -> bool:
    """Tell whether a child after the last noun is a modifier that stays out of the chunk."""
    is_phrase = child.bracket is not None and tree.tags[child.end - 1] != "POS"
    return child.label in (",", ":") or (is_phrase and child.label in _FOLLOWING_NOUN)


def _trimmed(tags: tuple[str, ...], first: int, last: int) -> list[tuple[int, int]]:
    """Drop punctuation from a chunk's edges, but not a quote or bracket whose pair stays."""
    words = [at for at in range(first, last) if tags[at] not in _PUNCTUATION]
    if not words:
        return []
    start, end = words[0], words[-1] + 1
    paired = [tag for tag in tags[start:end] if tag in _PAIRED]
    if start > first and paired and paired[0] in _CLOSERS and tags[start - 1] in _OPENERS:
        start -= 1
    if paired and paired[-1] in _OPENERS:  # its closing mark may follow a comma or a stop
        after = next((at for at in range(end, len(tags)) if tags[at] not in (",", ":", ".")), None)
        if after is not None and tags[after] in _CLOSERS:
            end = after + 1
    return [(start, end)]

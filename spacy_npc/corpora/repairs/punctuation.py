"""Repairs that put punctuation, and above all pairs of brackets and quotes, in the right phrase."""

import re
from bisect import bisect_left
from dataclasses import replace

from spacy_npc.corpora.repairs.draft import Draft, Phrase
from spacy_npc.trees.paired_marks import MARKS, paired_marks
from spacy_npc.trees.tree import Tree

_PENN_TAGS = dict.fromkeys("(（[", "-LRB-") | dict.fromkeys(")）]", "-RRB-")


def punctuation_places(draft: Draft) -> None:
    """Marks stand outside the phrases that they border, and a pair lies in one phrase.

    A pair of brackets, with what it encloses, is a PRN.
    """
    pairs, root = paired_marks(draft.tags), draft.root()
    words = _positions_of_words(draft)

    def rank(position: int) -> int:
        return bisect_left(words, position)

    # Phrases are compared by the words that they hold, and begin as just those.
    held = {each.bracket: (rank(each.start), rank(each.end)) for each in draft.phrases}
    spans = {at: (words[i], words[j - 1] + 1) for at, (i, j) in held.items() if i < j}
    if root:
        spans.pop(root.bracket, None)
    for opening, closing in pairs:
        first, last = inside = rank(opening + 1), rank(closing)
        is_aside = draft.tags[opening] == "-LRB-" and not (root and inside == (0, len(words)))
        is_aside &= not any(_covers(each, opening) for each in draft.labelled("LST"))
        for at, (start, end) in list(spans.items()):
            i, j = held[at]
            if i <= first < last <= j and (i, j) != inside:
                spans[at] = min(start, opening), max(end, closing + 1)
            elif is_aside and (i < first < j < last or first < i < last < j):
                del spans[at]  # it takes words from only one side of a bracket
            elif is_aside and (i, j) == inside and draft.phrases[at].label == "PRN":
                del spans[at]
        if is_aside:
            draft.add("PRN", opening, closing + 1)
    for phrase in draft.phrases:
        if phrase.bracket in spans:
            draft.move(phrase.bracket, *spans[phrase.bracket])
        elif phrase is not root:
            draft.remove(phrase.bracket)


def _covers(phrase: Phrase, position: int) -> bool:
    return phrase.start <= position < phrase.end


def _positions_of_words(draft: Draft) -> list[int]:
    """Count as words the marks that belong to a phrase: those of `(a)` and of `, he said ,`."""
    positions = {at for at, tag in enumerate(draft.tags) if tag not in MARKS}
    for phrase in draft.labelled("PRN"):
        edges = phrase.start, phrase.end - 1
        if all(draft.tags[at] in ",:" for at in edges):
            positions.update(edges)
    for phrase in draft.labelled("LST"):
        positions.update(range(phrase.start, phrase.end))
    return sorted(positions)


def quoted_nouns(draft: Draft) -> None:
    """In `a "loss for all"`, the quoted words are one noun phrase, so that none has half."""
    closers = {i: j for i, j in paired_marks(draft.tags) if draft.tags[i] == "``"}
    for phrase in draft.labelled("NP") if closers else ():
        head, *rest = phrase.children
        if head.label != "NP" or head.bracket is None:
            continue
        for child in draft.phrases[head.bracket].children[1:-1]:
            closing = closers.get(child.start) if child.bracket is None else None
            if closing and any(each.end > closing and each.start == closing for each in rest[1:]):
                draft.move(head.bracket, child.end, head.end)
                draft.add("NP", child.end, closing)
                if closing + 1 < phrase.end:
                    draft.add("NP", phrase.start, closing + 1)
                return


def nouns_in_brackets(draft: Draft) -> None:
    """The bare nouns or numbers of `(1984)` and `[Drake]` are a noun phrase."""
    for phrase in draft.labelled("PRN"):
        is_bare = all(child.bracket is None for child in phrase.children)
        if is_bare and re.fullmatch(
            r"-LRB- ((DT|JJ|NN\w*|CD|HYPH) )*(NN\w*|CD) -RRB-", phrase.shape
        ):
            draft.add("NP", phrase.start + 1, phrase.end - 1)


def asides_after_nouns(draft: Draft) -> None:
    """`Smith (1984)` is a noun phrase and a PRN under one NP."""
    for phrase in draft.labelled("NP", "S"):
        for at, aside in enumerate(phrase.children[1:], 1):
            if aside.label != "PRN" or draft.tags[aside.start] != "-LRB-":
                continue
            before, after = phrase.children[at - 1], phrase.children[at + 1 :]
            labels = [phrase.label, before.label, *(each.label for each in after[:1])]
            is_subject = labels == ["S", "NP", "VP"]
            if phrase.label == "NP" and not after and before.bracket is None:
                if before.label.startswith(("NN", "CD")):
                    draft.add("NP", phrase.start, aside.start)
            elif is_subject and before.bracket is not None:
                draft.move(before.bracket, before.start, aside.end)
                draft.add("NP", before.start, before.end)


def repair_chinese(tree: Tree) -> Tree:
    """Mend MCTB's Chinese trees, which take many a bracket for a broken word.

    Every bracket is tagged as punctuation and taken out of any SKIP, and each pair makes a PRN.
    """
    draft = Draft(tree)
    marks = {at: _PENN_TAGS[word] for at, word in enumerate(draft.words) if word in _PENN_TAGS}
    if not marks:
        return tree
    for at, tag in marks.items():
        draft.tags[at] = tag
    for phrase in draft.labelled("SKIP", "DFL", "FLR"):
        if any(phrase.start <= at < phrase.end for at in marks):
            draft.remove(phrase.bracket)
    draft.commit()
    punctuation_places(draft)
    draft.commit()
    tags = ("PU" if at in marks else tag for at, tag in enumerate(tree.tags))
    return replace(draft.tree, tags=tuple(tags))

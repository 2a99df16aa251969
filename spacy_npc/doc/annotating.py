"""Annotate a Doc for a component: store its trees, and fill in the tags that are unset."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

from spacy.tokens import Doc

from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import warn
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.tree import UNKNOWN_TAG, Tree


def given_tags(sentence: Sentence) -> list[str] | None:
    """Give the tags that came from outside our components, with '' for the rest, or else None."""
    return _given(sentence, _token_tags(sentence))


def _token_tags(sentence: Sentence) -> list[str] | None:
    doc = sentence.doc
    # Checking a whole Doc is quicker than making its tokens, unless it has many sentences.
    if len(doc) <= 2 * len(sentence) and not doc.has_annotation("TAG"):
        return None
    return [doc[index].tag_ for index in sentence.tokens]


def _given(sentence: Sentence, tags: list[str] | None) -> list[str] | None:
    if tags and (filled := storage.filled_tags(sentence)):
        tags = ["" if tag == ours else tag for tag, ours in zip(tags, filled)]
    return tags if tags and any(tags) else None


def warn_of_gaps(name: str, sentences: Sequence[Sentence], cause: str = "") -> None:
    """Warn once that a member has no tree for these sentences, if there are any."""
    if sentences:
        others = f" and {len(sentences) - 1} more" if len(sentences) > 1 else ""
        warn(
            f"The member '{name}' has no tree over exactly the words of the sentence "
            f"{sentences[0].describe()}{others}, so it is left out there. {cause}".strip()
        )


def annotate_as_member(
    doc: Doc,
    name: str,
    sentences: Sequence[Sentence],
    analyses: Sequence[Analysis | None],
    *,
    use_tags: bool = True,
) -> None:
    """Store a parser's analyses as its own and as the Doc's. The caller warns of failures."""
    tagged = [
        analysis and _share_tags(s, analysis, use_tags) for s, analysis in zip(sentences, analyses)
    ]
    storage.write_member(doc, name, sentences, tagged, adopt=all(tagged))
    if not all(tagged):
        annotate(doc, sentences, tagged, use_tags=use_tags)


def annotate(
    doc: Doc,
    sentences: Sequence[Sentence],
    analyses: Sequence[Analysis | None],
    *,
    use_tags: bool = True,
) -> None:
    """Store analyses as the Doc's own. A sentence without one gets a flat tree."""
    complete = [
        _share_tags(sentence, analysis or Analysis.from_tree(Tree.flat(sentence.words)), use_tags)
        for sentence, analysis in zip(sentences, analyses)
    ]
    storage.write_parse(doc, sentences, complete)


def _share_tags(sentence: Sentence, analysis: Analysis, use_tags: bool) -> Analysis:
    """Make tokens and leaves agree: given tags go into the trees, and the rest come from them.

    Without `use_tags`, the trees keep their own tags and the tokens those that they were given.
    """
    present = _token_tags(sentence)
    given = _given(sentence, present)
    filled: Sequence[str] = analysis.nbest[0].tags
    if given:
        filled = ["" if theirs else ours for theirs, ours in zip(given, filled)]
    if given and use_tags:
        nbest = tuple(
            each._replace(tags=tuple(theirs or ours for theirs, ours in zip(given, each.tags)))
            for each in analysis.nbest
        )
        analysis = replace(analysis, nbest=nbest)
    if set(filled) <= {"", UNKNOWN_TAG}:
        return analysis
    for index, tag, old in zip(sentence.tokens, filled, present or repeat("")):
        if tag and tag != old:
            sentence.doc[index].tag_ = tag
    storage.note_filled_tags(sentence, filled)
    return analysis

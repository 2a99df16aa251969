"""Rules that bring English treebanks to the Penn Treebank's conventions, in the order they run."""

from collections import Counter
from collections.abc import Callable

from spacy_npc.corpora.repairs import phrases, punctuation, words
from spacy_npc.corpora.repairs.draft import Draft
from spacy_npc.trees.tree import Tree

RULES: tuple[Callable[[Draft], None], ...] = (
    words.apostrophes,
    words.number_tags,
    words.punctuation_tags,
    words.word_tags,
    phrases.doubled_phrases,
    phrases.foreign_labels,
    phrases.joined_clauses,
    phrases.trailing_links,
    punctuation.punctuation_places,
    phrases.wh_phrases,
    phrases.subject_questions,
    phrases.make_sure,
    phrases.partitives,
    phrases.flat_phrases,
    phrases.of_course,
    phrases.doubled_phrases,
    phrases.complements,
    punctuation.quoted_nouns,
    punctuation.nouns_in_brackets,
    punctuation.asides_after_nouns,
    phrases.doubled_phrases,  # again, since the other rules can leave some
)


def repair(tree: Tree, counts: Counter[str] | None = None) -> Tree:
    """Return the English tree in Penn Treebank style. Function tags within its labels are kept.

    `counts` gains one for each rule that changed the tree, under the rule's name.
    """
    draft, changed = Draft(tree), set()
    for rule in RULES:
        rule(draft)
        if draft.commit():
            changed.add(rule.__name__)
    if counts is not None:
        counts.update(changed)
    return draft.tree


def format_counts(counts: Counter[str]) -> str:
    """Return a line for each rule, with the number of trees that it changed."""
    names = dict.fromkeys(rule.__name__ for rule in RULES)
    lines = (f"{counts[name]:>8,}  {name.replace('_', ' ')}" for name in names)
    return "\n".join(["Trees changed by each repair:", *lines])

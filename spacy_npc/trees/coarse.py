"""Giving words their Universal Dependencies tags, such as NOUN, from their tags and their tree.

Each language's mapping is a file in `coarse_tags/`, whose format `en.txt` describes.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.tree import ROOT_LABEL, Child, Tree

_FOLDER = Path(__file__).parent / "coarse_tags"


class _Rule(NamedTuple):
    """A coarse tag with its conditions. None is a condition that the rule does not have."""

    coarse: str
    word: list[str] | None = None
    after: list[str] | None = None
    under: list[str] | None = None
    before: list[str] | None = None
    last: list[str] | None = None

    def holds(self, words: list[str], label: str, family: list[Child], at: int) -> bool:
        """Tell whether the rule fits the child at this place in a phrase."""
        position = family[at].start
        later = (strip_function_tags(family[each].label) for each in range(at + 1, len(family)))
        return (
            (self.word is None or words[position] in self.word)
            and (self.after is None or (position > 0 and words[position - 1] in self.after))
            and (self.under is None or strip_function_tags(label) in self.under)
            and (self.before is None or any(each in self.before for each in later))
            and (self.last is None or at == len(family) - 1)
        )


def coarse_tags(tree: Tree, lang: str) -> list[str]:
    """Give each word's coarse tag, or '' where the language's mapping does not have its tag."""
    rules, found = _rules(lang), [""] * len(tree)
    words = [word.lower().replace("’", "'") for word in tree.words]
    labels = [*(label for label, _, _ in tree.brackets), ROOT_LABEL]
    for label, family in zip(labels, tree.children()):
        for at, child in enumerate(family):
            for rule in rules.get(child.label, ()) if child.bracket is None else ():
                if rule.holds(words, label, family, at):
                    found[child.start] = rule.coarse
                    break
    return found


def tags_meaning(*coarse: str) -> set[str]:
    """Collect the tags of all languages that are, as a rule, one of these coarse tags."""
    tables = (_rules(file.stem) for file in _FOLDER.glob("*.txt"))
    return {tag for table in tables for tag, rules in table.items() if rules[-1].coarse in coarse}


@cache
def features_by_tag(lang: str) -> dict[str, str]:
    """Give the morphological features that a language's tags imply, such as `Number=Sing`."""
    lines = map(str.split, _lines(lang))
    return {tag: features for features, *tags in lines if "=" in features for tag in tags}


@cache
def _rules(lang: str) -> dict[str, list[_Rule]]:
    rules: dict[str, list[_Rule]] = {}
    for line in _lines(lang):
        (coarse, *tags), *conditions = map(str.split, line.split(";"))
        rule = _Rule(coarse, **{name: values for name, *values in conditions})
        for tag in () if "=" in coarse else tags:
            rules.setdefault(tag, []).append(rule)
    return rules


def _lines(lang: str) -> list[str]:
    file = _FOLDER / f"{lang}.txt"
    lines = file.read_text("utf-8").splitlines() if file.is_file() else []
    return [line for line in lines if line.strip() and not line.startswith("#")]

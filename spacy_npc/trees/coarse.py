"""Giving words their Universal Dependencies tags, such as NOUN, from their tags and their tree.

Each language's mapping is a file in `coarse_tags/`, whose format `en.txt` describes.
"""

from functools import cache, lru_cache
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from spacy_npc.trees.functions import strip_function_tags
from spacy_npc.trees.tree import Tree

_FOLDER = Path(__file__).parent / "coarse_tags"


class _Rule(NamedTuple):
    """A coarse tag with its conditions. None is a condition that the rule does not have."""

    coarse: str
    word: list[str] | None = None
    after: list[str] | None = None
    under: list[str] | None = None
    before: list[str] | None = None
    last: list[str] | None = None


def coarse_tags(tree: Tree, lang: str) -> list[str]:
    """Give each word's coarse tag, or '' where the language's mapping does not have its tag.

    This runs on all that is parsed, so the tree is read only for the words whose tag depends on it.
    """
    found = list(map(_choices, repeat(lang), tree.tags, tree.words))
    phrases = tree.parents()
    widest = {phrase[1]: phrase for phrase in reversed(tree.brackets)}  # by first word

    def holds(rule: _Rule, at: int) -> bool:
        label, _, end = phrases[at]
        if (
            (rule.under is not None and strip_function_tags(label) not in rule.under)
            or (rule.after is not None and not (at and _plain(tree.words[at - 1]) in rule.after))
            or (rule.last is not None and at + 1 < end)
        ):
            return False
        at += 1
        while rule.before is not None and at < end:
            label, _, at = widest.get(at) or (tree.tags[at], at, at + 1)
            if strip_function_tags(label) in rule.before:
                return True
        return rule.before is None

    return [
        next((rule.coarse for rule in rules if holds(rule, at)), otherwise) if rules else otherwise
        for at, (rules, otherwise) in enumerate(found)
    ]


@lru_cache(maxsize=2**16)
def _choices(lang: str, tag: str, word: str) -> tuple[tuple[_Rule, ...], str]:
    """Give the rules for a word that depend on its place, and its coarse tag if none holds."""
    rules: list[_Rule] = []
    for rule in _rules(lang).get(tag, ()):
        if rule.word is None or _plain(word) in rule.word:
            if rule == _Rule(rule.coarse, rule.word):
                return tuple(rules), rule.coarse
            rules.append(rule)
    return tuple(rules), ""


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")


def has_tag(lang: str, tag: str) -> bool:
    """Tell whether a language's mapping has a tag."""
    return tag in _rules(lang)


def tags_meaning(*coarse: str) -> set[str]:
    """Collect the tags of all languages that are, as a rule, one of these coarse tags."""
    tables = (_rules(file.stem) for file in _FOLDER.glob("*.txt"))
    return {tag for table in tables for tag, rules in table.items() if rules[-1].coarse in coarse}


def labels_in(group: str) -> set[str]:
    """Collect the tags and labels that any language lists under a name, such as `@trailing`."""
    lines = (line.split() for file in _FOLDER.glob("*.txt") for line in _lines(file.stem))
    return {label for name, *labels in lines if name == group for label in labels}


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
        for tag in () if "=" in coarse or coarse[0] == "@" else tags:
            rules.setdefault(tag, []).append(rule)
    return rules


def _lines(lang: str) -> list[str]:
    file = _FOLDER / f"{lang}.txt"
    lines = file.read_text("utf-8").splitlines() if file.is_file() else []
    return [line for line in lines if line.strip() and not line.startswith("#")]

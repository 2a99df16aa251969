"""Combining trees that do not come on Docs: the job behind `combine` and `tune`.

spaCy and torch are imported only where a model or the bundled parser is needed.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from spacy_npc import bundled
from spacy_npc.combiner.members import (
    LabelMap,
    Member,
    Row,
    check_threshold,
    check_weights,
    make_ensembles,
    weigh,
    without_functions,
)
from spacy_npc.combiner.outputs import usable_rows
from spacy_npc.combiner.voting import by_rule
from spacy_npc.errors import NpcError, advice
from spacy_npc.trees.functions import strip_function_tags, with_functions_of
from spacy_npc.trees.tree import UNKNOWN_TAG, Tree

if TYPE_CHECKING:
    from spacy_npc.components.combiner import Combiner

_BATCH_SENTENCES = 1000
# The shares of their labels and tags that a parser must know, for some trees to be its kind.
_LABEL_SHARE, _TAG_SHARE = 0.5, 0.75
# About half of English text is stop words, and few of another language's words look like them.
_STOP_WORD_SHARE = 0.2


class Combination:
    """Some members' analyses of a corpus, and the settings with which to combine them.

    It reads the first batch at once, to choose the bundled parser. That is the last of the
    `members`, if it takes part. The settings are those of `spacy_npc.combine`.
    """

    def __init__(
        self,
        rows: Iterable[Row],
        names: Sequence[str],
        *,
        weights: Sequence[float] | None = None,
        method: str = "auto",
        model: str | Path | None = None,
        pretrained: str | None = None,
        lang: str | None = None,
        threshold: float | None = None,
        label_maps: Sequence[LabelMap] = (),
        functions: bool = False,
    ) -> None:
        self.method, self._functions = method, functions
        self.combiner = _load_model(method, model)
        usual = self.combiner.threshold if self.combiner else 0.5
        self.threshold = usual if threshold is None else threshold
        check_threshold(self.threshold)
        members = _known_members(self.combiner, names, pretrained)
        for at, own in enumerate(label_maps):
            members[at] = replace(members[at], label_map={**members[at].label_map, **own})
        self._rows = usable_rows(rows, names)
        self._first = list(islice(self._rows, _BATCH_SENTENCES))
        self._parser = self._bundled_parser(pretrained, lang)
        if self._parser:
            maps = [each.label_map.items() for each in members]
            shared = dict(pair for pair in maps[0] if all(pair in each for each in maps))
            name = self._parser.pretrained
            strength = self.combiner.roster.strengths.get(name) if self.combiner else None
            members.append(Member(name, strength, label_map=shared, is_ours=True, is_added=True))
        self.members = tuple(members if weights is None else _weighted(members, weights))

    def _bundled_parser(self, pretrained: str | None, lang: str | None) -> Any:
        """Load the parser that was named or, for the bundled model, the one that fits the trees."""
        if pretrained == bundled.NO_PARSER:
            return None
        bundled.require_parser_name(pretrained)
        combiner, is_named = self.combiner, bool(pretrained or lang)
        if is_named and combiner and combiner.roster.is_fixed:
            raise NpcError("That combiner reads only the members that it was trained on. Add none.")
        has_bundled_model = (
            combiner and combiner.method == "auto" and combiner.model and not combiner.is_trainable
        ) and combiner.roster.trained_on is None
        trees = [each.best for each in chain.from_iterable(self._first) if each]
        if not trees or not (is_named or has_bundled_model):
            return None
        from spacy.lang.en import STOP_WORDS

        from spacy_npc.components.loading import bundled_parser

        labels = [strip_function_tags(label) for tree in trees for label, _, _ in tree.brackets]
        tags = [tag for tree in trees for tag in tree.tags]
        # Unless a parser is named, only English gets one: the others download their encoders.
        others = bundled.bundled_languages() if is_named else []
        lang = lang or max(
            [bundled.DEFAULT_LANGUAGE, *others], key=lambda it: _share(labels + tags, _symbols(it))
        )
        bundled.require_parser(lang, pretrained)
        words = [word.lower() for tree in trees for word in tree.words]
        is_its_language = (
            is_named
            or _share(tags, _symbols(lang)) > _TAG_SHARE
            or _share(words, STOP_WORDS) > _STOP_WORD_SHARE
        )
        if is_its_language and _share(labels, _symbols(lang)) > _LABEL_SHARE:
            return bundled_parser(lang, pretrained or bundled.default_parser(lang)).pipeline[0][1]
        if is_named:
            raise NpcError(
                f"The trees' labels, such as {labels[0]}, are not those of the parser for "
                f"'{lang}'. Name their language, or set pretrained to none."
            )
        return None

    def batches(self) -> Iterator[list[Row]]:
        """Yield the rows in batches, once. They include the bundled parser's analyses."""
        batch, self._first = self._first, []
        while batch:
            yield self._with_bundled(batch) if self._parser else batch
            batch = list(islice(self._rows, _BATCH_SENTENCES))

    def _with_bundled(self, rows: list[Row]) -> list[Row]:
        from spacy_npc.doc.building import doc_from_words
        from spacy_npc.doc.sentences import Sentence

        sentences = [next((each.words for each in row if each), ()) for row in rows]
        docs = [doc_from_words(self._parser.vocab, [words]) for words in sentences if words]
        found = iter(self._parser.analyse([Sentence.of(doc, doc) for doc in docs]))
        parsed = ((next(found) if words else None, words) for words in sentences)
        return [
            [*row, each if each and each.words == words else None]
            for row, (each, words) in zip(rows, parsed)
        ]

    def combine(self, rows: Sequence[Row]) -> list[Tree | None]:
        """Combine a batch. A sentence that all the members failed on gives None."""
        bare = rows
        if self._functions:
            bare = [[each and without_functions(each) for each in row] for row in rows]
        ensembles = make_ensembles(bare, self.members, self.threshold)
        if self.combiner:
            trees = self.combiner.combine(ensembles)
        else:
            trees = [by_rule(each, self.method) for each in ensembles]
        if not self._functions:
            return trees
        weights = weigh(self.members)
        order = sorted(range(len(weights)), key=lambda member: -(weights[member] or 0))
        return [
            tree and with_functions_of(tree, [each.best for m in order if (each := row[m])])
            for tree, row in zip(trees, rows)
        ]


def _load_model(method: str, model: str | Path | None) -> "Combiner | None":
    if method == "auto":
        from spacy_npc.components.loading import load_combiner

        return load_combiner(model)
    if method not in ("vote", "select"):
        raise NpcError(f"There is no method {method!r}. Use auto, vote or select.")
    if model is not None:
        option = advice(command="--method", python="method")
        raise NpcError(f"{option} {method} uses no model. Leave out one of the two.")
    return None


def _known_members(
    combiner: "Combiner | None", names: Sequence[str], pretrained: str | None
) -> list[Member]:
    """Give the files what the combiner knows of its members: by their names, or else in order."""
    if combiner and (expected := combiner.roster.listed or combiner.roster.trained_on):
        roster = combiner.roster
        paths = [Path(name.removesuffix(".gz")) for name in names]
        by_name = [[each.stem for each in paths], [each.parent.name for each in paths]]
        is_shuffled = any(
            sorted(each) == sorted(expected) and each != [*expected] for each in by_name
        )
        if roster.is_fixed and (len(expected) != len(names) or is_shuffled):
            raise NpcError(
                f"'{combiner.name}' was trained on the members {', '.join(expected)}, and is given "
                f"{', '.join(names)}. Give those {len(expected)} parsers' trees, in that order."
            )
        expected = [each for each in expected if each != pretrained or len(expected) == len(names)]
        for guess in [*by_name, expected]:
            if len(set(guess)) == len(names) and set(guess) <= set(expected):
                known = (roster.describe(Member(each)) for each in guess)
                return [replace(member, name=name) for member, name in zip(known, names)]
    return [Member(name) for name in names]


def _weighted(members: Sequence[Member], weights: Sequence[float]) -> list[Member]:
    """Give the members these weights. The bundled parser's is by default the least above 0."""
    count = sum(not each.is_added for each in members)
    if isinstance(weights, Mapping | Set | str) or not isinstance(weights, Collection):
        raise NpcError(f"{weights!r} is not a list of weights. Give a number for each member.")
    if len(weights) not in (count, len(members)):
        more = ", and if you like one more for the bundled parser" * (count < len(members))
        raise NpcError(
            f"There are {count} members but {len(weights)} weights. Give one for each{more}."
        )
    check_weights(weights)
    weights = [*weights, min(filter(None, weights))]
    return [replace(each, weight=weight) for each, weight in zip(members, weights)]


def _symbols(lang: str) -> set[str]:
    """Return the labels and tags of a language's bundled parser, without loading it."""
    settings = json.loads((bundled.require_parser(lang) / "cfg.json").read_bytes())
    return {node[1] for node in settings["actions"]["nodes"]} - {UNKNOWN_TAG}


def _share(items: Sequence[str], known: Collection[str]) -> float:
    return fmean([each in known for each in items] or [1])

"""Combining trees that do not come on Docs: the job behind `combine`, `tune` and `report`.

spaCy and torch are imported only where a model or the bundled parser is needed.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from spacy_npc import bundled
from spacy_npc.combiner.members.labels import without_functions
from spacy_npc.combiner.members.member import Member, Row, make_ensembles, mapped, weigh
from spacy_npc.combiner.members.reading import usable_rows
from spacy_npc.combiner.members.strengths import agreements, estimate_strengths
from spacy_npc.combiner.voting import check_threshold, check_weights
from spacy_npc.errors import NpcError, advice, warn
from spacy_npc.trees.functions import with_functions_of
from spacy_npc.trees.tree import Tree

if TYPE_CHECKING:
    from spacy_npc.components.combiner import Combiner

# Strengths are estimated on the first batch.
_BATCH_SENTENCES = 1000
# The bundled parser is left out if no member agrees with it at the lower F1, as in another scheme
# of labels, or if one does at the higher, and so is that parser.
_LEAST_AGREEMENT, _SAME_PARSER, _TRIAL_SENTENCES = 0.5, 0.975, 200
# Of two members that nothing can judge, the first is preferred.
_UNJUDGED_WEIGHTS = (1.0, 0.25)


class Combination:
    """Some members' analyses of a corpus, and the settings with which to combine them.

    It reads the first batch at once, to choose the bundled parser and to estimate the members'
    strengths. `members` has the outcome, with the bundled parser last if that takes part. The
    settings are those of `spacy_npc.combine`.
    """

    def __init__(
        self,
        rows: Iterable[Row],
        names: Sequence[str],
        *,
        method: str = "auto",
        model: str | Path | None = None,
        pretrained: str | None = None,
        lang: str | None = None,
        label_maps: Sequence[Mapping[str, str | None]] = (),
        functions: bool = False,
    ) -> None:
        if pretrained != bundled.NO_PARSER:
            bundled.require_parser_name(pretrained)
        self.method, self._functions = method, functions
        self.combiner = _load_model(method, model)
        self.members = _known_members(self.combiner, names, pretrained)
        for index, own in enumerate(label_maps):
            member = self.members[index]
            self.members[index] = replace(member, label_map={**member.label_map, **own})
        self._rows = usable_rows(rows, names)
        self._first = list(islice(self._rows, _BATCH_SENTENCES))
        self._parser: Any = None

        layer = self.combiner and self.combiner.method == "auto" and self.combiner.model
        takes_any = bool(layer and layer.attrs.get("takes_any_members"))
        self._weighs_by_strength = takes_any or any(each.strength for each in self.members)
        is_trained = self.combiner is not None and self.combiner.trained_on is not None
        is_wanted = pretrained or lang or (takes_any and not is_trained)
        if is_wanted and pretrained != bundled.NO_PARSER and len(names) > 1 and self._first:
            self._add_bundled_parser(pretrained, lang)
        if self._weighs_by_strength or self._parser:
            sample = [mapped(row, self.members) for row in self._bare(self._first)]
            found = estimate_strengths(sample, [each.strength for each in self.members])
            self.members = [replace(m, strength=each) for m, each in zip(self.members, found)]

    def _add_bundled_parser(self, pretrained: str | None, lang: str | None) -> None:
        from spacy_npc.components.loading import bundled_parser

        if self.combiner and self.combiner.needs_fixed_members:
            raise NpcError("That combiner reads only the members that it was trained on. Add none.")
        is_named = bool(pretrained or lang)
        lang = lang or _likeliest_language(self._first)
        if not is_named and lang != bundled.DEFAULT_LANGUAGE:
            return  # the other languages' parsers download their encoders
        bundled.require_parser(lang, pretrained)
        name = pretrained or bundled.default_parser(lang) or ""
        self._parser = parser = cast(Any, bundled_parser(lang, name).pipeline[0][1])
        rows = self._with_bundled(self._first)
        agreement = agreements(self._bare(rows[:_TRIAL_SENTENCES]), len(rows[0]))[-1, :-1]
        if not _LEAST_AGREEMENT <= agreement.max() < _SAME_PARSER:
            if agreement.max() >= _SAME_PARSER:  # it must not vote twice
                closest = self.members[index := int(agreement.argmax())]
                self.members[index] = replace(closest, strength=closest.strength or parser.strength)
            elif is_named:
                warn(f"The trees are too unlike those of '{lang}' {name}, so that is left out.")
            self._parser = None
            return
        maps = [each.label_map.items() for each in self.members]
        shared_map = dict(pair for pair in maps[0] if all(pair in each for each in maps))
        # The F1 that the parser carries is on other text, so it is estimated with the rest.
        strength = self.combiner.strengths.get(name) if self.combiner else None
        self.members.append(Member(name, strength, label_map=shared_map, is_bundled=True))
        self._first = rows

    def _with_bundled(self, rows: list[Row]) -> list[Row]:
        if self._parser is None:
            return rows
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

    def _bare(self, rows: Sequence[Row]) -> Sequence[Row]:
        if not self._functions:
            return rows
        return [[each and without_functions(each) for each in row] for row in rows]

    def batches(self) -> Iterator[list[Row]]:
        """Yield the rows in batches, once. They include the bundled parser's analyses."""
        batch, self._first = self._first, []
        while batch:
            yield batch
            batch = self._with_bundled(list(islice(self._rows, _BATCH_SENTENCES)))

    def weights(self, given: Sequence[float] | None = None) -> list[float]:
        """Return every member's weight. `given` has one for each but the bundled parser."""
        users = [each for each in self.members if not each.is_bundled]
        if given is not None:
            check_weights(given, len(users))
        elif any(each.weight is not None for each in users):
            given = weigh(users)
        elif not self._weighs_by_strength:
            return [1.0] * len(self.members)
        elif len(self.members) == 2 and not any(each.strength for each in users):
            return list(_UNJUDGED_WEIGHTS)
        by_strength = weigh([replace(each, weight=None) for each in self.members])
        if given is None:
            return by_strength
        if len(users) == len(self.members):
            return list(given)
        # The bundled parser keeps its ratio to the member that the user thinks least of,
        own = by_strength[-1] * min(w / usual for w, usual in zip(given, by_strength) if w)
        # but it may not outvote a member that has most of the given weight.
        lead = 2 * max(given) - sum(given)
        return [*given, min(own, lead) if lead > 0 else own]

    def combine(
        self, rows: Sequence[Row], given: Sequence[float] | None, threshold: float | None
    ) -> list[Tree | None]:
        """Combine a batch. A sentence that all the members failed on gives None."""
        if threshold is None:
            threshold = self.combiner.threshold if self.combiner else 0.5
        check_threshold(threshold)
        weights = self.weights(given)
        members = [replace(each, weight=weight) for each, weight in zip(self.members, weights)]
        ensembles = make_ensembles(self._bare(rows), members, threshold)
        if self.combiner:
            trees = self.combiner.combine(ensembles)
        else:
            trees = [each.by_rule(selects=self.method == "select") for each in ensembles]
        if not self._functions:
            return trees
        order = sorted(range(len(weights)), key=lambda member: -weights[member])
        return [
            tree and with_functions_of(tree, [each.best for m in order if (each := row[m])])
            for tree, row in zip(trees, rows)
        ]


def _load_model(method: str, model: str | Path | None) -> "Combiner | None":
    if method not in ("auto", "chart", "vote", "select"):
        raise NpcError(f"There is no method {method!r}. Use auto, vote or select.")
    option = advice(command="--method", python="method")
    if method in ("vote", "select"):
        if model is not None:
            raise NpcError(f"{option} {method} uses no model. Leave out one of the two.")
        return None
    from spacy_npc.components.loading import load_combiner

    combiner = load_combiner(model)
    if method == "chart" and (combiner.method != "auto" or combiner.model is None):
        raise NpcError(f"The combiner of {model} is set to use no model. Leave out {option} chart.")
    return combiner


def _known_members(
    combiner: "Combiner | None", names: Sequence[str], pretrained: str | None
) -> list[Member]:
    """Give the files what the combiner knows of its members: by their names, or else in order."""
    expected = combiner.expected_members(len(names), besides=pretrained) if combiner else []
    if not combiner or not expected:
        return [Member(name) for name in names]
    paths = [Path(name.removesuffix(".gz")) for name in names]
    for guess in ([each.stem for each in paths], [each.parent.name for each in paths], expected):
        is_in_order = guess == expected or not combiner.needs_fixed_members
        if len(set(guess)) == len(names) and set(guess) <= set(expected) and is_in_order:
            return [replace(m, name=name) for m, name in zip(combiner.describe(guess), names)]
    return [Member(name) for name in names]


def _likeliest_language(rows: Sequence[Row]) -> str:
    """Name the language whose bundled parser knows the most of the rows' labels and tags."""
    symbols: Counter[str] = Counter()
    for each in filter(None, chain.from_iterable(rows)):
        symbols.update([*each.nbest[0].tags, *(label for label, _, _ in each.brackets)])

    def count_known(lang: str) -> int:
        settings = json.loads((bundled.require_parser(lang) / "cfg.json").read_bytes())
        return sum(symbols[name] for name in {node[1] for node in settings["actions"]["nodes"]})

    return max([bundled.DEFAULT_LANGUAGE, *bundled.bundled_languages()], key=count_known)

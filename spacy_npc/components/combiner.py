"""The `npc_combiner` component, apart from its training."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model

from spacy_npc.benepar import stock as stock_benepar
from spacy_npc.bundled import bundled_combiner
from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.combiner.members.member import Column, Member, Row, make_ensembles, mapped, weigh
from spacy_npc.combiner.members.strengths import estimate_strengths
from spacy_npc.combiner.readings import with_readings
from spacy_npc.combiner.voting import check_threshold
from spacy_npc.components.analysing import Prediction, TrainedComponent
from spacy_npc.components.combiner_weights import CombinerWeights
from spacy_npc.components.devices import using_ops
from spacy_npc.components.member_lookup import PARSER_FACTORY, components_before
from spacy_npc.components.members import Members, Parses
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.components.saving import FIRST_USE, SavedFiles, settings_file
from spacy_npc.doc import storage
from spacy_npc.doc.sentences import fill_sentence_starts
from spacy_npc.doc.storage import annotate
from spacy_npc.errors import NpcError
from spacy_npc.trees.heads import with_heads_of
from spacy_npc.trees.tree import Tree

FORMAT_VERSION = 1
METHODS = ("auto", "vote", "select")

# The members' parses of a Doc, and the combined analysis of each of its sentences.
Combined = tuple[Parses, Column]


class Combiner(TrainedComponent):
    """Merges the trees of the parsers before it, and of a bundled one, into `doc._.parse`.

    Add it with `nlp.add_pipe("npc_combiner")`. docs/combining.md describes its settings.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        model: Model | None,
        members: Sequence[str] | None,
        weights: Mapping[str, float],
        label_maps: Mapping[str, Mapping[str, str | None]],
        method: str,
        threshold: float,
        scorer: Callable | None,
        pretrained: str | None = None,
        use_tags: bool | None = None,
        precision: str | None = None,
    ) -> None:
        if method not in METHODS:
            raise NpcError(f"'{name}' has no method {method!r}. Use one of {', '.join(METHODS)}.")
        check_threshold(threshold)
        self._trained = CombinerWeights(name, model)
        self._members = Members(
            nlp,
            self._trained,
            chosen=members,
            weights=weights,
            label_maps=label_maps,
            parser_settings={
                "pretrained": pretrained,
                "use_tags": use_tags,
                "precision": precision,
            },
            tuned_have_last_word=method == "auto",
        )
        self.vocab = nlp.vocab
        self.name = name
        self.cfg: dict[str, Any] = {}
        self.scorer = scorer
        self.method = method
        self.threshold = threshold
        self._may_take_bundled_model = model is None and method == "auto"

    def __setattr__(self, attribute: str, value: Any) -> None:
        # `add_pipe(source=...)` calls no factory and no hook, and a Doc does not know its pipeline.
        # The new pipeline only sets this name, so the caller is the one way to find the members
        # there, with their strengths and whether they were fine-tuned.
        if attribute == "name":
            self._trained.name = value
            if isinstance(caller := sys._getframe(1).f_locals.get("self"), Language):
                others = (each for each in self._members.pipelines if each is not caller)
                self._members.pipelines = [caller, *others]
        super().__setattr__(attribute, value)

    @property
    def model(self) -> Model | None:
        """Its Thinc model, or None if it only votes or selects."""
        if self._may_take_bundled_model:
            with FIRST_USE, using_ops(self._members.ops):
                folder = bundled_combiner(self._members.nlp.lang)
                if self._may_take_bundled_model and folder:
                    files = SavedFiles.from_folder(folder)
                    with files.settings(FORMAT_VERSION) as settings:
                        self._trained.load({**settings["model"], "trained_on": None}, files)
                self._may_take_bundled_model = False
        return self._trained.model

    @property
    def members(self) -> list[str]:
        """The members' names, as far as the pipeline shows them."""
        return self._members.names(self._members.nlp)

    @property
    def trained_on(self) -> list[str] | None:
        """The members that it was trained on. None if it is untrained or the bundled one."""
        return self._trained.trained_on

    @property
    def needs_fixed_members(self) -> bool:
        """Whether its model reads only the members that it was trained on, in their order."""
        return self._trained.needs_fixed_members

    @property
    def weights(self) -> dict[str, float]:
        """The weights that its config gives."""
        return self._members.given_weights

    @property
    def strengths(self) -> dict[str, float]:
        """The members' F1 from 0 to 1, as far as it has measured or estimated them."""
        return self._members.strengths

    def own_parser(self) -> ShiftReduceParser | None:
        """Return the bundled parser that it runs itself, or None if the pipeline needs none."""
        is_needed = self._members.find(self._members.nlp).needs_bundled_parser
        return self._members.parser() if is_needed else None

    def weight(self, member: str) -> float:
        """Return the weight of the member of this name, measuring the members if need be."""
        nlp = self._members.nlp
        self._members.measured(self.members, nlp)
        return weigh(self._members.describe([member, *self.members, *self.strengths], nlp))[0]

    def estimate_strengths(self, texts: Iterable[str | Doc]) -> dict[str, float | None]:
        """Estimate the members' strengths from their agreement on some text, and weigh them so.

        This replaces what the bundled sample showed. A strength that a member carries, or that
        training measured on gold trees, stays.

        Args:
            texts: A few hundred sentences, as strings or Docs.

        Returns:
            Each member's F1 from 0 to 1, or None where there is nothing to compare it with.
        """
        nlp = self._members.nlp
        earlier = components_before(nlp, self.name)
        docs = list(nlp.pipe(texts, disable=[n for n in nlp.pipe_names if n not in earlier]))
        by_doc = self._members.parses(docs)
        names = list(dict.fromkeys(name for each in by_doc for name in each.by_member))
        if not names:
            raise NpcError(f"'{self.name}' was given no sentences to judge by. Give a few hundred.")
        on_gold = self._trained.measured_members
        self._members.strengths = {n: each for n, each in self.strengths.items() if n in on_gold}
        members = self._members.describe(names, nlp)
        rows = [
            mapped([columns[name][index] if name in columns else None for name in names], members)
            for sentences, columns, *_ in by_doc
            for index in range(len(sentences))
        ]
        found = estimate_strengths(rows, [each.strength for each in members])
        self._members.saved_weights = {}
        self.strengths.update((m.name, s) for m, s in zip(members, found) if s and not m.strength)
        return dict(zip(names, found))

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Let its own parser check the language and, for Chinese, merge characters into words."""
        if self._members.parser_is_last_resort:
            docs = [doc for doc in docs if not storage.member_names(doc)]
        if docs and (parser := self.own_parser()):
            parser.prepare(docs)

    def predict(self, docs: Sequence[Doc]) -> list[Combined]:
        """Combine the members' trees of each Doc, without changing the Docs."""
        by_doc = self._members.parses(docs)
        ensembles = self._ensembles(by_doc)
        analyses = (
            with_readings(tree if tree.heads else with_heads_of(tree, each.analyses), each)
            if tree
            else None
            for tree, each in zip(self.combine(ensembles), ensembles)
        )
        return [(each, list(islice(analyses, len(each.sentences)))) for each in by_doc]

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Combined]) -> None:
        """Store what `predict` gave: sentence starts, tags, and the members' and combined trees."""
        for doc, ((sentences, _, starts, own, stock), analyses) in zip(docs, predictions):
            if starts:
                fill_sentence_starts(doc, starts)
            if stock:
                stock_benepar.adopt_stock_trees(doc, stock)
            has_tags = doc.has_annotation("TAG")
            if own is not None and has_tags:
                self._members.parser().set_annotations([doc], [Prediction(sentences, list(own))])
            elif own is not None:  # quicker, and the tags and the Doc's own parse are set below
                storage.write_member(doc, PARSER_FACTORY, sentences, own)
            annotate(
                doc, sentences, analyses, use_tags=not has_tags or self._members.uses_tags(doc)
            )

    def _ensembles(self, by_doc: Iterable[Parses]) -> list[Ensemble]:
        ensembles = []
        by_names = groupby((each for each in by_doc if each.sentences), lambda p: [*p.by_member])
        for names, group in by_names:
            parses = list(group)
            members = self._members.measured(
                names, self._members.pipeline_of(parses[0].sentences[0].doc)
            )
            rows = (
                row for each in parses for _, *row in zip(each.sentences, *each.by_member.values())
            )
            ensembles += make_ensembles(rows, members, self.threshold)
        return ensembles

    def expected_members(self, count: int, besides: str | None = None) -> list[str]:
        """Name the members that it was trained on or given, to which `count` files may belong."""
        fixed = self._trained.fixed_members
        if fixed is not None and count != len(fixed):
            raise NpcError(
                f"'{self.name}' was trained on the members {', '.join(fixed)}, and is given "
                f"{count}. Give those {len(fixed)} parsers' trees, in that order."
            )
        names = fixed or self._members.chosen or self.trained_on or []
        return [name for name in names if name != besides or len(names) == count]

    def describe(self, names: Sequence[str]) -> list[Member]:
        """Return what it knows of some members: their strengths, weights and label maps."""
        members = self._members.describe(names, self._members.nlp)
        return [replace(each, is_bundled=False, has_last_word=False) for each in members]

    def combine_rows(
        self,
        rows: Sequence[Row],
        weights: Sequence[float] | None = None,
        threshold: float | None = None,
    ) -> list[Tree | None]:
        """Combine without Docs. A row has each member's analysis of a sentence, or None.

        Where there are as many as the component has members, they are taken to be those, in
        order, and get their label maps and, by default, their weights.
        """
        if not rows:
            return []
        count = len(rows[0])
        names = self.expected_members(count)
        members = self.describe(names) if len(names) == count else [Member("")] * count
        if weights:
            members = [replace(each, weight=weight) for each, weight in zip(members, weights)]
        threshold = self.threshold if threshold is None else threshold
        return self.combine(make_ensembles(rows, members, threshold))

    def combine(self, ensembles: Sequence[Ensemble]) -> list[Tree | None]:
        """Make each sentence's tree with the model, or by rule where no model decides."""
        trees: list[Tree | None] = [None] * len(ensembles)
        if self.method == "auto" and self.model is not None:
            self._trained.require_weights()
            trees = self._trained.combine(ensembles)
        selects = self.method == "select"
        return [tree or each.by_rule(selects=selects) for tree, each in zip(trees, ensembles)]

    def to_files(self) -> dict[str, bytes]:
        settings, files = self._members.saved()
        files |= self._trained.files() if self.model is not None else {}
        return files | settings_file(FORMAT_VERSION, **settings, model=self._trained.settings())

    def from_files(self, files: SavedFiles) -> None:
        self._load_model(files)
        with files.settings(FORMAT_VERSION) as settings:
            self._members.load(settings, files)

    def _load_model(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION) as settings:
            self._trained.load(settings.get("model"), files)
        self._may_take_bundled_model = False

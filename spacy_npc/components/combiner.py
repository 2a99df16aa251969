"""The `npc_combiner` component: what it does to a Doc, how it learns, and what it saves."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import registry
from thinc.api import Model, Optimizer, get_current_ops

from spacy_npc import bundled
from spacy_npc.benepar import stock
from spacy_npc.combiner.members import (
    Column,
    Ensemble,
    LabelMap,
    Member,
    Row,
    check_threshold,
    check_weights,
    make_ensembles,
    mapped,
    weigh,
)
from spacy_npc.combiner.readings import with_readings
from spacy_npc.combiner.voting import by_rule
from spacy_npc.components.analysing import PARSED_BY, Prediction, TrainedComponent
from spacy_npc.components.devices import using_ops
from spacy_npc.components.members import PARSER_FACTORY, Roster, member_of, parsers_before
from spacy_npc.components.parser import ShiftReduceParser, tags_bind
from spacy_npc.components.saving import FIRST_USE, SavedFiles, settings_file
from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence, fill_sentence_starts, find_sentences, starts_at_stops
from spacy_npc.doc.storage import annotate, warn_of_gaps
from spacy_npc.errors import NpcError
from spacy_npc.kernels.precision import checked_precision
from spacy_npc.models.combiners import CombinerInput
from spacy_npc.models.torch_layer import shim_of
from spacy_npc.scoring.brackets import Counts, compare
from spacy_npc.trees.heads import with_heads_of
from spacy_npc.trees.tree import Tree

FORMAT_VERSION = 2
METHODS = ("auto", "vote", "select")
_WEIGHTS_FILE, _PARSER_FOLDER = "model", "parser"
_USE_CANDIDATES = (
    "Make a folder with `spacy-npc candidates` or `spacy-npc jackknife`, and read it with "
    "spacy_npc.CandidateCorpus.v1."
)


class Combined(NamedTuple):
    """What `predict` found for a Doc. `columns` has each member's analyses of the sentences."""

    sentences: list[Sentence]
    starts: Sequence[int]
    members: tuple[Member, ...]
    columns: list[Column]
    analyses: Column = ()


class Combiner(TrainedComponent):
    """Merges the trees of the parsers before it, and of a bundled one, into `doc._.parse`.

    Add it with `nlp.add_pipe("npc_combiner")`. docs/combining.md describes its settings. Without a
    configured `model` it takes the bundled one, and does not learn.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        model: Model | None,
        members: Sequence[str] | None,
        weights: Mapping[str, float],
        label_maps: Mapping[str, LabelMap],
        method: str,
        threshold: float,
        scorer: Callable | None,
        pretrained: str | None,
        use_tags: bool | None,
        precision: str | None,
    ) -> None:
        if method not in METHODS:
            raise NpcError(f"'{name}' has no method {method!r}. Use one of {', '.join(METHODS)}.")
        check_threshold(threshold)
        check_weights([*weights.values(), 1.0])
        if pretrained != bundled.NO_PARSER:
            bundled.require_parser_name(pretrained)
        if precision:
            checked_precision(precision)
        self.nlp, self.vocab, self.name = nlp, nlp.vocab, name
        self.cfg: dict[str, Any] = {}
        self.model: Any = model
        self.method, self.threshold, self.scorer = method, threshold, scorer
        self.pretrained, self.use_tags, self.precision = pretrained, use_tags, precision
        chosen = None if members is None else list(dict.fromkeys(members))
        self.roster = Roster(chosen=chosen, weights=weights, label_maps=label_maps)
        self._resolved: dict[Any, tuple[Member, ...]] = {}
        self._is_configured = model is not None
        self._ops = get_current_ops()
        self._parser: Any = None
        self._parser_config: dict[str, Any] | None = None
        self._is_parser_saved = False
        if model is None and method == "auto" and (folder := bundled.bundled_combiner(nlp.lang)):
            self._load_model(SavedFiles.from_folder(folder))
        stock.keep_benepar_data_plain()

    # Its members

    @property
    def members(self) -> list[str]:
        """The members' names, as far as the pipeline shows them."""
        parsers = parsers_before(self.nlp, self)
        own = [PARSER_FACTORY] if self._adds_parser(parsers.values()) else []
        return list(self.roster.listed or [*parsers, *own])

    def weight(self, member: str) -> float:
        """Return a member's weight. One of which nothing is known starts from 1."""
        known = parsers_before(self.nlp, self)
        if parser := self.own_parser():
            known[PARSER_FACTORY] = member_of(PARSER_FACTORY, parser)
        names = list(dict.fromkeys([*self.members, *self.roster.strengths, *self.roster.weights]))
        if member not in names:
            raise NpcError(f"'{self.name}' has no member {member!r}. It has {', '.join(names)}.")
        members = [self.roster.describe(known.get(name, Member(name))) for name in names]
        weight = weigh(members)[names.index(member)]
        return 1.0 if weight is None else weight

    def own_parser(self) -> ShiftReduceParser | None:
        """Return the bundled parser that it runs itself, or None if the pipeline needs none."""
        is_needed = self._adds_parser(parsers_before(self.nlp, self).values())
        return self._made_parser() if is_needed else None

    def _adds_parser(self, parsers: Iterable[Member]) -> bool:
        """Tell whether the bundled parser joins these."""
        # Whoever listed the members, or trained on them, has chosen them all.
        if self.roster.chosen is not None or self.roster.trained_on is not None:
            return False
        if self.pretrained == bundled.NO_PARSER:
            return False
        is_named = self.pretrained or self._is_parser_saved
        if is_named or self.nlp.lang == bundled.DEFAULT_LANGUAGE:
            return not any(each.is_ours for each in parsers)
        # The other languages' parsers need a download, so they only fill a gap.
        return not any(parsers) and bundled.default_parser(self.nlp.lang) is not None

    def _made_parser(self) -> ShiftReduceParser:
        with FIRST_USE:
            if self._parser is None:
                defaults = self.nlp.get_factory_meta(PARSER_FACTORY).default_config or {}
                config = self._parser_config or {**defaults, "pretrained": self.pretrained}
                config = {**config, "use_tags": self.use_tags, "precision": self.precision}
                with using_ops(self._ops):
                    self._parser = self.nlp.create_pipe(PARSER_FACTORY, config=config)
                self._parser_config = config
        return self._parser

    def _members_of(self, docs: Sequence[Doc]) -> list[tuple[Member, ...]]:
        """Give each Doc's members. They are resolved once, unless the pipeline changes."""
        expected, by_kind, by_doc = parsers_before(self.nlp, self), {}, []
        for doc in docs:
            names = storage.member_names(doc)
            if stock.has_trees(doc):
                names.append(stock.last_enabled(self.nlp))
            kind = tuple(names), tuple(PARSED_BY.get(doc, {}).items())
            has_words = any(not token.is_space for token in doc)
            if has_words and kind not in by_kind:
                by_kind[kind] = self._resolve(expected, *kind)
            by_doc.append(by_kind[kind] if has_words else ())
        return by_doc

    def _resolve(
        self, expected: dict[str, Member], names: Sequence[str], ran: Sequence[tuple[str, Any]]
    ) -> tuple[Member, ...]:
        """Find the members of a Doc that has trees under `names`, and on which these `ran`."""
        # A combiner that was sourced into another pipeline knows that one only by its Docs.
        known = expected | {name: member_of(name, c) for name, c in ran if c is not self._parser}
        present = {n: known.get(n) or Member(n, is_ours=n == PARSER_FACTORY) for n in names}
        # Trees that our parser left in an earlier run give way to new ones.
        others = [each for name, each in present.items() if name != PARSER_FACTORY or name in known]
        parsers = [*expected.values(), *others]
        if self._adds_parser(parsers if others else []):  # it also stands in where none has run
            own = member_of(PARSER_FACTORY, self._made_parser())
            present[PARSER_FACTORY] = replace(own, is_added=True)
        key = tuple(expected), tuple(present.values()), tuple(self.nlp.disabled)
        if key not in self._resolved:
            self._refuse_unused_settings(parsers)
            self._resolved[key] = self.roster.resolve(self.name, self.nlp, *key[:2])
        return self._resolved[key]

    def _refuse_unused_settings(self, parsers: Sequence[Member]) -> None:
        for setting, value in {"pretrained": self.pretrained, "precision": self.precision}.items():
            if value not in (None, bundled.NO_PARSER) and not self._adds_parser(parsers):
                raise NpcError(
                    f"'{self.name}' adds no parser of its own, since its members are set or the "
                    f"pipeline has an npc_parser. Leave out `{setting}`, or set it on the "
                    "npc_parser."
                )

    # Combining

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Let its own parser make ready the Docs that it is about to parse."""
        members = self._members_of(docs)
        if own := [doc for doc, each in zip(docs, members) if any(m.is_added for m in each)]:
            self._parser.prepare(own)

    def predict(self, docs: Sequence[Doc]) -> list[Combined]:
        """Collect the members' trees, run its own parser, and combine. No Doc is changed."""
        found = [
            Combined(*find_sentences(doc, self._sentence_starts), members, [])
            for doc, members in zip(docs, self._members_of(docs))
        ]
        wanted = [s for each in found if any(m.is_added for m in each.members) for s in each[0]]
        own = iter(self._parser.analyse(wanted) if wanted else ())
        for doc, (sentences, _, members, columns, _) in zip(docs, found):
            for member in members:
                if member.is_added:
                    columns.append(list(islice(own, len(sentences))))
                elif stock.has_trees(doc) and member.name == stock.last_enabled(self.nlp):
                    columns.append(stock.stock_analyses(doc, sentences))
                else:
                    columns.append(_stored_analyses(doc, member.name, sentences))
        merged: list = []
        for members, group in groupby(found, attrgetter("members")):
            merged += self._merge([row for each in group for row in _rows(each)], members)
        analyses = iter(merged)
        return [c._replace(analyses=list(islice(analyses, len(c.sentences)))) for c in found]

    def _sentence_starts(self, doc: Doc) -> list[int]:
        return self._parser.sentences.predict([doc])[0] if self._parser else starts_at_stops(doc)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Combined]) -> None:
        """Store what `predict` gave: sentence starts, tags, and the members' and combined trees."""
        for doc, (sentences, starts, members, columns, analyses) in zip(docs, predictions):
            if starts:
                fill_sentence_starts(doc, starts)
            if stock.has_trees(doc):
                stock.adopt_stock_trees(doc, stock.last_enabled(self.nlp))
            has_tags = doc.has_annotation("TAG")
            for member, column in zip(members, columns):
                if member.is_added and has_tags:
                    self._parser.set_annotations([doc], [Prediction(sentences, list(column))])
                elif member.is_added:  # quicker, and the tags are set below
                    storage.write_member(doc, PARSER_FACTORY, sentences, column)
            annotate(doc, sentences, analyses, use_tags=not has_tags or self._tags_bind(doc))

    def _tags_bind(self, doc: Doc) -> bool:
        """Tell whether a Doc's earlier tags bind the members, and so go into the tree."""
        settings = {getattr(each, "use_tags", None) for _, each in self.nlp.pipeline}
        return False not in settings and tags_bind(self.nlp, doc, True in settings or None)

    def _merge(self, rows: Sequence[Row], members: Sequence[Member]) -> Column:
        """Combine each row, and list the members' other readings after the result."""
        tuned = [at for at, each in enumerate(members) if each.is_tuned]
        if tuned and self.defers_to([members[at].name for at in tuned]):
            deciding = [members[at] for at in tuned]
            own: Sequence[Row] = [[row[at] for at in tuned] for row in rows]
            if len(tuned) == 1:
                return [analysis for (analysis,) in mapped(own, deciding)]
            rows, members = own, deciding
        ensembles = make_ensembles(rows, members, self.threshold)
        return [
            with_readings(tree if tree.heads else with_heads_of(tree, each.analyses), each)
            if tree
            else None
            for tree, each in zip(self.combine(ensembles), ensembles)
        ]

    def defers_to(self, tuned: Sequence[str]) -> bool:
        """Tell whether these parsers, which the user has trained, have the last word.

        The bundled model knows nothing of what they were taught.
        """
        is_bundled = self.method == "auto" and self.roster.trained_on is None
        return is_bundled and self.roster.weights.keys().isdisjoint(tuned)

    def combine(self, ensembles: Sequence[Ensemble]) -> list[Tree | None]:
        """Make each sentence's tree with the model, or by rule where no model decides."""
        trees: dict[int, Tree | None] = {}
        if self.method == "auto" and self.model is not None:
            self._require_weights()
            if usable := {at: each for at, each in enumerate(ensembles) if self._can_read(each)}:
                trees = dict(zip(usable, self.model.predict(CombinerInput([*usable.values()]))))
        return [trees.get(at) or by_rule(each, self.method) for at, each in enumerate(ensembles)]

    def _can_read(self, ensemble: Ensemble) -> bool:
        needed = self.roster.listed if self.roster.is_fixed else None
        return len(ensemble.analyses) >= (len(needed) if needed else 1)

    def _require_weights(self) -> None:
        if not shim_of(self.model).is_built:
            raise NpcError(
                f"The model of '{self.name}' has no weights. Initialise and train it (see "
                "docs/training-combiners.md), or leave `model` out of its config."
            )

    # Learning, from examples whose predicted Docs hold the members' trees

    @property
    def is_trainable(self) -> bool:
        return self._is_configured

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        source: str | None = None,
    ) -> None:
        """Measure the members on the examples, and start fresh or from the folder `source`."""
        if not self.is_trainable:
            if source is not None:
                raise NpcError(
                    f"'{self.name}' has no model to load {source!r} into. Add the architecture "
                    f"under [components.{self.name}.model]."
                )
            return
        validate_get_examples(get_examples, "Combiner.initialize")
        examples = list(get_examples())
        if not any(storage.is_parsed(example.reference) for example in examples):
            raise NpcError(f"No gold trees were found to train '{self.name}' on. {_USE_CANDIDATES}")
        self._revise(trained_on=None)
        if source is not None:
            self._load_model(SavedFiles.from_folder(Path(source)))
            self._require_weights()
        found = _measured_strengths(examples)
        names = list(self.roster.listed or found)
        if missing := [name for name in names if name not in found]:
            raise NpcError(
                f"'{self.name}' expects the members {', '.join(names)}, and its examples have no "
                f"trees from {', '.join(missing)}. {_USE_CANDIDATES}"
            )
        is_fixed = self.model.attrs["fixed_members"]  # then it tells them apart by position
        self._revise(trained_on=names, is_fixed=is_fixed, strengths={} if is_fixed else found)
        batch = self._training_data(examples)
        if not batch.gold or (is_fixed and not names):
            raise NpcError(
                f"No sentence has a gold tree and the trees of all the members of '{self.name}' "
                f"over the same words. {_USE_CANDIDATES}"
            )
        if source is None:
            self.model.initialize(X=batch)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch of examples. `drop` is ignored: dropout is the architecture's own."""
        losses = {} if losses is None else losses
        if not self.is_trainable:
            return losses
        self._require_weights()
        losses.setdefault(self.name, 0.0)
        validate_examples(examples, "Combiner.update")
        if (batch := self._training_data(examples)).gold:
            loss, backprop = self.model.begin_update(batch)
            backprop(1.0)
            if sgd not in (None, False):
                self.finish_update(sgd)
            losses[self.name] += loss
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        if self.is_trainable:
            self.model.finish_update(sgd)

    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        """Use other parameters for a while. It is a bare generator, as `nlp.use_params` needs."""
        with nullcontext() if self.model is None else self.model.use_params(params):
            yield

    def _training_data(self, examples: Iterable[Example]) -> CombinerInput:
        ensembles, gold = [], []
        for example in examples:
            doc, on_doc = example.predicted, storage.member_names(example.predicted)
            names = [name for name in self.roster.listed or on_doc if name in on_doc]
            members = tuple(
                self.roster.describe(Member(n, is_ours=n == PARSER_FACTORY)) for n in names
            )
            golds = {each.sentence.tokens: each.analysis for each in storage.read_all(example.y)}
            sentences, _ = find_sentences(doc)
            columns = [_stored_analyses(doc, name, sentences) for name in names]
            rows = _rows(Combined(sentences, (), members, columns))
            for sentence, ensemble in zip(sentences, make_ensembles(rows, members)):
                truth = golds.get(sentence.tokens)
                is_whole = self._can_read(ensemble) or not self.roster.is_fixed
                if truth and truth.words == sentence.words and is_whole:
                    ensembles.append(ensemble)
                    gold.append(truth.best)
        return CombinerInput(ensembles, gold)

    def _revise(self, **known: Any) -> None:
        self.roster, self._resolved = replace(self.roster, **known), {}

    # Saving

    def to_files(self) -> dict[str, bytes]:
        files, model = {}, None
        if self.model is not None and shim_of(self.model).is_built:
            files[_WEIGHTS_FILE] = self.model.to_bytes()
            architecture = self.model.attrs["architecture"]
            model = {"architecture": architecture, "trained_on": self.roster.trained_on}
        if parser := self.own_parser() or self._parser:
            files |= {f"{_PARSER_FOLDER}/{name}": data for name, data in parser.to_files().items()}
        return files | settings_file(
            FORMAT_VERSION,
            members=self.members,
            strengths=self.roster.strengths,
            parser_config=self._parser_config,
            model=model,
        )

    def from_files(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION) as settings:
            # Format 1 pairs each member with a weight. That, and any strength which training did
            # not measure on gold trees, was a guess.
            names = [*dict(settings["members"])] if settings["format"] == 1 else settings["members"]
            saved = settings.get("model") or {}
            measured = saved.get("trained_on") or ()
            strengths = {n: f1 for n, f1 in settings.get("strengths", {}).items() if n in measured}
            self._parser, self._parser_config = None, settings["parser_config"]
        # The bundled model of that format relied on those guesses, so today's takes its place.
        is_outdated = settings["format"] == 1 and len(names) > 1 and saved and not measured
        if not is_outdated or self._is_configured or self.model is None:
            self._load_model(files)
        self._revise(saved=names, strengths={} if self.roster.is_fixed else strengths)
        self._is_parser_saved = bool(self._parser_config)
        if self._is_parser_saved:
            self._made_parser().from_files(files.within(_PARSER_FOLDER))

    def _load_model(self, files: SavedFiles) -> None:
        """Take the saved model. A configured one takes its weights, and keeps its own settings."""
        with files.settings(FORMAT_VERSION) as settings:
            saved = settings.get("model") or {}
            wanted, trained_on = saved["architecture"] if saved else {}, saved.get("trained_on")
        if not self._is_configured:
            with using_ops(self._ops):
                self.model = registry.resolve({"model": wanted})["model"] if saved else None
        if saved:
            own = self.model.attrs["architecture"]
            if own["@architectures"] != wanted["@architectures"]:
                raise NpcError(
                    f"{files.place} holds a {wanted['@architectures']}, and the config asks for a "
                    f"{own['@architectures']}. Configure the same architecture, or none."
                )
            with files.reading(_WEIGHTS_FILE) as weights:
                self.model.from_bytes(weights)
            self.model.attrs["architecture"] = own
        is_fixed = bool(saved) and self.model.attrs["fixed_members"]
        self._revise(trained_on=trained_on, is_fixed=is_fixed)


def _rows(found: Combined) -> list[Row]:
    return [row for _, *row in zip(found.sentences, *found.columns)]


def _stored_analyses(doc: Doc, name: str, sentences: list[Sentence]) -> Column:
    """Read a member's analyses of some sentences from a Doc, and warn of unexplained gaps."""
    by_tokens = {each.sentence.tokens: each.analysis for each in storage.read_all(doc, name)}
    found = [by_tokens.get(sentence.tokens) for sentence in sentences]
    gaps = (sentence for sentence, analysis in zip(sentences, found) if analysis is None)
    warn_of_gaps(name, [each for each in gaps if not storage.has_failed(each, name)])
    return found


def _measured_strengths(examples: Iterable[Example]) -> dict[str, float]:
    """Compute each member's F1, from 0 to 1, on the gold sentences that it parsed."""
    totals: dict[str, Counts] = defaultdict(Counts)
    for example in examples:
        golds = {each.analysis.words: each.analysis.best for each in storage.read_all(example.y)}
        for name in storage.member_names(example.predicted):
            for _, analysis in storage.read_all(example.predicted, name):
                if gold := golds.get(analysis.words):
                    totals[name] += compare(gold, analysis.best)
    return {name: round(total.f1 / 100, 4) for name, total in totals.items()}

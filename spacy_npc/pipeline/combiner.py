"""The `npc_combiner` component."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_npc.combiner.labels import map_labels
from spacy_npc.combiner.selection import select
from spacy_npc.combiner.voting import check_threshold, check_weights, vote
from spacy_npc.errors import NpcError, warn
from spacy_npc.pipeline import stock_benepar, storage
from spacy_npc.pipeline.annotating import annotate, warn_of_gaps
from spacy_npc.pipeline.members import Prediction
from spacy_npc.pipeline.membership import (
    PARSER_FACTORY,
    Roster,
    default_weight,
    require_known,
    take_roster,
)
from spacy_npc.pipeline.parser import ShiftReduceParser, bundled_parser_folder
from spacy_npc.pipeline.saving import SavedAsFiles, SavedFiles, settings_file
from spacy_npc.pipeline.sentences import Sentence, sentences_of
from spacy_npc.trees.analysis import Analysis

FORMAT_VERSION = 1
METHODS = ("auto", "vote", "select")
_PARSER_FOLDER = "parser"


class Combiner(SavedAsFiles, Pipe):
    """Members are looked up each time it runs, since a pipeline can change after `add_pipe`."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        members: Sequence[str] | None,
        weights: Mapping[str, float],
        label_maps: Mapping[str, Mapping[str, str | None]],
        method: str,
        threshold: float,
        scorer: Callable | None,
    ) -> None:
        if method not in METHODS:
            raise NpcError(f"'{name}' has no method {method!r}. Use one of {', '.join(METHODS)}.")
        check_weights([*weights.values(), 1.0])
        check_threshold(threshold)
        self.name = name
        self.scorer = scorer
        self.chosen_members = None if members is None else list(dict.fromkeys(members))
        self.weights = dict(weights)
        self.label_maps = {member: dict(mapping) for member, mapping in label_maps.items()}
        self.method = method
        self.threshold = threshold
        self._nlp = nlp
        self._saved_weights: dict[str, float] = {}
        self._own_parser: ShiftReduceParser | None = None
        self._own_parser_config: dict[str, Any] = {}
        self._warned: set[str] = set()
        stock_benepar.keep_benepar_data_plain()

    @property
    def members(self) -> list[str]:
        """The members' names, as far as the pipeline shows them."""
        roster = self._roster()
        saved = [name for name in self._saved_weights if name in self._nlp.component_names]
        own = [PARSER_FACTORY] if roster.needs_bundled_parser else []
        return self.chosen_members or list(dict.fromkeys([*saved, *roster.names, *own]))

    def weight(self, member: str) -> float:
        for known in (self.weights, self._saved_weights):
            if member in known:
                return known[member]
        return default_weight(self._nlp, member)

    def __call__(self, doc: Doc) -> Doc:
        self.set_annotations([doc], self.predict([doc]))
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, size=batch_size):
            try:
                self.set_annotations(docs, self.predict(docs))
                yield from docs
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)

    def predict(self, docs: Sequence[Doc]) -> list[Prediction]:
        roster, members = self._roster(), self.members
        self._run_own_members(docs, roster)
        predictions = []
        for doc in docs:
            sentences = sentences_of(doc)
            names = self._voters(doc, members, roster) if sentences else []
            columns = [self._analyses(doc, name, sentences) for name in names]
            weights = [self.weight(name) for name in names]
            combined = [self._combine(row, weights) for row in zip(*columns)]
            predictions.append(Prediction(sentences, combined or [None] * len(sentences)))
        return predictions

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        for doc, (sentences, analyses) in zip(docs, predictions):
            annotate(doc, sentences, analyses)

    def _combine(self, row: Sequence[Analysis | None], weights: Sequence[float]) -> Analysis | None:
        analyses = [analysis for analysis in row if analysis]
        if not analyses:
            return None
        shares = [weight for analysis, weight in zip(row, weights) if analysis]
        shares = shares if any(shares) else [1.0] * len(shares)
        if self.method == "select":
            return Analysis.from_tree(select(analyses, shares))
        return Analysis.from_tree(vote(analyses, shares, threshold=self.threshold))

    def _roster(self) -> Roster:
        has_parser = self._own_parser or bundled_parser_folder(self._nlp.lang)
        return take_roster(
            self._nlp, self.name, self.chosen_members, has_bundled_parser=bool(has_parser)
        )

    def _run_own_members(self, docs: Sequence[Doc], roster: Roster) -> None:
        if roster.stock_benepars:
            for doc in docs:
                stock_benepar.adopt_stock_trees(doc, roster.stock_benepars[-1])
        if roster.needs_bundled_parser:
            parser = self._parser()
            parser.set_annotations(docs, parser.predict(docs))

    def _parser(self) -> ShiftReduceParser:
        if self._own_parser is None:
            defaults = self._nlp.get_factory_meta(PARSER_FACTORY).default_config
            self._own_parser_config = self._own_parser_config or dict(defaults or {})
            parser = self._nlp.create_pipe(PARSER_FACTORY, config=self._own_parser_config)
            assert isinstance(parser, ShiftReduceParser)
            self._own_parser = parser
        return self._own_parser

    def _voters(self, doc: Doc, members: list[str], roster: Roster) -> list[str]:
        """The members that have run on this Doc."""
        on_doc = storage.member_names(doc)
        require_known(
            self.name,
            {
                "members": self.chosen_members or [],
                "weights": [name for name in self.weights if name not in self._saved_weights],
                "label_maps": [name for name in self.label_maps if name not in self._saved_weights],
            },
            [*self._nlp.component_names, *on_doc],
        )
        names = self.chosen_members or list(dict.fromkeys([*members, *on_doc]))
        voters = [name for name in names if name in on_doc and name not in roster.disabled]
        if not voters and all(name in roster.disabled for name in names):
            cause = "all are disabled" if names else f"no parser is bundled for '{self._nlp.lang}'"
            raise NpcError(
                f"'{self.name}' has no members: {cause}. Put a trained npc_parser, an npc_benepar "
                "or a component that sets doc._.parses before it (see docs/training.md)."
            )
        for name in dict.fromkeys([*names, *([] if self.chosen_members else self._saved_weights)]):
            if name not in voters and name not in self._warned:
                self._warned.add(name)
                warn(f"'{self.name}' leaves out its member '{name}': {_absence(name, roster)}.")
        if voters:
            check_weights([self.weight(name) for name in names])
        return voters

    def _analyses(self, doc: Doc, name: str, sentences: list[Sentence]) -> list[Analysis | None]:
        by_tokens = {each.sentence.tokens: each.analysis for each in storage.read_all(doc, name)}
        found = [by_tokens.get(sentence.tokens) for sentence in sentences]
        gaps = (sentence for sentence, analysis in zip(sentences, found) if analysis is None)
        warn_of_gaps(name, [each for each in gaps if not storage.has_failed(each, name)])
        mapping = self.label_maps.get(name)
        return [each and map_labels(each, mapping) for each in found] if mapping else found

    def to_files(self) -> dict[str, bytes]:
        files = {}
        if self._roster().needs_bundled_parser:
            parser_files = self._parser().to_files()
            files = {f"{_PARSER_FOLDER}/{name}": data for name, data in parser_files.items()}
        return files | settings_file(
            FORMAT_VERSION,
            members=[[name, self.weight(name)] for name in self.members],
            parser_config=self._own_parser_config if files else None,
        )

    def from_files(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION) as settings:
            self._saved_weights = dict(settings["members"])
            self._own_parser, self._own_parser_config = None, settings["parser_config"] or {}
        if self._own_parser_config:
            self._parser().from_files(files.within(_PARSER_FOLDER))


def _absence(name: str, roster: Roster) -> str:
    if name in roster.disabled:
        return "it is disabled"
    if name in roster.stock_benepars[:-1]:
        return "stock benepar components overwrite each other's trees, so use npc_benepar"
    return "it is disabled, or put no trees on the Doc"

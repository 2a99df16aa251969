"""The `npc_parser` component, apart from its training."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, get_args

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from spacy_npc import bundled
from spacy_npc.components.analysing import (
    Prediction,
    TrainedComponent,
    analyse_docs,
    analyse_in_pieces,
)
from spacy_npc.components.devices import using_ops
from spacy_npc.components.gc_pause import collector_paused
from spacy_npc.components.saving import FIRST_USE, SETTINGS_FILE, SavedFiles, settings_file
from spacy_npc.components.tag_binding import tags_bind
from spacy_npc.components.threads import gains_from_threads, map_in_threads
from spacy_npc.doc.languages import warn_of_other_language
from spacy_npc.doc.sentences import Sentence
from spacy_npc.doc.storage import annotate_as_member, given_tags
from spacy_npc.doc.words import merge_characters
from spacy_npc.errors import NpcError
from spacy_npc.kernels.precision import DEFAULT_PRECISION, Precision, checked_precision
from spacy_npc.models.batching import batches_by_length
from spacy_npc.models.shift_reduce import ParserInput
from spacy_npc.models.torch_layer import set_precision, shim_of
from spacy_npc.parser.actions import Actions
from spacy_npc.parser.decoding import SearchSettings, decode
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.binarising import Binarisation
from spacy_npc.trees.heads import HeadRules, load_head_rules
from spacy_npc.trees.paired_marks import with_whole_pairs

FORMAT_VERSION = 2
MAX_SENTENCE_WORDS = 5000
# On a CPU, few enough for a batch's score tables to stay in the cache.
_BATCH_WORDS = {"cpu": 400, "gpu": 4000}
_WEIGHTS_FILE = "model"


def _architecture(model: Model) -> list[Any]:
    return [[layer.name, layer.attrs.get("shape")] for layer in model.walk()]


class ShiftReduceParser(TrainedComponent):
    """Until it is trained or loaded, it takes its language's bundled weights at first use.

    Bundled weights bring their `model_config`, and their model takes the default one's place.
    `strength` is the F1 on dev, from 0 to 1, and `is_tuned` says that its user has trained it.
    `whole_pairs` keeps pairs of quotes and brackets together, as the bundled parsers' treebanks do.
    """

    def __init__(
        self,
        nlp: Language,
        model: Model,
        name: str,
        *,
        pretrained: str | None,
        search: SearchSettings,
        use_tags: bool | None,
        scorer: Callable | None,
        precision: str | None = None,
    ) -> None:
        bundled.require_parser_name(pretrained)
        self.nlp, self.vocab = nlp, nlp.vocab
        self.model = self._configured_model = model
        self.model_config: dict[str, Any] | None = None
        self.name = name
        self.cfg: dict[str, Any] = {}
        self.scorer = scorer
        self.lang = nlp.lang or "xx"
        self.pretrained = pretrained
        self.search = search
        self.use_tags = use_tags
        self.strength: float | None = None
        self.is_tuned = self.whole_pairs = False
        self._actions: Actions | None = None
        self._checks_language = bool(bundled.bundled_parsers(self.lang))
        self._head_rules = load_head_rules()
        self._binarisation: Binarisation = "head"
        self._chosen_precision = precision
        self._use_precision(DEFAULT_PRECISION)

    def _use_precision(self, of_weights: Precision) -> None:
        """Predict in the config's precision or, if it names none, in that of the weights."""
        self._precision = checked_precision(self._chosen_precision or of_weights)
        set_precision(self.model, self._precision)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.actions.phrase_labels if self._has_weights() else ()

    @property
    def actions(self) -> Actions:
        if not self._has_weights() or self._actions is None:
            raise NpcError(
                f"'{self.name}' has no weights: none are bundled for its model and the language "
                f"'{self.lang}'. {bundled.describe_bundled_parsers()} Train the parser on a "
                "treebank (see docs/training.md), or load a pipeline that was trained."
            )
        return self._actions

    def _has_weights(self) -> bool:
        if self._actions is None:
            with FIRST_USE:
                self._take_bundled_weights()
        return self._actions is not None

    def _take_bundled_weights(self) -> None:
        if self._actions is not None:
            return
        if self.pretrained is not None:
            self._load_pretrained(self.pretrained)
            return
        # The English LSTM has the default model's sizes, so it shows whether they were changed.
        folder = bundled.bundled_folder(bundled.DEFAULT_LANGUAGE, "fast")
        if folder and (default := bundled.default_parser(self.lang)):
            with SavedFiles.from_folder(folder, SETTINGS_FILE).settings(FORMAT_VERSION) as settings:
                fits = settings["architecture"] == _architecture(self.model)
            name = default if self._has_default_model() else "fast"
            if fits and bundled.bundled_folder(self.lang, name):
                self._load_pretrained(name)

    def _has_default_model(self) -> bool:
        return any(layer.attrs.get("is_default") for layer in self._configured_model.walk())

    def _load_pretrained(self, name: str) -> None:
        self.from_disk(bundled.require_parser(self.lang, name))

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Warn of another language, and merge characters into words if the encoder can."""
        if self._checks_language and warn_of_other_language(docs, self.nlp):
            self._checks_language = False  # once is enough
        if getattr(self.nlp.tokenizer, "segmenter", None) == "char" and self._has_weights():
            for layer in self.model.walk():
                if word_starts := layer.attrs.get("word_starts"):
                    merge_characters(docs, partial(word_starts, layer))

    @collector_paused()
    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        return analyse_docs(docs, self.analyse)

    @collector_paused()
    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        use_tags = tags_bind(self.nlp, self.use_tags)
        for doc, (sentences, analyses) in zip(docs, predictions):
            annotate_as_member(doc, self.name, sentences, analyses, use_tags=use_tags)

    def analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        return analyse_in_pieces(
            self.name, sentences, self._analyse, lambda each: len(each) <= MAX_SENTENCE_WORDS
        )

    def batches(self, sentences: Sequence[Sentence]) -> list[list[int]]:
        wishes = (each.attrs.get("batch_words", 0) for each in self.model.walk())
        limit = max(_BATCH_WORDS[self.model.ops.device_type], *wishes)
        return batches_by_length(map(len, sentences), limit)

    def _analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        actions, use_tags = self.actions, tags_bind(self.nlp, self.use_tags)
        analyses: list[Analysis | None] = [None] * len(sentences)

        def analyse_batch(indices: list[int]) -> None:
            batch = [sentences[index] for index in indices]
            tables = self.model.predict(ParserInput(batch))
            words = [each.words for each in batch]
            tags = [given_tags(each) if use_tags else None for each in batch]
            for index, analysis in zip(indices, decode(tables, actions, words, tags, self.search)):
                analyses[index] = with_whole_pairs(analysis) if self.whole_pairs else analysis

        spread: Any = map_in_threads if gains_from_threads(self.model) else map
        list(spread(analyse_batch, self.batches(sentences)))
        return analyses

    def to_files(self) -> dict[str, bytes]:
        if not self._has_weights():
            return settings_file(FORMAT_VERSION, actions=None)
        weights = self.model.to_bytes()
        settings = settings_file(
            FORMAT_VERSION,
            actions=self.actions.to_json(),
            head_rules=self._head_rules.to_lines(),
            binarisation=self._binarisation,
            architecture=_architecture(self.model),
            model=self.model_config,
            strength=self.strength,
            is_tuned=self.is_tuned,
            whole_pairs=self.whole_pairs,
            precision=self._precision,
        )
        return {**settings, _WEIGHTS_FILE: weights}

    def from_files(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION) as settings:
            if settings["actions"] is None:
                return
            actions = Actions.from_json(settings["actions"])
            head_rules = HeadRules.from_lines(settings["head_rules"], files.place)
            binarisation = settings.get("binarisation", "head")
            if binarisation not in get_args(Binarisation):
                raise ValueError(f"it has the unknown binarisation {binarisation!r}")
            # Each release's parsers keep the arithmetic that they had, and so their trees.
            precision = settings.get("precision", "int16" if settings["format"] == 1 else "int8")
        with files.reading(_WEIGHTS_FILE) as weights, using_ops(self._configured_model.ops):
            model = self._model_for(settings, files.place).from_bytes(weights)
            # The compiled search does not check its indices.
            sizes = shim_of(model.layers[-1]).cfg
            saved = sizes["action_count"], sizes["symbol_count"]
            if saved != (len(actions), len(actions.symbol_names)):
                raise ValueError(f"it has {saved[0]} actions, and cfg.json {len(actions)}")
        self.model, self.model_config = model, settings.get("model")
        self._use_precision(precision)
        self.strength, self.is_tuned = settings.get("strength"), settings.get("is_tuned", False)
        self.whole_pairs = settings.get("whole_pairs", False)
        self._head_rules, self._binarisation, self._actions = head_rules, binarisation, actions

    def _model_for(self, settings: dict[str, Any], place: str) -> Model:
        own = self._configured_model
        if not settings.get("model") or settings["architecture"] == _architecture(own):
            return own
        if not self._has_default_model():
            raise NpcError(
                f"{place} holds another kind of model than the config of '{self.name}' describes. "
                "Leave `model` out of that config."
            )
        return registry.resolve({"model": settings["model"]})["model"]

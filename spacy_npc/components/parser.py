"""The `npc_parser` component."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import load_model, registry
from thinc.api import Model, Optimizer, set_dropout_rate

from spacy_npc import bundled
from spacy_npc.components.analysing import (
    NO_GOLD_TREES,
    PARSED_BY,
    SOURCE_MARK,
    Prediction,
    TrainedComponent,
    analyse_docs,
    analyse_in_pieces,
    cross_entropy,
    is_placeholder,
)
from spacy_npc.components.devices import gains_from_threads, map_in_threads, using_ops
from spacy_npc.components.saving import FIRST_USE, SavedFiles, settings_file
from spacy_npc.components.sentences import SentenceFinder
from spacy_npc.doc import storage
from spacy_npc.doc.languages import warn_of_other_language
from spacy_npc.doc.sentences import Sentence, has_unset_starts
from spacy_npc.doc.storage import annotate_as_member, given_tags
from spacy_npc.doc.words import merge_characters
from spacy_npc.errors import NpcError
from spacy_npc.kernels.layers import batches_by_length
from spacy_npc.kernels.precision import DEFAULT_PRECISION, Precision, checked_precision
from spacy_npc.models.pruning import prune
from spacy_npc.models.shift_reduce import (
    ParserInput,
    add_actions,
    build_shift_reduce_parser,
    take_encoder,
)
from spacy_npc.models.torch_layer import set_precision, shim_of
from spacy_npc.models.word_encoder import build_word_encoder
from spacy_npc.parser.actions import Actions, longest_unary_chain, nodes_of_label
from spacy_npc.parser.decoding import SearchSettings, decode
from spacy_npc.parser.transitions import replay
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.binarising import Binarisation, Node, binarise
from spacy_npc.trees.heads import HeadRules, load_head_rules
from spacy_npc.trees.paired_marks import with_whole_pairs

FORMAT_VERSION = 2
MAX_SENTENCE_WORDS = 5000
# On a CPU, half as many are a tenth slower, and more would leave threads without work.
_BATCH_WORDS = {"cpu": 800, "gpu": 4000}
_WEIGHTS_FILE = "model"

_DERIVED = "npc_derivations"


class Derivations(NamedTuple):
    """A batch's gold actions, as plain data that another process can work out."""

    words: list[tuple[str, ...]]
    nodes: list[Node]
    steps: np.ndarray  # of all sentences, as indices into `nodes`
    ends: np.ndarray  # where each sentence's steps end
    longest_chain: int
    marks: list[str]  # of each sentence's source


class ShiftReduceParser(TrainedComponent):
    """The shift-reduce parser. It sets `doc._.parse`, and any tags and sentences that are unset.

    Until it is trained or loaded, it takes its language's bundled weights at first use. Those bring
    their `model_config`, and their model takes the default one's place. `is_tuned` says that its
    user has trained it. `whole_pairs` keeps pairs of quotes and brackets together, as the bundled
    parsers' treebanks do.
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
        self.sentences = SentenceFinder(nlp)
        self.use_tags = use_tags
        self._strength: float | None = None
        self.is_tuned = self.whole_pairs = False
        self.strict_punctuation = False  # whether a word of letters never gets such a tag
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
        set_precision(self.sentences.model, self._precision)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.actions.phrase_labels if self.ensure_weights() else ()

    @property
    def actions(self) -> Actions:
        if not self.ensure_weights() or self._actions is None:
            raise NpcError(
                f"'{self.name}' has no weights: none are bundled for its model and the language "
                f"'{self.lang}'. {bundled.describe_bundled_parsers()} Train the parser on a "
                "treebank (see docs/training.md), or load a pipeline that was trained."
            )
        return self._actions

    @property
    def strength(self) -> float | None:
        """Its F1 on dev, from 0 to 1, if that is known."""
        self.ensure_weights()
        return self._strength

    @strength.setter
    def strength(self, value: float | None) -> None:
        self.ensure_weights()
        self._strength = value

    def ensure_weights(self) -> bool:
        """Load the bundled weights if it has none yet, and tell whether it has any now."""
        if self._actions is None:
            with FIRST_USE:
                if self._actions is None and (name := self.pretrained or self._default_parser()):
                    self.from_disk(bundled.require_parser(self.lang, name))
        return self._actions is not None

    def _default_parser(self) -> str | None:
        """Name the bundled parser that stands for the configured model, if one does."""
        default_sizes = _architecture(build_shift_reduce_parser(build_word_encoder()))
        name = bundled.default_parser(self.lang) if self._has_default_model() else "fast"
        fits = _architecture(self.model) == default_sizes
        return name if fits and name and bundled.bundled_folder(self.lang, name) else None

    def _has_default_model(self) -> bool:
        return any(layer.attrs.get("is_default") for layer in self._configured_model.walk())

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Warn of another language, find the sentences, and merge characters into words."""
        if self._checks_language and warn_of_other_language(docs, self.nlp):
            self._checks_language = False  # once is enough
        self.sentences.annotate(docs)
        if getattr(self.nlp.tokenizer, "segmenter", None) == "char" and self.ensure_weights():
            for layer in self.model.walk():
                if word_starts := layer.attrs.get("word_starts"):
                    merge_characters(docs, partial(word_starts, layer))

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        """Parse the Docs' sentences. Of the Docs, only unset sentence starts are changed."""
        docs = list(docs)
        if undivided := list(filter(has_unset_starts, docs)):
            self.sentences.set_annotations(undivided, self.sentences.predict(undivided))
        return analyse_docs(docs, self.analyse)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Prediction]) -> None:
        """Store the result of `predict` on the Docs."""
        for doc, (sentences, analyses) in zip(docs, predictions):
            use_tags = tags_bind(self.nlp, doc, self.use_tags)
            annotate_as_member(doc, self.name, sentences, analyses, use_tags=use_tags)
            PARSED_BY.setdefault(doc, {})[self.name] = self

    def analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        """Give each sentence's best trees, and a probability for each bracket."""
        return analyse_in_pieces(
            self.name, sentences, self._analyse, lambda each: len(each) <= MAX_SENTENCE_WORDS
        )

    def batches(self, sentences: Sequence[Sentence]) -> list[list[int]]:
        """Group the sentences' indices into batches of a size that suits the model."""
        wishes = (each.attrs.get("batch_words", 0) for each in self.model.walk())
        limit = max(_BATCH_WORDS[self.model.ops.device_type], *wishes)
        return batches_by_length(map(len, sentences), limit)

    def _analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        actions, docs = self.actions, {each.doc for each in sentences}
        binds = {
            doc: doc.has_annotation("TAG") and tags_bind(self.nlp, doc, self.use_tags)
            for doc in docs
        }
        analyses: list[Analysis | None] = [None] * len(sentences)

        def analyse_batch(indices: list[int]) -> None:
            batch = [sentences[index] for index in indices]
            tables = self.model.predict(ParserInput(batch))
            words = [each.words for each in batch]
            tags = [given_tags(each) if binds[each.doc] else None for each in batch]
            marks = self._head_rules.punctuation if self.strict_punctuation else ()
            found = decode(tables, actions, words, tags, self.search, marks)
            for index, analysis in zip(indices, found):
                analyses[index] = with_whole_pairs(analysis) if self.whole_pairs else analysis

        batches = self.batches(sentences)
        spread: Any = map_in_threads if len(batches) > 1 and gains_from_threads(self.model) else map
        list(spread(analyse_batch, batches))
        return analyses

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        head_rules: str = "en",
        binarisation: Binarisation = "head",
        source: str | None = None,
        prune_to: int | None = None,
        encoder_source: str | None = None,
    ) -> None:
        """Start fresh on the examples' trees, or from `pretrained` or `source`.

        A source is a saved parser or pipeline, or a bundled parser's name. It brings its own
        labels, vocabulary, head rules and binarisation. `prune_to` then cuts each feed-forward
        layer of its BERT to so many units, for speed. A fresh parser takes only the encoder's
        weights from `encoder_source`, which is a saved pipeline or the code of a bundled language.
        """
        if binarisation not in get_args(Binarisation):
            raise NpcError(f"'{self.name}' has no binarisation {binarisation!r}. Use head or left.")
        validate_get_examples(get_examples, "ShiftReduceParser.initialize")
        golds = [gold for example in get_examples() for gold in storage.read_all(example.reference)]
        if not golds and not is_placeholder(get_examples()):
            raise NpcError(f"No gold trees were found to train '{self.name}' on. {NO_GOLD_TREES}")
        if source is not None:
            is_bundled = source in bundled.PARSERS and not Path(source).is_dir()
            folder = bundled.require_parser(self.lang, source) if is_bundled else Path(source)
            self.from_disk(folder / self.name if (folder / self.name).is_dir() else folder)
        elif golds and self.pretrained is None:
            self.model, self.model_config = self._configured_model, None
            self._strength, self.whole_pairs = None, False
            self._head_rules, self._binarisation = load_head_rules(head_rules), binarisation
            derivations = (self._derivation(gold.analysis) for gold in golds)
            self._actions = Actions.from_derivations(derivations)
            sentences = [gold.sentence for gold in golds]
            self.model.initialize(X=ParserInput(sentences), Y=self._actions)
            if encoder_source is not None:
                take_encoder(self.model, self._other_parser(encoder_source).model)
        if prune_to and golds and self.ensure_weights():
            prune(self.model, [gold.sentence for gold in golds], prune_to)

    def _other_parser(self, source: str) -> Any:
        if Path(source, "config.cfg").is_file():
            return load_model(source).get_pipe(self.name)
        folder = bundled.require_parser(source)
        # In a pipeline of its own, or its config would replace this parser's.
        other: Any = Language().add_pipe("npc_parser")
        return other.from_disk(folder)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from the reference Docs' words and trees. `drop` reaches Thinc's layers alone."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        validate_examples(examples, "ShiftReduceParser.update")
        sentences, derived = self._golds(list(examples))
        if sentences:
            self._know(derived.nodes, derived.longest_chain)
            numbers = np.array([self.actions.ids[node] for node in derived.nodes])[derived.steps]
            lengths = [len(each) for each in sentences]
            states = replay(self.actions, np.split(numbers, derived.ends[:-1]), lengths)
            docs = [example.predicted for example in examples]
            set_dropout_rate(self.model, drop)
            inputs = ParserInput(sentences, states, docs, derived.marks)
            scores, backprop = self.model.begin_update(inputs)
            ops = self.model.ops
            legal_scores = ops.xp.where(ops.xp.asarray(states.legal), scores, -1e9)
            loss, d_scores = cross_entropy(ops, legal_scores, states.actions)
            backprop(d_scores)
            if sgd not in (None, False):
                self.finish_update(sgd)
            losses[self.name] += loss
            # The user's trees may place their punctuation otherwise.
            self._strength, self.is_tuned, self.whole_pairs = None, True, False
        return losses

    def add_label(self, label: str) -> int:
        """Make room for a phrase label, which training also does when it meets one."""
        if not isinstance(label, str) or not label:
            raise NpcError(f"{label!r} is not a label. Give a string such as 'NML'.")
        is_new = label not in self.actions.phrase_labels
        if is_new:
            self._know(nodes_of_label(label), longest_chain=1)
        return int(is_new)

    def _know(self, nodes: Sequence[Node], longest_chain: int) -> None:
        old = self.actions
        if longest_chain > old.max_unaries or not old.ids.keys() >= set(nodes):
            self._actions = Actions([*old.nodes, *nodes], max(longest_chain, old.max_unaries))
            add_actions(self.model, old, self._actions)

    def derive(self, examples: Iterable[Example]) -> Derivations:
        """The slow part of `update`, which needs no weights."""
        golds = (gold for example in examples for gold in storage.read_all(example.reference))
        return self._derive(list(golds))

    def example_of(self, derived: Derivations) -> Example:
        """One example that `update` takes as it would all those that were derived."""
        words = [word for sentence in derived.words for word in sentence]
        reference = Doc(self.vocab, user_data={_DERIVED: derived})
        return Example(Doc(self.vocab, words=words), reference)

    def _golds(self, examples: Sequence[Example]) -> tuple[list[Sentence], Derivations]:
        if examples and (derived := examples[0].reference.user_data.get(_DERIVED)):
            doc, ends = examples[0].predicted, accumulate(map(len, derived.words))
            return [
                Sentence(doc, tuple(range(end - len(words), end)), words)
                for words, end in zip(derived.words, ends)
            ], derived
        golds = [(gold, each) for each in examples for gold in storage.read_all(each.reference)]
        sentences = [_on_predicted(gold.sentence, example) for gold, example in golds]
        return sentences, self._derive([gold for gold, _ in golds])

    def _derive(self, golds: Sequence[storage.Placed]) -> Derivations:
        derivations = [self._derivation(gold.analysis) for gold in golds]
        numbers: dict[Node, int] = {}
        steps = [numbers.setdefault(node, len(numbers)) for each in derivations for node in each]
        return Derivations(
            [gold.analysis.words for gold in golds],
            list(numbers),
            np.array(steps),
            np.cumsum([len(each) for each in derivations]),
            max(map(longest_unary_chain, derivations), default=0),
            [gold.sentence.doc.user_data.get(SOURCE_MARK, "") for gold in golds],
        )

    def _derivation(self, gold: Analysis) -> list[Node]:
        return binarise(gold.best, self._head_rules, self._binarisation)

    def to_files(self) -> dict[str, bytes]:
        if not self.ensure_weights():
            return settings_file(FORMAT_VERSION, actions=None)
        weights = self.model.to_bytes()
        settings = settings_file(
            FORMAT_VERSION,
            actions=self.actions.to_json(),
            head_rules=self._head_rules.to_lines(),
            binarisation=self._binarisation,
            architecture=_architecture(self.model),
            model=self.model_config,
            strength=self._strength,
            is_tuned=self.is_tuned,
            whole_pairs=self.whole_pairs,
            strict_punctuation=self.strict_punctuation,
            precision=self._precision,
        )
        return {**settings, _WEIGHTS_FILE: weights, **self.sentences.as_part()}

    def from_files(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION) as settings:
            if settings["actions"] is None:
                return
            actions = Actions.from_json(settings["actions"])
            head_rules = HeadRules.from_lines(settings["head_rules"], files.place)
            binarisation = settings.get("binarisation", "head")
            if binarisation not in get_args(Binarisation):
                raise ValueError(f"it has the unknown binarisation {binarisation!r}")
            # Format 1 never ran in 8 bits, which would change some of its trees.
            precision = settings.get("precision", "float32" if settings["format"] == 1 else "int8")
        with files.reading(_WEIGHTS_FILE) as weights, using_ops(self._configured_model.ops):
            model = self._model_for(settings, files.place).from_bytes(weights)
            # The compiled search does not check its indices.
            sizes = shim_of(model.layers[-1]).cfg
            saved = sizes["action_count"], sizes["symbol_count"]
            if saved != (len(actions), len(actions.symbol_names)):
                raise ValueError(f"it has {saved[0]} actions, and cfg.json {len(actions)}")
        self.sentences.from_part(files)
        self.model, self.model_config = model, settings.get("model")
        self._use_precision(precision)
        self._strength, self.is_tuned = settings.get("strength"), settings.get("is_tuned", False)
        self.whole_pairs = settings.get("whole_pairs", False)
        self.strict_punctuation = settings.get("strict_punctuation", False)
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


def tags_bind(nlp: Language, doc: Doc, use_tags: bool | None) -> bool:
    """Return `use_tags` if it is set, and else whether the tags can only have come with the Doc.

    A trained tagger earlier in the pipeline is usually less accurate than the parser, and one
    wrong tag can cost a sentence its verb.
    """
    if use_tags is not None:
        return use_tags
    # A component that was sourced cannot see its new pipeline, but a tok2vec there leaves a tensor.
    if doc.vocab is not nlp.vocab and doc.tensor.size:
        return False
    for name, component in nlp.pipeline:
        assigns = nlp.get_pipe_meta(name).assigns
        if "doc._.parse" in assigns:
            break
        if "token.tag" in assigns and isinstance(component, TrainablePipe):
            return False
    return True


def _on_predicted(sentence: Sentence, example: Example) -> Sentence:
    """Gold words on the predicted Doc, which is the one that a shared tok2vec has encoded."""
    doc, tokens = example.predicted, sentence.tokens
    if not np.array_equal(doc.to_array("ORTH"), example.reference.to_array("ORTH")):
        aligned = example.alignment.y2x
        tokens = tuple(int(aligned[index][-1:].sum()) for index in tokens)
    return Sentence(doc, tokens, sentence.words)


def _architecture(model: Model) -> list[Any]:
    """Describe a model's layers and sizes, to tell whether saved weights fit it."""
    return [[layer.name, layer.attrs.get("shape")] for layer in model.walk()]

"""The `npc_functions` component, which adds function tags such as SBJ to a Doc's trees."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Model, Optimizer

from spacy_npc.bundled import bundled_folder
from spacy_npc.components.analysing import TrainedComponent, cross_entropy, is_placeholder
from spacy_npc.components.devices import using_ops
from spacy_npc.components.evaluation import tree_pairs
from spacy_npc.components.saving import FIRST_USE, SETTINGS_FILE, SavedFiles, settings_file
from spacy_npc.doc import storage
from spacy_npc.errors import NpcError
from spacy_npc.kernels.layers import batches_by_length
from spacy_npc.kernels.precision import DEFAULT_PRECISION, checked_precision
from spacy_npc.models.function_tagger import Sample
from spacy_npc.models.torch_layer import set_precision, shim_of
from spacy_npc.scoring.brackets import right_functions
from spacy_npc.trees.functions import functions_of
from spacy_npc.trees.heads import load_head_rules, rules_for_language
from spacy_npc.trees.tree import Functions, Tree

# Version 2 may have an LSTM.
FORMAT_VERSION = 2
# On a CPU, few enough for a batch to stay in the cache.
_BATCH_WORDS = {"cpu": 1000, "gpu": 20000}
_WEIGHTS_FILE = "model"


class Tagged(NamedTuple):
    """A Doc's trees, and the tags of each one's phrases."""

    placed: list[storage.Placed]
    functions: list[tuple[Functions, ...]]


class FunctionTagger(TrainedComponent):
    """Tags the phrases of the trees in `doc._.parse`, whichever parser made them.

    Unless it has been trained or loaded, it takes its language's bundled weights at first use.

    Example:
        >>> nlp.add_pipe("npc_functions")
        >>> nlp("She left.")._.parse.find("NP")[0].functions
        ('SBJ',)
    """

    def __init__(
        self,
        nlp: Language,
        model: Model,
        name: str,
        *,
        precision: str | None,
        scorer: Callable | None,
    ) -> None:
        set_precision(model, checked_precision(precision or DEFAULT_PRECISION))
        self.vocab = nlp.vocab
        self.model = model
        self.name = name
        self.cfg: dict[str, Any] = {}
        self.scorer = scorer
        self.lang = nlp.lang or "xx"
        self._choices: list[Functions] = []

    @property
    def labels(self) -> tuple[str, ...]:
        """The function tags that the tagger can give."""
        choices = self._choices if self.ensure_weights() else ()
        return tuple(sorted({tag for tags in choices for tag in tags}))

    @property
    def choices(self) -> list[Functions]:
        """The sets of tags that a phrase may get."""
        if not self.ensure_weights():
            raise NpcError(
                f"'{self.name}' has no weights: they are bundled only for English ('en') and the "
                f"default model, and this pipeline is '{self.lang}'. Train it on a treebank with "
                "function tags (see docs/phrases.md), or load a pipeline that was trained."
            )
        return self._choices

    def ensure_weights(self) -> bool:
        """Load the bundled weights if it has none yet, and tell whether it has any now."""
        if not self._choices and (folder := bundled_folder(self.lang, "functions")):
            files = SavedFiles.from_folder(folder, SETTINGS_FILE)
            with files.settings(FORMAT_VERSION) as saved:
                fits = saved["shape"] == self.model.attrs.get("shape")
            with FIRST_USE:
                if fits and not self._choices:
                    self.from_disk(folder)
        return bool(self._choices)

    def predict(self, docs: Iterable[Doc]) -> list[Tagged]:
        """Return the tags of each Doc's trees, without changing the Docs."""
        by_doc = [self._trees_of(doc) for doc in docs]
        found = iter(self.tag([each.analysis.best for placed in by_doc for each in placed]))
        return [Tagged(placed, list(islice(found, len(placed)))) for placed in by_doc]

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Tagged]) -> None:
        """Store the result of `predict` on the Docs."""
        for doc, (placed, functions) in zip(docs, predictions):
            storage.write_functions(doc, placed, functions)

    def _trees_of(self, doc: Doc) -> list[storage.Placed]:
        placed = storage.read_all(doc)
        if not placed and not all(token.is_space for token in doc):
            raise NpcError(
                f"'{self.name}' was given a Doc without trees. Add it after 'npc_combiner' or "
                "'npc_parser', or set doc._.parse first."
            )
        return placed

    def tag(self, trees: Sequence[Tree]) -> list[tuple[Functions, ...]]:
        """Return the tags of each phrase of each tree."""
        choices = self.choices
        functions: list[tuple[Functions, ...]] = [()] * len(trees)
        lengths = {index: len(tree) for index, tree in enumerate(trees) if tree.brackets}
        for batch in batches_by_length(lengths, _BATCH_WORDS[self.model.ops.device_type]):
            scores = self.model.predict(([trees[index] for index in batch],))
            chosen = map(choices.__getitem__, scores.argmax(axis=1).tolist())
            for index in batch:
                functions[index] = tuple(islice(chosen, len(trees[index].brackets)))
        return functions

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        head_rules: str | None = None,
        source: str | None = None,
    ) -> None:
        """Start fresh on the examples' trees, or from `source`: "bundled" or a saved tagger.

        `head_rules` names other head rules than the language's. A source keeps its own head rules
        and its own set of tags.
        """
        if source is not None:
            folder = bundled_folder(self.lang, "functions") if source == "bundled" else Path(source)
            if folder is None:
                raise NpcError(f"No tagger is bundled for '{self.lang}'. Leave `source` unset.")
            self.from_disk(folder / self.name if (folder / self.name).is_dir() else folder)
            return
        validate_get_examples(get_examples, "FunctionTagger.initialize")
        references = dict.fromkeys(each.reference for each in get_examples())  # some are shared
        golds = [gold.best for doc in references for _, gold in storage.read_all(doc)]
        if any(any(functions_of(tree)) for tree in golds):
            rules = load_head_rules(head_rules) if head_rules else rules_for_language(self.lang)
            self.model.initialize(X=Sample(golds, self.vocab, rules))
            self._choices = shim_of(self.model).module.choices
        elif not is_placeholder(get_examples()):
            raise NpcError(
                f"No trees with function tags, such as NP-SBJ, were found to train '{self.name}' "
                "on. Read a treebank that has them with spacy_npc.FunctionCorpus.v1, or list "
                f"'{self.name}' in training.frozen_components."
            )

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn the gold tags on the predicted Docs' trees, or else on the gold trees.

        Nothing is learned from a wrongly bracketed phrase, a set of tags that the tagger was not
        initialised on, or a batch without any tags. `drop` is ignored: the model sets its dropout.
        """
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        validate_examples(examples, "FunctionTagger.update")
        pairs = [(gold, found or gold) for gold, found in tree_pairs(examples)]
        wanted = [tags for pair in pairs for tags in right_functions(*pair)]
        if any(wanted):
            numbers = {frozenset(tags): number for number, tags in enumerate(self.choices)}
            scores, backprop = self.model.begin_update(([tree for _, tree in pairs],))
            answers = [-1 if tags is None else numbers.get(frozenset(tags), -1) for tags in wanted]
            loss, gradient = cross_entropy(self.model.ops, scores, answers)
            backprop(gradient)
            if sgd not in (None, False):
                self.finish_update(sgd)
            losses[self.name] += loss
        return losses

    def to_files(self) -> dict[str, bytes]:
        if not self.ensure_weights():
            return settings_file(FORMAT_VERSION, shape=None)
        settings = settings_file(FORMAT_VERSION, shape=self.model.attrs["shape"])
        return {**settings, _WEIGHTS_FILE: self.model.to_bytes()}

    def from_files(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION) as settings:
            if settings["shape"] is None:
                return
        with files.reading(_WEIGHTS_FILE) as weights, using_ops(self.model.ops):
            self.model.from_bytes(weights)
            self._choices = shim_of(self.model).module.choices

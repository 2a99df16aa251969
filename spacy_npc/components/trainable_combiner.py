"""How `npc_combiner` learns, from examples whose predicted Docs hold the members' trees."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Optimizer

from spacy_npc.bundled import bundled_combiner
from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.components.analysing import NO_GOLD_TREES
from spacy_npc.components.combiner import Combiner
from spacy_npc.components.members import Parses, stored_analyses
from spacy_npc.components.saving import SavedFiles
from spacy_npc.doc import storage
from spacy_npc.doc.sentences import sentences_of
from spacy_npc.errors import NpcError, warn
from spacy_npc.models.combiner_layer import CombinerInput
from spacy_npc.scoring.brackets import Counts, compare
from spacy_npc.trees.tree import Tree

_USE_CANDIDATES = (
    "Make a folder with `spacy-npc candidates` or `spacy-npc jackknife`, and read it with "
    "spacy_npc.CandidateCorpus.v1."
)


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


class TrainableCombiner(Combiner):
    """The combiner with its training. One without a configured `model` does not learn."""

    @property
    def is_trainable(self) -> bool:
        return self._trained.is_configured

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        source: str | None = None,
    ) -> None:
        """Start fresh on the examples, or from `source`: "bundled" or a combiner's folder."""
        if self._trained.model is None or not self.is_trainable:
            if source is not None:
                raise NpcError(
                    f"'{self.name}' has no model to load {source!r} into. Add the architecture "
                    f"under [components.{self.name}.model]."
                )
            return
        validate_get_examples(get_examples, "Combiner.initialize")
        examples = list(get_examples())
        if not any(storage.is_parsed(example.reference) for example in examples):
            raise NpcError(f"No gold trees were found to train '{self.name}' on. {NO_GOLD_TREES}")
        found = dict.fromkeys(n for each in examples for n in storage.member_names(each.predicted))
        if source is None:
            self._trained.trained_on = None
        else:
            self._load_source(source)
        self._trained.trained_on = self._choose_members(list(found))
        if not self._trained.needs_fixed_members:  # which tells its members apart by position
            self._members.strengths = _measured_strengths(examples)
        ensembles, gold = self._training_data(examples)
        if not gold:
            raise NpcError(
                f"No sentence has a gold tree and the trees of all the members of '{self.name}' "
                f"({', '.join(self.members)}) over the same words. {_USE_CANDIDATES}"
            )
        if source is None:
            self._trained.model.initialize(X=CombinerInput(ensembles, gold))

    def _load_source(self, source: str) -> None:
        folder = bundled_combiner(self._members.nlp.lang) if source == "bundled" else Path(source)
        if folder is None:
            raise NpcError(
                f"No combiner is bundled for '{self._members.nlp.lang}'. Leave `source` unset."
            )
        self._load_model(SavedFiles.from_folder(folder))
        self._trained.require_weights()

    def _choose_members(self, found: list[str]) -> list[str]:
        wanted = self._trained.fixed_members or self._members.chosen or found
        if missing := [name for name in wanted if name not in found]:
            raise NpcError(
                f"'{self.name}' expects the members {', '.join(wanted)}, and its examples have no "
                f"trees from {', '.join(missing)}. {_USE_CANDIDATES}"
            )
        if not wanted:
            message = f"The examples for '{self.name}' hold no member's trees. {_USE_CANDIDATES}"
            if self._trained.needs_fixed_members:
                raise NpcError(message)
            warn(message)
        return list(wanted)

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
        if self._trained.model is None or not self.is_trainable:
            return losses
        self._trained.require_weights()
        losses.setdefault(self.name, 0.0)
        validate_examples(examples, "Combiner.update")
        ensembles, gold = self._training_data(examples)
        if gold:
            loss, backprop = self._trained.model.begin_update(CombinerInput(ensembles, gold))
            backprop(1.0)
            if sgd not in (None, False):
                self.finish_update(sgd)
            losses[self.name] += loss
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        if self._trained.model is not None and self.is_trainable:
            self._trained.model.finish_update(sgd)

    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        """Use other parameters for a while. It is a bare generator, as `nlp.use_params` needs."""
        model = self._trained.model
        with nullcontext() if model is None else model.use_params(params):
            yield

    def _training_data(self, examples: Iterable[Example]) -> tuple[list[Ensemble], list[Tree]]:
        ensembles, gold = [], []
        chosen = self._trained.fixed_members or self._members.chosen
        for example in examples:
            doc = example.predicted
            on_doc = storage.member_names(doc)
            names = [name for name in chosen or on_doc if name in on_doc]
            golds = {each.sentence.tokens: each.analysis for each in storage.read_all(example.y)}
            sentences = sentences_of(doc)
            columns = {name: stored_analyses(doc, name, sentences) for name in names}
            for sentence, ensemble in zip(sentences, self._ensembles([Parses(sentences, columns)])):
                truth = golds.get(sentence.tokens)
                if truth and truth.words == sentence.words and self._trained.can_read(ensemble):
                    ensembles.append(ensemble)
                    gold.append(truth.best)
        return ensembles, gold

"""How `npc_parser` learns."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Optimizer, set_dropout_rate

from spacy_npc.bundled import PARSERS
from spacy_npc.components.analysing import cross_entropy
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.doc import storage
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.models.shift_reduce import ParserInput, add_actions, prune
from spacy_npc.parser.actions import Actions, longest_unary_chain, nodes_of_label
from spacy_npc.parser.oracle import replay
from spacy_npc.training.tree_corpus import NO_GOLD_TREES, SOURCE_MARK, is_placeholder
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.binarising import Binarisation, Node, binarise
from spacy_npc.trees.heads import load_head_rules

_DERIVED = "npc_derivations"


class Derivations(NamedTuple):
    """A batch's gold actions, as plain data that another process can work out."""

    words: list[tuple[str, ...]]
    nodes: list[Node]
    steps: np.ndarray  # of all sentences, as indices into `nodes`
    ends: np.ndarray  # where each sentence's steps end
    longest_chain: int
    marks: list[str]  # of each sentence's source


class TrainableParser(ShiftReduceParser):
    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        head_rules: str = "en",
        binarisation: Binarisation = "head",
        source: str | None = None,
        prune_to: int | None = None,
    ) -> None:
        """Start fresh on the examples' trees, or from `pretrained` or `source`.

        A source is a saved parser or pipeline, a pretrained parser's name, or "bundled" for the
        LSTM. It brings its own labels, vocabulary, head rules and binarisation. `prune_to`
        then cuts each feed-forward layer of its BERT to so many units, for speed.
        """
        if binarisation not in get_args(Binarisation):
            raise NpcError(f"'{self.name}' has no binarisation {binarisation!r}. Use head or left.")
        validate_get_examples(get_examples, "ShiftReduceParser.initialize")
        golds = [gold for example in get_examples() for gold in storage.read_all(example.reference)]
        if not golds and not is_placeholder(get_examples()):
            raise NpcError(f"No gold trees were found to train '{self.name}' on. {NO_GOLD_TREES}")
        if source is not None:
            self._load_source(source)
        elif golds and self.pretrained is None:
            self.model, self.model_config = self._configured_model, None
            self.strength, self.whole_pairs = None, False
            self._head_rules, self._binarisation = load_head_rules(head_rules), binarisation
            derivations = (self._derivation(gold.analysis) for gold in golds)
            self._actions = Actions.from_derivations(derivations)
            sentences = [gold.sentence for gold in golds]
            self.model.initialize(X=ParserInput(sentences), Y=self._actions)
        if prune_to and golds and self._has_weights():
            prune(self.model, [gold.sentence for gold in golds], prune_to)

    def _load_source(self, source: str) -> None:
        folder = Path(source)
        if source == "bundled" or (source in PARSERS and not folder.is_dir()):
            self._load_pretrained("fast" if source == "bundled" else source)
        else:
            self.from_disk(folder / self.name if (folder / self.name).is_dir() else folder)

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
            self.strength, self.is_tuned, self.whole_pairs = None, True, False
        return losses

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


def _on_predicted(sentence: Sentence, example: Example) -> Sentence:
    """Gold words on the predicted Doc, which is the one that a shared tok2vec has encoded."""
    doc, tokens = example.predicted, sentence.tokens
    if not np.array_equal(doc.to_array("ORTH"), example.reference.to_array("ORTH")):
        aligned = example.alignment.y2x
        tokens = tuple(int(aligned[index][-1:].sum()) for index in tokens)
    return Sentence(doc, tokens, sentence.words)

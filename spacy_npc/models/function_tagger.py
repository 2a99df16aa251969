"""The network that scores function tags for the phrases of a tree.

An LSTM reads the sentence, so that a phrase such as "two hours" is seen together with its verb.
Each phrase starts from its label and five words, and is then updated from its neighbours.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor, nn

from spacy_npc.kernels.layers import Dropout, Linear
from spacy_npc.models.torch_layer import shim_of, torch_layer
from spacy_npc.models.vocabulary import UNKNOWN, survey_words
from spacy_npc.models.word_encoder import WordEncoder
from spacy_npc.trees.functions import functions_of, split_label
from spacy_npc.trees.heads import HeadRules
from spacy_npc.trees.tree import Tree

# A phrase's words: its head, its first and last, and those just before and after it.
_WORDS = 5
# Its neighbours: itself, its parent, its siblings on each side, its head child and its last child.
_NEIGHBOURS = 6
_NOTHING = 0
# Labels and tags are sometimes hidden in training, since other parsers have other ones.
_SYMBOL_DROPOUT = 0.05
_CACHE_LIMIT = 50_000


class FunctionNetwork(nn.Module):
    """Scores each of `choices`, the sets of tags that a phrase may get, from bare labels.

    Taggers that were saved without an `lstm_width` have no LSTM.
    """

    def __init__(
        self,
        *,
        symbols: Sequence[str],
        choices: Sequence[Sequence[str]],
        head_rules: Sequence[str],
        hidden_width: int,
        depth: int,
        dropout: float,
        lstm_width: int = 0,
        **encoder: Any,
    ) -> None:
        super().__init__()
        self.choices = [tuple(choice) for choice in choices]
        self._numbers = {symbol: number for number, symbol in enumerate(symbols, 1)}
        self._rules = HeadRules.from_lines(head_rules, "The function tagger's head rules")
        self._head_places: dict[tuple[str, ...], int] = {}
        self.encoder = WordEncoder(
            **encoder, lstm_width=lstm_width, depth=1 if lstm_width else 0, dropout=dropout
        )
        width = self.encoder.width
        self.symbols = nn.Embedding(len(symbols) + 1, width)
        nn.init.normal_(self.symbols.weight, std=0.5)
        self.nothing = nn.Parameter(torch.zeros(1, width))
        self.from_words = Linear(_WORDS * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(depth + 1))
        self.rounds = nn.ModuleList(
            nn.Sequential(
                Linear(_NEIGHBOURS * width, hidden_width),
                nn.ReLU(),
                Dropout(dropout),
                Linear(hidden_width, width),
            )
            for _ in range(depth)
        )
        self.output = Linear(width, len(choices))

    def forward(self, trees: Sequence[Tree]) -> Tensor:
        """Return the scores, of shape (phrases of all trees, choices)."""
        numbers, words, neighbours = (
            torch.from_numpy(each).to(self.nothing.device) for each in self._describe(trees)
        )
        if self.training:
            hidden = torch.rand(len(numbers), device=numbers.device) < _SYMBOL_DROPOUT
            numbers = numbers.masked_fill(hidden, UNKNOWN)
        tags, labels = self.symbols(numbers).split([len(numbers) - len(words), len(words)])
        leaves = self.encoder([tree.words for tree in trees]) + tags
        leaves = torch.cat([self.nothing, leaves])
        phrases = labels + self.from_words(_gathered(leaves, words))
        for norm, layers in zip(self.norms, self.rounds):
            phrases = phrases + layers(_gathered(torch.cat([leaves, norm(phrases)]), neighbours))
        return self.output(self.norms[-1](phrases))

    def _describe(self, trees: Sequence[Tree]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the numbers of all tags and labels, and each phrase's words and neighbours.

        Words and neighbours are rows in a table of `_NOTHING`, then all leaves, then all phrases.
        """
        tags = [tag for tree in trees for tag in tree.tags]
        labels = [bracket[0] for tree in trees for bracket in tree.brackets]
        names = ["", *[split_label(name)[0] for name in tags + labels]]
        heads = list(range(len(names)))
        words = [(0,) * _WORDS] * len(labels)
        parents, lefts, rights, head_children, lasts = ([_NOTHING] * len(names) for _ in range(5))
        punctuation = self._rules.punctuation
        first_leaf, first_phrase = 1, 1 + len(tags)
        for tree in trees:
            # Backwards, so that a phrase's children are done, and on top of the stack.
            stack: list[tuple[int, int]] = []  # row and end
            waiting = length = len(tree.words)
            for index in range(len(tree.brackets) - 1, -1, -1):
                _, start, end = tree.brackets[index]
                while waiting > start:
                    waiting -= 1
                    stack.append((first_leaf + waiting, waiting + 1))
                family = []
                while stack and stack[-1][1] <= end:
                    family.append(stack.pop()[0])
                row = first_phrase + index
                stack.append((row, end))
                rule = (names[row], *[names[child] for child in family])
                head_children[row] = head = family[self._head_place(rule)]
                heads[row] = heads[head]
                before = _NOTHING
                for child in family:
                    parents[child] = row
                    if names[child] not in punctuation:
                        lefts[child], rights[before], before = before, child, child
                lasts[row] = before
                words[row - 1 - len(tags)] = (
                    heads[row],
                    first_leaf + start,
                    first_leaf + end - 1,
                    first_leaf + start - 1 if start else _NOTHING,
                    first_leaf + end if end < length else _NOTHING,
                )
            first_leaf, first_phrase = first_leaf + length, first_phrase + len(tree.brackets)
        columns = range(len(names)), parents, lefts, rights, head_children, lasts
        return (
            np.array([self._numbers.get(name, UNKNOWN) for name in names[1:]], dtype=np.int64),
            np.array(words, dtype=np.int64).reshape(-1, _WORDS),
            np.array([each[1 + len(tags) :] for each in columns], dtype=np.int64).T,
        )

    def _head_place(self, rule: tuple[str, ...]) -> int:
        """Return the place of the head child. `rule` is a phrase's label, then its children's."""
        if (place := self._head_places.get(rule)) is None:
            if len(self._head_places) >= _CACHE_LIMIT:
                self._head_places.clear()
            place = self._head_places[rule] = self._rules.head_child(rule[0], rule[1:])
        return place


def _gathered(table: Tensor, rows: Tensor) -> Tensor:
    """Look up (rows, columns) indices, and join each row's vectors: (rows, columns * width)."""
    return table.index_select(0, rows.flatten()).view(len(rows), rows.shape[1] * table.shape[1])


class Sample(NamedTuple):
    """What the model is initialised on."""

    golds: Sequence[Tree]
    vocab: Vocab
    head_rules: HeadRules


def build_function_tagger(
    *,
    word_width: int = 64,
    spelling_width: int = 32,
    hidden_width: int = 192,
    depth: int = 2,
    lstm_width: int = 64,
    max_words: int = 6000,
    max_spellings: int = 4000,
    max_vectors: int = 30000,
    dropout: float = 0.25,
    word_dropout: float = 1.0,
) -> Model:
    """Build `spacy_npc.FunctionTagger.v1`, which scores function tags for each phrase of a tree.

    Args:
        word_width, spelling_width: The widths of a word's embedding and of its spelling's.
        hidden_width, depth: The width and number of the layers that join neighbouring phrases.
        lstm_width: The width of each direction of the LSTM over the words, or 0 for none.
        max_words, max_spellings, max_vectors: How many words, prefixes and suffixes, and
            pretrained vectors the model keeps.
        dropout: The share of units that are dropped in training.
        word_dropout: In training, a word seen this many times is hidden half of the time.
    """
    shape: dict[str, Any] = {
        "word_width": word_width,
        "spelling_width": spelling_width,
        "hidden_width": hidden_width,
        "depth": depth,
    }
    return torch_layer(
        "function_tagger",
        partial(FunctionNetwork, **shape, dropout=dropout, word_dropout=word_dropout),
        init=partial(
            _initialize,
            lstm_width=lstm_width,
            max_vectors=max_vectors,
            max_words=max_words,
            max_spellings=max_spellings,
        ),
        attrs={"shape": shape},
    )


def _initialize(model: Model, X: Sample, Y: Any = None, *, lstm_width: int, **limits: int) -> None:
    golds, vocab, head_rules = X
    sizes = survey_words((word for tree in golds for word in tree.words), vocab, **limits)
    names = {name for tree in golds for name in (*tree.tags, *(each[0] for each in tree.brackets))}
    # One choice for each set of tags, in the order that the treebank writes it most often.
    choices: dict[frozenset[str], list[str]] = {frozenset(): []}
    for tags, _ in Counter(tags for tree in golds for tags in functions_of(tree)).most_common():
        choices.setdefault(frozenset(tags), list(tags))
    shim = shim_of(model)
    shim.build(
        **sizes,
        lstm_width=lstm_width,
        symbols=sorted({split_label(name)[0] for name in names}),
        choices=list(choices.values()),
        head_rules=head_rules.to_lines(),
    )
    shim.module.encoder.take_vectors(vocab, sizes["vector_words"])

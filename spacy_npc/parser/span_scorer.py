"""A network that labels each span from its two ends, as a second opinion beside the beam search.

It asks first whether the span is a phrase, and then which labels it has, so that few spans need the
second question.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.kernels.caching import vector_kernel
from spacy_npc.kernels.layers import KeepsPacked, Linear
from spacy_npc.kernels.products import Packed, multiply, pack
from spacy_npc.kernels.vectors import LANES, Array, Code, Value, Variable

# Wider spans are left to the beam, which keeps the work linear.
WIDEST = 100
# Its own proposals are kept from this probability, and at most so many for each word.
_LEAST_PROPOSED, _MOST_PROPOSED = 0.1, 4


class SpanTables(NamedTuple):
    """A batch's tables. A span's hidden layer sums rows for its first word, last word and width."""

    edges: np.ndarray  # (words, 2, hidden): as a first word and as a last
    widths: np.ndarray  # (WIDEST, hidden), from a width of 1
    phrase: np.ndarray  # (hidden,): the weights for being a phrase at all
    output: Packed  # a logit for each symbol; the first, of no symbol, is for being a phrase


class SpanScorer(KeepsPacked):
    def __init__(self, *, input_width: int, hidden_width: int, symbol_count: int) -> None:
        super().__init__()
        self.edges = Linear(input_width, 2 * hidden_width)
        self.widths = nn.Parameter(torch.zeros(WIDEST, hidden_width))
        self.output = nn.Linear(hidden_width, symbol_count)
        nn.init.constant_(self.output.bias, -3.0)

    def forward(self, vectors: Tensor, lengths: np.ndarray, phrases: np.ndarray) -> Tensor:
        """Compute the summed loss. Each row of `phrases` is a first word, last word and symbol."""
        rooms = np.minimum(np.repeat(lengths.cumsum(), lengths) - np.arange(len(vectors)), WIDEST)
        offsets = rooms.cumsum() - rooms
        firsts = np.repeat(np.arange(len(vectors)), rooms)
        widths = np.arange(len(firsts)) - offsets[firsts]
        first, last, symbol = phrases[phrases[:, 1] - phrases[:, 0] < WIDEST].T
        gold, row = np.unique(offsets[first] + last - first, return_inverse=True)
        starts, ends, sizes, golds, rows, symbols = (
            torch.from_numpy(each).to(vectors.device)
            for each in (firsts, firsts + widths, widths, gold, row, symbol)
        )
        as_first, as_last = self.edges(vectors).float().chunk(2, dim=1)
        parts = zip((as_first, as_last, self.widths), (starts, ends, sizes))
        hidden = functional.relu(sum(table.index_select(0, at) for table, at in parts))  # type: ignore[arg-type]
        is_phrase = functional.linear(hidden, self.output.weight[:1], self.output.bias[:1]).float()
        labels = self.output(hidden.index_select(0, golds)).float()
        has_label = torch.zeros_like(labels)
        has_label[rows, symbols] = 1
        is_gold = torch.zeros_like(is_phrase).index_fill_(0, golds, 1)
        return _log_loss(is_phrase, is_gold) + _log_loss(labels[:, 1:], has_label[:, 1:])

    def tables(self, vectors: Tensor) -> SpanTables:
        edges = self.edges(vectors).reshape(len(vectors), 2, -1)
        self.packed = self.packed or pack(self.output.weight, self.output.bias)
        edges, widths, phrase = map(_in_vectors, (edges, self.widths, self.output.weight[0]))
        return SpanTables(edges.numpy(), widths.numpy(), phrase.numpy(), self.packed)


def _in_vectors(table: Tensor) -> Tensor:
    table, spare = table.detach().float().cpu(), -table.shape[-1] % LANES
    return functional.pad(table, (0, spare)) if spare else table.contiguous()


def _log_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="sum")


def score_spans(
    tables: SpanTables, bounds: np.ndarray, brackets: np.ndarray, phrase_symbols: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give probabilities to the beam's brackets, and propose likely brackets that it lacks.

    Returns those probabilities (-1 for a bracket that is too wide), the proposals, and their
    probabilities. A bracket is a symbol, a start and an end, counted through the batch.
    """
    edges, widths, phrase, output = tables
    lengths = np.diff(bounds)
    rooms = np.minimum(bounds[1:].repeat(lengths) - np.arange(len(edges)), WIDEST)
    logits = np.full((len(edges), rooms.max()), -np.inf, np.float32)
    _score_phrases(edges, widths, phrase, rooms, logits)
    is_asked = logits >= np.log(_LEAST_PROPOSED / (1 - _LEAST_PROPOSED)) - output.bias[0]
    symbols, starts, ends = brackets.T
    fits = ends - starts <= WIDEST
    places = (starts * logits.shape[1] + ends - starts - 1)[fits]
    is_asked.flat[places] = True
    asked = np.flatnonzero(is_asked)
    firsts, sizes = np.divmod(asked, logits.shape[1])
    hidden = edges[firsts, 0]
    hidden += edges[firsts + sizes, 1]
    hidden += widths[sizes]
    labels = multiply(np.maximum(hidden, 0, out=hidden), output)[: len(asked), phrase_symbols]
    is_phrase = _sigmoid(logits.ravel()[asked] + output.bias[0])
    probabilities = is_phrase[:, None] * _sigmoid(labels)
    known = asked.searchsorted(places), phrase_symbols.searchsorted(symbols[fits])
    own = np.full(len(brackets), -1.0)
    own[fits], probabilities[known] = probabilities[known], 0
    rows, columns = np.nonzero(probabilities >= _LEAST_PROPOSED)
    # An untrained network may propose everything.
    owners = bounds.searchsorted(firsts[rows], "right") - 1
    has_room = np.arange(len(rows)) - owners.searchsorted(owners) < _MOST_PROPOSED * lengths[owners]
    rows, columns = rows[has_room], columns[has_room]
    proposals = phrase_symbols[columns], firsts[rows], firsts[rows] + sizes[rows] + 1
    return own, np.stack(proposals, axis=1), probabilities[rows, columns]


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.fmax(logits, -40)))  # NaN too


@vector_kernel
def _score_phrases(
    code: Code, edges: Array, widths: Array, weights: Array, rooms: Array, logits: Array
) -> None:
    """Fill `logits` with each span's score for being a phrase, by first word and width."""
    for first in code.range(0, rooms.shape[0]):
        for size in code.range(0, rooms.item(first)):
            total = Variable(code.constant(0))
            for at in code.range(0, weights.shape[0], LANES):
                ends = edges.load(first, 0, at) + edges.load(first + size, 1, at)
                hidden = (ends + widths.load(size, at)).at_least(0)
                total.value = hidden.times_plus(weights.load(at), total.value)
            logits.store(total.value.reduced(Value.__add__), first, size)

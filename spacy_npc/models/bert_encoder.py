"""The parser's encoder over our own `Bert`. A word's vector is the mean of its pieces'."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from thinc.api import Model
from torch import Tensor, nn
from torch.nn import functional

from spacy_npc.doc.words import units_of
from spacy_npc.errors import NpcError
from spacy_npc.kernels.layers import Linear, batches_by_length
from spacy_npc.models.bert import Bert, BertShape
from spacy_npc.models.bert_files import (
    PublishedBert,
    adapted_weights,
    fingerprint,
    published_bert_of,
)
from spacy_npc.models.pieces import Splitter
from spacy_npc.models.shift_reduce import ParserInput, encode_words
from spacy_npc.models.torch_layer import shim_of, torch_layer
from spacy_npc.trees.spelling import plain_spelling

_CASES = 4
# One for special pieces and mere context; then each case, on a word's first piece or a later one.
_MARKS = 1 + 2 * _CASES
# A larger tokenizer, such as a multilingual one, is left out of bundled weights.
_LARGEST_TOKENIZER = 5_000_000

# The encoder was pretrained on text with these forms.
_FULL_WIDTH = dict(zip(",.;:!?()", "，。；：！？（）"))
_STOPS = frozenset("。！？")
_HIDDEN_WIDTH = 128
_BATCH_UNITS = 800

_WINDOW = 256


def _case(word: str) -> int:
    """Number a word's case: lower, title, upper or mixed."""
    word = plain_spelling(word)  # or `-LRB-` would differ from `(`
    if word[:1].isupper():
        return 2 if len(word) > 1 and word.isupper() else 1
    return 0 if word == word.lower() else 3


class Layout(NamedTuple):
    """A batch of sentences as windows of pieces that lie end to end."""

    pieces: Tensor  # (pieces,)
    marks: Tensor  # (pieces,)
    owners: Tensor  # (pieces,): each piece's word, or `count` if it belongs to none
    lengths: list[int]  # of the windows
    count: int  # type: ignore[assignment]  # of the words


def mean_by_row(states: Tensor, rows: Tensor, count: int) -> Tensor:
    """Average the states that share a row, for `count` rows. Those of row `count` are dropped."""
    totals = states.new_zeros(count + 1, states.shape[1]).index_add(0, rows, states)
    sizes = torch.bincount(rows, minlength=count)[:count, None].float()
    return totals[:count] / sizes


class BertEncoder(nn.Module):
    """Encodes sentences of words with a `Bert`.

    `origin` says which published model it began with. A `tokenizer` of None is that model's.
    """

    is_transformer = True

    def __init__(
        self,
        *,
        shape: Sequence[Any],
        tokenizer: str | None,
        origin: dict[str, Any],
        adapter_rank: int,
        train_embeddings: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.bert = Bert(BertShape(*shape), marks=_MARKS, rank=adapter_rank, dropout=dropout)
        self.bert.pieces.requires_grad_(train_embeddings and not adapter_rank)
        # Whatever was fetched is saved, so that a saved pipeline needs no download.
        self.saved_sizes = {"tokenizer": tokenizer or published_bert_of(origin).tokenizer()}
        self.splitter = Splitter(self.saved_sizes["tokenizer"])
        self.origin, self.adapter_rank = origin, adapter_rank
        self.width = self.bert.shape.width

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return a vector for each word: (words of all sentences, width)."""
        layout = self.lay_out(sentences, [self.splitter.split(words) for words in sentences])
        states = self.bert(layout.pieces, layout.marks, layout.lengths)
        return mean_by_row(states, layout.owners, layout.count)

    def lay_out(
        self, sentences: Sequence[Sequence[str]], pieces: Sequence[Sequence[list[int]]]
    ) -> Layout:
        """Arrange the sentences for `Bert`, given the pieces of each word of each sentence."""
        count = sum(map(len, sentences))
        windows = self.splitter.windows(pieces, self.bert.shape.positions)
        numbers, owners = (np.fromiter(chain(*each), np.int64) for each in zip(*windows))
        cases = np.fromiter(map(_case, chain(*sentences)), np.int64)
        is_owned = owners >= 0
        marks = is_owned * (1 + 2 * cases[owners] + (np.diff(owners, prepend=-1) == 0))
        arrays = numbers, marks, np.where(is_owned, owners, count)
        ids, kinds, rows = (torch.from_numpy(a).to(self.bert.pieces.device) for a in arrays)
        return Layout(ids, kinds, rows, [len(window.pieces) for window in windows], count)

    def published_names(self) -> list[str]:
        """List the weights that are still as published, which a bundled file leaves out."""
        frozen = (name for name, each in self.named_parameters() if not each.requires_grad)
        return list(frozen) if self.adapter_rank else []

    def prepare_for_bundle(self) -> dict[str, Any]:
        """Return the sizes that differ in a bundled file, whose adapters need published files."""
        if not self.adapter_rank:
            return {}
        files = published_bert_of(self.origin).describe_files()
        sizes = {"origin": {**self.origin, "files": files}}
        is_large = len(self.saved_sizes["tokenizer"]) > _LARGEST_TOKENIZER
        return {**sizes, "tokenizer": None} if is_large else sizes

    def published_weights(self) -> dict[str, Tensor]:
        """Read the weights that a bundled file leaves out."""
        weights = adapted_weights(self.origin, self.bert.shape.positions)
        if self.bert.pieces.is_cpu:
            # They stay mapped from their file, so only the pieces that are met take up memory.
            self.bert.pieces.data = weights["pieces"]
        return {name: weights[name.removeprefix("bert.")] for name in self.published_names()}


def _unescaped(word: str) -> str:
    """Undo a treebank's escapes, such as -LRB-, which are all in ASCII, and line breaks."""
    return plain_spelling(word) if word.isascii() else "".join(word.splitlines())


@lru_cache(maxsize=2**14)
def _half_width(unit: str) -> str:
    return plain_spelling(unicodedata.normalize("NFKC", unit))


def _spellings(units: Sequence[str]) -> list[str]:
    """Spell units as the encoder reads them, which is the same for either width of punctuation."""
    plain = [_half_width(unit) for unit in units]
    spelled = []
    for before, unit, after in zip(["", *plain], plain, [*plain[1:], ""]):
        around = before[-1:] + after[:1]
        is_inside = len(around) == 2 and around.isascii() and around.isalnum()
        # As in 3.5, example.org, 1,200 and 10:30.
        is_part = is_inside and (unit == "." or (unit in (",", ":") and around.isdigit()))
        spelled.append(unit if is_part else _FULL_WIDTH.get(unit, unit))
    return spelled


def _sentences(units: Sequence[str]) -> list[Sequence[str]]:
    """Cut units roughly into sentences, as in training: before the first word after each stop."""
    starts, has_stopped = [], True
    for at, unit in enumerate(_spellings(units)):
        if not at or (has_stopped and unit.isalnum()):
            starts.append(at)
            has_stopped = False
        has_stopped |= unit in _STOPS
    return [units[start:end] for start, end in pairwise([*starts, len(units)])]


class _WithLoss(torch.autograd.Function):
    """Passes vectors through, and makes their backward pass minimise a further loss too."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, loss: Tensor) -> Tensor:
        return vectors.view_as(vectors)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.new_ones(())


class CharacterEncoder(BertEncoder):
    """Encodes words from their characters, and learns their boundaries as the parser trains.

    It is for text without spaces, which it reads in the units of `units_of`. The lower
    `boundary_layers` never see where the words start, so a small classifier on them can learn to
    tell. The upper layers are told. Finding the words of raw text thus costs only the lower layers.
    """

    def __init__(self, *, boundary_layers: int, **settings: Any) -> None:
        super().__init__(**settings)
        if not 0 < boundary_layers <= self.bert.shape.layers:
            raise NpcError(
                f"The encoder's boundary_layers is {boundary_layers}, and it has "
                f"{self.bert.shape.layers} layers. Set it from 1 to that number, or to 0 for none."
            )
        self.boundary_layers = boundary_layers
        self.sides = Linear(self.width, 2 * _HIDDEN_WIDTH)
        self.boundary = nn.Linear(_HIDDEN_WIDTH, 1)
        # For the pieces of no word, those that go on with a word, and those that start one.
        self.start_marks = nn.Parameter(torch.zeros(3, self.width))

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return a vector for each word: (words of all sentences, width)."""
        by_word = [[units_of(_unescaped(word)) for word in words] for words in sentences]
        layout, states = self._read([list(chain(*each)) for each in by_word])
        sizes = [len(units) for units in chain(*by_word)]
        # Each unit's word, and then a row for the pieces that belong to no unit.
        owners = np.repeat(np.arange(len(sizes) + 1), [*sizes, 1])
        kinds = np.append(1 + np.diff(owners[:-1], prepend=-1), 0)
        words, marks = (torch.from_numpy(each).to(states.device) for each in (owners, kinds))
        marked = states + functional.embedding(marks[layout.owners], self.start_marks)
        upper = self.bert.transform(marked, layout.lengths, slice(self.boundary_layers, None))
        vectors = mean_by_row(upper, words[layout.owners], len(sizes))
        if not self.training:
            return vectors
        logits = self._start_logits(layout, states, [sum(map(len, each)) for each in by_word])
        loss = functional.binary_cross_entropy_with_logits(logits, (marks[:-1] == 2).float())
        return _WithLoss.apply(vectors, loss)

    def word_starts(self, passages: Sequence[Sequence[str]]) -> list[list[bool]]:
        """Predict whether each unit of each passage starts a word."""
        by_passage = [_sentences(units) for units in passages]
        sentences = list(chain(*by_passage))
        found: dict[int, list[bool]] = {}
        for indices in batches_by_length(map(len, sentences), _BATCH_UNITS):
            batch = [sentences[index] for index in indices]
            lengths = list(map(len, batch))
            starts = (self._start_logits(*self._read(batch), lengths) > 0).split(lengths)
            found |= {index: [True, *each[1:].tolist()] for index, each in zip(indices, starts)}
        in_order = (found[index] for index in range(len(sentences)))
        return [list(chain(*islice(in_order, len(each)))) for each in by_passage]

    def _read(self, sentences: Sequence[Sequence[str]]) -> tuple[Layout, Tensor]:
        """Run the lower layers over sentences of units."""
        spelled = [_spellings(units) for units in sentences]
        # Chinese BERT's vocabulary has no capitals. The layout's marks tell it of those.
        pieces = [[self.splitter.split_text(unit.lower()) for unit in each] for each in spelled]
        layout = self.lay_out(spelled, pieces)
        embedded = self.bert.embed(layout.pieces, layout.marks, layout.lengths)
        return layout, self.bert.transform(embedded, layout.lengths, slice(self.boundary_layers))

    def _start_logits(self, layout: Layout, states: Tensor, lengths: Sequence[int]) -> Tensor:
        """Score each unit as a word's start, from its own state and the previous unit's."""
        units = mean_by_row(states, layout.owners, layout.count)
        own, as_previous = self.sides(units).chunk(2, dim=1)
        has_previous = own.new_ones(len(own), 1)
        has_previous[np.cumsum([0, *lengths[:-1]]).tolist()] = 0
        hidden = functional.relu(own + has_previous * as_previous.roll(1, dims=0))
        return self.boundary(hidden)[:, 0].float()


def build_bert_encoder(
    *,
    name: str,
    revision: str | None = None,
    layers: int | list[int] | None = None,
    adapter_rank: int = 0,
    train_embeddings: bool = False,
    dropout: float = 0.1,
    rate_factor: float = 0.05,
    boundary_layers: int = 0,
) -> Model:
    """Build `spacy_npc.BertEncoder.v1`, which gives each word a vector from a published BERT.

    Args:
        name: A BERT or RoBERTa on the Hugging Face Hub, or a folder. It is only read when training
            starts, since a saved pipeline holds all that it needs.
        revision: The commit to take from the Hub.
        layers: How many of the first layers to keep, or a list of them, counting from 0.
        adapter_rank: If not 0, the published weights stay frozen and adapters of this rank learn.
        train_embeddings: Whether the pieces' vectors learn too, when there are no adapters.
        dropout: The dropout rate within the encoder.
        rate_factor: The encoder's learning rate, as a share of the optimizer's.
        boundary_layers: If not 0, the encoder reads characters, as for Chinese, and learns to find
            the word boundaries from this many of its lower layers.
    """
    kind: Any = BertEncoder
    if boundary_layers:
        kind = partial(CharacterEncoder, boundary_layers=boundary_layers)
    network = partial(kind, train_embeddings=train_embeddings, dropout=dropout)
    kept = range(layers) if isinstance(layers, int) else layers
    attrs = {"shape": [boundary_layers], "word_starts": _word_starts}
    return Model(
        "bert_encoder",
        encode_words,
        init=partial(_init, published=PublishedBert(name, revision), kept=kept, rank=adapter_rank),
        layers=[torch_layer("bert", network, rate_factor=rate_factor)],
        dims={"nO": None},
        attrs=attrs if boundary_layers else {},
    )


def _word_starts(model: Model, passages: Sequence[Sequence[str]]) -> list[list[bool]]:
    with shim_of(model.layers[0]).running(False) as encoder:
        return encoder.word_starts(passages)


def _init(
    model: Model,
    X: ParserInput,
    Y: Any = None,
    *,
    published: PublishedBert,
    kept: Sequence[int] | None,
    rank: int,
) -> None:
    layers = list(range(published.layer_count()) if kept is None else kept)
    shape = published.shape(layers, _WINDOW)
    weights = published.weights(layers, shape.positions)
    origin: dict[str, Any] = {
        "name": published.name,
        "revision": published.revision,
        "layers": layers,
    }
    origin["fingerprint"] = fingerprint(weights)
    shim = shim_of(model.layers[0])
    shim.build(shape=list(shape), tokenizer=published.tokenizer(), origin=origin, adapter_rank=rank)
    shim.module.bert.load_state_dict(weights, strict=False)  # marks and adapters are new
    model.set_dim("nO", shape.width, force=True)

"""Encode words without a transformer: embeddings, and optionally a bidirectional LSTM."""

from collections.abc import Sequence
from functools import partial, wraps
from typing import Any, cast

import torch
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor, nn

from spacy_npc.kernels.layers import LSTM, Dropout, KeepsPacked, Linear
from spacy_npc.kernels.precision import kernels_suit
from spacy_npc.kernels.recurrence import Timetable, pack_lstm, run_lstm
from spacy_npc.models.shift_reduce import ParserInput, encode_words
from spacy_npc.models.torch_layer import shim_of, torch_layer
from spacy_npc.models.vocabulary import UNKNOWN, Vocabulary, survey_words, unit_vectors


class PretrainedVectors(nn.Module):
    """Frozen word vectors behind a learned projection, which also serves words never trained on."""

    table: Tensor

    def __init__(self, count: int, source_width: int | None, width: int) -> None:
        super().__init__()
        self.register_buffer("table", torch.zeros(count + 1, source_width or width))
        self.projection: nn.Module = nn.Identity()
        if source_width:
            self.projection = Linear(source_width, width, bias=False)
            nn.init.normal_(self.projection.weight, std=0.1)

    def forward(self, numbers: Tensor) -> Tensor:
        distinct, places = numbers.unique(return_inverse=True)
        return self.projection(self.table[distinct]).index_select(0, places)


class WordEncoder(nn.Module):
    """Gives each word a vector. With `depth` 0 it ignores the context, as in the paper."""

    forget_rate: Tensor

    def __init__(
        self,
        *,
        forms: dict[str, int],
        spellings: Sequence[str],
        word_width: int,
        spelling_width: int,
        lstm_width: int,
        depth: int,
        dropout: float,
        word_dropout: float,
        vector_words: Sequence[str] = (),
        vector_width: int | None = None,
    ) -> None:
        super().__init__()
        self.vocabulary = Vocabulary(forms, spellings, vector_words)
        self.words = nn.Embedding(len(self.vocabulary.form_counts), word_width)
        self.spellings = nn.EmbeddingBag(self.vocabulary.spelling_count, spelling_width, mode="sum")
        self.pretrained = (
            PretrainedVectors(len(vector_words), vector_width, word_width) if vector_words else None
        )
        nn.init.normal_(self.words.weight, std=0.03 if vector_words else 0.1)
        nn.init.normal_(self.spellings.weight, std=0.04)
        # Rare words are often hidden in training, which teaches the model to read spellings.
        counts = torch.tensor(self.vocabulary.form_counts).clamp(min=1)
        self.register_buffer("forget_rate", word_dropout / (word_dropout + counts), False)
        self.width = word_width + spelling_width
        self.norm = nn.LayerNorm(self.width)
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList()
        for _ in range(depth):
            self.layers.append(_BidirectionalLSTM(self.width, lstm_width))
            self.width = 2 * lstm_width

    def forward(self, sentences: Sequence[Sequence[str]], extra: Tensor | None = None) -> Tensor:
        """Give a row for each word of the sentences. `extra` is added to the words' embeddings."""
        device = self.forget_rate.device
        numbers = torch.from_numpy(self.vocabulary.encode(sentences)).to(device)
        forms = numbers[:, 0]
        if self.training:
            forgotten = torch.rand(len(forms), device=device) < self.forget_rate[forms]
            forms = forms.masked_fill(forgotten, UNKNOWN)
        words = self.words(forms)
        if self.pretrained is not None:
            words = words + self.pretrained(numbers[:, 1])
        embedded = torch.cat([words, self.spellings(numbers[:, 2:])], dim=1)
        vectors = self.dropout(self.norm(embedded if extra is None else embedded + extra))
        if self.layers and kernels_suit(self, vectors):
            timetable = Timetable.of([len(words) for words in sentences])
            for layer in self.layers:
                vectors = cast(_BidirectionalLSTM, layer).predict(vectors, timetable)
        elif self.layers:
            layout = _Layout([len(words) for words in sentences], device)
            for layer in self.layers:
                vectors = self.dropout(layer(vectors, layout))
        return vectors

    def take_vectors(self, vocab: Vocab, words: Sequence[str]) -> None:
        """Copy the pretrained vectors of its `vector_words`, rounded so as to save in 16 bits."""
        if self.pretrained is not None:
            self.pretrained.table[1:] = torch.from_numpy(unit_vectors(vocab, words)).half()

    def prepare_for_bundle(self) -> dict[str, Any]:
        """Keep only the projected word vectors, which are narrower. Return the changed sizes."""
        if self.pretrained is None:
            return {}
        self.pretrained.table = self.pretrained.projection(self.pretrained.table)
        self.pretrained.projection = nn.Identity()
        return {"vector_width": None}


class _Layout:
    """Each word's row in a padded (time, sentence) grid, read forwards and read backwards."""

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        self.shape = (max(lengths), len(lengths))
        sizes = torch.tensor(lengths, device=device)
        sentence = torch.repeat_interleave(sizes)
        time = torch.arange(len(sentence), device=device) - (sizes.cumsum(0) - sizes)[sentence]
        self.rows = [step * len(lengths) + sentence for step in (time, sizes[sentence] - 1 - time)]


class _BidirectionalLSTM(KeepsPacked):
    """An LSTM for each direction, padded at the end: packed sequences are slow on a CPU."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.directions = nn.ModuleList(LSTM(input_width, width) for _ in range(2))

    def forward(self, vectors: Tensor, layout: _Layout) -> Tensor:
        steps, sentences = layout.shape
        halves = []
        for lstm, rows in zip(self.directions, layout.rows):
            grid = vectors.new_zeros(steps * sentences, vectors.shape[1])
            states, _ = lstm(grid.index_copy_(0, rows, vectors).view(steps, sentences, -1))
            halves.append(states.flatten(0, 1).index_select(0, rows))
        return torch.cat(halves, dim=1)

    def predict(self, vectors: Tensor, timetable: Timetable) -> Tensor:
        self.packed = self.packed or [pack_lstm(*each.parameters()) for each in self.directions]
        output = vectors.new_empty(len(vectors), 2 * self.width)
        for backwards, (from_input, from_state) in zip((False, True), self.packed):
            run_lstm(vectors.numpy(), timetable, from_input, from_state, backwards, output.numpy())
        return output


def build_word_encoder(
    *,
    word_width: int = 96,
    spelling_width: int = 64,
    lstm_width: int = 160,
    depth: int = 2,
    max_words: int = 15000,
    max_spellings: int = 12000,
    max_vectors: int = 40000,
    dropout: float = 0.3,
    word_dropout: float = 1.0,
) -> Model:
    """Build `spacy_npc.WordEncoder.v1`. docs/training.md describes the arguments."""
    network = partial(
        WordEncoder,
        word_width=word_width,
        spelling_width=spelling_width,
        lstm_width=lstm_width,
        depth=depth,
        dropout=dropout,
        word_dropout=word_dropout,
    )
    return Model(
        "word_encoder",
        encode_words,
        init=partial(
            _init,
            max_vectors=max_vectors,
            max_words=max_words,
            max_spellings=max_spellings,
        ),
        layers=[torch_layer("word_network", network)],
        dims={"nO": 2 * lstm_width if depth else word_width + spelling_width},
        attrs={"shape": [word_width, spelling_width, lstm_width, depth]},
    )


@wraps(build_word_encoder)
def build_default_encoder(**settings: Any) -> Model:
    model = build_word_encoder(**settings)
    # Nobody asked for an LSTM, so pretrained weights may bring another encoder.
    model.attrs["is_default"] = True
    return model


def _init(model: Model, X: ParserInput, Y: Any = None, **limits: int) -> None:
    shim, vocab = shim_of(model.layers[0]), X.sentences[0].doc.vocab
    shim.build(**survey_words((w for each in X.sentences for w in each.words), vocab, **limits))
    shim.module.take_vectors(vocab, shim.cfg["vector_words"])

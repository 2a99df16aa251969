"""The encoders and the attending decoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from spacy_npc.combiner.sequence import states
from spacy_npc.combiner.sequence.inputs import Batch, mark_sizes
from spacy_npc.combiner.sequence.layers import (
    FORBIDDEN,
    Attention,
    BiLSTM,
    FeatureSum,
    SequenceDropout,
    pick,
)
from spacy_npc.combiner.sequence.settings import Settings
from spacy_npc.combiner.sequence.states import Symbols
from spacy_npc.kernels.layers import LSTM

# The decoder's hidden and cell states, each (depth, sentences * hypotheses, width).
Recurrence = tuple[Tensor, Tensor]

_POSITION_COLUMNS = (states.POSITION, states.PHRASE_START, states.CHILD_START)


class Memory(NamedTuple):
    """What the decoder reads. Every tensor's first axis is the sentence."""

    annotations: list[Tensor]
    biases: list[Tensor]
    gaps: list[Tensor]

    def of(self, sentences: Tensor) -> "Memory":
        return Memory(*([tensor[sentences] for tensor in part] for part in self))


class WordReader(nn.Module):
    """Encodes each gap between words, once for every way in which the decoder reads it."""

    def __init__(self, settings: Settings, spellings: int, marks: list[int]) -> None:
        super().__init__()
        width = settings.word_width
        self.word_dropout = settings.word_dropout
        self.spellings = nn.EmbeddingBag(spellings + 1, settings.embedding_width, mode="sum")
        nn.init.normal_(self.spellings.weight, std=0.1)
        self.marks = FeatureSum(marks, settings.embedding_width)
        self.dropout = SequenceDropout(settings.dropout)
        self.lstm = BiLSTM(
            2 * settings.embedding_width, width, settings.word_depth, settings.dropout
        )
        # The decoder's input; then the position columns and the candidates' lookahead.
        self.widths = [settings.embedding_width] + [settings.hidden_width] * 4
        self.views = nn.Linear(2 * width, sum(self.widths), bias=False)

    def forward(self, batch: Batch) -> list[Tensor]:
        spellings = batch.spellings
        if self.training:
            kept = torch.rand(spellings.shape, device=spellings.device) >= self.word_dropout
            spellings = spellings * kept
        words = self.spellings(spellings.flatten(0, 1)).unflatten(0, spellings.shape[:2])
        rows = self.dropout(torch.cat([words, self.marks(batch.marks)], -1))
        real = torch.arange(rows.shape[1], device=rows.device) < batch.lengths[:, None]
        before, after = (self.lstm(rows, batch.lengths) * real[..., None]).chunk(2, -1)
        pad = nn.functional.pad
        gaps = torch.cat([pad(before, (0, 0, 1, 0)), pad(after, (0, 0, 0, 1))], -1)
        return [view.contiguous() for view in self.views(gaps).split(self.widths, -1)]


class Network(nn.Module):
    """Scores the next symbol. `steps` are states as `Writer.describe` gives them."""

    def __init__(self, settings: Settings, symbols: Symbols, members: int, spellings: int) -> None:
        super().__init__()
        self.settings, self.symbols, self.members = settings, symbols, members
        embedding, context = settings.embedding_width, 2 * settings.encoder_width
        self.dropout = SequenceDropout(settings.dropout)
        self.source_embedding = nn.Embedding(len(symbols), embedding)
        self.target_embedding = nn.Embedding(len(symbols), embedding)
        nn.init.normal_(self.target_embedding.weight, std=0.5)
        self.encoders = nn.ModuleList(
            BiLSTM(embedding, settings.encoder_width, settings.depth, settings.dropout)
            for _ in range(members)
        )
        self.attention = Attention(
            settings.decoder_width,
            context,
            members,
            local=settings.attention == "local",
            window=settings.window,
        )
        self.decoder = LSTM(
            embedding + context * settings.feed_context,
            settings.decoder_width,
            settings.depth,
            batch_first=True,
            dropout=settings.dropout if settings.depth > 1 else 0.0,
        )
        self.hidden = nn.Linear(embedding + context + settings.decoder_width, settings.hidden_width)
        self.output = nn.Linear(settings.hidden_width, len(symbols))
        if settings.word_width:
            self.words = WordReader(settings, spellings, mark_sizes(symbols, members))
        if settings.hints:
            self.hints = FeatureSum(states.hint_sizes(symbols, members), embedding)
            self.copying = nn.Linear(settings.hidden_width, 1 + members)
            nn.init.constant_(self.copying.bias, 2.0)

    def encode(self, batch: Batch) -> Memory:
        words = batch.spellings.shape[1]
        return Memory(
            [
                encoder(self.source_embedding(source.symbols), source.lengths)
                for encoder, source in zip(self.encoders, batch.sources)
            ],
            [
                self.attention.biases(source.positions, source.lengths, member, words)
                for member, source in enumerate(batch.sources)
            ],
            self.words(batch) if self.settings.word_width else [],
        )

    def start(self, hypotheses: int) -> Recurrence:
        shape = self.settings.depth, hypotheses, self.settings.decoder_width
        return self.output.weight.new_zeros(shape), self.output.weight.new_zeros(shape)

    def follow(self, memory: Memory, steps: Tensor) -> Tensor:
        """Score known sequences: from (sentences, steps, columns) to (..., symbols)."""
        inputs = self._embed(memory, steps)
        position = steps[..., states.POSITION]
        if self.settings.feed_context:
            recurrence, outputs = self.start(len(steps)), []
            for one, place in zip(inputs.split(1, 1), position.split(1, 1)):
                state, context, recurrence = self._recur(memory, one, place, recurrence)
                outputs.append((state, context))
            state, context = (torch.cat(parts, 1) for parts in zip(*outputs))
        else:
            state = self.decoder(inputs)[0]
            context = self.attention(state, position, memory.annotations, memory.biases)
        return self._score(memory, steps, inputs, state, context)

    def step(
        self, memory: Memory, steps: Tensor, recurrence: Recurrence
    ) -> tuple[Tensor, Recurrence]:
        """Take one step of a beam: from (sentences, hypotheses, columns) to log-probabilities."""
        inputs = self._embed(memory, steps)
        position = steps[..., states.POSITION]
        state, context, recurrence = self._recur(memory, inputs, position, recurrence)
        scores = self._score(memory, steps, inputs, state, context)
        forbidden = ~self.allowed(steps)
        if self.settings.renormalise:
            scores = scores.masked_fill(forbidden, FORBIDDEN)
        return scores.log_softmax(-1).masked_fill(forbidden, -torch.inf), recurrence

    def allowed(self, steps: Tensor) -> Tensor:
        """Mark the symbols that lead on to a tree over exactly the sentence's words."""
        numbers = torch.arange(len(self.symbols), device=steps.device)
        is_tag = numbers < self.symbols.first_opening
        is_opening = ~is_tag & (numbers < self.symbols.first_closing)
        return (
            is_tag & steps[..., states.MAY_SHIFT, None].bool()
            | is_opening & steps[..., states.MAY_OPEN, None].bool()
            | (numbers == steps[..., states.CLOSING, None])
        )

    def _embed(self, memory: Memory, steps: Tensor) -> Tensor:
        inputs = self.target_embedding(steps[..., states.PREVIOUS])
        if self.settings.hints:
            inputs = inputs + self.hints(steps[..., states.FIRST_LOOKAHEAD + self.members :])
        if memory.gaps:
            inputs = inputs + pick(memory.gaps[0], steps[..., states.POSITION])
        return inputs

    def _recur(
        self, memory: Memory, inputs: Tensor, position: Tensor, recurrence: Recurrence
    ) -> tuple[Tensor, Tensor, Recurrence]:
        shape = inputs.shape[:2]
        if self.settings.feed_context:
            last = recurrence[0][-1].unflatten(0, shape)
            context = self.attention(last, position, memory.annotations, memory.biases)
            inputs = torch.cat([inputs, context], -1)
        output, recurrence = self.decoder(inputs.flatten(0, 1)[:, None], recurrence)
        state = output[:, 0].unflatten(0, shape)
        if not self.settings.feed_context:
            context = self.attention(state, position, memory.annotations, memory.biases)
        return state, context, recurrence

    def _score(
        self, memory: Memory, steps: Tensor, inputs: Tensor, state: Tensor, context: Tensor
    ) -> Tensor:
        hidden = self.hidden(torch.cat([inputs, context, self.dropout(state)], -1))
        if memory.gaps:
            for view, column in zip(memory.gaps[1:], _POSITION_COLUMNS):
                hidden = hidden + pick(view, steps[..., column])
            for member in range(self.members if self.settings.hints else 0):
                hidden = hidden + pick(memory.gaps[-1], steps[..., states.FIRST_LOOKAHEAD + member])
        hidden = self.dropout(hidden.relu())
        scores = self.output(hidden)
        if not self.settings.hints:
            return scores
        # Scores for closing, and for following a candidate, whatever symbol that takes.
        closing = steps[..., states.CLOSING, None] % len(self.symbols)
        upcoming = steps[..., states.upcoming_columns(self.members)]
        return scores.scatter_add(-1, torch.cat([closing, upcoming], -1), self.copying(hidden))

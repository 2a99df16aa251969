"""The sequence combiner's Thinc architecture."""

from dataclasses import asdict, replace
from functools import partial

from thinc.api import Model

from spacy_npc.combiner.sequence.model import SequenceCombiner, survey
from spacy_npc.combiner.sequence.settings import Settings
from spacy_npc.errors import NpcError
from spacy_npc.models.combiner_layer import combiner_layer
from spacy_npc.models.torch_layer import shim_of


def build_sequence_combiner(
    *,
    embedding_width: int = Settings.embedding_width,
    encoder_width: int = Settings.encoder_width,
    decoder_width: int = Settings.decoder_width,
    hidden_width: int = Settings.hidden_width,
    depth: int = Settings.depth,
    dropout: float = Settings.dropout,
    attention: str = Settings.attention,
    feed_context: bool = Settings.feed_context,
    window: int | None = Settings.window,
    word_width: int = Settings.word_width,
    word_depth: int = Settings.word_depth,
    hints: bool = Settings.hints,
    renormalise: bool = Settings.renormalise,
    word_dropout: float = Settings.word_dropout,
    member_dropout: float = Settings.member_dropout,
    beam_width: int = Settings.beam_width,
    disagreement_cost: float = Settings.disagreement_cost,
    max_length: int = Settings.max_length,
) -> Model:
    settings = Settings(
        embedding_width=embedding_width,
        encoder_width=encoder_width,
        decoder_width=decoder_width,
        hidden_width=hidden_width,
        depth=depth,
        dropout=dropout,
        attention=attention,
        feed_context=feed_context,
        window=window,
        word_width=word_width,
        word_depth=word_depth,
        hints=hints,
        renormalise=renormalise,
        word_dropout=word_dropout,
        member_dropout=member_dropout,
        beam_width=beam_width,
        disagreement_cost=disagreement_cost,
        max_length=max_length,
    )
    return combiner_layer(
        "spacy_npc.SequenceCombiner.v1",
        asdict(settings),
        network=partial(SequenceCombiner, settings),
        survey=survey,
        fixed_members=True,
    )


def set_beam_width(model: Model | None, width: int) -> None:
    network = None if model is None else shim_of(model).module
    if not isinstance(network, SequenceCombiner):
        raise NpcError("Only a trained sequence combiner has a beam. Leave out its width.")
    network.settings = replace(network.settings, beam_width=width)

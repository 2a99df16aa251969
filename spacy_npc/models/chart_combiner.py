"""The chart combiner's Thinc architecture."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from thinc.api import Model

from spacy_npc.combiner.chart.model import ChartCombiner, survey_trees
from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.errors import NpcError
from spacy_npc.models.combiner_layer import combiner_layer
from spacy_npc.models.vocabulary import count_vocabulary
from spacy_npc.models.word_encoder import WordEncoder
from spacy_npc.trees.tree import Tree

ARCHITECTURE = "spacy_npc.ChartCombiner.v1"


def build_chart_combiner(
    *,
    word_width: int = 80,
    spelling_width: int = 48,
    lstm_width: int = 128,
    depth: int = 2,
    max_words: int = 12000,
    max_spellings: int = 8000,
    dropout: float = 0.25,
    word_dropout: float = 1.0,
    span_width: int = 128,
    mixer_width: int = 64,
    rounds: int = 2,
    mixer_dropout: float = 0.0,
    reader_share: float = 0.8,
    variety: float = 0.9,
    deference: float = 0.15,
    temperature: float = 1.0,
) -> Model:
    if not temperature > 0:
        raise NpcError(f"{ARCHITECTURE}: temperature is {temperature}. Give a positive number.")
    shares = {"reader_share": reader_share, "variety": variety, "deference": deference}
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise NpcError(f"{ARCHITECTURE}: {name} is {share}. Give a share from 0 to 1.")
    encoder: dict[str, Any] = {
        "word_width": word_width,
        "spelling_width": spelling_width,
        "lstm_width": lstm_width,
        "depth": depth,
        "dropout": dropout,
        "word_dropout": word_dropout,
    }
    limits: dict[str, Any] = {"max_words": max_words, "max_spellings": max_spellings}
    network: dict[str, Any] = {
        "span_width": span_width,
        "mixer_width": mixer_width,
        "rounds": rounds,
        "mixer_dropout": mixer_dropout,
        "reader_share": reader_share,
        "variety": variety,
        "deference": deference,
        "temperature": temperature,
    }
    return combiner_layer(
        ARCHITECTURE,
        encoder | limits | network,
        network=partial(ChartCombiner, encoder=partial(WordEncoder, **encoder), **network),
        survey=partial(_survey, **limits),
        fixed_members=False,
    )


def _survey(ensembles: Sequence[Ensemble], gold: Sequence[Tree], **limits: int) -> dict[str, Any]:
    words = (word for tree in gold for word in tree.words)
    return {"vocabulary": count_vocabulary(words, **limits), **survey_trees(gold)}

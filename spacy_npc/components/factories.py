"""What spaCy's entry points load.

spaCy imports this module whenever it makes any pipeline, so Numba, NLTK and benepar are imported
only once a component is built.
"""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model, Optimizer

from spacy_npc.about import __version__
from spacy_npc.benepar.compat import mend_benepar_when_used
from spacy_npc.components.member_lookup import MEMBER_MARK
from spacy_npc.doc.extensions import register_extensions

# Not forced until one of our components is built, but enough to read stored Docs.
register_extensions(required=False)
mend_benepar_when_used()

_SCORER = {"@scorers": "spacy_npc.parse_scorer.v1"}
_SCORE_WEIGHTS = {
    "parse_f": 1.0,
    "parse_p": 0.0,
    "parse_r": 0.0,
    "parse_tag_acc": 0.0,
    "parse_exact": None,
    "parse_crossing": None,
}
_ASSIGNS = ["doc._.parse", "token.tag", "token.is_sent_start", "doc.sents"]
MEMBER_META: dict[str, Any] = {
    "assigns": [*_ASSIGNS, MEMBER_MARK],
    "default_score_weights": _SCORE_WEIGHTS,
}

# Spelled out, so that a saved config does not depend on the architectures' defaults.
_PARSER_MODEL = {
    "@architectures": "spacy_npc.ShiftReduceParser.v1",
    "hidden_width": 256,
    "minor_width": 48,
    "span_edges": True,
    "dropout": 0.2,
    "encoder": {
        "@architectures": "spacy_npc.DefaultEncoder.v1",
        "word_width": 96,
        "spelling_width": 64,
        "lstm_width": 160,
        "depth": 2,
        "max_words": 15000,
        "max_spellings": 12000,
        "max_vectors": 40000,
        "dropout": 0.3,
        "word_dropout": 1.0,
    },
}


@Language.factory(
    "npc_parser",
    default_config={
        "model": _PARSER_MODEL,
        "pretrained": None,
        "use_tags": None,
        "beam_width": 8,
        "beam_margin": 5.0,
        "temperature": 1.5,
        "precision": None,
        "scorer": _SCORER,
    },
    **MEMBER_META,
)
def make_parser(
    nlp: Language,
    name: str,
    model: Model,
    pretrained: str | None,
    use_tags: bool | None,
    beam_width: int,
    beam_margin: float,
    temperature: float,
    scorer: Callable | None,
    precision: str | None,
) -> Any:
    from spacy_npc.components.trainable_parser import TrainableParser
    from spacy_npc.parser.decoding import SearchSettings

    _join(nlp)
    search = SearchSettings(beam_width=beam_width, beam_margin=beam_margin, temperature=temperature)
    return TrainableParser(
        nlp,
        model,
        name,
        pretrained=pretrained,
        search=search,
        precision=precision,
        use_tags=use_tags,
        scorer=scorer,
    )


@Language.factory(
    "npc_combiner",
    assigns=_ASSIGNS,
    default_config={
        "model": None,
        "pretrained": None,
        "use_tags": None,
        "members": None,
        "weights": {},
        "label_maps": {},
        "method": "auto",
        "threshold": 0.5,
        "precision": None,
        "scorer": _SCORER,
    },
    default_score_weights=_SCORE_WEIGHTS,
)
def make_combiner(
    nlp: Language,
    name: str,
    model: Model | None,
    pretrained: str | None,
    use_tags: bool | None,
    members: list[str] | None,
    weights: dict[str, float],
    label_maps: dict[str, dict[str, str | None]],
    method: str,
    threshold: float,
    scorer: Callable | None,
    precision: str | None,
) -> Any:
    from spacy_npc.components.trainable_combiner import TrainableCombiner

    _join(nlp)
    return TrainableCombiner(
        nlp,
        name,
        model=model,
        pretrained=pretrained,
        use_tags=use_tags,
        members=members,
        weights=weights,
        label_maps=label_maps,
        method=method,
        threshold=threshold,
        precision=precision,
        scorer=scorer,
    )


@Language.factory(
    "npc_benepar",
    default_config={
        "model": "benepar_en3",
        "temperature": 1.0,
        "batch_words": 400,
        "scorer": _SCORER,
    },
    **MEMBER_META,
)
def make_benepar(
    nlp: Language,
    name: str,
    model: str,
    temperature: float,
    batch_words: int,
    scorer: Callable | None,
) -> Any:
    from spacy_npc.benepar.component import Benepar
    from spacy_npc.benepar.model import locate_model

    _join(nlp)
    # A saved pipeline has this note in its meta, and brings its own copy of the model.
    checked = nlp.meta.setdefault("npc_benepar_models", {})
    if checked.get(name) != model:
        locate_model(model)
        checked[name] = model
    return Benepar(
        name, model=model, temperature=temperature, batch_words=batch_words, scorer=scorer
    )


@Language.factory(
    "npc_functions",
    requires=["doc._.parse"],
    default_config={
        "model": {
            "@architectures": "spacy_npc.FunctionTagger.v1",
            "word_width": 64,
            "spelling_width": 32,
            "hidden_width": 192,
            "depth": 2,
            "lstm_width": 64,
            "max_words": 6000,
            "max_spellings": 4000,
            "max_vectors": 30000,
            "dropout": 0.25,
            "word_dropout": 1.0,
        },
        "scorer": {"@scorers": "spacy_npc.function_scorer.v1"},
        "precision": None,
    },
    default_score_weights={
        "functions_f": 1.0,
        "functions_p": 0.0,
        "functions_r": 0.0,
        "functions_exact": None,
        "functions_per_type": None,
    },
)
def make_functions(
    nlp: Language, name: str, model: Model, scorer: Callable | None, precision: str | None
) -> Any:
    from spacy_npc.components.function_tagger import FunctionTagger
    from spacy_npc.kernels.precision import DEFAULT_PRECISION, checked_precision
    from spacy_npc.models.torch_layer import set_precision

    _join(nlp)
    set_precision(model, checked_precision(precision or DEFAULT_PRECISION))
    return FunctionTagger(nlp.vocab, model, name, lang=nlp.lang or "xx", scorer=scorer)


def _join(nlp: Language) -> None:
    """Fit the pipeline for one of our components."""
    from spacy_npc.components.threads import shorten_default_batches

    register_extensions()
    shorten_default_batches(nlp)
    nlp.meta["spacy_npc_version"] = __version__
    # spaCy's own method fails on variables, such as our configs' ${vars.rate}.
    vars(nlp)["create_optimizer"] = partial(_optimizer_of, nlp)


def _optimizer_of(nlp: Language) -> Optimizer:
    settings = nlp.config.interpolate()["training"]["optimizer"]
    return registry.resolve({"optimizer": settings})["optimizer"]


def make_tree_corpus(
    path: Path | str | None, max_length: int = 0, limit: int = 0, augmenter: Callable | None = None
) -> Callable[[Language], Iterable[Example]]:
    from spacy_npc.training.tree_corpus import TreeCorpus

    return TreeCorpus(None if path is None else Path(path), max_length, limit, augmenter)


def make_candidate_corpus(
    path: Path | str | None, max_length: int = 0, limit: int = 0
) -> Callable[[Language], Iterable[Example]]:
    from spacy_npc.training.candidate_corpus import CandidateCorpus

    return CandidateCorpus(None if path is None else Path(path), max_length, limit)


def make_function_corpus(
    path: Path | str | None,
    limit: int = 0,
    parser: str | None = None,
    vary_time_phrases: bool = False,
) -> Callable[[Language], Iterable[Example]]:
    from spacy_npc.training.function_corpus import FunctionCorpus

    return FunctionCorpus(None if path is None else Path(path), limit, parser, vary_time_phrases)


def make_function_scorer() -> Callable:
    from spacy_npc.training.function_corpus import score_function_tags

    return score_function_tags


def make_parse_scorer() -> Callable:
    from spacy_npc.components.evaluation import score_parses

    return score_parses

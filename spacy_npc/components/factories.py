"""What spaCy's entry points load.

spaCy imports this module whenever it makes any pipeline, so Numba, NLTK and benepar are imported
only once a component is built.
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from thinc.api import Model

from spacy_npc.about import __version__
from spacy_npc.benepar.compat import mend_benepar_when_used
from spacy_npc.doc.extensions import provide_noun_chunks, register_extensions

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
# A component that declares this in its `assigns` is known to be a member before it has run.
MEMBER_MARK = "doc._.parses"
MEMBER_META: dict[str, Any] = {
    "assigns": [*_ASSIGNS, MEMBER_MARK],
    "default_score_weights": _SCORE_WEIGHTS,
}

# spaCy fills in the architectures' defaults, so a saved config has every size.
_PARSER_MODEL = {
    "@architectures": "spacy_npc.ShiftReduceParser.v1",
    "encoder": {"@architectures": "spacy_npc.DefaultEncoder.v1"},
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
    from spacy_npc.components.parser import ShiftReduceParser
    from spacy_npc.parser.decoding import SearchSettings

    _join(nlp)
    search = SearchSettings(beam_width=beam_width, beam_margin=beam_margin, temperature=temperature)
    return ShiftReduceParser(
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
    from spacy_npc.components.combiner import Combiner

    _join(nlp)
    return Combiner(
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
    from spacy_npc.components.benepar import Benepar

    _join(nlp)
    return Benepar(
        nlp, name, model=model, temperature=temperature, batch_words=batch_words, scorer=scorer
    )


@Language.factory(
    "npc_functions",
    requires=["doc._.parse"],
    default_config={
        "model": {"@architectures": "spacy_npc.FunctionTagger.v1"},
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

    _join(nlp)
    return FunctionTagger(nlp, model, name, precision=precision, scorer=scorer)


@Language.factory(
    "npc_sentences",
    assigns=["token.is_sent_start", "doc.sents"],
    retokenizes=True,
    default_config={
        "model": {"@architectures": "spacy_npc.SentenceModel.v1"},
        "line_ends_sentence": False,
        "scorer": {"@scorers": "spacy.senter_scorer.v1"},
    },
    default_score_weights={"sents_f": 1.0, "sents_p": 0.0, "sents_r": 0.0},
)
def make_sentences(
    nlp: Language, name: str, model: Model, line_ends_sentence: bool, scorer: Callable | None
) -> Any:
    from spacy_npc.components.sentences import SentenceFinder

    _join(nlp)
    return SentenceFinder(nlp, model, name, line_ends_sentence=line_ends_sentence, scorer=scorer)


def _join(nlp: Language) -> None:
    """Fit the pipeline for one of our components."""
    register_extensions()
    provide_noun_chunks(nlp.vocab)
    nlp.meta["spacy_npc_version"] = __version__

"""The bundled parsers as references: second opinions on the sentences of other parsers' trees."""

import sys
from collections.abc import Sequence

import spacy
from spacy.language import Language
from spacy.util import minibatch
from tqdm import tqdm

from spacy_npc.combiner.members.strengths import Column, Reference, outclass, suits
from spacy_npc.errors import NpcError, warn
from spacy_npc.io.bundled import DEFAULT_PARSER, PARSERS, bundled_folder, require_parser_name
from spacy_npc.pipeline.components.member_lookup import PARSER_FACTORY
from spacy_npc.pipeline.components.parser import ShiftReduceParser
from spacy_npc.pipeline.doc.building import doc_from_words
from spacy_npc.pipeline.doc.sentences import Sentence
from spacy_npc.pipeline.gc_pause import collector_paused

_TRIAL_SENTENCES = 200
_BATCH_SENTENCES = 256
_CALLING = (
    "A member seems stronger than the balanced parser, so the accurate one judges too. It "
    "downloads 500 MB at first use; --pretrained balanced does without, and can lose F1."
)


def bundled_parser(lang: str, name: str) -> Language:
    nlp = spacy.blank(lang)
    nlp.add_pipe(PARSER_FACTORY, config={"pretrained": name})
    return nlp


def bundled_references(
    members: Sequence[Column], lang: str = "en", strongest: str | None = None
) -> list[Reference]:
    """The parsers up to the `strongest`, or none if the members' trees are too unlike theirs.

    By default, the one that needs a download is called only for members that outclass the rest.
    """
    require_parser_name(strongest)
    words = [next((each.words for each in row if each), ()) for row in zip(*members)]
    names = PARSERS[: PARSERS.index(strongest or DEFAULT_PARSER) + 1]
    references: list[Reference] = []
    for name in (name for name in names if bundled_folder(lang, name)):
        parser = _parser(lang, name)
        # The cheapest comes first, and finds out whether the trees are of this language and scheme.
        column = _parse(parser, words[:_TRIAL_SENTENCES])
        if not references and not suits(column, members):
            return []
        column += _parse(parser, words[_TRIAL_SENTENCES:])
        references.append(Reference(column, parser.strength))
    if references and strongest is None and outclass(members, references):
        print(_CALLING, file=sys.stderr)
        try:
            parser = _parser(lang, PARSERS[-1])
            references.append(Reference(_parse(parser, words), parser.strength))
        except NpcError as error:
            warn(f"Members this strong may be misjudged without the accurate parser. {error}")
    return references


def _parser(lang: str, name: str) -> ShiftReduceParser:
    parser = bundled_parser(lang, name).get_pipe(PARSER_FACTORY)
    assert isinstance(parser, ShiftReduceParser)
    return parser


@collector_paused()
def _parse(parser: ShiftReduceParser, sentences: Sequence[Sequence[str]]) -> list:
    shown = tqdm(sentences, f"Parsing with {parser.pretrained}", leave=False, disable=None)
    column = []
    for batch in minibatch(shown, _BATCH_SENTENCES):
        docs = [doc_from_words(parser.vocab, [words]) for words in batch if words]
        found = iter(parser.analyse([Sentence.of(doc, doc) for doc in docs]))
        for words in batch:
            analysis = next(found) if words else None
            column.append(analysis if analysis and analysis.words == words else None)
    return column

"""Measuring a member's strength on the sample of trees that ships with the package."""

import warnings

from spacy.language import Language

from spacy_npc.benepar import stock as stock_benepar
from spacy_npc.bundled import BUNDLED_SAMPLES
from spacy_npc.combiner.members.member import Member, mapped
from spacy_npc.combiner.members.strengths import agreements
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_words
from spacy_npc.errors import NpcError, NpcWarning
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees


def measure(member: Member, nlp: Language, own_parser: ShiftReduceParser | None = None) -> float:
    """Run one member on its language's sample, and return its F1 from 0 to 1.

    It is the component of that name, unless `own_parser` is given. No other component runs, since
    any might have effects of its own. If this fails, an `NpcError` gives the cause.
    """
    path = BUNDLED_SAMPLES / f"{nlp.lang}.trees"
    if not path.is_file():
        raise NpcError(f"no sample of trees is bundled for '{nlp.lang}'")
    if own_parser is None and member.name not in nlp.pipe_names:
        raise NpcError("it is not a component of the pipeline")
    golds = read_trees(path)
    docs = [doc_from_words(nlp.vocab, [gold.words]) for gold in golds]
    others = [name for name in nlp.pipe_names if name != member.name]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NpcWarning)  # these sentences are not the user's
            docs = list(own_parser.pipe(docs) if own_parser else nlp.pipe(docs, disable=others))
            if not own_parser and nlp.get_pipe_meta(member.name).factory == stock_benepar.FACTORY:
                for doc in docs:
                    stock_benepar.adopt_stock_trees(doc, member.name)
    except Exception as error:  # other people's parsers fail in every way
        raise NpcError(f"on the bundled sample it raised {error!r:.200}") from error
    found = {each.words: each for doc in docs for _, each in storage.read_all(doc, member.name)}
    rows = [
        [Analysis.from_tree(gold), *mapped([found[gold.words]], [member])]
        for gold in golds
        if gold.words in found
    ]
    if 2 * len(rows) < len(golds):
        raise NpcError(f"it parsed only {len(rows)} of the bundled sample's {len(golds)} sentences")
    return max(round(float(agreements(rows, 2)[0, 1]), 4), 0.01)

"""The corpus reader for `npc_functions`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.training import Example

from spacy_npc.corpora.time_phrases import time_phrase_variants
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.training.tree_corpus import read_gold_trees
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.tree import Tree


@dataclass
class FunctionCorpus:
    """Reads a treebank as examples, whose predicted Docs have the trees without function tags.

    `parser` may name a pretrained parser. Each sentence that it gets wrong then has a second
    example, with that parser's tree. Those teach the tagger what to make of a parser's mistakes.
    `vary_time_phrases` adds trees that teach it to tell time phrases from objects by the verb.
    """

    path: Path | None
    limit: int = 0
    parser: str | None = None
    vary_time_phrases: bool = False
    # Making them takes longer than an epoch's training, which works on copies.
    _examples: list[Example] = field(default_factory=list, init=False, repr=False)

    def __call__(self, nlp: Language) -> Iterator[Example]:
        if not self._examples or self._examples[0].reference.vocab is not nlp.vocab:
            self._examples = self._read(nlp)
        return iter(self._examples)

    def _read(self, nlp: Language) -> list[Example]:
        trees = read_gold_trees(self.path, nlp.vocab, keep_function_tags=True)
        read = list(islice(trees, self.limit or None))
        varied = time_phrase_variants(read) if self.vary_time_phrases else []
        golds = [split_functions(tree) for tree in read + varied]
        references = [doc_from_trees(nlp.vocab, [gold]) for gold in golds]
        given = [(replace(gold, functions=None), doc) for gold, doc in zip(golds, references)]
        for gold, doc, parsed in zip(golds, references, self._parsed(nlp.lang, golds)):
            if parsed.brackets != gold.brackets:
                given.append((Tree(parsed.words, parsed.tags, parsed.brackets), doc))
        return [Example(doc_from_trees(nlp.vocab, [tree]), doc) for tree, doc in given]

    def _parsed(self, lang: str | None, golds: Sequence[Tree]) -> Iterator[Tree]:
        if self.parser:
            nlp = spacy.blank(lang or "xx")
            nlp.add_pipe("npc_parser", config={"pretrained": self.parser})
            for doc in nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds):
                yield storage.read_all(doc)[0].analysis.best


def make_function_corpus(
    path: Path | str | None,
    limit: int = 0,
    parser: str | None = None,
    vary_time_phrases: bool = False,
) -> Callable[[Language], Iterable[Example]]:
    """Build the reader `spacy_npc.FunctionCorpus.v1`."""
    return FunctionCorpus(None if path is None else Path(path), limit, parser, vary_time_phrases)

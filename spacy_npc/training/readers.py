"""Read gold trees as spaCy examples. spaCy's own corpus drops trees when it cuts up Docs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_npc.components.analysing import NO_GOLD_TREES
from spacy_npc.components.loading import bundled_parser
from spacy_npc.corpora.time_phrases import time_phrase_variants
from spacy_npc.doc import storage
from spacy_npc.doc.building import doc_from_trees, doc_from_words
from spacy_npc.errors import NpcError
from spacy_npc.files import files_in
from spacy_npc.trees.functions import split_functions
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import Tree

SpacyAugmenter = Callable[[Language, Example], Iterable[Example]]


@dataclass(frozen=True)
class TreeCorpus:
    """`spacy_npc.TreeCorpus.v1`: gives an example for each tree, with gold tokens and no tags."""

    path: Path | str | None
    max_length: int = 0
    limit: int = 0
    augmenter: SpacyAugmenter | None = None

    def __call__(self, nlp: Language) -> Iterator[Example]:
        trees = (
            tree
            for tree in read_gold_trees(self.path, nlp.vocab)
            if not self.max_length or len(tree) <= self.max_length
        )
        for tree in islice(trees, self.limit or None):
            example = example_of(nlp, tree)
            yield from self.augmenter(nlp, example) if self.augmenter else [example]

    def left_out(self) -> list[str]:
        trees = read_gold_trees(self.path, Vocab()) if self.max_length else ()
        longer = sum(len(tree) > self.max_length for tree in trees)
        return [f"{longer:,} over {self.max_length} words"] if longer else []


def example_of(nlp: Language, tree: Tree) -> Example:
    return Example(doc_from_words(nlp.vocab, [tree.words]), doc_from_trees(nlp.vocab, [tree]))


def read_gold_trees(
    path: Path | str | None, vocab: Vocab, *, keep_function_tags: bool = False
) -> Iterator[Tree]:
    """Yield the trees of a bracket file, a `.spacy` file, or a folder of either."""
    if path is None:
        raise NpcError("No corpus was named. Pass --paths.train FILE and --paths.dev FILE.")
    if not (path := Path(path)).exists():
        raise NpcError(f"The corpus {path} does not exist. Make it with `spacy-npc prepare`.")
    found, read = False, partial(read_trees, keep_function_tags=keep_function_tags)
    for file in files_in(path) if path.is_dir() else [path]:
        for tree in _read_doc_bin(file, vocab) if file.suffix == ".spacy" else read(file):
            found = True
            yield tree
    if not found:
        raise NpcError(f"No gold trees were found in {path}. Name a file of bracketed trees.")


def _read_doc_bin(file: Path, vocab: Vocab) -> list[Tree]:
    try:
        docs = DocBin().from_disk(file).get_docs(vocab)
    except (ValueError, KeyError) as error:
        raise NpcError(f"{file} is not a readable DocBin ({error}). Convert it again.") from None
    trees = [placed.analysis.best for doc in docs for placed in storage.read_all(doc)]
    if not trees:
        raise NpcError(f"No gold trees were found in {file}. {NO_GOLD_TREES}")
    return trees


@dataclass
class FunctionCorpus:
    """`spacy_npc.FunctionCorpus.v1`: its predicted Docs have the trees without function tags.

    `parser` may name a pretrained parser. Each sentence that it gets wrong then has a second
    example, with that parser's tree. Those teach the tagger what to make of a parser's mistakes.
    `vary_time_phrases` adds trees that teach it to tell time phrases from objects by the verb.
    """

    path: Path | str | None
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
            nlp = bundled_parser(lang or "xx", self.parser)
            for doc in nlp.pipe(doc_from_words(nlp.vocab, [gold.words]) for gold in golds):
                yield storage.read_all(doc)[0].analysis.best

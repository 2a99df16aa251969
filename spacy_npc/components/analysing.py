"""What the components share: batching across Docs, surviving hard sentences, and the loss."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from spacy.pipeline import Pipe, TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from thinc.api import Ops

from spacy_npc.components.devices import leave_threads_behind_at_fork
from spacy_npc.components.saving import SavedAsFiles
from spacy_npc.doc.sentences import Sentence, sentences_of
from spacy_npc.doc.words import footnote_marks
from spacy_npc.errors import warn
from spacy_npc.trees.analysis import Analysis, join_trees
from spacy_npc.trees.tree import NO_HEAD

# None is a failure on that sentence.
Analyse = Callable[[Sequence[Sentence]], Sequence[Analysis | None]]

# The key in a gold Doc's user data for the mark of the treebank that it comes from.
SOURCE_MARK = "npc_source_mark"


NO_GOLD_TREES = (
    "Trees are kept in a Doc's user data, which a DocBin drops unless it is made with "
    "DocBin(store_user_data=True). Set doc._.parse and save that way, or use `spacy-npc convert "
    "--to spacy`, and read the corpus with spacy_npc.TreeCorpus.v1."
)

# Parsed at once, of spaCy's 1,000. More gain nothing, and their predictions live so long that
# Python's collector scans all of torch's objects again and again.
_MOST_DOCS = 128
# The components that have parsed each live Doc, by name.
PARSED_BY: WeakKeyDictionary[Doc, dict[str, Any]] = WeakKeyDictionary()

_BREAKS = ({".", "!", "?"}, {";", ":"}, {","})

# At import, which also happens in a worker that is sent a pickled pipeline.
leave_threads_behind_at_fork()


class Prediction(NamedTuple):
    """A Doc's sentences, and a parser's analysis of each."""

    sentences: list[Sentence]
    analyses: list[Analysis | None]


def analyse_docs(docs: Iterable[Doc], analyse: Analyse) -> list[Prediction]:
    """Analyse the sentences of all the Docs in one call."""
    by_doc = [sentences_of(doc) for doc in docs]
    analyses = iter(analyse([sentence for sentences in by_doc for sentence in sentences]))
    return [Prediction(each, list(islice(analyses, len(each)))) for each in by_doc]


class BatchedPipe(Pipe):
    """A pipe that runs `prepare`, `predict` and `set_annotations` in turn, on many Docs at once."""

    name: str

    def __call__(self, doc: Doc) -> Doc:
        self.annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, size=batch_size):
            try:
                self.annotate(docs)
                yield from docs
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)

    def annotate(self: Any, docs: Sequence[Doc]) -> None:
        self.prepare(docs)
        self.set_annotations(docs, self.predict(docs))

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Make the Docs ready for `predict`, which does not change them."""


class TrainedComponent(SavedAsFiles, BatchedPipe, TrainablePipe):
    """A pipe with weights of ours."""

    def pipe(self, stream: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        return super().pipe(stream, min(batch_size, _MOST_DOCS))


def is_placeholder(examples: Iterable[Example]) -> bool:
    """Tell whether these are the examples that `nlp.initialize()` makes up when given none."""
    return all([token.text for token in each.reference] == ["x", "y", "z"] for each in examples)


def cross_entropy(ops: Ops, scores: Any, numbers: Any) -> tuple[float, Any]:
    """The mean over rows, in which those numbered -1 count as 0, and its gradient."""
    gold = ops.xp.arange(len(scores)), ops.xp.asarray(numbers)
    known, gradient = gold[1] >= 0, ops.softmax(scores)
    loss = -float((ops.xp.log(gradient[gold] + 1e-12) * known).mean())
    gradient[gold] -= 1
    # Denormal numbers would slow the backward pass severalfold.
    gradient *= known[:, None] & (abs(gradient) > 1e-10)
    return loss, gradient / len(scores)


def analyse_in_pieces(
    name: str, sentences: Sequence[Sentence], analyse: Analyse, fits: Callable[[Sentence], bool]
) -> list[Analysis | None]:
    """Parse without footnote marks. What does not fit is cut, and joined under one root."""
    marks = list(map(footnote_marks, sentences))
    by_sentence = [_pieces(each.without(own), fits) for each, own in zip(sentences, marks)]
    found = iter(analyse([piece for pieces in by_sentence for piece in pieces]))
    analyses: list[Analysis | None] = []
    for sentence, pieces in zip(sentences, by_sentence):
        parts = list(islice(found, len(pieces)))
        if len(parts) == 1:
            analyses += parts
            continue
        warn(
            f"The sentence {sentence.describe()} ({len(sentence)} words) is too long for '{name}' "
            f"to take whole, so it is parsed in {len(parts)} pieces under one root."
        )
        trees = [part.best for part in parts if part]
        analyses.append(Analysis.from_tree(join_trees(trees)) if all(parts) else None)
    return [a and _with_marks(a, each, own) for a, each, own in zip(analyses, sentences, marks)]


def _with_marks(analysis: Analysis, sentence: Sentence, marks: Sequence[int]) -> Analysis:
    """Put footnote marks back, so that none is at the edge of a phrase but the whole sentence's."""
    if not marks:
        return analysis
    places = sorted(set(range(len(sentence))).difference(marks))
    brackets = [
        (label, places[start], len(sentence) if end - start == len(places) else places[end - 1] + 1)
        for label, start, end in analysis.brackets
    ]
    nbest = []
    for tree in analysis.nbest:
        tags = dict(zip(places, tree.tags))
        nbest.append(tree._replace(tags=tuple(tags.get(at, "NFP") for at in range(len(sentence)))))
    heads = analysis.heads and tuple(at if at == NO_HEAD else places[at] for at in analysis.heads)
    changes: Any = {"brackets": tuple(brackets), "nbest": tuple(nbest), "heads": heads}
    return replace(analysis, words=sentence.words, **changes)


def _pieces(sentence: Sentence, fits: Callable[[Sentence], bool]) -> list[Sentence]:
    pieces, pending = [], [sentence]
    while pending:
        piece = pending.pop()
        if len(piece) == 1 or fits(piece):
            pieces.append(piece)
        else:
            cut = _best_cut(piece.words)
            pending += [piece.part(cut, len(piece)), piece.part(0, cut)]
    return pieces


def _best_cut(words: Sequence[str]) -> int:
    """After the strongest punctuation near the middle."""
    middle, quarter = len(words) // 2, len(words) // 4
    nearby = sorted(range(middle - quarter, middle + quarter), key=lambda cut: abs(cut - middle))
    return next((cut for marks in _BREAKS for cut in nearby if words[cut - 1] in marks), middle)

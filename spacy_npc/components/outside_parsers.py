"""Other people's parsers as members, among them any function from words to a tree."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_npc.components.analysing import PARSED_BY, Analyse, BatchedPipe, Prediction, analyse_docs
from spacy_npc.components.evaluation import score_parses
from spacy_npc.components.factories import MEMBER_META
from spacy_npc.components.sentences import PART, SentenceFinder
from spacy_npc.doc.assigning import analyses_in
from spacy_npc.doc.extensions import register_extensions
from spacy_npc.doc.sentences import Sentence
from spacy_npc.doc.storage import annotate_as_member, member_names, warn_of_gaps
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.spelling import same_word

_Function = TypeVar("_Function", bound=Callable[..., Any])


class MemberComponent(BatchedPipe):
    """A parser that is trained elsewhere. It sees the sentences of a whole batch of Docs."""

    def __init__(self, nlp: Language, name: str, scorer: Callable | None) -> None:
        self.nlp, self.name, self.scorer = nlp, name, scorer
        self.sentences = SentenceFinder(nlp)

    def analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        raise NotImplementedError

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Find the sentences. Refuse single characters, which the parser would take for words."""
        if getattr(self.nlp.tokenizer, "segmenter", None) == "char":
            for doc in filter(_is_in_characters, docs):
                raise NpcError(
                    f"'{self.name}' needs words, and {doc.text[:20]!r} has a token for each "
                    "character. Put an npc_parser before it, which finds the words, or give the "
                    "tokenizer a word segmenter."
                )
        self.sentences.annotate(docs)

    def predict(self, docs: Sequence[Doc]) -> list[Prediction]:
        return analyse_docs(docs, self.analyse)

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[Prediction]) -> None:
        for doc, (sentences, analyses) in zip(docs, predictions):
            annotate_as_member(doc, self.name, sentences, analyses)
            PARSED_BY.setdefault(doc, {})[self.name] = self

    def to_disk(self, path: str | Path, *, exclude: Any = ()) -> None:
        """Save the model that finds its sentences in the folder `path`."""
        self.sentences.to_disk(Path(path) / PART)

    def from_disk(self, path: str | Path, *, exclude: Any = ()) -> "MemberComponent":
        """Load that model, which the pipelines of earlier releases lack."""
        if (Path(path) / PART).is_dir():
            self.sentences.from_disk(Path(path) / PART)
        return self


def _is_in_characters(doc: Doc) -> bool:
    """Tell whether a Doc is as the tokenizer left it, with characters that may form words."""
    if member_names(doc) or any(len(t) > 1 and not (t.is_space or t.ent_type) for t in doc):
        return False
    return any(a.is_alpha and b.is_alpha and not a.whitespace_ for a, b in pairwise(doc))


def analyse_tolerantly(
    name: str, sentences: Sequence[Sentence], batches: Sequence[list[int]], analyse: Analyse
) -> list[Analysis | None]:
    """A batch that raises is tried a sentence at a time. One warning tells of those that fail."""
    analyses: list[Analysis | None] = [None] * len(sentences)
    cause = ""
    pending = deque(batches)
    while pending:
        batch = pending.popleft()
        try:
            for index, analysis in zip(batch, analyse([sentences[index] for index in batch])):
                analyses[index] = analysis
        except Exception as error:  # other people's parsers fail in every way
            if len(batch) > 1:
                pending += ([index] for index in batch)
            else:
                cause = cause or f"It raised {error!r:.200}."
    warn_of_gaps(name, [s for s, analysis in zip(sentences, analyses) if analysis is None], cause)
    return analyses


class FunctionMember(MemberComponent):
    """The component that `member` makes of a function."""

    def __init__(
        self, nlp: Language, name: str, function: Callable[..., Any], batch_size: int | None
    ) -> None:
        super().__init__(nlp, name, score_parses)
        self.function = function
        self.batch_size = batch_size

    def analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        batches = list(minibatch(range(len(sentences)), self.batch_size or 1))
        return analyse_tolerantly(self.name, sentences, batches, self._analyse_batch)

    def _analyse_batch(self, batch: Sequence[Sentence]) -> list[Analysis | None]:
        inputs = [list(sentence.words) for sentence in batch]
        results = list(self.function(inputs) if self.batch_size else map(self.function, inputs))
        if len(results) != len(batch):
            raise NpcError(f"It gave {len(results)} results for {len(batch)} sentences.")
        return [_fitting(result, sentence) for result, sentence in zip(results, batch)]


def _fitting(result: Any, sentence: Sentence) -> Analysis | None:
    try:
        analysis, *surplus = analyses_in(result, sentence)
    except NpcError:
        return None
    if surplus or not analysis or len(analysis) != len(sentence):
        return None
    return analysis if all(map(same_word, analysis.words, sentence.words)) else None


def member(name: str, *, batch_size: int | None = None) -> Callable[[_Function], _Function]:
    """Make a pipeline component of any parser, so that `npc_combiner` can use it as a member.

    Args:
        name: The name of the new component's factory, for `nlp.add_pipe`.
        batch_size: If given, the function takes a list of up to so many sentences, and returns
            a list of trees.

    Returns:
        A decorator for a function that takes a sentence's words and returns its tree. Where the
        function fails, the sentence is combined from the other members.

    Example:
        >>> @spacy_npc.member("my_parser")
        ... def my_parser(words):
        ...     return "(S " + " ".join(f"(XX {word})" for word in words) + ")"
        >>> nlp.add_pipe("my_parser", before="npc_combiner")
    """
    if not isinstance(name, str):
        raise NpcError('A member needs a name. Write @spacy_npc.member("my_parser").')
    if batch_size is not None and not (isinstance(batch_size, int) and batch_size > 0):
        raise NpcError(f"The batch_size of '{name}' is {batch_size!r}. Give 1 or more, or None.")

    def register(function: _Function) -> _Function:
        @Language.factory(name, **MEMBER_META)
        def make_member(nlp: Language, name: str) -> FunctionMember:
            register_extensions()
            return FunctionMember(nlp, name, function, batch_size)

        return function

    return register

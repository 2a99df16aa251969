"""Any function from words to a tree, as a member."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_npc.components.analysing import MemberComponent, analyse_tolerantly
from spacy_npc.components.evaluation import score_parses
from spacy_npc.components.factories import MEMBER_META
from spacy_npc.components.sentences import SentenceFinder
from spacy_npc.doc.assigning import analyses_in
from spacy_npc.doc.extensions import register_extensions
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.spelling import same_word

_Function = TypeVar("_Function", bound=Callable[..., Any])


class FunctionMember(MemberComponent):
    """The component that `member` makes of a function."""

    def __init__(
        self, nlp: Language, name: str, function: Callable[..., Any], batch_size: int | None
    ) -> None:
        self.name = name
        self.function = function
        self.batch_size = batch_size
        self.scorer = score_parses
        self.sentences = SentenceFinder(nlp)

    def prepare(self, docs: Sequence[Doc]) -> None:
        self.sentences.divide(docs)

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
    if batch_size is not None and batch_size < 1:
        raise NpcError(f"The batch_size of '{name}' is {batch_size}. Give 1 or more, or None.")

    def register(function: _Function) -> _Function:
        @Language.factory(name, **MEMBER_META)
        def make_member(nlp: Language, name: str) -> FunctionMember:
            register_extensions()
            return FunctionMember(nlp, name, function, batch_size)

        return function

    return register

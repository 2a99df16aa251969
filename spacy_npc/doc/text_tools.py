"""`split`, `noun_chunks` and `complexity`, which `doc._.parse` and every constituent have."""

from dataclasses import replace
from itertools import pairwise
from math import inf
from numbers import Integral
from typing import Any, Literal

from spacy.tokens import Span

from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.queries import complexity
from spacy_npc.queries.noun_chunks import noun_chunks
from spacy_npc.queries.splitting import Splitter
from spacy_npc.trees.tree import Tree


class TextTools:
    """The methods that work alike on a Doc's trees and on a single constituent."""

    __slots__ = ()

    def _parts(self) -> list[tuple[Sentence, Tree]]:
        """Give the words of each sentence, or of the one constituent, with the tree over them."""
        raise NotImplementedError

    def split(
        self, *, max_chars: int | None = None, max_words: int | None = None, pack: bool = False
    ) -> list[Span]:
        """Cut the text into pieces no longer than a limit, at the boundaries of its phrases.

        Args:
            max_chars: The most characters in a piece's text.
            max_words: The most words in a piece, counted between spaces. Give either limit or both.
            pack: Join neighbouring sentences for as long as they fit in one piece.

        Returns:
            Spans, in order, that hold every word once. Only a single word can exceed the limit.

        Example:
            >>> nlp("We stayed at home because it rained.")._.parse.split(max_chars=25)
            [We stayed at home, because it rained.]
        """
        if max_chars is None and max_words is None:
            raise NpcError("`split` needs a limit. Pass `max_chars` or `max_words`, or both.")
        for name, limit in (("max_chars", max_chars), ("max_words", max_words)):
            is_whole = isinstance(limit, Integral) and not isinstance(limit, bool)
            if limit is not None and not (is_whole and limit > 0):
                raise NpcError(f"`{name}` cannot be {limit!r}. Pass a whole number of 1 or more.")
        if not (parts := self._parts()):
            return []
        doc = parts[0][0].doc
        tokens = [token for sentence, _ in parts for token in sentence.tokens]
        gaps = [doc[i].whitespace_ + doc[i + 1 : j].text_with_ws for i, j in pairwise(tokens)]
        trees = [replace(tree, words=sentence.words) for sentence, tree in parts]
        splitter = Splitter(trees, ["", *gaps], max_chars or inf, max_words or inf)
        return [doc[tokens[i] : tokens[j - 1] + 1] for i, j in splitter.pieces(pack=pack)]

    @property
    def noun_chunks(self) -> list[Span]:
        """The base noun phrases, as Spans labelled NP, in order and without overlap.

        A chunk has its noun's determiner, possessor and adjectives, but no phrase that follows it.

        Example:
            >>> nlp("I read the manager's report on sales.")._.parse.noun_chunks
            [I, the manager's report, sales]
        """
        parts = self._parts()
        return [words.span(i, j, "NP") for words, tree in parts for i, j in noun_chunks(tree)]

    def complexity(self, by: Literal["sentence", "word"] | None = None) -> Any:
        """Measure syntactic complexity, as `spacy-npc measure` does.

        A constituent is measured as if it were a whole sentence.

        Args:
            by: "sentence" or "word", for a list with a dict for each of those.

        Returns:
            A dict from each column's name, such as "C/T" or "yngve_mean", to its value. A ratio
            with nothing to divide by is None. The columns that need English are left out for
            other languages, with a warning. A word's dict has its Token under "word".

        Example:
            >>> nlp("We stayed at home because it rained.")._.parse.complexity()["C/T"]
            2.0
        """
        if by not in (None, "sentence", "word"):
            raise NpcError(f"`by` cannot be {by!r}. Use 'sentence' or 'word', or leave it out.")
        parts = self._parts()
        if by == "word":
            return [
                {"word": words.doc[words.tokens[each.position]], **each._asdict()}
                for words, tree in parts
                for each in complexity.word_scores(tree)
            ]
        totals = [complexity.measure_tree(tree, words.doc.lang_) for words, tree in parts]
        if by == "sentence":
            return [each.cells() for each in totals]
        return sum(totals, complexity.Totals()).cells()

"""Words as a transformer's subword pieces, in windows that it can take."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from tokenizers import Tokenizer, pre_tokenizers

from spacy_npc.trees.spelling import plain_spelling

_CLINGS_LEFT = frozenset([*".,;:!?)]}%-/", "...", "n't", "'s", "'m", "'d", "'ll", "'re", "'ve"])
_CLINGS_RIGHT = frozenset("([{$-/")
# Of a longer word, such as an address or a gene's sequence, both ends are read.
_MOST_PIECES = 8


class Window(NamedTuple):
    """Pieces that the encoder reads together.

    `owners` has each piece's word, or -1 for special pieces and for those that are only context.
    """

    pieces: list[int]
    owners: list[int]


def without_added_spaces(tokenizer_json: str) -> str:
    """Stop a SentencePiece tokenizer from adding a space before a word, as before a comma."""
    tokenizer = Tokenizer.from_str(tokenizer_json)
    if "Metaspace" in repr(tokenizer.pre_tokenizer):
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    return tokenizer.to_str()


class Splitter:
    """Splits words into pieces with a tokenizer of the `tokenizers` library, given as JSON."""

    def __init__(self, tokenizer_json: str) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "<s>" in a user's text is text
        probe = self._tokenizer.encode("a")
        plain = [at for at, special in enumerate(probe.special_tokens_mask) if not special]
        self._prefix, self._suffix = probe.ids[: plain[0]], probe.ids[plain[-1] + 1 :]
        self.split_text = lru_cache(maxsize=100_000)(self._split_word)

    def __reduce__(self) -> tuple:
        return Splitter, (self._tokenizer.to_str(),)

    def _split_word(self, text: str) -> list[int]:
        pieces = self._tokenizer.encode(text, add_special_tokens=False).ids
        if len(pieces) > _MOST_PIECES:
            return pieces[: _MOST_PIECES // 2] + pieces[-_MOST_PIECES // 2 :]
        return pieces or self._tokenizer.encode("_", add_special_tokens=False).ids

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """Return each word's pieces, at least one. Spaces are guessed, as treebanks have none."""
        pieces, glued = [], False
        for word in map(plain_spelling, words):
            glued = glued or word.lower() in _CLINGS_LEFT
            pieces.append(self.split_text(word if glued and word else f" {word or '_'}"))
            glued = word in _CLINGS_RIGHT
        return pieces

    def windows(self, sentences: Sequence[Sequence[list[int]]], size: int) -> list[Window]:
        """Lay out a batch, given each word's pieces. Words are numbered through the batch."""
        firsts = accumulate(map(len, sentences), initial=0)
        return [w for each, at in zip(sentences, firsts) for w in self.lay_out(each, size, at)]

    def lay_out(self, by_word: Sequence[list[int]], size: int, first_word: int) -> Iterator[Window]:
        """Lay each word's pieces in windows, numbering the words from `first_word`.

        Windows overlap by an eighth on either side, for context. Each piece is owned in just one.
        """
        pieces = [piece for each in by_word for piece in each]
        owners = [word for word, each in enumerate(by_word, first_word) for _ in each]
        room = size - len(self._prefix) - len(self._suffix)
        context, done = room // 8, 0
        while done < len(pieces):
            start = max(done - context, 0)
            end = min(start + room, len(pieces))
            owned_end = end if end == len(pieces) else end - context
            yield Window(
                [*self._prefix, *pieces[start:end], *self._suffix],
                [-1] * (len(self._prefix) + done - start)
                + owners[done:owned_end]
                + [-1] * (end - owned_end + len(self._suffix)),
            )
            done = owned_end

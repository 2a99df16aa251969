"""The `npc_sentences` component, which our parsers also run on text without sentences."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Model, NumpyOps, Optimizer

from spacy_npc.bundled import bundled_folder
from spacy_npc.components.analysing import TrainedComponent
from spacy_npc.components.devices import using_ops
from spacy_npc.components.saving import FIRST_USE, SavedFiles, settings_file
from spacy_npc.doc.sentences import fill_sentence_starts, has_unset_starts, starts_at_stops
from spacy_npc.doc.words import FOOTNOTE_MARK, mend_words
from spacy_npc.errors import NpcError
from spacy_npc.kernels.layers import batches_by_length
from spacy_npc.models.sentences import Reading, build_sentence_model, read, windows
from spacy_npc.models.torch_layer import shim_of

FORMAT_VERSION = 1
# The subfolder in which a parser saves its own.
PART = "sentences"
# A longer sentence is cut, unless its punctuation shows that it is one.
MOST_WORDS = 150

_FEWEST_WORDS = 5  # before such a cut
_MOST_WORDS_TO_A_PAUSE = 40
_BATCH_UNITS = 4000
_WEIGHTS_FILE = "model"
_PAUSE = re.compile(r"[,;:，；：、](?!\d)")
_FINAL_STOP = re.compile(r"[.!?;:。！？]\S{0,8}\s*$")
# Chinese stops end no abbreviation. In brackets, or before "he said", the model decides.
_CHINESE_END = re.compile(
    r"[。！？](?=[\w（【])(?![^《（“。]{0,20}[》）])|。[”」](?=[\w“「（【])(?!\w{0,12}[说說问問道答喊])"
)
# A heading that is marked as in Markdown, by a `#` before it or a rule under it, ends its line.
_HEADING = re.compile(
    r"(?m)^(?!(?<=[a-z,]\n)# [a-z])#{1,6} .*\n(?!#|[=-]{3})|^(?:={3,}|-{3,}) *\r?\n"
)
# Between a word's stop and a capital the model is too shy, so this is added to its log-odds.
_PLAIN_END, _LEANING = re.compile(r'[a-z]{3}[.?!]["”]? *(?=[A-Z])'), 1.5
# The model takes a short line for a message. One that is written with capitals and a stop, and goes
# on in lower case, is only wrapped.
_RUN_ON = re.compile(r"(?m)^(?=.*[A-Z]).*[a-z,] *\r?\n *(?=[a-z].*[.?!](?!\S))")
_LINE_END = re.compile(r"[\n\r\v\f\x85\u2028\u2029]")


class SentenceFinder(TrainedComponent):
    """Sets the sentence starts that are unset, and mends the words that a page's layout broke.

    Until it is trained or loaded, it takes its language's bundled weights at first use. Where there
    are none, it divides as spaCy's sentencizer does.

    Example:
        >>> nlp.add_pipe("npc_sentences", first=True)
        >>> [sentence.text for sentence in nlp("we won the game it was close").sents]
        ['we won the game', 'it was close']
    """

    def __init__(
        self,
        nlp: Language,
        model: Model | None = None,
        name: str = "npc_sentences",
        *,
        line_ends_sentence: bool = False,
        scorer: Callable | None = None,
    ) -> None:
        with using_ops(NumpyOps()):  # so small a network gains nothing from a GPU
            self.model = model or build_sentence_model()
        self.nlp, self.vocab, self.name = nlp, nlp.vocab, name
        self.cfg: dict[str, Any] = {}
        self.scorer = scorer
        self.line_ends_sentence = line_ends_sentence
        self._bundled = bundled_folder(nlp.lang, "sentences")

    def ensure_weights(self) -> bool:
        """Load the bundled weights if it has none yet, and tell whether it has any now."""
        with FIRST_USE:
            if self._bundled:
                self.from_disk(self._bundled)
        return shim_of(self.model).is_built

    def _is_word(self, word: str) -> bool:
        return self.ensure_weights() and shim_of(self.model).module.encoder.vocabulary.knows(word)

    def prepare(self, docs: Sequence[Doc]) -> None:
        """Mend the words of raw text. That changes its tokens, which `predict` does not."""
        for doc in docs:
            mend_words(doc, self.nlp, self._is_word)

    def predict(self, docs: Iterable[Doc]) -> list[list[int]]:
        """List the tokens that start each Doc's sentences, or none where all starts are set."""
        docs = list(docs)
        texts = [doc.text if has_unset_starts(doc) else "" for doc in docs]
        readings = list(map(_read, texts))
        found = zip(docs, texts, readings, self._scores(readings))
        return [self._starts(*each) if len(each[-1]) else [] for each in found]

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[list[int]]) -> None:
        """Store the result of `predict`, except at tokens that are already marked."""
        for doc, starts in zip(docs, predictions):
            fill_sentence_starts(doc, starts)

    def _scores(self, readings: Sequence[Reading]) -> list[np.ndarray]:
        scores = [np.full(len(each.units), -1, np.float32) for each in readings]
        parts = [(part, found) for each, found in zip(readings, scores) for part in windows(each)]
        if parts and self.ensure_weights():
            for batch in batches_by_length(
                [len(part.seen.units) for part, _ in parts], _BATCH_UNITS
            ):
                chosen = [parts[index] for index in batch]
                output = self.model.ops.to_numpy(self.model.predict(([p.seen for p, _ in chosen],)))
                for part, found in chosen:
                    found[part.in_text] = output[part.in_window]
                    output = output[len(part.seen.units) :]
        return scores

    def _starts(self, doc: Doc, text: str, reading: Reading, by_unit: np.ndarray) -> list[int]:
        plain_ends = [end.end() for end in _PLAIN_END.finditer(text)]
        by_unit = by_unit + _LEANING * np.isin(reading.offsets, plain_ends)
        by_unit[np.isin(reading.offsets, [line.end() for line in _RUN_ON.finditer(text)])] = -1
        places, is_space, given = doc.to_array(["IDX", "IS_SPACE", "SENT_START"]).astype(np.int64).T
        tokens = np.flatnonzero(is_space == 0)
        units = reading.offsets.searchsorted(places[tokens]).clip(max=len(by_unit) - 1)
        scores = np.where(reading.offsets[units] == places[tokens], by_unit[units], -np.inf)
        forced = [] if self.ensure_weights() else places[starts_at_stops(doc)].tolist()
        forced += [end.end() for end in _CHINESE_END.finditer(text)]
        forced += [end.end() for end in _HEADING.finditer(text)]
        if self.line_ends_sentence:
            forced += [end.end() for end in _LINE_END.finditer(text)]
        ranks = places[tokens].searchsorted(forced)
        scores[ranks[ranks < len(tokens)]] = np.inf
        scores[given[tokens] == 1], scores[given[tokens] == -1] = np.inf, -np.inf
        cuts = [0, *(np.flatnonzero(scores[1:] > 0) + 1).tolist()]
        offsets = np.append(places[tokens], len(text))
        for start, end in list(pairwise([*cuts, len(tokens)])):
            if end - start > MOST_WORDS and not _is_punctuated(text[offsets[start] : offsets[end]]):
                while end - start > MOST_WORDS:
                    start += MOST_WORDS - int(
                        scores[start + MOST_WORDS : start + _FEWEST_WORDS : -1].argmax()
                    )
                    cuts.append(start)
        return sorted(tokens[cuts[1:]].tolist())

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        fresh: bool = False,
    ) -> None:
        """Keep the weights that it has or, with `fresh` or without any, start on the examples."""
        validate_get_examples(get_examples, "SentenceFinder.initialize")
        if fresh or not self.ensure_weights():
            docs = [example.reference for example in get_examples()]
            if any(map(_shows_starts, docs)):
                self.model.initialize(X=[unit for doc in docs for unit in read(doc.text).units])
                self._bundled = None
            elif fresh:
                raise NpcError(
                    f"No sentence starts were found to train '{self.name}' on. Set them."
                )

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from the reference Docs, wherever `is_sent_start` is set. `drop` is ignored."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        validate_examples(examples, "SentenceFinder.update")
        seen, answers = [], []
        for doc in filter(_shows_starts, (example.reference for example in examples)):
            reading = _read(doc.text)
            gold = _answers(doc, reading)
            for part in windows(reading):
                seen.append(part.seen)
                answers.append(np.zeros(len(part.seen.units), np.float32))
                answers[-1][part.in_window] = gold[part.in_text]
        if not seen:
            return losses
        if not self.ensure_weights():
            raise NpcError(
                f"'{self.name}' has no weights. Call nlp.initialize with examples first."
            )
        ops = self.model.ops
        signs = ops.asarray1f(np.concatenate(answers).tolist())
        scores, backprop = self.model.begin_update((seen,))
        # The logistic loss. A sign of 0 gives no gradient.
        backprop(-signs * ops.sigmoid(-signs * scores) / len(signs))
        losses[self.name] += float((abs(signs) * ops.xp.logaddexp(0, -signs * scores)).mean())
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def to_files(self) -> dict[str, bytes]:
        if self._bundled:  # which spares loading it
            return dict(SavedFiles.from_folder(self._bundled).contents)
        return {**settings_file(FORMAT_VERSION), _WEIGHTS_FILE: self.model.to_bytes()}

    def from_files(self, files: SavedFiles) -> None:
        with files.settings(FORMAT_VERSION), files.reading(_WEIGHTS_FILE) as weights:
            self.model.from_bytes(weights)
        self._bundled = None

    def as_part(self) -> dict[str, bytes]:
        """Return its files, named for a parser to save among its own."""
        return {f"{PART}/{name}": data for name, data in self.to_files().items()}

    def from_part(self, files: SavedFiles) -> None:
        """Load from a parser's files. Bundled parsers and those of earlier releases hold none."""
        if (own := files.within(PART)).contents:
            self.from_files(own)


def _read(text: str) -> Reading:
    """Read a text as if it had spaces for its footnote marks, which never start a sentence."""
    return read(FOOTNOTE_MARK.sub(lambda mark: " " * len(mark[0]), text))


def _is_punctuated(sentence: str) -> bool:
    pauses = len(_PAUSE.findall(sentence))
    is_paced = pauses * _MOST_WORDS_TO_A_PAUSE >= max(len(sentence.split()), MOST_WORDS)
    return is_paced and bool(_FINAL_STOP.search(sentence[-40:]))


def _shows_starts(doc: Doc) -> bool:
    return bool(doc.to_array("SENT_START")[1:].any())


def _answers(doc: Doc, reading: Reading) -> np.ndarray:
    """Give 1 for each unit that starts a sentence, -1 for one that does not, and 0 if unknown."""
    places, given = doc.to_array(["IDX", "SENT_START"]).astype(np.int64).T
    answers = -abs(given[places.searchsorted(reading.offsets, "right") - 1])
    starts = reading.offsets.searchsorted(places[given == 1])
    answers[starts[starts < len(answers)]] = 1
    answers[:1] = 0
    return answers

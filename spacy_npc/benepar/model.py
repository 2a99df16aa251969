"""A benepar model as a source of analyses: its tree, and probabilities for the spans."""

import json
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from spacy_npc.benepar.compat import mend_benepar, replace_lambda_getters
from spacy_npc.errors import NpcError
from spacy_npc.models.torch_layer import sound_attention
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.cleaning import ROOT_LABELS
from spacy_npc.trees.spelling import plain_spelling
from spacy_npc.trees.tree import UNKNOWN_TAG, Bracket, Tree, numbered, preorder

_LEAST_PROBABILITY = 0.02
_MOST_SUBWORDS = 512
# One word must always fit, and a subword can be as short as a byte.
_MOST_CHARACTERS = 100
_WEIGHTS_FILE = "benepar_model.bin"


def locate_model(name_or_folder: str) -> Path:
    """Find a benepar model by its path, or by the name under which benepar downloaded it."""
    try:
        from benepar.integrations.downloader import locate_model as locate
    except ImportError as error:
        raise NpcError(
            f"npc_benepar needs benepar ({error}). Install spacy_npc with its [benepar] extra."
        ) from None
    replace_lambda_getters()
    try:
        return Path(locate(name_or_folder))
    except LookupError:
        raise NpcError(
            f"The benepar model {name_or_folder!r} was not found. Name a model's folder, or fetch "
            "a published model with `import benepar; benepar.download('benepar_en3')`."
        ) from None


class BeneparModel:
    """Runs a benepar model, and turns its span scores into an `Analysis` of each sentence."""

    def __init__(self, path: Path, temperature: float, device: torch.device) -> None:
        from benepar.integrations.nltk_plugin import guess_language

        self._arguments = (path, temperature, device)
        self.temperature, self._device = temperature, device
        self._parser = _load(path).to(device).eval()
        labels = self._parser.config["label_vocab"]
        self._language = guess_language(labels)
        self._chains: list[list[str]] = [[] for _ in range(max(labels.values()) + 1)]
        for chain, index in labels.items():
            self._chains[index] = [label for label in chain.split("::") if label not in ROOT_LABELS]
        self._tokenizer = getattr(self._parser.retokenizer, "tokenizer", None)
        self._most_words = self._parser.config["hparams"].get("encoder_max_len", 512) - 2

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the arguments, so that another process loads the model for itself."""
        return BeneparModel, self._arguments

    def fits(self, words: Sequence[str], spaces: Sequence[bool]) -> bool:
        """Tell whether the model can read a sentence of this length whole."""
        if len(words) > self._most_words:
            return False
        if self._tokenizer is None:
            return True
        example = self._example(words, spaces)
        text = "".join(w + " " * space for w, space in zip(example.words, example.space_after))
        # T5 and GPT-2 add a token of their own.
        limit = min(self._tokenizer.model_max_length, _MOST_SUBWORDS) - 1
        return len(self._tokenizer(text, verbose=False)["input_ids"]) <= limit

    def analyse(self, batch: Sequence[tuple[Sequence[str], Sequence[bool]]]) -> list[Analysis]:
        """Parse sentences, each given as its words and whether a space follows each word."""
        encoded = [self._parser.encode(self._example(*sentence)) for sentence in batch]
        with torch.no_grad(), sound_attention(self._device):
            span_scores, tag_scores = self._parser(self._parser.pad_encoded(encoded))
        analyses = []
        for row, (words, _) in enumerate(batch):
            length = len(words)
            tags = [UNKNOWN_TAG] * length
            if tag_scores is not None:
                chosen = tag_scores[row, 1 : length + 1].argmax(-1).tolist()
                tags = [self._parser.tag_from_index[index] for index in chosen]
            scores = span_scores[row, :length, :length].float().cpu()
            analyses.append(self._analysis(tuple(words), tuple(tags), scores))
        return analyses

    def _example(self, words: Sequence[str], spaces: Sequence[bool]) -> SimpleNamespace:
        spelled = [self._spelling(word) for word in words]
        if all(spaces[:-1]):  # tokenised text: the encoder was trained on natural spacing
            spaces = self._natural_spaces(words)
        return SimpleNamespace(words=spelled, space_after=[*spaces[:-1], False], tree=None)

    def _natural_spaces(self, words: Sequence[str]) -> list[bool]:
        """Guess which words a space follows, as benepar does for the model's language."""
        from benepar.ptb_unescape import guess_space_after

        if self._language in ("zh", "ar", "he"):
            return [self._language != "zh"] * len(words)
        return guess_space_after(list(words))

    def _spelling(self, word: str) -> str:
        """Respell a word so that it has a subword, without which benepar loses its place.

        Only English models get plain quotes and dashes. The others read them as they are written.
        """
        plain = plain_spelling(word)
        is_kept = self._language not in ("en", None) and not word.isascii() and word.isprintable()
        word = (word if is_kept and plain else plain)[:_MOST_CHARACTERS]
        if word.isascii() or self._tokenizer is None:
            return word or "_"
        return word if "".join(self._tokenizer.tokenize(word)).strip("▁") else "_"

    def _analysis(
        self, words: tuple[str, ...], tags: tuple[str, ...], scores: torch.Tensor
    ) -> Analysis:
        """Find the best tree and the probable brackets, from one sentence's span scores.

        A chain is the labels that one span has, from the top down. `scores[i, j, chain]` is for
        words i to j inclusive. Chain 0 means that the span is no phrase, and scores 0.
        """
        gains, chains = (each.numpy() for each in scores.max(-1))
        if self._parser.decoder.force_root_constituent and scores.shape[-1] > 1:
            chains[0, -1] = 1 + int(scores[0, -1, 1:].argmax())
        brackets = [
            (label, start, last + 1)
            for start, last in _best_spans(gains)
            for label in self._chains[chains[start, last]]
        ]
        tree = Tree(words, tags, tuple(sorted(brackets, key=preorder)))
        totals = dict.fromkeys(numbered(tree.brackets), 0.0)
        chosen = {(start, end - 1) for _, start, end in brackets}
        plausible = np.triu((scores[..., 1:].amax(-1) > -4 * self.temperature).numpy())
        spans = sorted(chosen.union(zip(*(axis.tolist() for axis in plausible.nonzero()))))
        rows = scores[[start for start, _ in spans], [last for _, last in spans]]
        probabilities = (rows / self.temperature).softmax(-1).numpy()
        floor = min(_LEAST_PROBABILITY / 10, 1 / len(self._chains))
        for row, chain in np.argwhere(probabilities >= floor).tolist():
            start, last = spans[row]
            for key in numbered((label, start, last + 1) for label in self._chains[chain]):
                totals[key] = totals.get(key, 0.0) + float(probabilities[row, chain])
        listed: list[tuple[Bracket, float]] = [
            (bracket, min(probability, 1.0))
            for rank, ((bracket, _), probability) in enumerate(totals.items())
            if rank < len(brackets) or probability >= _LEAST_PROBABILITY
        ]
        return Analysis.from_spans(tree, listed)


def _best_spans(gains: np.ndarray) -> list[tuple[int, int]]:
    """Find the binary tree of the greatest total gain, as each node's first and last word."""
    length = len(gains)
    best, splits = gains.astype(np.float64), np.zeros((length, length), np.int64)
    for width in range(1, length):
        starts = np.arange(length - width)
        middles = starts[:, None] + np.arange(width)
        inside = best[starts[:, None], middles] + best[middles + 1, starts[:, None] + width]
        splits[starts, starts + width] = starts + inside.argmax(1)
        best[starts, starts + width] += inside.max(1)
    spans = [(0, length - 1)]
    for start, last in spans:  # which grows on the way
        if start < last:
            split = int(splits[start, last])
            spans += (start, split), (split + 1, last)
    return spans


def _load(path: Path) -> Any:
    """Load a model as benepar does, except that only tensors are read from its pickle."""
    from benepar.nkutil import HParams
    from benepar.parse_chart import ChartParser

    mend_benepar()
    replace_lambda_getters()
    place = path
    try:
        if path.is_dir():
            place = path / "config.json"
            config = json.loads(place.read_bytes())["benepar"]
            config["pretrained_model_path"] = str(path)
            place = path / _WEIGHTS_FILE
            state = torch.load(place, map_location="cpu", weights_only=True)
        else:  # a checkpoint from benepar's training script
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
            config, state = checkpoint["config"], checkpoint["state_dict"]
        place = path
        hparams = HParams(**{"force_root_constituent": True, **config["hparams"]})
        parser = ChartParser(**{**config, "hparams": hparams})
        if missing := parser.load_state_dict(state, strict=False).missing_keys:
            raise KeyError(f"no weights for {missing[0]}")
    except (ImportError, MemoryError, PermissionError):  # the machine's faults, and not the files'
        raise
    except Exception as error:  # torch, transformers and benepar each have their own
        cause = " ".join(str(error).split())[:200]
        raise NpcError(
            f"{place} cannot be loaded as part of a benepar model ({type(error).__name__}: "
            f"{cause}). If it is missing or damaged, fetch or export the model again."
        ) from error
    return parser

"""The `npc_benepar` component."""

import shutil
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_npc.benepar.model import BeneparModel, locate_model
from spacy_npc.components.analysing import analyse_in_pieces
from spacy_npc.components.outside_parsers import MemberComponent, analyse_tolerantly
from spacy_npc.doc.sentences import Sentence
from spacy_npc.errors import NpcError
from spacy_npc.files import replacing, replacing_folder
from spacy_npc.kernels.layers import batches_by_length
from spacy_npc.models.torch_layer import current_device
from spacy_npc.trees.analysis import Analysis

_SAVED_MODEL = "model"


class Benepar(MemberComponent):
    """Parses with a benepar model, and stores its trees and span probabilities for a combiner.

    The model loads at first use, so that a saved pipeline can supply its own copy.

    Args:
        nlp: The pipeline that it joins.
        name: The component's name, under which its trees are in `doc._.parses`.
        model: A model's folder, or the name of one that `benepar.download` has fetched.
        temperature: Divides the span scores before they become probabilities.
        batch_words: About how many words the model reads at once.
        scorer: The function that `nlp.evaluate` calls.

    Example:
        nlp.add_pipe("npc_benepar", config={"model": "benepar_en3"})
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        model: str,
        temperature: float,
        batch_words: int,
        scorer: Callable | None,
    ) -> None:
        if not temperature > 0:
            raise NpcError(f"The temperature of '{name}' is {temperature}. Make it positive.")
        # A saved pipeline has this note in its meta, and brings its own copy of the model.
        checked = nlp.meta.setdefault("npc_benepar_models", {})
        if checked.get(name) != model:
            locate_model(model)
            checked[name] = model
        super().__init__(nlp, name, scorer)
        self.model_name = model
        self.temperature = temperature
        self.batch_words = batch_words
        self._device = current_device()  # now, since another thread may be the first to parse
        self._path: Path | None = None
        self._loaded: BeneparModel | None = None

    @property
    def path(self) -> Path:
        if self._path is None:
            self._path = locate_model(self.model_name).resolve()
        return self._path

    def load_network(self) -> BeneparModel:
        """Return the model, which is loaded at the first call."""
        if self._loaded is None:
            self._loaded = BeneparModel(self.path, self.temperature, self._device)
        return self._loaded

    def analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        network = self.load_network()
        return analyse_in_pieces(
            self.name, sentences, self._analyse, lambda each: network.fits(*_as_input(each))
        )

    def _analyse(self, sentences: Sequence[Sentence]) -> list[Analysis | None]:
        batches = batches_by_length(map(len, sentences), self.batch_words)
        return analyse_tolerantly(self.name, sentences, batches, self._analyse_batch)

    def _analyse_batch(self, batch: Sequence[Sentence]) -> list[Analysis]:
        return self.load_network().analyse([_as_input(sentence) for sentence in batch])

    def to_disk(self, path: str | Path, *, exclude: Any = ()) -> None:
        """Copy the model into the folder `path`, so that the saved pipeline stands alone."""
        super().to_disk(path)
        source, target = self.path, Path(path).resolve() / _SAVED_MODEL
        if source == target:
            return
        with (replacing_folder if source.is_dir() else replacing)(target) as new:
            for file in filter(Path.is_file, [source, *source.rglob("*")]):
                (copy := new / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)

    def from_disk(self, path: str | Path, *, exclude: Any = ()) -> "Benepar":
        """Load the copy of the model that `to_disk` made in `path`, and return the component."""
        self._path, self._loaded = Path(path).resolve() / _SAVED_MODEL, None
        super().from_disk(path)
        self.load_network()  # a damaged copy should fail the load, not the first Doc
        return self


def _as_input(sentence: Sentence) -> tuple[tuple[str, ...], list[bool]]:
    """Return a sentence's words, and whether a space follows each."""
    doc, tokens = sentence.doc, sentence.tokens
    # A gap in the indices is a whitespace token.
    spaces = [bool(doc[i].whitespace_) or j > i + 1 for i, j in pairwise(tokens)]
    return sentence.words, [*spaces, False]

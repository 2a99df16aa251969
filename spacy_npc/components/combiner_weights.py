"""The learned part of `npc_combiner`: where its weights come from, and whom it was trained on."""

from collections.abc import Sequence
from typing import Any

from spacy.util import registry
from thinc.api import Model

from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.components.saving import SavedFiles
from spacy_npc.errors import NpcError
from spacy_npc.models.combiner_layer import CombinerInput
from spacy_npc.models.torch_layer import shim_of
from spacy_npc.trees.tree import Tree

_WEIGHTS_FILE = "model"


class CombinerWeights:
    """A combiner's model: the configured one, or else that of the weights that were last loaded.

    `trained_on` names the members of the user's own training, and is None for bundled weights.
    """

    def __init__(self, name: str, model: Model | None) -> None:
        self.name = name
        self.model = model
        self.is_configured = model is not None
        self.trained_on: list[str] | None = None

    @property
    def has_weights(self) -> bool:
        return self.model is not None and shim_of(self.model).is_built

    @property
    def needs_fixed_members(self) -> bool:
        return self.model is not None and self.model.attrs["fixed_members"]

    @property
    def fixed_members(self) -> list[str] | None:
        """The only members that the model can read, in its order."""
        return self.trained_on if self.needs_fixed_members else None

    @property
    def is_users(self) -> bool:
        """Whether the user has configured or trained the model."""
        return self.is_configured or self.trained_on is not None

    @property
    def measured_members(self) -> list[str]:
        """The members whose strengths its training measured on gold trees."""
        return [] if self.needs_fixed_members else self.trained_on or []

    def require_weights(self) -> None:
        """Refuse a model that is configured but was never initialised."""
        if not self.has_weights:
            raise NpcError(
                f"The model of '{self.name}' has no weights. Initialise and train it (see "
                "docs/training.md), or leave `model` out of its config."
            )

    def check_members(
        self, chosen: list[str] | None, on_doc: list[str], components: list[str]
    ) -> None:
        """Refuse members that the model cannot read. If one has only not run, the rest vote."""
        expected = self.fixed_members or []
        if {*expected} != {*chosen} if chosen else not {*expected} <= {*on_doc, *components}:
            raise NpcError(
                f"'{self.name}' was trained on the members {', '.join(expected)}, and is given "
                f"{', '.join(chosen or on_doc) or 'none'}. Put those parsers before it under "
                "those names, or train a combiner on the members that you have."
            )

    def can_read(self, ensemble: Ensemble) -> bool:
        """Tell whether a sentence has all the members that the model needs."""
        return self.fixed_members is None or len(ensemble.analyses) == len(self.fixed_members)

    def _decides(self, ensemble: Ensemble) -> bool:
        return bool(ensemble.analyses) and not ensemble.is_final and self.can_read(ensemble)

    def combine(self, ensembles: Sequence[Ensemble]) -> list[Tree | None]:
        """Make the model's tree of each sentence, or None where it is left to a rule."""
        usable = [i for i, ensemble in enumerate(ensembles) if self._decides(ensemble)]
        found = {}
        if self.model is not None and usable:
            trees = self.model.predict(CombinerInput([ensembles[index] for index in usable]))
            found = dict(zip(usable, trees))
        return [found.get(index) for index in range(len(ensembles))]

    def settings(self) -> dict[str, Any] | None:
        """Return the model's settings to save."""
        if self.model is None or not self.has_weights:
            return None
        return {"architecture": self.model.attrs["architecture"], "trained_on": self.trained_on}

    def files(self) -> dict[str, bytes]:
        """Return the model's files to save."""
        if self.model is None or not self.has_weights:
            return {}
        return {_WEIGHTS_FILE: self.model.to_bytes()}

    def load(self, settings: dict[str, Any] | None, files: SavedFiles) -> None:
        """Restore what `settings` and `files` gave. A configured model keeps its own settings."""
        if settings is None:
            if not self.is_configured:
                self.model, self.trained_on = None, None
            return
        saved = settings["architecture"]
        model = self.model
        if model is None or not self.is_configured:
            model = registry.resolve({"model": saved})["model"]
        own = model.attrs["architecture"]
        if own["@architectures"] != saved["@architectures"]:
            raise NpcError(
                f"{files.place} holds a {saved['@architectures']}, and the config asks for a "
                f"{own['@architectures']}. Configure the same architecture, or none."
            )
        with files.reading(_WEIGHTS_FILE) as weights:
            model.from_bytes(weights)
        model.attrs["architecture"] = own
        self.model, self.trained_on = model, settings["trained_on"]

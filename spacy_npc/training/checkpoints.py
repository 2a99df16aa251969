"""A training run's whole state on disk, so that it can go on after an interruption."""

from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
from spacy.language import Language
from thinc.api import Model, Optimizer

from spacy_npc.files import replacing_folder
from spacy_npc.io.resuming import JobRecord
from spacy_npc.models.torch_layer import ModuleShim, shims_in

_VERSION = 1
_PROGRESS_FILE = "progress.json"
_PIPELINE = "pipeline"


@dataclass
class Progress:
    """Records how far a run has come.

    `recipe` is a digest of all that decides the run. The training data comes in blocks of batches,
    and the next batch is number `batch` of block `block`.
    """

    recipe: str
    step: int = 0
    block: int = 0
    batch: int = 0
    best_score: float = -1.0
    best_step: int | None = None
    is_finished: bool = False


def _record(folder: Path) -> JobRecord:
    return JobRecord(folder / _PROGRESS_FILE, _VERSION, "a checkpoint", "trees")


def claim_checkpoint(
    folder: Path, recipe: str | None, *, has_model: bool, restart: bool
) -> Progress:
    """Return the progress saved in `folder`, or a fresh one if there is nothing to resume.

    Another recipe's checkpoint, or a model without a checkpoint, is an error unless `restart`.
    A `recipe` of None accepts any checkpoint.
    """
    saved = _record(folder).resume(
        {} if recipe is None else {"recipe": recipe},
        has_work=lambda other: has_model or other.get("step", 0) > 0,
        restart=restart,
    )
    return Progress(**saved) if saved else Progress(recipe or "")


def save_checkpoint(
    folder: Path, progress: Progress, state: tuple[Language, Optimizer] | None
) -> None:
    """Replace the checkpoint. A run that is finished or has not begun has no `state` to save."""
    with replacing_folder(folder) as new:
        _record(new).write(asdict(progress))
        if state is not None:
            nlp, optimizer = state
            nlp.to_disk(new / _PIPELINE)
            for name, shim in _shims(nlp).items():
                safetensors.torch.save_file(shim.learner.state(optimizer), new / name)


def load_checkpoint(folder: Path, progress: Progress, nlp: Language, optimizer: Optimizer) -> None:
    """Restore the pipeline's weights and the optimizer's state from a checkpoint.

    Thinc's own layers, as in a tok2vec, keep their weights but not their momentum.
    """
    nlp.from_disk(folder / _PIPELINE)
    for name, shim in _shims(nlp).items():
        shim.learner.restore(safetensors.torch.load_file(folder / name), optimizer)
    for _ in range(progress.step):
        optimizer.step_schedules()


def _shims(nlp: Language) -> dict[str, ModuleShim]:
    """Return the pipeline's torch layers, by the name of the file that holds each one's state."""
    models = (getattr(pipe, "model", None) for _, pipe in nlp.pipeline)
    shims = (shim for model in models if isinstance(model, Model) for shim in shims_in(model))
    return {f"optimizer-{number}.safetensors": shim for number, shim in enumerate(shims)}

"""The training loop. It follows a spaCy config as `spacy train` does, and it resumes."""

import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from spacy.training.loop import (
    create_before_to_disk_callback,
    create_evaluation_callback,
    subdivide_batch,
)
from spacy.util import get_sourced_components
from thinc.api import Model, fix_random_seed, get_current_ops, set_gpu_allocator
from tqdm import tqdm

from spacy_npc.components.loading import require_room_for_pipeline, save_pipeline
from spacy_npc.components.parser import ShiftReduceParser
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import replacing_folder
from spacy_npc.models.torch_layer import ModuleShim, shims_in
from spacy_npc.training.batches import Batch, Batches, require_workers_suit
from spacy_npc.training.plans import Plan, Setup
from spacy_npc.training.resuming import Job

BEST, LAST, RECORD = "model-best", "model-last", "checkpoint/progress.json"
_STATE = "checkpoint/state"
WORK = (BEST, LAST, _STATE, "checkpoint/[!.]*")
_CONSOLE = {"@loggers": "spacy.ConsoleLogger.v1"}
_SCORE_NAMES = {"parse_f": "F1", "parse_exact": "exact", "parse_tag_acc": "tags"}


def fit(plan: Plan, output: Path, *, restart: bool = False, workers: int = 0) -> Path:
    """Train in the folder `output`, or go on with the run there. Return the best model's path."""
    setup = Setup(plan)
    replaced = [output.resolve() / name for name in (BEST, LAST, "checkpoint")]
    for path in setup.inputs():
        if any(map(path.resolve().is_relative_to, replaced)):
            raise NpcError(f"The run would replace {path}, its input. Choose another folder.")
    for name in (BEST, LAST):
        require_room_for_pipeline(output / name)
    with Job(output, RECORD, WORK, setup.recipe()).claimed(restart) as job:
        if job.is_finished and not (output / BEST).is_dir():
            raise NpcError(f"{output} has lost its {BEST}. Train it again with --restart.")
        Run(setup, job).train(workers)
    return output / BEST


@dataclass
class _Progress:
    """How far a run has come. The next batch is number `batch` of block `block`."""

    step: int = 0
    block: int = 0
    batch: int = 0
    best_score: float = -1.0
    best_step: int = 0


class Run:
    """A training run, which keeps its models and its checkpoint in the folder of a claimed job."""

    def __init__(self, setup: Setup, job: Job, checkpoint_seconds: float = 300) -> None:
        self._setup, self._job, self._checkpoint_seconds = setup, job, checkpoint_seconds
        self.nlp, self._training = setup.nlp, setup.training
        self._optimizer = self._training["optimizer"]
        self._frozen = self._training["frozen_components"]
        self._state = job.folder / _STATE
        self.progress = _Progress()

    def train(self, workers: int = 0) -> None:
        """Train for the steps that remain, and report on standard error."""
        training = self._training
        if self._job.is_finished:
            tell(f"The training in {self._job.folder} is already done.")
            return
        if workers:
            require_workers_suit(self.nlp)
        if training["gpu_allocator"] and get_current_ops().device_type == "gpu":
            set_gpu_allocator(training["gpu_allocator"])
        dev = self._setup.reader(training["dev_corpus"])
        next(iter(dev(self.nlp)))  # a missing dev set should not wait for the first evaluation
        evaluate = create_evaluation_callback(self.nlp, dev, training["score_weights"])
        if not self._job.is_new and self._state.is_dir():
            self._load_checkpoint()
        else:
            self._initialize()
        if reasons := self._setup.stream.left_out():
            warn(f"Training trees left out: {', '.join(reasons)}.")
        self._job.begin()
        torch.set_flush_denormal(True)  # tiny gradients would otherwise slow a CPU severalfold
        try:
            self._loop(evaluate, workers)
        finally:
            torch.set_flush_denormal(False)
        self._job.finish()
        shutil.rmtree(self._state, ignore_errors=True)

    def _initialize(self) -> None:
        nlp = self.nlp
        fix_random_seed(self._setup.seed)
        kept = {*self._frozen, *get_sourced_components(self._setup.written)}
        with nlp.select_pipes(disable=sorted(kept)):
            nlp.initialize(lambda: self._setup.stream.sample(nlp), sgd=self._optimizer)

    def _loop(self, evaluate: Callable[[], Any], workers: int) -> None:
        progress, training = self.progress, self._training
        rate, steps, patience = training["dropout"], training["max_steps"], training["patience"]
        dropouts = islice(repeat(rate) if isinstance(rate, float) else rate, progress.step, None)
        saved_at, losses = time.monotonic(), dict[str, float]()
        bar = tqdm(desc="Training", total=steps or None, initial=progress.step, disable=None)
        with bar, self._logging() as log:
            for (batch, epoch, is_final), dropout in zip(self._batches(workers), dropouts):
                self._update(batch, epoch, dropout, losses)
                bar.update()
                is_final |= progress.step == steps
                is_due = is_final or progress.step % training["eval_frequency"] == 0
                score, scores = self._evaluate(evaluate) if is_due else (None, {})
                log(batch, epoch, losses, score, scores)
                if is_final or (is_due and 0 < patience <= progress.step - progress.best_step):
                    break
                if is_due:
                    losses = {}
                if is_due or time.monotonic() - saved_at > self._checkpoint_seconds:
                    self._save_checkpoint()
                    saved_at = time.monotonic()
        self._save_model(LAST)

    def _batches(self, workers: int) -> Iterator[tuple[Batch, int, bool]]:
        """Yield each remaining batch with its epoch, and whether `max_epochs` makes it the last."""
        progress, stream, most = self.progress, self._setup.stream, self._training["max_epochs"]
        source = Batches(self.nlp, stream, self._training["batcher"], self._setup.seed)
        for batches in source.blocks(progress.block, workers):
            is_last_block = 0 < most <= stream.epoch(progress.block + 1)
            while progress.batch < len(batches):
                progress.batch += 1
                is_final = is_last_block and progress.batch == len(batches)
                yield batches[progress.batch - 1], stream.epoch(progress.block), is_final
            progress.block, progress.batch = progress.block + 1, 0

    def _update(self, batch: Batch, epoch: int, dropout: float, losses: dict[str, float]) -> None:
        training, parts = self._training, self._training["accumulate_gradient"]
        fix_random_seed(self._setup.seed + self.progress.step)
        if training["before_update"]:
            training["before_update"](self.nlp, {"step": self.progress.step, "epoch": epoch})
        for part in subdivide_batch(batch, parts) if parts > 1 else [batch]:
            self.nlp.update(
                part,
                drop=dropout,
                sgd=False,  # type: ignore[arg-type]
                losses=losses,
                exclude=self._frozen,
                annotates=training["annotating_components"],
            )
        pipes: list[Any] = [pipe for name, pipe in self.nlp.pipeline if name not in self._frozen]
        for pipe in pipes:
            if getattr(pipe, "is_trainable", False) and isinstance(pipe.model, Model):
                pipe.finish_update(self._optimizer)
        self._optimizer.step_schedules()
        self.progress.step += 1

    def _evaluate(self, evaluate: Callable[[], Any]) -> tuple[float, dict[str, Any]]:
        """Score the pipeline on dev, and save it if it is the best so far."""
        progress = self.progress
        with self.nlp.use_params(self._optimizer.averages):
            score, scores = evaluate()
        self.nlp.meta["performance"] = scores
        last: Any = self.nlp.pipeline[-1][1]
        if isinstance(last, ShiftReduceParser):
            last.strength = scores.get("parse_f")
        if score >= progress.best_score:
            self._save_model(BEST)
        if score > progress.best_score:
            progress.best_score, progress.best_step = score, progress.step
        return score, scores

    def _save_model(self, name: str) -> None:
        before_to_disk = create_before_to_disk_callback(self._training["before_to_disk"])
        with self.nlp.use_params(self._optimizer.averages):
            save_pipeline(before_to_disk(self.nlp), self._job.folder / name)

    def _save_checkpoint(self) -> None:
        with replacing_folder(self._state) as new:
            (new / "position.json").write_text(json.dumps(asdict(self.progress)))
            self.nlp.to_disk(new / "pipeline")
            for name, shim in self._shims().items():
                safetensors.torch.save_file(shim.learner.state(self._optimizer), new / name)

    def _load_checkpoint(self) -> None:
        """Restore the whole state, but for the momentum of Thinc's own layers, as in a tok2vec."""
        self.progress = _Progress(**json.loads((self._state / "position.json").read_bytes()))
        self.nlp.from_disk(self._state / "pipeline")
        for name, shim in self._shims().items():
            state = safetensors.torch.load_file(self._state / name)
            shim.learner.restore(state, self._optimizer)
        for _ in range(self.progress.step):
            self._optimizer.step_schedules()
        tell(f"Resuming after {self.progress.step:,} steps.")

    def _shims(self) -> dict[str, ModuleShim]:
        """Return the torch layers, by the name of the file that holds each one's state."""
        models = (getattr(pipe, "model", None) for _, pipe in self.nlp.pipeline)
        shims = (shim for model in models if isinstance(model, Model) for shim in shims_in(model))
        return {f"optimizer-{number}.safetensors": shim for number, shim in enumerate(shims)}

    @contextmanager
    def _logging(self) -> Iterator[Callable[..., None]]:
        """Give a function that reports each step to the config's logger, as `spacy train` does."""
        # The default logger's table would garble the progress bar.
        log_step, finalize = _print_evaluation, lambda: None
        if self._setup.written["training"].get("logger", _CONSOLE) != _CONSOLE:
            with self.nlp.select_pipes(disable=self._frozen):
                log_step, finalize = self._training["logger"](self.nlp, sys.stderr, sys.stderr)
        started, totals = time.monotonic(), dict[str, Any](words=0, checkpoints=[])

        def log(batch: Batch, epoch: int, losses: dict, score: float | None, scores: dict) -> None:
            step, seconds = self.progress.step, int(time.monotonic() - started)
            totals["words"] += sum(map(len, batch))
            if score is None:
                return log_step(None)
            totals["checkpoints"].append((score, step))
            known = {"epoch": epoch, "step": step, "seconds": seconds, "losses": losses}
            return log_step({**totals, **known, "score": score, "other_scores": scores})

        try:
            yield log
        finally:
            finalize()


def _print_evaluation(info: dict[str, Any] | None) -> None:
    if info is not None:
        scores = {key: v for key, v in info["other_scores"].items() if isinstance(v, float)}
        own = [key for key in scores if not key.startswith(("speed", "token_"))]
        shown = [key for key in _SCORE_NAMES if key in scores] or own
        listed = ", ".join(f"{_SCORE_NAMES.get(key, key)} {100 * scores[key]:.2f}" for key in shown)
        tell(f"Step {info['step']:,}: loss {sum(info['losses'].values()):.1f}, dev {listed}")


def tell(message: str) -> None:
    """Print a line of progress, above any progress bar."""
    tqdm.write(message, sys.stderr)

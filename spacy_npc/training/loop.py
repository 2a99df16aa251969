"""The training loop. It follows a spaCy config as `spacy train` does, and it resumes."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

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
from spacy_npc.files import locked, recover_folder
from spacy_npc.training.checkpoints import (
    Progress,
    claim_checkpoint,
    load_checkpoint,
    save_checkpoint,
)
from spacy_npc.training.data.batches import Batch, Batches, require_workers_suit
from spacy_npc.training.plans import Plan, Setup

BEST, LAST, _CHECKPOINT = "model-best", "model-last", "checkpoint"
_CONSOLE = {"@loggers": "spacy.ConsoleLogger.v1"}


class Evaluation(NamedTuple):
    """The scores on dev after some step, and the training loss since the last evaluation."""

    step: int
    loss: float
    scores: dict[str, Any]

    def __str__(self) -> str:
        names = {"parse_f": "F1", "parse_exact": "exact", "parse_tag_acc": "tags"}
        own = [key for key in self.scores if not key.startswith(("speed", "token_"))]
        shown = [key for key in names if self.scores.get(key) is not None] or [
            key for key in own if isinstance(self.scores[key], float)
        ]
        scores = ", ".join(f"{names.get(key, key)} {100 * self.scores[key]:.2f}" for key in shown)
        return f"Step {self.step:,}: loss {self.loss:.1f}, dev {scores}"


class Run:
    """A training run, which keeps its models and its checkpoint in the folder `output`.

    Making one checks the plan and the folder, and trains nothing. If the folder holds an unfinished
    run of the same plan, training goes on from there. Another plan's work is an error unless
    `restart` is set, and so is a folder in which another run is training now. A caller that keeps
    its own record of the folder sets `is_claimed`, and the plans are then not compared.

        best = Run(Plan(config=Path("efficiency"), sources=sources), Path("out")).finish()
    """

    def __init__(
        self, plan: Plan, output: Path, *, restart: bool = False, is_claimed: bool = False
    ) -> None:
        self._setup, self.output = Setup(plan), output
        self.nlp, self._training = self._setup.nlp, self._setup.training
        self.steps: int = self._training["max_steps"]
        self._optimizer = self._training["optimizer"]
        self._frozen = self._training["frozen_components"]
        if self._training["gpu_allocator"] and get_current_ops().device_type == "gpu":
            set_gpu_allocator(self._training["gpu_allocator"])
        self._require_room()
        self._recipe, self._restart = None if is_claimed else self._setup.digest(), restart
        with locked(output):
            self.progress = self._saved_progress()

    def _saved_progress(self) -> Progress:
        """Read how far earlier runs came. The caller holds the folder's lock."""
        for name in (BEST, LAST, _CHECKPOINT):
            recover_folder(self.output / name)
        has_model = any((self.output / name).exists() for name in (BEST, LAST))
        return claim_checkpoint(
            self.output / _CHECKPOINT, self._recipe, has_model=has_model, restart=self._restart
        )

    def _require_room(self) -> None:
        """Check that saving will destroy nothing, before there is any training to lose."""
        replaced = [self.output.resolve() / name for name in (BEST, LAST, _CHECKPOINT)]
        for path in self._setup.inputs():
            if any(map(Path(path).resolve().is_relative_to, replaced)):
                raise NpcError(f"The run would replace {path}, its input. Choose another folder.")
        for name in (BEST, LAST):
            require_room_for_pipeline(self.output / name)

    def finish(self, workers: int = 0) -> Path:
        """Train to the end, report progress on standard error, and return the best model's path."""
        if self.progress.step:
            total = f" of {self.steps:,}" if self.steps else ""
            print(f"{self.progress.step:,}{total} steps were done.", file=sys.stderr)
        for evaluation in self.train(workers=workers):
            if not self._has_own_logger:
                tqdm.write(str(evaluation), sys.stderr)
        if reasons := self._setup.stream.left_out():
            warn(f"Training trees left out: {', '.join(reasons)}.")
        return self.output / BEST

    def train(self, checkpoint_seconds: float = 300, workers: int = 0) -> Iterator[Evaluation]:
        """Train for the steps that remain, and give each evaluation on dev once it is saved."""
        with locked(self.output):
            self.progress = self._saved_progress()  # another run may have come and gone
            yield from self._train(checkpoint_seconds, workers)

    def _train(self, checkpoint_seconds: float, workers: int) -> Iterator[Evaluation]:
        progress, training = self.progress, self._training
        if progress.is_finished or 0 < self.steps <= progress.step:
            return
        if workers:
            require_workers_suit(self.nlp)
        dev = self._setup.corpus(training["dev_corpus"])
        next(iter(dev(self.nlp)))  # a missing dev set should not wait for the first evaluation
        evaluate = create_evaluation_callback(self.nlp, dev, training["score_weights"])
        self._start()
        rate = training["dropout"]
        dropouts = islice(repeat(rate) if isinstance(rate, float) else rate, progress.step, None)
        saved_at, losses = time.monotonic(), dict[str, float]()
        bar = tqdm(desc="Training", total=self.steps or None, initial=progress.step, disable=None)
        with bar, self._logging() as log:
            for (batch, epoch, is_final), dropout in zip(self._batches(workers), dropouts):
                self._update(batch, epoch, dropout, losses)
                bar.update()
                progress.is_finished = is_final or progress.step == self.steps
                is_due = progress.is_finished or progress.step % training["eval_frequency"] == 0
                score, scores = self._evaluate_and_save(evaluate) if is_due else (None, {})
                if is_due or time.monotonic() - saved_at > checkpoint_seconds:
                    state = None if progress.is_finished else (self.nlp, self._optimizer)
                    save_checkpoint(self.output / _CHECKPOINT, progress, state)
                    saved_at = time.monotonic()
                log(batch, epoch, losses, score, scores)
                if is_due:
                    yield Evaluation(progress.step, sum(losses.values()), scores)
                    losses = {}
                if progress.is_finished:
                    return

    def _start(self) -> None:
        """Load the checkpoint, or initialise the pipeline if this is the first step."""
        nlp, checkpoint = self.nlp, self.output / _CHECKPOINT
        if self.progress.step:
            load_checkpoint(checkpoint, self.progress, nlp, self._optimizer)
            return
        fix_random_seed(self._setup.seed)
        kept = {*self._frozen, *get_sourced_components(self._setup.written)}
        with nlp.select_pipes(disable=sorted(kept)):
            nlp.initialize(lambda: self._setup.stream.sample(nlp), sgd=self._optimizer)
        save_checkpoint(checkpoint, self.progress, None)  # marks the folder as ours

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

    def _evaluate_and_save(self, evaluate: Callable[[], Any]) -> tuple[float, dict[str, Any]]:
        progress, patience = self.progress, self._training["patience"]
        before_to_disk = create_before_to_disk_callback(self._training["before_to_disk"])
        with self.nlp.use_params(self._optimizer.averages):
            score, scores = evaluate()
            self.nlp.meta["performance"] = scores
            last: Any = self.nlp.pipeline[-1][1]
            if isinstance(last, ShiftReduceParser):
                last.strength = scores.get("parse_f")
            is_best = score >= progress.best_score
            if score > progress.best_score or progress.best_step is None:
                progress.best_step = progress.step
            progress.best_score = max(score, progress.best_score)
            progress.is_finished |= 0 < patience <= progress.step - progress.best_step
            for name in [BEST] * is_best + [LAST] * progress.is_finished:
                save_pipeline(before_to_disk(self.nlp), self.output / name)
        return score, scores

    @property
    def _has_own_logger(self) -> bool:
        """Tell whether the config names a logger other than spaCy's default.

        We print our own lines in place of the default's table, which would garble the progress bar.
        """
        return self._setup.written["training"].get("logger", _CONSOLE) != _CONSOLE

    @contextmanager
    def _logging(self) -> Iterator[Callable[..., None]]:
        """Give a function that reports each step to the config's logger, as `spacy train` does."""
        if not self._has_own_logger:
            yield lambda *_: None
            return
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

"""Run a job over a stream of records, in order, in this process or in several.

`nlp.pipe(n_process=...)` would not do: its batches have no bound in characters, and one record's
failure loses a whole batch.
"""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass

from spacy_npc.batch.inputs.records import Record
from spacy_npc.batch.inputs.splitting import MAX_CHARACTERS
from spacy_npc.batch.job import Job, Outcome
from spacy_npc.errors import NpcError, set_command_running, warn

Results = Iterator[tuple[Record, Outcome]]
BatchResults = tuple[list[Record], list[Outcome]]

_BATCHES_AHEAD = 2  # for each process
# A process takes so much of a batch at a time, so that all of them end together.
_SHARE_CHARACTERS = 12_000

_worker_job: Job


def batches(
    records: Iterable[Record],
    size: int,
    must_wait: Callable[[], bool],
    most_characters: int = MAX_CHARACTERS,
) -> Iterator[list[Record]]:
    """Group records into batches, each ended by its size, its characters or a pause in input."""
    batch: list[Record] = []
    characters = 0
    for record in records:
        batch.append(record)
        characters += record.characters
        if len(batch) >= size or characters >= most_characters or must_wait():
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


@dataclass
class Workers:
    """A job's processes, as a context manager. They start at the first record."""

    job: Job
    n_process: int
    batch_size: int
    must_wait: Callable[[], bool]
    _pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> "Workers":
        self._other_children = set(multiprocessing.active_children())
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None:
            if failure is not None:  # do not wait for the batches under way
                for process in set(multiprocessing.active_children()) - self._other_children:
                    process.terminate()
            self._pool.shutdown()

    def run(self, records: Iterable[Record]) -> Results:
        return (pair for results in self.run_batches(records) for pair in zip(*results))

    def run_batches(self, records: Iterable[Record]) -> Iterator[BatchResults]:
        stream = batches(records, self.batch_size, self.must_wait)
        if self.n_process == 1:
            return ((batch, self.job.run(batch)) for batch in stream)
        return self._run_in_pool(stream)

    @property
    def _share_characters(self) -> int:
        return _SHARE_CHARACTERS if self.job.gpu_id < 0 else MAX_CHARACTERS

    def _run_in_pool(self, stream: Iterator[list[Record]]) -> Iterator[BatchResults]:
        if self._pool is None:
            # Neither CUDA nor OpenMP survives a fork.
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self.n_process, context, _start_worker, (self.job,))
        pending: deque[tuple[list[Record], list[Future]]] = deque()
        try:
            for batch in stream:
                shares = batches(batch, len(batch), bool, self._share_characters)
                pending.append((batch, [self._pool.submit(_run_in_worker, s) for s in shares]))
                while len(pending) > (0 if self.must_wait() else _BATCHES_AHEAD * self.n_process):
                    yield _collect(*pending.popleft())
            while pending:
                yield _collect(*pending.popleft())
        except BrokenExecutor:
            raise NpcError(
                "A worker process died, perhaps for lack of memory. Lower --n-process."
            ) from None


def _collect(batch: list[Record], futures: list[Future]) -> BatchResults:
    outcomes = []
    for future in futures:
        share, messages = future.result()
        outcomes += share
        for message in messages:
            warn(message)
    return batch, outcomes


def _start_worker(job: Job) -> None:
    global _worker_job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    use_one_thread()
    set_command_running(True)
    _worker_job = job


def _end_with_parent() -> None:
    """End this worker when its parent is killed, or it would wait for batches for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def use_one_thread() -> None:
    import torch

    torch.set_num_threads(1)


def _run_in_worker(batch: list[Record]) -> tuple[list[Outcome], list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        return _worker_job.run(batch), [str(each.message) for each in caught]

"""Run a job over a stream of records, in order: in this process, in several, or on Ray.

`nlp.pipe(n_process=...)` would not do: its batches have no bound in characters, and one record's
failure loses a whole batch.
"""

import logging
import multiprocessing
import os
import signal
import socket
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spacy_npc.batch.job import Job, Outcome
from spacy_npc.batch.records import Record
from spacy_npc.batch.text import MAX_CHARACTERS
from spacy_npc.errors import NpcError, set_command_running, warn
from spacy_npc.files import STANDARD_STREAM, display_name, must_wait_for_input

LOCAL_RAY = "local"

# A worker's outcomes, its warnings, and the error that stops the job, if any.
_Reply = tuple[list[Outcome], list[str], NpcError | None]
# Hands records to a worker, and returns a function that waits for the reply.
_Submit = Callable[[list[Record]], Callable[[], _Reply]]

_BATCHES_AHEAD = 2  # for each worker
# A process takes so much of a batch at a time, so that all of them end together.
_SHARE_CHARACTERS = 12_000
_RAY_SECONDS = 1800  # without progress
_STANDARD_INPUT = display_name(STANDARD_STREAM)


@dataclass
class Workers(ExitStack):
    """A job's processes, as a context manager. They start at the first record.

    `ray` is a cluster's address, or `LOCAL_RAY`.
    """

    job: Job
    n_process: int = 1
    batch_size: int = 256
    ray: str | None = None

    def __post_init__(self) -> None:
        super().__init__()

    @cached_property
    def _submit(self) -> _Submit:
        if self.ray:
            return self.enter_context(_ray_pool(self.job, self.n_process, self.ray))
        return self.enter_context(_process_pool(self.job, self.n_process))

    def run(self, records: Iterable[Record]) -> Iterator[tuple[Record, Outcome]]:
        """Give each record with its outcome."""
        return (pair for results in self.run_batches(records) for pair in zip(*results))

    def run_batches(
        self, records: Iterable[Record]
    ) -> Iterator[tuple[list[Record], list[Outcome]]]:
        """Give each batch of records with their outcomes."""
        stream = batches(records, self.batch_size)
        if self.n_process == 1 and not self.ray:
            yield from ((batch, self.job.run(batch)) for batch in stream)
            return
        is_shared = self.job.gpu_id < 0 and not self.ray
        pending: deque[tuple[list[Record], list[Callable[[], _Reply]]]] = deque()
        for batch in stream:
            shares = batches(batch, len(batch), _SHARE_CHARACTERS) if is_shared else [batch]
            pending.append((batch, list(map(self._submit, shares))))
            while len(pending) > (0 if _is_pause(batch[-1]) else _BATCHES_AHEAD * self.n_process):
                yield _collect(*pending.popleft())
        while pending:
            yield _collect(*pending.popleft())


def batches(
    records: Iterable[Record], size: int, most_characters: int = MAX_CHARACTERS
) -> Iterator[list[Record]]:
    """Group records into batches, each ended by its size, its characters or a pause in input."""
    batch: list[Record] = []
    characters = 0
    for record in records:
        batch.append(record)
        characters += record.characters
        if len(batch) >= size or characters >= most_characters or _is_pause(record):
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _is_pause(record: Record) -> bool:
    """Tell whether the next record may not come until this one has been answered."""
    return record.file == _STANDARD_INPUT and bool(must_wait_for_input())


def _collect(
    batch: list[Record], replies: list[Callable[[], _Reply]]
) -> tuple[list[Record], list[Outcome]]:
    outcomes = []
    for wait in replies:
        share, messages, error = wait()
        outcomes += share
        for message in messages:
            warn(message)
        if error:
            raise error
    return batch, outcomes


class _Worker:
    """Keeps the pipeline loaded in another process."""

    def __init__(self, job: Job) -> None:
        import torch

        torch.set_num_threads(1)
        set_command_running(True)
        self._job = job

    def run(self, batch: list[Record]) -> _Reply:
        with warnings.catch_warnings(record=True) as caught:
            try:
                return self._job.run(batch), [str(each.message) for each in caught], None
            except NpcError as error:
                return [], [], error


# Processes

_worker: _Worker


@contextmanager
def _process_pool(job: Job, size: int) -> Iterator[_Submit]:
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")  # neither CUDA nor OpenMP survives a fork
    with ProcessPoolExecutor(size, context, _start_process, (job,)) as pool:
        try:
            yield lambda batch: pool.submit(_run_in_process, batch).result
        except BrokenExecutor:
            raise NpcError(
                "A worker process died, perhaps for lack of memory. Lower --n-process."
            ) from None
        except BaseException:  # do not wait for the batches under way
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            raise


def _start_process(job: Job) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _worker = _Worker(job)


def _end_with_parent() -> None:
    """End this worker when its parent is killed, or it would wait for batches for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_process(batch: list[Record]) -> _Reply:
    return _worker.run(batch)


# Ray


@contextmanager
def _ray_pool(job: Job, size: int, address: str) -> Iterator[_Submit]:
    """Keep an actor for each worker, and give each batch to one that is idle."""
    with ray_session(address, size):
        import ray

        gpus = int(job.gpu_id >= 0)
        if address == LOCAL_RAY and ray.cluster_resources().get("GPU", 0) < gpus * size:
            raise NpcError(
                f"Ray finds fewer GPUs than the {size} that its workers need, one each. Lower "
                "--n-process, or leave out --gpu-id."
            )
        job = replace(job, gpu_id=0 if gpus else -1)
        if job.model and Path(job.model, "config.cfg").is_file():
            job.model = str(Path(job.model).resolve())  # workers start in another folder
        actor = ray.remote(num_cpus=1, num_gpus=gpus, max_restarts=-1, max_task_retries=3)(_Worker)
        actors: list[Any] = [actor.remote(job) for _ in range(size)]
        by_last_task = {each.__ray_ready__.remote(): each for each in actors}

        def submit(batch: list[Record]) -> Callable[[], _Reply]:
            done, _ = ray.wait(list(by_last_task), timeout=_RAY_SECONDS)
            if not done:
                raise ray.exceptions.GetTimeoutError("no worker has answered.")
            idle = by_last_task.pop(done[0])
            by_last_task[task := idle.run.remote(batch)] = idle
            return lambda: ray.get(task, timeout=_RAY_SECONDS)

        try:
            yield submit
        except ray.exceptions.RayError as error:
            raise NpcError(
                f"Ray gave up: {' '.join(str(error).split())[-300:]} Check that each node has "
                "spacy-npc and enough memory, then run the command again to resume."
            ) from None


@contextmanager
def ray_session(address: str, cpus: int) -> Iterator[Any]:
    """Join a cluster for a block, or start a Ray that keeps to this machine.

    Import Ray only within the block, since importing it reads the environment.
    """
    from unittest.mock import patch

    if find_spec("ray") is None:
        raise NpcError('Ray is not installed. Run pip install ".[ray]", or use --n-process alone.')
    remedy = "Run this on one of the cluster's nodes, with its head's HOST:PORT or 'auto'."
    how: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL_RAY:
        # On Linux too, this makes Ray use loopback instead of looking for its route to 8.8.8.8.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Ray would ask a cloud's metadata address about any TPU that it found.
        how |= {"num_cpus": cpus, "resources": {"TPU": 0}, "include_dashboard": False}
        how["object_store_memory"] = 256 << 20
    elif address != "auto":
        # Ray would keep trying a wrong address for minutes, deaf to signals.
        host, _, port = address.rpartition(":")
        if "/" in host or not (host and port.isdecimal() and int(port) < 2**16):
            raise NpcError(f"--ray-address cannot be '{address}'. {remedy}")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=20).close()
        except (OSError, UnicodeError) as error:
            raise NpcError(f"No Ray answers at {address}: {error}. {remedy}") from None
    import ray

    on_kill = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        try:
            # Even without the dashboard and usage statistics, the API server asks cloud metadata
            # addresses where it runs, and no setting stops it. Nothing here needs that server.
            with patch("ray._private.node.Node.start_api_server"):
                context = ray.init(address, **how)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            cause = " ".join(str(error).split())[:300]
            raise NpcError(f"Ray ({address}) cannot be used: {cause} {remedy}") from None
        signal.signal(signal.SIGTERM, on_kill)  # Ray's handler gives another exit status
        yield context

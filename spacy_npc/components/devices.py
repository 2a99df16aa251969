"""Where the work runs: on a GPU, or in several threads of the CPU."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import TypeVar

import spacy
import torch
from thinc.api import Model, Ops, get_current_ops, set_current_ops

from spacy_npc.errors import NpcError
from spacy_npc.models.torch_layer import current_device, shims_in

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # about a fifth of the work holds Python's lock
_IN_THREADS = Lock()


def use_device(gpu_id: int) -> None:
    """Use this GPU for the models that are made from now on, or the CPU if the id is negative."""
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise NpcError(
                f"GPU {gpu_id} cannot be used: {error}. Install torch and CuPy for your CUDA "
                "version, or give the GPU id -1 for the CPU."
            ) from None
        current_device()  # which refuses a torch that cannot use it


@contextmanager
def using_ops(ops: Ops) -> Iterator[None]:
    """Make `ops` the current device for the length of the block.

    Thinc's current device belongs to a thread. A model that is made at first use, perhaps in
    another thread, must go to the device of the thread that built its pipeline.
    """
    current = get_current_ops()
    set_current_ops(ops)
    try:
        yield
    finally:
        set_current_ops(current)


def leave_threads_behind_at_fork() -> None:
    """Limit torch to one thread in forked children, which would hang waiting for the others.

    OpenMP's threads do not survive a fork.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


def gains_from_threads(model: Model) -> bool:
    """Tell whether a parser's batches should run in several threads.

    They should for our own encoders on a CPU. Other encoders, and a GPU, spread their own work.
    """
    in_kernels = model.layers[0].name in ("word_encoder", "bert_encoder")
    # Thinc's own `device_type` calls Apple's GPU a CPU, so the modules are asked.
    return in_kernels and all(shim.device.type == "cpu" for shim in shims_in(model))


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply a function to the items in as many threads as torch may use, keeping their order.

    The kernels use one thread each. Where the caller has spread the work over processes or threads
    already, it stays in the calling thread.
    """
    allowed = torch.get_num_threads()
    count = min(allowed, len(items) - 1, _MOST_THREADS)
    if count < 2 or multiprocessing.parent_process() or not _IN_THREADS.acquire(blocking=False):
        return list(map(function, items))
    pool = ThreadPoolExecutor(count, initializer=_without_torchs_threads)
    try:
        first = function(items[0])  # which may compile, and pack the weights
        return [first, *pool.map(function, items[1:])]
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(allowed)  # later threads start from the last number that was set
        _IN_THREADS.release()


def _without_torchs_threads() -> None:
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(1)

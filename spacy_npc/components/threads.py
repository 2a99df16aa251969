"""Using several cores: threads within one call, and batches that suit `nlp.pipe`'s processes."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock
from typing import TypeVar

import torch
from spacy.language import Language
from thinc.api import Model

from spacy_npc.models.torch_layer import shims_in

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # about a fifth of the work holds Python's lock
_SPACYS_BATCH_SIZE, _BATCH_SIZE = 1000, 128
_IN_THREADS = Lock()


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


def shorten_default_batches(nlp: Language) -> None:
    """Lower spaCy's default batch size, but keep a size that the user chose.

    `nlp.pipe` deals whole batches to its processes, and 1,000 paragraphs take so long that most of
    the processes would stand idle.
    """
    if nlp.batch_size == _SPACYS_BATCH_SIZE:
        nlp.batch_size = _BATCH_SIZE

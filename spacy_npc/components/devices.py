"""Choosing the CPU or a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import spacy
import torch
from thinc.api import Ops, get_current_ops, set_current_ops

from spacy_npc.errors import NpcError


def use_device(gpu_id: int) -> None:
    """Use this GPU for the models that are made from now on, or the CPU if the id is negative."""
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
            if get_current_ops().name == "cupy" and not torch.cuda.is_available():
                raise RuntimeError("this build of torch has no CUDA")
        except (ValueError, RuntimeError) as error:
            raise NpcError(
                f"GPU {gpu_id} cannot be used: {error}. Install torch and CuPy for your CUDA "
                "version, or give the GPU id -1 for the CPU."
            ) from None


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

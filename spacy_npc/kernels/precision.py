"""Which arithmetic predicts: what the processor can do, and what `precision` allows.

Under `"int8"`, large layers use 8-bit integers and the others 16-bit ones. `"float32"` leaves the
networks to torch on every processor. The search's small output layers are then still in 16 bits,
but their sums are exact, and so the same everywhere.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Literal, get_args

import numba
import torch
from llvmlite import binding

from spacy_npc.errors import NpcError

Precision = Literal["int8", "float32"]
DEFAULT_PRECISION: Precision = "int8"

# Each thread has its own value, so two pipelines of different precisions can run at once.
_CURRENT: ContextVar[Precision] = ContextVar("precision", default=DEFAULT_PRECISION)


def _features() -> frozenset[str]:
    """Name the instructions of the processor that Numba compiles for."""
    settings = vars(numba.config)  # set at import, where mypy does not see them
    listed = settings["CPU_FEATURES"]
    if listed is None and settings["ENABLE_AVX"]:
        with suppress(RuntimeError):  # LLVM cannot tell on some systems
            listed = binding.get_host_cpu_features().flatten()
    return frozenset(each[1:] for each in (listed or "").split(",") if each.startswith("+"))


FEATURES = _features()
HAS_AVX2 = "avx2" in FEATURES
HAS_AVX512 = "avx512bw" in FEATURES
HAS_VNNI = ("avx512vnni" if HAS_AVX512 else "avxvnni") in FEATURES
INSTRUCTIONS = ("AVX-512" if HAS_AVX512 else "AVX2" if HAS_AVX2 else "no AVX2") + (
    " with VNNI" if HAS_VNNI else ""
)


def checked_precision(name: str) -> Precision:
    """Return the precision of this name, or raise NpcError."""
    if name == "int16":  # in pipelines saved before 0.4. Floats change the fewest of their trees.
        return "float32"
    for precision in get_args(Precision):
        if name == precision:
            return precision
    raise NpcError(f"There is no precision {name!r}. Choose {' or '.join(get_args(Precision))}.")


@contextmanager
def using_precision(precision: Precision) -> Iterator[None]:
    """Run this thread's networks in a precision, for the length of the block."""
    token = _CURRENT.set(precision)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def integers_suit() -> bool:
    """Tell whether the precision allows integers, and the processor is faster with them."""
    return HAS_AVX2 and _CURRENT.get() == "int8"


def kernels_suit(module: torch.nn.Module, inputs: torch.Tensor) -> bool:
    """Tell whether a module runs through the kernels, which only predict, and only on a CPU."""
    predicting = not module.training and not torch.is_grad_enabled()
    return predicting and integers_suit() and inputs.is_cpu and inputs.dtype == torch.float32

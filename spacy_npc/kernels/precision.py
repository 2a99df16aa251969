"""The choice of arithmetic for prediction, which trades speed against exactness.

`"int8"` lets large layers use 8-bit integers, and the others 16-bit ones. `"int16"` allows nothing
under 16 bits, which is how parsers that were saved in format 1 have always run. `"float32"` leaves
the networks to torch on every processor. The search's small output layers are then still in 16
bits, but their sums are exact, and so the same everywhere.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, get_args

from spacy_npc.errors import NpcError

Precision = Literal["int8", "int16", "float32"]
DEFAULT_PRECISION: Precision = "int8"

# Each thread has its own value, so two pipelines of different precisions can run at once.
_CURRENT: ContextVar[Precision] = ContextVar("precision", default=DEFAULT_PRECISION)


def checked_precision(name: str) -> Precision:
    """Return the name if it is a precision, and otherwise raise NpcError."""
    for precision in get_args(Precision):
        if name == precision:
            return precision
    raise NpcError(f"There is no precision {name!r}. Choose {', '.join(get_args(Precision))}.")


def current_precision() -> Precision:
    """Return the precision of the network that this thread is running."""
    return _CURRENT.get()


@contextmanager
def using_precision(precision: Precision) -> Iterator[None]:
    """Run the block in this precision. Weights already packed in another must be dropped first."""
    token = _CURRENT.set(precision)
    try:
        yield
    finally:
        _CURRENT.reset(token)

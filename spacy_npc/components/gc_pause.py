"""Keep Python's cycle collector from running during a batch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the cycle collector, which otherwise costs a sixth of the parsing time.

    A batch makes many tuples and no cycles. When the collector sees them survive, it scans all of
    torch's and spaCy's objects too.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

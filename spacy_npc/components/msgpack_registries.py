"""Spare srsly a search of every registry each time that it packs or unpacks a value.

That search takes 0.4 ms, and a Doc with user data makes six on its way between processes or into a
DocBin: as long as it takes to parse a sentence.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import catalogue
import srsly.msgpack


@cache
def remember_msgpack_registries() -> None:
    """Cache srsly's searches for the whole process. A new registration still takes effect."""
    for name in ("msgpack_encoders", "msgpack_decoders"):
        registry = getattr(srsly.msgpack, name, None)
        if isinstance(registry, catalogue.Registry):
            vars(registry)["get_all"] = _remembering(registry.get_all)


def _remembering(search: Callable[[], dict[str, Any]]) -> Callable[[], dict[str, Any]]:
    last: tuple[list[Any], dict[str, Any]] = [], {}

    def get_all() -> dict[str, Any]:
        nonlocal last
        registered, (known, found) = list(catalogue.REGISTRY.values()), last
        if registered != known:
            last = registered, (found := search())
        return dict(found)

    return get_all

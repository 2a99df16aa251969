"""Compiling the functions that Python calls, and keeping them for later runs."""

import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import IndexDataCacheFile
from numba.extending import register_jitable

from spacy_npc.errors import warn
from spacy_npc.kernels.precision import FEATURES
from spacy_npc.kernels.vectors import inlined

# Kernels make no arrays, so they need no reference counts, which are slow to compile and to run.
_LEAN: Any = {"no_cfunc_wrapper": True, "error_model": "numpy", "_nrt": False, "nogil": True}
# For what other kernels call. Python runs such a function uncompiled.
inner_kernel: Any = register_jitable(**_LEAN)


@cache
def _digest(source: str) -> str:
    """Return a checksum of all that decides a kernel's machine code: sources and processor."""
    package = Path(__file__).parents[1]
    files = [Path(source), *package.glob("kernels/*.py"), *package.glob("parser/*.py")]
    contents = [file.read_bytes() for file in sorted(files) if file.is_file()]
    target = repr([numba.__version__, sys.version_info[:2], sorted(FEATURES)])
    return f"{zlib.crc32(b''.join([*contents, target.encode()])):08x}"


@cache
def _announce_compiling() -> None:
    if sys.stderr:
        print("spacy_npc is compiling for this processor: a few seconds, once.", file=sys.stderr)


@cache
def _warn_of_no_cache() -> None:
    warn(
        "spacy_npc cannot write its compiled code beside the package or in your home folder, so "
        "every launch compiles it again. Set NUMBA_CACHE_DIR to a folder that is writable and kept."
    )


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def _is_whole(path: str) -> bool:
    try:
        data = Path(path).read_bytes()
    except FileNotFoundError:
        return False
    return len(data) > 4 and data[-4:] == _checksum(data[:-4])


class _CheckedFiles(IndexDataCacheFile):
    """Numba's cache files, each with a checksum at its end, where Numba does not read.

    Numba runs whatever machine code it finds, so a damaged file would crash every launch. Here
    such a file counts as missing, and the kernel is compiled and saved again.
    """

    def load(self, key: Any) -> Any:
        if (compiled := super().load(key)) is None:
            _announce_compiling()
        return compiled

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        yield (content := io.BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(content.getvalue() + _checksum(content.getvalue()))


class _Kernel:
    """A function that is compiled, or loaded from the cache, at its first call.

    Numba stores a function with a copy of all that it calls, but watches only the function's own
    file. So its name in the cache includes a digest of every kernel's source.
    """

    def __init__(self, function: Any, source: str) -> None:
        self._function, self._source = function, source

    @cached_property
    def _compiled(self) -> Any:
        function = self._function
        function.__qualname__ = f"{function.__name__}_{_digest(self._source)}"
        try:
            compiled = numba.njit(cache=True, **_LEAN)(function)
        except RuntimeError:
            _warn_of_no_cache()
            return numba.njit(**_LEAN)(function)
        compiled._cache._cache_file.__class__ = _CheckedFiles
        return compiled

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._compiled(*arguments)
        except OSError:  # such as a full disk
            _warn_of_no_cache()
            self._compiled = numba.njit(**_LEAN)(self._function)
        return self._compiled(*arguments)


def cached_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function with Numba at its first call, and keep the result on disk.

    Use it only on functions that Python calls, and `inner_kernel` on those that they call: copies
    of one function that were cached apart can clash.
    """
    return wraps(function)(_Kernel(function, function.__code__.co_filename))


def _entry(*arguments: Any) -> None:
    kernel_code(arguments)  # type: ignore[name-defined]  # noqa: F821


def vector_kernel(kernel: Callable[..., None]) -> Any:
    """Make a kernel, cached as by `cached_kernel`, from a function that writes vector code.

    The function's first argument is a `vectors.Code`. Callers pass only the others.
    """
    # The kernel is a global of a copy of `_entry`, since Numba cannot cache it in a closure.
    names = {"__name__": __name__, "kernel_code": inlined(kernel)}
    entry = FunctionType(_entry.__code__, names, kernel.__name__)
    return wraps(kernel)(_Kernel(entry, kernel.__code__.co_filename))

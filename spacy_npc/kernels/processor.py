"""What the CPU that Numba compiles for can do."""

from contextlib import suppress

import numba
from llvmlite import binding


def _features() -> frozenset[str]:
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

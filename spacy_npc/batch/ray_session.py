"""Join a Ray cluster, or start a Ray that keeps to this machine."""

import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from spacy_npc.errors import NpcError

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_OBJECT_STORE_BYTES = 256 << 20  # it bounds how far reading runs ahead of parsing
_CONNECT_SECONDS = 20
_REMEDY = "Run this on one of the cluster's nodes, with its head's HOST:PORT or 'auto'."


def require_ray() -> None:
    if find_spec("ray") is None or find_spec("pyarrow") is None:
        raise NpcError(
            'Ray Data is not installed. Install it with pip install ".[ray]", or use '
            "--n-process without Ray."
        )


@contextmanager
def ray_session(address: str | None, cpus: int) -> Iterator[Any]:
    """Connect to Ray for a block. Import Ray only within it, as that reads the environment."""
    if address is not None and address != "auto":
        _check_reachable(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # On Linux too, this makes Ray use loopback instead of looking for its route to 8.8.8.8.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    on_kill = signal.getsignal(signal.SIGTERM)
    try:
        context = _start(cpus) if address is None else _join(address)
        signal.signal(signal.SIGTERM, on_kill)  # Ray's handler gives another exit status
        yield context
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Refuse a wrong address at once. Ray would keep trying for minutes, deaf to signals."""
    host, _, port = address.rpartition(":")
    if "/" in host or not (host and port.isdecimal() and int(port) < 2**16):
        raise NpcError(f"--ray-address cannot be '{address}'. {_REMEDY}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise NpcError(f"No Ray answers at {address}: {error}. {_REMEDY}") from None


def _start(cpus: int) -> Any:
    import ray

    # Even without the dashboard and usage statistics, the API server asks cloud metadata
    # addresses where it runs, and no setting stops it. Nothing here needs that server.
    with patch("ray._private.node.Node.start_api_server"):
        return ray.init(
            "local",
            num_cpus=cpus,
            resources={"TPU": 0},  # one that Ray found would be looked up there as well
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            **_QUIET,
        )


def _join(address: str) -> Any:
    import ray

    try:
        return ray.init(address, **_QUIET)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = " ".join(str(error).split())[:300]
        raise NpcError(f"Ray at {address} cannot be joined: {cause} {_REMEDY}") from None

"""The package's own error and warning."""

import warnings


class NpcError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


class NpcWarning(UserWarning):
    """Something was left out or worked around, and the job went on."""


def warn(message: str) -> None:
    warnings.warn(message, NpcWarning, stacklevel=2)

"""The package's own error and warning, and the wording of their remedies."""

import warnings

_is_command_running = False


class NpcError(ValueError):
    """The error for bad input. Its message names the place, the cause and the remedy.

    It is a `ValueError`, so code that catches those catches it too.
    """


class NpcWarning(UserWarning):
    """The warning that something was left out or worked around, and the job went on.

    To make these errors, call `warnings.simplefilter("error", NpcWarning)`.
    """


def warn(message: str) -> None:
    """Issue an `NpcWarning`."""
    warnings.warn(message, NpcWarning, stacklevel=2)


def newer_format(what: object, found: object, newest: int) -> NpcError:
    """Make the error for something that a later release stored."""
    return NpcError(
        f"{what} is in format {found}, and this release reads formats up to {newest}. Upgrade "
        "spacy_npc."
    )


def set_command_running(is_running: bool) -> None:
    """Record whether this process is working for the `spacy-npc` command."""
    global _is_command_running
    _is_command_running = is_running


def advice(*, command: str, python: str = "") -> str:
    """Choose the wording of a remedy, so that a Python caller is never told to give a flag.

    Call it when the message is made, not when its module is imported.

    Example: `advice(command="Give --encoding.", python="Pass `encoding`.")`
    """
    return command if _is_command_running else python

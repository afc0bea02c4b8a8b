"""Errors that the command line shows as a message, with no traceback."""

import difflib
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType

from GAIL.terminal import printable, quoted


class GailError(Exception):
    """Something that the user can fix. The message names the cause and the fix."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(GailError, ValueError):
    """A file, setting or argument cannot be used."""


class MissingFileError(InputError, FileNotFoundError):
    """A file or folder that was named is not there."""


class RunError(GailError, RuntimeError):
    """Work that had started cannot go on."""


class DivergedError(RunError):
    """What was learned is no longer numbers, so it must not be saved."""


class WorkerLostError(RunError):
    """A worker died, or its env stopped answering."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the work, and what was finished has been saved."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known word, or nothing."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def describe(error: BaseException) -> str:
    """Return another library's error as one short line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def install_hint(extra: str) -> str:
    """Return the sentence that says how to install one of the package's extras."""
    python = quoted(sys.executable)
    if sys.platform == "win32":  # PowerShell takes a quoted first word for text, not a program.
        python = "python" if " " in sys.executable else sys.executable
    return f'Install it with: {python} -m pip install "gail[{extra}]"'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs {module}. {install_hint(extra)}") from error

"""Sets a command's output up, and reports how it failed."""

import atexit
import gc
import io
import logging
import os
import re
import sys
import warnings
from contextlib import suppress

from GAIL.errors import GailError
from GAIL.terminal import printable, say


def set_up() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    warnings.formatwarning = _format_warning
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    atexit.register(gc.freeze)  # Or Python spends a second at exit on TensorFlow's objects.


def report(error: BaseException) -> int:
    """Say what stopped a command, and return its exit code. A bug is raised again."""
    if isinstance(error, KeyboardInterrupt):
        _complain(str(error) or "Stopped.")
        return 130
    if isinstance(error, BrokenPipeError):  # As with `gail inspect PATH | head`.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return 1
    if os.environ.get("GAIL_TRACEBACK") or not isinstance(error, GailError | OSError):
        raise error
    advice = "" if isinstance(error, GailError) else ". Check the path, and the free disk space."
    _complain(f"Error: {error}{advice}")
    return 1


def _complain(text: str) -> None:
    with suppress(BrokenPipeError):
        say(text, sys.stderr)


def _format_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    line: str | None = None,
) -> str:
    """Gymnasium colours its warnings, and repeats in them the arguments that a file gave."""
    return printable(f"{category.__name__}: " + re.sub(r"\x1b\[\d*m", "", str(message))) + "\n"

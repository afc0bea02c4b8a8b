"""A game engine's exported build: finding it, running it, and the `--env-kwargs` that it takes."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from GAIL.errors import InputError, did_you_mean
from GAIL.processes import OWN_GROUP

ENGINES = ("unity", "godot")
EDITORS = tuple(f"{engine}:editor" for engine in ENGINES)
_QUIT_SECONDS = 2
_LAST_LINES = 6

Check = tuple[Callable[[Any], bool], str]
"""Whether a value will do, and what to give otherwise."""


def find_build(path: Path) -> Path | None:
    """Return a build's executable, given it, its .app, its name without a suffix, or its folder."""
    for candidate in (path, *(Path(f"{path}{end}") for end in (".x86_64", ".exe", ".app"))):
        if candidate.is_file():
            return candidate
        patterns = ("Contents/MacOS/*", "*.x86_64", "*.exe", "*.app/Contents/MacOS/*")
        found = (file for pattern in patterns for file in candidate.glob(pattern))
        inside = [x for x in found if "CrashHandler" not in x.name and ".console." not in x.name]
        if len(inside) == 1:
            return inside[0]
    return None


def check_options(engine: str, given: dict[str, Any], checks: dict[str, Check]) -> None:
    for name, value in given.items():
        if name not in checks:
            raise InputError(
                f"{engine} envs take no {name!r}.{did_you_mean(name, list(checks))} "
                f"--env-kwargs takes {', '.join(checks)}."
            )
        valid, expected = checks[name]
        if not valid(value):
            raise InputError(f"In --env-kwargs, {name} is {value!r}. Give {expected}.")


def is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and value > 0


def counts_from(least: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and least <= value < 2**31


FLAG: Check = (lambda value: isinstance(value, bool), "true or false")
CONNECTING: dict[str, Check] = {
    "port": (lambda value: isinstance(value, int) and 0 < value < 2**16, "a port number"),
    "timeout": (is_positive, "seconds"),
    "args": (lambda value: isinstance(value, list), 'a list, as in ["--level", "2"]'),
}


class GameProcess:
    """A running build, with its output kept in a file."""

    def __init__(self, command: Sequence[object]) -> None:
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        path = Path(self._folder.name, "game.log")
        try:
            with path.open("wb") as output:
                self._process = subprocess.Popen(
                    list(map(str, command)),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    **OWN_GROUP,
                )
        except OSError as error:
            self._folder.cleanup()
            raise InputError(
                f"Cannot start {command[0]}: {error.strerror}. Check that it is built for this "
                "system, and that it is executable (chmod +x)."
            ) from error
        self._log = path.open("rb", buffering=0)

    @property
    def code(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def new_output(self) -> bytes:
        return self._log.read()

    def last_lines(self, since: bytes = b"") -> str:
        """Return the end of its log, or the start of some of its output, for a message."""
        self._log.seek(max(os.fstat(self._log.fileno()).st_size - 2000, 0))
        lines = (since[:2000] or self._log.read()).decode(errors="replace").strip().splitlines()
        lines = lines[:_LAST_LINES] if since else lines[-_LAST_LINES:]
        return "\n  ".join(["\nThe end of its log:", *lines]) if lines else ""

    def close(self) -> None:
        """Give it a moment to quit, and then end it and whatever it started."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_QUIT_SECONDS)
        finally:
            if hasattr(os, "killpg"):
                with suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            self._log.close()
            self._folder.cleanup()

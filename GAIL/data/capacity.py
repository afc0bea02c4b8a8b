"""Refuses work that will not fit in memory, before it starts."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from GAIL.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SURELY_FITS = 2**20
"""Asking the system takes longer than reading a small file."""


def check_fits(what: str, size: int, fix: str) -> None:
    stated = bytes_setting("GAIL_MAX_MEMORY_GB")
    if (stated or size > _SURELY_FITS) and size > (free := stated or _free_memory()):
        raise InputError(
            f"{what} needs {size / 2**30:,.2f} GB of memory, and {free / 2**30:,.2f} GB is free. "
            f"{fix} If more is free, say how much in the environment variable GAIL_MAX_MEMORY_GB."
        )


def bytes_setting(name: str) -> float | None:
    """Read an environment variable that is given in GB."""
    try:
        return float(os.environ[name]) * 2**30 if name in os.environ else None
    except ValueError:
        raise InputError(f"{name} is {os.environ[name]!r}. Set it to a number.") from None


def _free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return free

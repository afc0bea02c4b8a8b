"""What a format is shown of a path, and what it answers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from GAIL.data.memory import GAILMem


class Candidate(NamedTuple):
    path: Path
    head: bytes
    """A file's first bytes. A folder has none."""
    chosen: bool
    """The user named it."""
    expected: bool
    """It must be data: it is chosen, or has a data file's suffix."""
    trust_pickle: bool
    action_offset: int | None
    cache: dict[str, Any]
    """Shared by all the paths of one load."""


class Found(NamedTuple):
    source: Path
    read: Callable[[], tuple[str, GAILMem]]
    """Returns the format's name, and the episodes."""

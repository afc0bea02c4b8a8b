"""The settings of every command that reads demonstrations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ColumnRoles = Mapping[str, Any] | Sequence[str] | str
"""`{"state": ["x", "vx"], "action": "a"}`, or as the flag takes it."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    columns: tuple[str, ...] = ()
    """Which of a file's columns or arrays are what, as in state=x,vx action=a done=over."""
    action_offset: int | None = field(default=None, metadata={"range": (0, 1)})
    """For .demo files: 1 if an action is in the next record, else 0. Detected by default."""


def as_flags(columns: ColumnRoles | None) -> tuple[str, ...]:
    if isinstance(columns, Mapping):
        listed = ((k, v if isinstance(v, list | tuple) else [v]) for k, v in columns.items())
        return tuple(f"{role}={','.join(map(str, names))}" for role, names in listed)
    return tuple(re.split(r"\s+(?=\w+=)", columns) if isinstance(columns, str) else columns or ())

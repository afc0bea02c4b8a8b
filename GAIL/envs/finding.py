"""Turns what the user gives as ENV into something that makes envs, in any process."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from GAIL.data.record import Record
from GAIL.envs import aim_game as aim_game  # Importing it registers it.
from GAIL.envs import trust
from GAIL.envs.gym.group import GymEnv
from GAIL.envs.gym.source import GymSource
from GAIL.envs.source import EnvSource
from GAIL.envs.unity.source import EDITOR, UnitySource
from GAIL.errors import InputError

EnvLike = str | Callable[..., GymEnv]
"""A Gymnasium id, `module:Id`, `file.py:function`, `unity:...`, or a function that makes one."""

DEFAULT_MAX_STEPS = 10_000
KINDS: list[type[EnvSource]] = [UnitySource, GymSource]
"""The first that knows an env makes it."""


def find_env(env: EnvLike, kwargs: dict[str, Any] | None = None) -> EnvSource:
    """Look the env up, without making it."""
    for kind in KINDS:
        if source := kind.find(absolute(env) if isinstance(env, str) else env, dict(kwargs or {})):
            return source
    raise InputError(
        f"The env is {env!r:.60}. Pass a Gymnasium id, or a function that makes the env, "
        "since several copies are needed."
    )


def absolute(env: str) -> str:
    """Return the env's name with any path in it made absolute, so that it works from anywhere."""
    if env.startswith("unity:") and env != EDITOR:
        return f"unity:{Path(env.removeprefix('unity:')).expanduser().resolve()}"
    place, _, name = env.rpartition(":")
    return f"{Path(place).resolve()}:{name}" if place.endswith(".py") else env


def short_name(env: str) -> str:
    """Return a name for a folder."""
    place, _, name = env.rpartition(":")
    path = Path(place if place.endswith(".py") else name)
    return re.sub(r"[^\w.-]", "_", path.stem if place.endswith((".py", "unity")) else name)


def named_env(env: EnvLike | None, kwargs: dict[str, Any], record: Record) -> EnvSource | None:
    """Return the env that the user gave, or else the one that the demonstrations name."""
    if not env and record.env:
        env = trust.env_named_by("The data", record.env, record.env_kwargs, ask_again=True)
    if not env:
        return None
    same = isinstance(env, str) and absolute(env) == record.env
    return find_env(env, record.env_kwargs | kwargs if same else kwargs)

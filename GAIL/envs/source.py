"""Turns what the user gives as ENV into something that makes envs, in any process."""

import os
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium

from GAIL.data.record import Record
from GAIL.envs import aim_game as aim_game  # Importing it registers it.
from GAIL.envs import trust, user_code
from GAIL.envs.gym import GymEnv
from GAIL.envs.gym_source import GymSource
from GAIL.envs.unity.source import EDITOR, UnitySource
from GAIL.errors import InputError

EnvLike = str | Callable[..., GymEnv]
"""A Gymnasium id, `module:Id`, `file.py:function`, `unity:...`, or a function that makes one."""

DEFAULT_MAX_STEPS = 10_000
EnvSource = GymSource | UnitySource
"""A recipe for an env. It can be sent to a worker."""


def find_env(env: EnvLike, kwargs: dict[str, Any] | None = None) -> EnvSource:
    """Look the env up, without making it."""
    source = partial(GymSource, kwargs=dict(kwargs or {}))
    if callable(env):
        return source(None, env)
    if not isinstance(env, str):
        raise InputError(
            f"The env is {env!r:.60}. Pass a Gymnasium id, or a function that makes the env, "
            "since several copies are needed."
        )
    if env.startswith("unity:"):
        return UnitySource.named(absolute(env), dict(kwargs or {}))
    if os.path.isfile(env):
        form = (
            f"{env}:FUNCTION, with a function that makes the env"
            if env.endswith(".py")
            else f"unity:{env}"
        )
        raise InputError(f"{env} is a file. To use it as the env, write --env {form}.")
    place, _, name = env.rpartition(":")
    if place:
        module = user_code.load_module(place)
        env = absolute(env)
        if name not in gymnasium.registry or callable(getattr(module, name, None)):
            user_code.load_function(env)
            return source(env, env)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return source(env, gymnasium.spec(name))
    except gymnasium.error.Error as error:
        raise InputError(
            f"Unknown env {env!r}. {error} "
            "--env takes a Gymnasium id, module:Id, file.py:function, unity:PATH or unity:editor."
        ) from error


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

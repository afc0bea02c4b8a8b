"""Turns what the user gives as ENV into something that makes envs, in any process."""

import dataclasses
import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from GAIL.config.adapters import Adapters, adapters_of
from GAIL.data.record import Record
from GAIL.envs import aim_game as aim_game  # Importing it registers it.
from GAIL.envs import trust
from GAIL.envs.builds import EDITORS, ENGINES
from GAIL.envs.godot.source import GodotSource
from GAIL.envs.gym.source import GymSource
from GAIL.envs.gym.wrappers import split
from GAIL.envs.source import EnvSource
from GAIL.envs.unity.source import UnitySource
from GAIL.envs.zoo.policy_mapping import parts_of
from GAIL.errors import InputError
from GAIL.spaces import Spaces
from GAIL.terminal import logger

EnvLike = Any
"""A Gymnasium id, `module:Id`, `file.py:function`, `unity:...`, `godot:...`, an env, or a
function for one."""

log = logger(__name__)

DEFAULT_MAX_STEPS = 10_000
KINDS: list[type[EnvSource]] = [UnitySource, GodotSource, GymSource]
"""The first that knows an env makes it."""


def find_env(
    env: EnvLike, kwargs: dict[str, Any] | None = None, adapters: Mapping[str, Any] | None = None
) -> EnvSource:
    """Look the env up, without making it."""
    for kind in KINDS:
        if source := kind.find(absolute(env) if isinstance(env, str) else env, dict(kwargs or {})):
            return dataclasses.replace(source, adapters=absolute_adapters(adapters or {}))
    raise InputError(
        f"The env is {env!r:.60}. Pass a Gymnasium id, a function that makes the env, or a "
        "gymnasium.Env, a VectorEnv or a PettingZoo env."
    )


def absolute_adapters(given: Mapping[str, Any]) -> Adapters:
    adapters = adapters_of(given)
    wrappers = (
        absolute(name) + brackets
        for name, brackets in map(split, adapters.wrapper)
        if name != "none"
    )
    others = []
    for pattern, who in map(parts_of, adapters.others):
        who = str(Path(who).resolve()) if who != "random" and Path(who).exists() else absolute(who)
        others.append(who if pattern == "*" else f"{pattern}={who}")
    return dataclasses.replace(adapters, wrapper=tuple(wrappers), others=tuple(others))


def absolute(env: str) -> str:
    """Return the env's name with any path in it made absolute, so that it works from anywhere."""
    engine, colon, path = env.partition(":")
    if colon and engine in ENGINES and env not in EDITORS:
        return f"{engine}:{Path(path).expanduser().resolve()}"
    place, _, name = env.rpartition(":")
    return f"{Path(place).resolve()}:{name}" if place.endswith(".py") else env


def short_name(env: str) -> str:
    """Return a name for a folder."""
    place, _, name = env.rpartition(":")
    path = Path(place if place.endswith(".py") else name)
    return re.sub(r"[^\w.-]", "_", path.stem if place.endswith((".py", *ENGINES)) else name)


def named_env(
    env: EnvLike | None,
    kwargs: dict[str, Any] | None,
    record: Record,
    adapters: Mapping[str, Any] | None = None,
    run: object = None,
) -> EnvSource | None:
    """Return the env that the user gave, or else the one that demonstrations or a `run` name.

    For that same env, their arguments and adapters hold, unless the user gives others.
    """
    file = run or "The data"
    if env is None and record.env:
        env = trust.env_named_by(file, record.env, record.env_kwargs, ask_again=not run)
    if env is None:
        return None
    same = isinstance(env, str) and absolute(env) == record.env
    given = adapters_of(adapters or {}).adapters()
    stored = record.adapters if same or not record.env else {}
    taken = {key: names for key, names in stored.items() if key not in given}
    trust.check_adapters(file, adapters_of(taken), ask_again=not run)
    if lost := record.adapters.keys() - stored.keys() - given.keys() - {"ignore"}:
        log.warning(
            "%s has a --%s for %s, which is not used with this env.", file, min(lost), record.env
        )
    ignore = list(dict.fromkeys([*record.adapters.get("ignore", []), *given.get("ignore", [])]))
    kwargs = (record.env_kwargs if same else {}) | (kwargs or {})
    return find_env(env, kwargs, taken | given | {"ignore": ignore})


def spaces_of(
    env: EnvLike | None, kwargs: dict[str, Any] | None, adapters: Mapping[str, Any]
) -> Spaces | None:
    """Open the env that the user gave, if any, just to see its spaces."""
    if env is None:
        return None
    with closing(find_env(env, kwargs, adapters).open()) as opened:
        return opened.spaces

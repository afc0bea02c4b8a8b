"""Turns what the user gives as ENV into something that makes envs, in any process."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from GAIL.data.record import Record
from GAIL.envs import aim_game, mujoco_quirks, user_code  # noqa: F401 (importing the game registers it)
from GAIL.envs.gym import GymEnv, GymGroup, NativeVector
from GAIL.envs.interface import Env, Share
from GAIL.errors import GailError, InputError, describe, install_hint

EnvLike = str | Callable[..., GymEnv]
"""A Gymnasium id, `module:Id`, `file.py:function`, or a function that makes an env."""

DEFAULT_MAX_STEPS = 10_000


@dataclass(frozen=True)
class EnvSource:
    """A recipe for an env. It can be sent to a worker."""

    name: str | None
    """What the user typed. None for a function passed from Python."""
    maker: EnvSpec | Callable[..., GymEnv] | str
    kwargs: dict[str, Any] = field(default_factory=dict)

    def make(self, render_mode: str | None = None) -> GymEnv:
        """Make one Gymnasium env."""
        maker = user_code.load_function(self.maker) if isinstance(self.maker, str) else self.maker
        kwargs = dict(self.kwargs)
        if render_mode:
            mujoco_quirks.choose_renderer()
        if render_mode and (isinstance(maker, EnvSpec) or _takes(maker, "render_mode")):
            kwargs["render_mode"] = render_mode
        try:
            if isinstance(maker, EnvSpec):
                if "mujoco" in str(maker.entry_point):
                    mujoco_quirks.quieten()
                env = gymnasium.make(maker, **{"disable_env_checker": True, **kwargs})
            else:
                env = maker(**kwargs)
        except GailError:
            raise
        except gymnasium.error.DependencyNotInstalled as error:
            extra = "mujoco" if "mujoco" in str(error).lower() else "box2d"
            raise InputError(f"{self} needs {extra}. {install_hint(extra)}") from error
        except Exception as error:
            raise InputError(
                f"Cannot make the env {self} ({describe(error)}). Check --env and --env-kwargs."
            ) from error
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"{self} returned {env!r:.60}. It must return one gymnasium.Env.")
        return env

    def open(
        self,
        count: int = 1,
        *,
        share: Share | None = None,
        max_steps: int | None = None,
        replayable: bool = False,
        render_mode: str | None = None,
    ) -> GymGroup:
        """Make `count` copies. `max_steps` ends an episode that would otherwise go on."""

        def make() -> GymEnv:
            env = self.make(render_mode)
            return TimeLimit(env, max_steps) if max_steps else env

        return GymGroup(make, count, share, replayable)

    @property
    def has_native_vector(self) -> bool:
        """Tell whether the env has a vector form that is known to behave as the single one."""
        return (
            isinstance(self.maker, EnvSpec)
            and str(self.maker.vector_entry_point).startswith("gymnasium.envs.classic_control")
            and not self.kwargs
        )

    def open_native(self, count: int) -> Env:
        assert isinstance(self.maker, EnvSpec)
        return NativeVector(gymnasium.make_vec(self.maker, count, "vector_entry_point"))

    def __str__(self) -> str:
        return self.name or "(a function passed from Python)"


def find_env(env: EnvLike, kwargs: dict[str, Any] | None = None) -> EnvSource:
    """Look the env up, without making it."""
    source = partial(EnvSource, kwargs=dict(kwargs or {}))
    if callable(env):
        return source(None, env)
    if not isinstance(env, str):
        raise InputError(
            f"The env is {env!r:.60}. Pass a Gymnasium id, or a function that makes the env, "
            "since several copies are needed."
        )
    place, _, name = env.rpartition(":")
    if place:
        module = user_code.load_module(place)
        env = user_code.absolute(env)
        if name not in gymnasium.registry or callable(getattr(module, name, None)):
            user_code.load_function(env)
            return source(env, env)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return source(env, gymnasium.spec(name))
    except gymnasium.error.Error as error:
        raise InputError(
            f"Unknown env {env!r}. {error} "
            "--env takes a Gymnasium id, module:Id or file.py:function."
        ) from error


def named_env(env: EnvLike | None, kwargs: dict[str, Any], record: Record) -> EnvSource | None:
    """Return the env that the user gave, or else the one that the demonstrations name."""
    if env is None and record.env and ":" in record.env:
        raise InputError(
            f"The demonstrations name the env {record.env}, which means running that code. "
            f'If you trust it, say so with: --env "{record.env}"'
        )
    if (env := env or record.env) is None:
        return None
    same = isinstance(env, str) and user_code.absolute(env) == record.env
    return find_env(env, record.env_kwargs | kwargs if same else kwargs)


def _takes(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

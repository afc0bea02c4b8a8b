"""Makes Gymnasium envs, in any process."""

import dataclasses
import inspect
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from GAIL.envs import user_code
from GAIL.envs.gym import mujoco_quirks
from GAIL.envs.gym.group import GymEnv, GymGroup
from GAIL.envs.gym.native_vector import ENTRY_POINT, NativeVector
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource, Opening
from GAIL.errors import GailError, InputError, describe, install_hint


@dataclass(frozen=True)
class GymSource(EnvSource):
    maker: EnvSpec | Callable[..., GymEnv] | str
    registered: EnvSpec | None = None
    """What a function looks up by id. A worker may lack it, as it never runs the user's script."""

    in_step = True

    @classmethod
    def find(cls, env: Any, kwargs: dict[str, Any]) -> Self | None:
        if not isinstance(env, str):
            return cls(None, kwargs, env) if callable(env) else None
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
            if name not in gymnasium.registry or callable(getattr(module, name, None)):
                user_code.load_function(env)
                return cls(env, kwargs, env)
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                return cls(env, kwargs, gymnasium.spec(name))
        except gymnasium.error.Error as error:
            raise InputError(
                f"Unknown env {env!r}. {error} --env takes a Gymnasium id, "
                "module:Id, file.py:function, unity:PATH or unity:editor."
            ) from error

    def for_another_machine(self) -> Self:
        if not isinstance(self.maker, str):
            return self
        place, _, name = self.maker.rpartition(":")  # Its path means nothing there.
        return dataclasses.replace(self, maker=f"{user_code.load_module(place).__name__}:{name}")

    def knowing(self, opened: Env) -> Self:
        spec = opened.envs[0].unwrapped.spec if isinstance(opened, GymGroup) else None
        known = gymnasium.registry.get(spec.id) if spec and callable(self.maker) else None
        return dataclasses.replace(self, registered=known)

    def make(self, render_mode: str | None = None) -> GymEnv:
        if self.registered:
            gymnasium.registry.setdefault(self.registered.id, self.registered)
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

    def open_as(self, count: int, how: Opening) -> Env:
        if how.native and isinstance(self.maker, EnvSpec):
            return NativeVector(gymnasium.make_vec(self.maker, count, "vector_entry_point"))

        def make() -> GymEnv:
            env = self.make("rgb_array" if how.watched else None)
            return TimeLimit(env, how.max_steps) if how.max_steps else env

        return GymGroup(make, count, how.share, how.repeatable)

    @property
    def has_native_vector(self) -> bool:
        return (
            isinstance(self.maker, EnvSpec)
            and self.maker.vector_entry_point == ENTRY_POINT
            and not self.kwargs
        )


def _takes(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

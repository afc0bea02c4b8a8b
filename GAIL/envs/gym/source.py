"""Makes envs that are written in Python, in any process. What comes out decides their kind."""

import dataclasses
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, cast

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import TimeLimit

from GAIL.envs import user_code
from GAIL.envs.gym import mujoco_quirks, registered
from GAIL.envs.gym.borrowed import Borrowed, BorrowedScene
from GAIL.envs.gym.group import GymEnv, GymGroup
from GAIL.envs.gym.native_vector import ENTRY_POINT, NativeVector
from GAIL.envs.gym.shared_world import share_a_world
from GAIL.envs.gym.vector import VectorScene
from GAIL.envs.gym.wrappers import wrapped
from GAIL.envs.interface import Env
from GAIL.envs.scenes import OneAgent
from GAIL.envs.source import EnvSource, Opening
from GAIL.envs.zoo.scene import ZooScene, scene_for
from GAIL.errors import GailError, InputError, describe, install_hint
from GAIL.terminal import logger

log = logger(__name__)

_OBJECT_LIMITS = (
    "The env is an object, so there is one copy and no workers, and the command line cannot "
    "resume, evaluate or watch this run without --env. Pass a function that makes it, for speed."
)
_ONE_WORLD = (
    "its copies are not independent, but move one world, as with PyBullet's default client or a "
    "global variable. So each process plays one copy, and --workers adds processes. For speed, "
    "give each copy a world of its own, such as a pybullet_utils.bullet_client.BulletClient."
)
_WRAPPING = """To make it a gymnasium.Env, add this below it, and give --env FILE.py:Env

import gymnasium, numpy

class Env(gymnasium.Env):
    def __init__(self):
        self.game = {maker}()
        shape = numpy.shape(self.reset()[0])
        self.observation_space = gymnasium.spaces.Box(-numpy.inf, numpy.inf, shape)
        self.action_space = gymnasium.spaces.Discrete(2)  # Put your game's actions here.

    def reset(self, seed=None, options=None):
        return numpy.float32(self.game.reset()), {{}}

    def step(self, action):
        observation, reward, done, *_ = self.game.step(action)
        return numpy.float32(observation), reward, done, False, {{}}"""
_FOREIGN = {
    "stable_baselines3": "Return one of the envs inside it, or a gymnasium.vector.SyncVectorEnv.",
    "gym": "That is an env of the old gym package. Wrap it in shimmy's GymV26CompatibilityV0.",
}


@dataclass(frozen=True)
class GymSource(EnvSource):
    maker: EnvSpec | Callable[..., Any] | str | None
    registered: EnvSpec | None = None
    """What a function looks up by id. A worker may lack it, as it never runs the user's script."""
    borrowed: Any = None
    """The env itself, where there is no maker."""
    copies_clash: bool | None = None
    """Copies in one process share a world. None until that has been tried."""

    @classmethod
    def find(cls, env: Any, kwargs: dict[str, Any]) -> Self | None:
        if _is_env(env):
            if kwargs:
                raise InputError("The env is made already, so env_kwargs have no use. Drop them.")
            return cls(None, kwargs, None, borrowed=env)
        if not isinstance(env, str):
            return cls(None, kwargs, env, in_step=True) if callable(env) else None
        if os.path.isfile(env):
            form = (
                f"{env}:FUNCTION, with a function that makes the env"
                if env.endswith(".py")
                else f"unity:{env}"
            )
            raise InputError(f"{env} is a file. To use it as the env, write --env {form}.")
        place, _, name = env.rpartition(":")
        if not place:
            return cls(env, kwargs, registered.spec_of(name), in_step=True)
        module = registered.imported(place)
        spec = None if callable(getattr(module, name, None)) else registered.spec_in(module, name)
        if not spec:
            user_code.load_function(env)
        return cls(env, kwargs, spec or env, in_step=True)

    def for_another_machine(self) -> Self:
        if not isinstance(self.maker, str):
            return self
        place, _, name = self.maker.rpartition(":")  # Its path means nothing there.
        return dataclasses.replace(self, maker=f"{user_code.load_module(place).__name__}:{name}")

    def knowing(self, opened: Env) -> Self:
        if type(opened) is not GymGroup:
            return dataclasses.replace(self, in_step=False)
        spec = opened.envs[0].unwrapped.spec
        known = gymnasium.registry.get(spec.id) if spec and callable(self.maker) else None
        return dataclasses.replace(self, registered=known)

    def for_copies(self) -> Self:
        if self.copies_clash is not None:
            return self
        clash = self.borrowed is None and self._copies_clash()
        if clash:
            log.warning("%s: %s", self, _ONE_WORLD)
        return dataclasses.replace(self, copies_clash=clash, in_step=self.in_step and not clash)

    def _copies_clash(self) -> bool:
        maker = self.maker.entry_point if isinstance(self.maker, EnvSpec) else None
        if str(maker).startswith(("gymnasium.", "GAIL.")) and not self.adapters.wrapper:
            return False
        made = [self._made(None)]

        def second() -> GymEnv:
            made.append(self.make())
            return cast(GymEnv, made[-1])

        try:
            is_plain = isinstance(made[0], gymnasium.Env)
            return is_plain and share_a_world(made[0], second, self.adapters.ignore)
        finally:
            for env in made:
                with suppress(Exception):  # The first may have closed the world of both.
                    env.close()

    def why_not_in_workers(self) -> str | None:
        if self.borrowed is None:
            return None
        return "Workers need copies of the env. Pass a function that makes it, and not the object."

    def notices(self, opened: Env) -> list[str]:
        notices = super().notices(opened)
        if isinstance(opened, ZooScene) and opened.at_random and not self.adapters.others:
            notices.append(
                f"{', '.join(map(str, opened.at_random))}: played at random. See --others."
            )
        return notices if self.borrowed is None else [*notices, _OBJECT_LIMITS]

    def make(self, render_mode: str | None = None) -> GymEnv:
        env = self._made(render_mode)
        if isinstance(env, gymnasium.Env):
            return env if self.borrowed is None else Borrowed(env)
        if self.borrowed is None:
            env.close()
        raise InputError(
            f"{self} plays several agents or copies at once, and an episode holds the actions of "
            "only one, so it cannot be run again. To verify a vector env's, give one copy as --env."
        )

    def open_as(self, count: int, how: Opening) -> Env:
        if how.native and isinstance(self.maker, EnvSpec):
            return NativeVector(gymnasium.make_vec(self.maker, count, "vector_entry_point"))
        if count > 1 and self.copies_clash is None:
            return self.for_copies().open_as(count, how)
        render_mode = "rgb_array" if how.watched else None
        made = [self._made(render_mode)]
        ignore = self.adapters.ignore
        owned = self.borrowed is None
        if zoo := scene_for(made[0]):
            return zoo(made[0], self.adapters, how, owned)
        if self.adapters.agents or self.adapters.others:
            raise InputError(f"--agents and --others are for PettingZoo, and {self} is not that.")
        if isinstance(made[0], VectorEnv):
            _check_independent(made[0])
            scene = VectorScene(made[0], ignore, how, owned)
            return OneAgent(scene) if how.watched else scene
        if not owned or self.copies_clash:
            return BorrowedScene(made[0], ignore, how.max_steps, owned)

        def make() -> GymEnv:
            env = made.pop() if made else self.make(render_mode)
            return TimeLimit(env, how.max_steps) if how.max_steps else env

        return GymGroup(make, count, how.share, how.repeatable, ignore)

    @property
    def has_native_vector(self) -> bool:
        return (
            isinstance(self.maker, EnvSpec)
            and self.maker.vector_entry_point == ENTRY_POINT
            and not (self.kwargs or self.adapters.adapters())
        )

    def _made(self, render_mode: str | None) -> Any:
        env = self._new(render_mode) if self.borrowed is None else self.borrowed
        _check_kind(env, str(self))
        for wrapper in self.adapters.wrapper:
            env = wrapped(env, wrapper)
            _check_kind(env, f"--wrapper {wrapper}")
        return env

    def _new(self, render_mode: str | None) -> Any:
        if self.registered:
            gymnasium.registry.setdefault(self.registered.id, self.registered)
        maker: Any = (
            user_code.load_function(self.maker) if isinstance(self.maker, str) else self.maker
        )
        kwargs = dict(self.kwargs)
        if render_mode:
            mujoco_quirks.choose_renderer()
        if render_mode and (isinstance(maker, EnvSpec) or _takes(maker, "render_mode")):
            kwargs["render_mode"] = render_mode
        try:
            if not isinstance(maker, EnvSpec):
                return maker(**kwargs)
            if "mujoco" in str(maker.entry_point):
                mujoco_quirks.quieten()
            return gymnasium.make(maker, **{"disable_env_checker": True, **kwargs})
        except GailError:
            raise
        except gymnasium.error.DependencyNotInstalled as error:
            extra = "mujoco" if "mujoco" in str(error).lower() else "box2d"
            raise InputError(f"{self} needs {extra}. {install_hint(extra)}") from error
        except Exception as error:
            raise InputError(
                f"Cannot make the env {self} ({describe(error)}). Check --env and --env-kwargs."
            ) from error


def _is_env(env: Any) -> bool:
    return isinstance(env, gymnasium.Env | VectorEnv) or scene_for(env) is not None


def _check_kind(env: Any, maker: str) -> None:
    if not _is_env(env):
        packages = (kind.__module__.partition(".")[0] for kind in type(env).__mro__)
        fix = next((_FOREIGN[package] for package in packages if package in _FOREIGN), "")
        if not fix and hasattr(env, "reset") and hasattr(env, "step"):
            fix = _WRAPPING.format(maker=type(env).__name__)
        raise InputError(
            f"{maker} returned {env!r:.60}. It must return one gymnasium.Env, a VectorEnv or a "
            f"PettingZoo env. {fix}".strip()
        )


def _check_independent(env: VectorEnv[Any, Any, Any]) -> None:
    copies = getattr(env.unwrapped, "envs", [])[:2]
    if copies[1:] and share_a_world(copies[0].unwrapped, lambda: copies[1].unwrapped, ()):
        raise InputError(
            "The vector env's copies are not independent, but move one world. Give the function "
            "that makes one copy as the env, or use an AsyncVectorEnv."
        )


def _takes(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

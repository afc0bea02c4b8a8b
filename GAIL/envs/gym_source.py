"""Makes Gymnasium envs, in any process."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from GAIL.envs import mujoco_quirks, user_code
from GAIL.envs.gym import GymEnv, GymGroup
from GAIL.envs.interface import Env, Share
from GAIL.envs.native_vector import ENTRY_POINT, NativeVector
from GAIL.errors import GailError, InputError, describe, install_hint


@dataclass(frozen=True)
class GymSource:
    """A recipe for a Gymnasium env. It can be sent to a worker."""

    name: str | None
    """What the user typed. None for a function passed from Python."""
    maker: EnvSpec | Callable[..., GymEnv] | str
    kwargs: dict[str, Any] = field(default_factory=dict)
    registered: EnvSpec | None = None
    """What a function looks up by id. A worker may lack it, as it never runs the user's script."""

    def knowing(self, opened: Env) -> "GymSource":
        """Return this source, with the registration that an env of it turned out to use."""
        spec = opened.envs[0].unwrapped.spec if isinstance(opened, GymGroup) else None
        known = gymnasium.registry.get(spec.id) if spec and callable(self.maker) else None
        return dataclasses.replace(self, registered=known)

    def make(self, render_mode: str | None = None) -> GymEnv:
        """Make one Gymnasium env."""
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

    def open(
        self,
        count: int = 1,
        *,
        seed: int = 0,
        share: Share | None = None,
        max_steps: int | None = None,
        replayable: bool = False,
        watched: bool = False,
    ) -> Env:
        """Make `count` copies.

        `max_steps` ends an episode that would otherwise go on. `watched` is for a person or a film,
        who see one agent. `seed` is for an env that takes one only when it starts, as Unity does.
        """

        def make() -> GymEnv:
            env = self.make("rgb_array" if watched else None)
            return TimeLimit(env, max_steps) if max_steps else env

        return GymGroup(make, count, share, replayable)

    @property
    def has_native_vector(self) -> bool:
        """Tell whether the env has a vector form that is known to behave as the single one."""
        return (
            isinstance(self.maker, EnvSpec)
            and self.maker.vector_entry_point == ENTRY_POINT
            and not self.kwargs
        )

    def open_native(self, count: int) -> Env:
        assert isinstance(self.maker, EnvSpec)
        return NativeVector(gymnasium.make_vec(self.maker, count, "vector_entry_point"))

    def __str__(self) -> str:
        return self.name or "(a function passed from Python)"


def _takes(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

"""The environment interface. It is per agent, as agents may decide at different times."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions, EnvAccess


class Ending(NamedTuple):
    """An agent whose episode is over."""

    agent: int
    observation: Columns
    """The true last observation, as a batch of one row."""
    reward: float
    timed_out: bool
    success: bool | None = None
    """The env's own flag, if it has one. It is only ever shown."""
    is_last: bool = True
    """False where the true last observation is not known, and the one before stands in."""


def success_in(info: Any) -> bool | None:
    flag = info.get("is_success", info.get("success")) if isinstance(info, dict) else None
    return None if flag is None else bool(np.all(flag))


@dataclass
class Step:
    """What happened in one step. An agent may both end and decide: the end comes first."""

    decisions: Decisions
    endings: list[Ending] = field(default_factory=list)
    seeds: dict[int, int] = field(default_factory=dict)
    """The reset seed of each agent that starts an episode here, where there is one."""


class Env(Protocol):
    """Any number of agents with the same spaces. An episode that ends restarts by itself."""

    spaces: Spaces
    agents: int
    """About how many play at once."""
    fps: float
    """Steps a second at its natural pace."""

    @property
    def step_limit(self) -> int | None:
        """The number of steps at which an episode times out, if it is known."""
        ...

    def reset(self, seed: int) -> Step: ...

    def step(self, actions: Array) -> Step:
        """Take one action row for each agent in the last step's decisions."""
        ...

    def render(self) -> Array | None:
        """Return a picture of the first agent's game, if it has one of its own."""
        ...

    def close(self) -> None: ...


def env_access_of(env: Env) -> Callable[[int], EnvAccess] | None:
    """Return the `env_access` method of an env that is written in Python."""
    return getattr(env, "env_access", None)


class Trace(NamedTuple):
    """How to get an env back to where it was in an episode."""

    seed: int
    actions: Array
    first: Columns
    """The episode's first observation, or nothing if that has not been seen."""

    def starts_with(self, observation: Columns) -> bool:
        return all(np.array_equal(observation[name], value) for name, value in self.first.items())

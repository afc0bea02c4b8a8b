"""A recipe for an env, which says what its kind can do. It can be sent to a worker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import gymnasium

from GAIL.config.adapters import Adapters
from GAIL.data.episodes import Episodes
from GAIL.data.fitting import fit
from GAIL.data.record import Record
from GAIL.envs.interface import Env
from GAIL.errors import InputError
from GAIL.policy.acting import Policy
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Share


class Opening(NamedTuple):
    seed: int = 0
    """For an env that takes one only when it starts, as Unity does."""
    share: Share | None = None
    max_steps: int | None = None
    """Ends an episode that would otherwise go on."""
    repeatable: bool = False
    watched: bool = False
    """For a person or a film, who see one agent."""
    native: bool = False
    company: Policy | None = None
    """Where one agent is watched, this may play the others of its kind."""


@dataclass(frozen=True)
class EnvSource(ABC):
    name: str | None
    """What the user typed. None for a function passed from Python."""
    kwargs: dict[str, Any]

    adapters: Adapters = field(default=Adapters(), kw_only=True)
    in_step: bool = field(default=False, kw_only=True)
    """It opens any number of copies, which decide together, and can be put back after a restart.
    Otherwise it opens one scene, which has its own agents, time-outs and `max_steps`."""

    @classmethod
    @abstractmethod
    def find(cls, env: Any, kwargs: dict[str, Any]) -> Self | None:
        """Look the env up without making it, if it is of this kind."""

    @abstractmethod
    def open_as(self, count: int, how: Opening) -> Env: ...

    def open(self, count: int = 1, **how: Any) -> Env:
        return self.open_as(count, Opening(**how))

    def record(self, spaces: Spaces, expert: str | None = None) -> Record:
        """Return what a pack must say for its env to be made again."""
        return Record(self.name, self.kwargs, spaces, expert, adapters=self.adapters.adapters())

    def fitted(self, episodes: Episodes, opened: Env, label: str) -> Episodes:
        """Return recordings in this env's spaces, or refuse them."""
        return fit(episodes, opened.spaces, opened.step_limit, label, str(self))

    def notices(self, opened: Env) -> list[str]:
        """Return what the user should know of how their env is played."""
        text = ", ".join(map(repr, opened.spaces.text))
        return [f"The observation's {text} is text, and is left out."] if text else []

    def make(self, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
        """Make one Gymnasium env, whose episodes repeat from their seeds."""
        raise InputError(f"{self} cannot run an episode again, as it has no seed for each one.")

    @property
    def has_native_vector(self) -> bool:
        """Tell whether the env has a vector form that is known to behave as the single one."""
        return False

    def for_copies(self) -> Self:
        """Return this source, having tried whether its copies can play in one process."""
        return self

    def why_not_in_workers(self) -> str | None:
        return None

    def knowing(self, opened: Env) -> Self:
        """Return this source, with what a worker needs of what one env of it has shown."""
        return self

    def for_another_machine(self) -> Self:
        return self

    def __str__(self) -> str:
        return self.name or "(an env passed from Python)"

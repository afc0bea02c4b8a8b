"""Agents as envs and policies both know them."""

from itertools import pairwise
from typing import Any, NamedTuple

from GAIL.arrays import Array, Columns


class Decisions(NamedTuple):
    """The agents that need an action."""

    agents: list[int]
    observations: Columns
    rewards: list[float]
    """For each agent's previous action. Ignored at an episode's start."""
    masks: Array | None = None
    """True for each allowed choice. None allows everything."""


class EnvAccess(NamedTuple):
    """What a script may ask for, beside the observation that the policy gets."""

    env: Any
    observation: Any
    """As the env gave it."""
    agent: Any = None
    """PettingZoo's name for it, or its place in a vector env."""


class Share(NamedTuple):
    """One worker's part of a run's envs."""

    first: int
    size: int
    total: int

    def portion(self, amount: int) -> int:
        """Return this share's part of an amount that is dealt out over all the envs."""
        each, rest = divmod(amount, self.total)
        return each * self.size + min(max(rest - self.first, 0), self.size)

    def split(self, count: int) -> list["Share"]:
        edges = (self.first + self.size * i // count for i in range(count + 1))
        return [Share(first, end - first, self.total) for first, end in pairwise(edges)]

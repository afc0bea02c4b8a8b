"""Gives each episode in a scene an agent id of its own, as scenes reuse and change theirs."""

import itertools
from collections.abc import Hashable, Sequence

from GAIL.arrays import Array, Columns, take
from GAIL.envs.interface import Ending, Step
from GAIL.spaces.agents import Decisions


class AgentIds:
    """What every scene builds on. Agents are known by the scene's own `key` for them."""

    def __init__(self, seed: int, max_steps: int | None) -> None:
        self.max_steps = max_steps
        self._new_ids = itertools.count(seed % 2**30 << 32)  # Copies have different seeds.
        self._playing: dict[Hashable, list[int]] = {}
        """For each key, our id and the steps taken."""
        self.continued: set[int] = set()
        """The ids of episodes that begin where `max_steps` cut another short."""

    def _key_of(self, agent: int) -> Hashable:
        return next(key for key, known in self._playing.items() if known[0] == agent)

    def _is_due(self, key: Hashable) -> bool:
        """Tell whether an agent has had its `max_steps`."""
        return key in self._playing and self._playing[key][1] == self.max_steps

    def _ended(
        self,
        key: Hashable,
        last: Columns,
        reward: float,
        timed_out: bool,
        success: bool | None = None,
    ) -> list[Ending]:
        known = self._playing.pop(key, None)
        return [Ending(known[0], last, float(reward), bool(timed_out), success)] if known else []

    def _step(
        self,
        keys: Sequence[Hashable],
        observations: Columns,
        rewards: list[float],
        masks: Array | None,
        endings: list[Ending],
    ) -> Step:
        agents = []
        for i, key in enumerate(keys):
            known = self._playing.get(key)
            if known and known[1] == self.max_steps:  # One agent cannot be reset, so it plays on.
                endings += self._ended(key, take(observations, slice(i, i + 1)), rewards[i], True)
                known = self._playing[key] = [next(self._new_ids), 0]
                self.continued.add(known[0])
            if not known:
                known = self._playing[key] = [next(self._new_ids), 0]
            known[1] += 1
            agents.append(known[0])
        return Step(Decisions(agents, observations, rewards, masks), endings)

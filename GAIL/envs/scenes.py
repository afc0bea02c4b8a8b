"""What envs with several agents share: ids for their episodes, and a view of one agent."""

import itertools
from collections.abc import Hashable, Sequence

from GAIL.arrays import Array, Columns, take
from GAIL.envs.interface import Ending, Env, Step, env_access_of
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


class OneAgent:
    """The other agents idle. When the one that is followed ends, so does the scene's episode."""

    agents = 1

    def __init__(self, env: Env) -> None:
        self._env = env
        self.spaces = env.spaces
        self.step_limit = env.step_limit
        self.fps = env.fps
        self.render = env.render
        self.close = env.close
        self.env_access = env_access_of(env)

    def reset(self, seed: int) -> Step:
        self._followed: int | None = None
        self._seed = seed
        return self._narrow(self._env.reset(seed))

    def step(self, actions: Array) -> Step:
        rows = self.spaces.action.idle(len(self._all.agents), self._all.masks)
        if len(actions):
            rows[self._all.agents.index(self._followed or 0)] = actions[0]
        step = self._narrow(self._env.step(rows))
        if step.endings:
            step.decisions = self.reset(self._seed + 1).decisions
        return step

    def _narrow(self, step: Step) -> Step:
        self._all = agents, observations, rewards, masks = step.decisions
        if self._followed is None and agents:
            self._followed = agents[0]
        first = agents.index(self._followed) if self._followed in agents else len(agents)
        at = slice(first, first + 1)
        ours = Decisions(
            agents[at], take(observations, at), rewards[at], None if masks is None else masks[at]
        )
        return Step(ours, [ending for ending in step.endings if ending.agent == self._followed])

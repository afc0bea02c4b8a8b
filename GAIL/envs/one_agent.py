"""Shows one of a scene's agents, for a person to drive or a camera to follow."""

from GAIL.arrays import Array, take
from GAIL.envs.interface import Env, Step, env_access_of
from GAIL.spaces.agents import Decisions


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

"""Gymnasium's vectorised CartPole, which is several times faster than single copies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from GAIL.arrays import Array, take
from GAIL.envs.interface import Ending, Step, Trace
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions

ENTRY_POINT = "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv"


class NativeVector:
    """Copies are restarted from here, at once and from seeds of their own, as single ones are."""

    def __init__(self, env: Any) -> None:
        self.spaces = Spaces.of(env.single_observation_space, env.single_action_space)
        self._env = env
        self.agents = env.num_envs
        self.fps = 30.0
        self.step_limit = None
        self._agents = list(range(env.num_envs))
        self._seeds = [0] * env.num_envs
        env.reset(seed=0)

    def reset(self, seed: int) -> Step:
        self._seeds = [seed + i for i in self._agents]
        return self._report([0.0] * self.agents, [], {i: self._start(i) for i in self._agents})

    def put_back(self, episodes: dict[int, Trace], on_step: Callable[[], None]) -> Step:
        """Play each copy's episode again. Shorter ones start later, so that all end together."""
        self._seeds = [episodes[i].seed for i in self._agents]
        seeds = dict[int, int]()
        actions = [episodes[i].actions[:, 0].astype(np.int64) for i in self._agents]
        for left in range(max(map(len, actions)), -1, -1):
            seeds |= {i: self._start(i) for i in self._agents if len(actions[i]) == left}
            if left:
                on_step()
                self._env.step(np.array([a[-left] if len(a) >= left else 0 for a in actions]))
        return self._report([0.0] * self.agents, [], seeds)

    def step(self, actions: Array) -> Step:
        states, rewards, terminated, truncated, _ = self._env.step(actions[:, 0].astype(np.int64))
        endings = [
            Ending(
                i, take({"states": states}, slice(i, i + 1)), float(rewards[i]), not terminated[i]
            )
            for i in np.flatnonzero(terminated | truncated).tolist()
        ]
        seeds = {ending.agent: self._start(ending.agent) for ending in endings}
        return self._report(rewards.tolist(), endings, seeds)

    def render(self) -> Array | None:
        return None

    def close(self) -> None:
        self._env.close()

    def _start(self, i: int) -> int:
        env = self._env
        seed = self._seeds[i]
        env.state[:, i] = np.random.default_rng(seed).uniform(env.low, env.high, len(env.state))
        env.steps[i] = 0
        env.prev_done[i] = False
        self._seeds[i] += self.agents
        return seed

    def _report(self, rewards: list[float], endings: list[Ending], seeds: dict[int, int]) -> Step:
        batch = {"states": self._env.state.T.astype(np.float32, order="C")}
        return Step(Decisions(self._agents, batch, rewards), endings, seeds)

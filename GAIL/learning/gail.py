"""GAIL: a reward is learned beside the policy, and a learner maximises it."""

import dataclasses
from typing import Protocol

import numpy as np

from GAIL import recipe
from GAIL.arrays import Columns
from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.learning.rewards import make_reward
from GAIL.learning.scaling import follow_states
from GAIL.learning.setup import Setup
from GAIL.learning.stores import Store
from GAIL.learning.updates import Batch, Rewards, Update
from GAIL.policy.file import PolicyData, Scaling


class Learner(Protocol):
    def update(self, batch: Batch, rewards: Rewards, update: Update) -> dict[str, float]: ...

    def weights(self) -> Columns: ...


class Gail:
    def __init__(self, setup: Setup, store: Store, learner: Learner) -> None:
        self._start = setup.start
        self._experts = setup.experts
        self._store = store
        self._reward = make_reward(setup)
        self._learner = learner
        self._average = setup.parts.keep("average", setup.start.weights)
        self._scaling = setup.parts.keep("scaling", setup.start.scaling._asdict())
        self._learns_scaling = not (setup.experts or setup.config.init_from)

    def update(self, rollout: GAILMem, steps: range, progress: float) -> dict[str, float]:
        """Learn from one round."""
        metrics: dict[str, float] = {}
        rows, endings, record = rollout.pack()
        rows |= self._reward.watch(rollout, self.policy(), steps)
        self._store.add(GAILMem.from_pack(Pack(rows, endings, record)))
        for update in self._store.updates(steps, progress, self.policy):
            if self._experts:
                self._experts.follow(update)
            batch = self._store.draw(update)
            self._reward.learn(self._store, update)
            rewards = self._reward.label(batch, update)
            metrics |= self._learner.update(batch, rewards, update) | self._reward.metrics()
        self._follow(
            self._learner.weights(), min(len(steps) / steps.stop / recipe.AVERAGED_SHARE, 1)
        )
        if self._learns_scaling:
            scaling = follow_states(self.policy(), rollout.states, len(steps) / steps.stop)
            self._scaling |= scaling._asdict()
        return metrics

    def policy(self) -> PolicyData:
        return self._with(self._learner.weights())

    def average(self) -> PolicyData:
        return self._with(dict(self._average))

    def _follow(self, weights: Columns, share: float) -> None:
        for name, old in self._average.items():
            self._average[name] = old + np.float32(share) * (weights[name] - old)

    def _with(self, weights: Columns) -> PolicyData:
        return dataclasses.replace(self._start, scaling=Scaling(**self._scaling), weights=weights)

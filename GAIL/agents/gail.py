"""GAIL: a reward is learned beside the policy, and a learner maximises it."""

import dataclasses
from typing import Any, Protocol

import numpy as np

from GAIL import recipe
from GAIL.agents.rewards.mixture import Mixture
from GAIL.agents.scaling import follow_states
from GAIL.agents.setup import Setup
from GAIL.agents.stores import Store
from GAIL.agents.updates import Labels, Update
from GAIL.arrays import Columns
from GAIL.data.episodes import Episodes
from GAIL.policy.file import PolicyData, Scaling
from GAIL.state import Parts, State, check_finite


class Learner(Protocol):
    """It takes its store's kind of batch."""

    parts: Parts

    def update(self, batch: Any, labels: Labels, update: Update) -> dict[str, float]: ...

    def weights(self) -> Columns: ...


class Gail:
    def __init__(self, setup: Setup, store: Store, reward: Mixture, learner: Learner) -> None:
        self._start = setup.start
        self._experts = setup.experts
        self._store = store
        self._reward = reward
        self._learner = learner
        self._average = State(setup.start.weights)
        self._scaling = State(setup.start.scaling._asdict())
        self.parts: Parts = {
            "average": self._average,
            "scaling": self._scaling,
            "fixed": setup.actor.fixed,
            **store.parts,
            **self._reward.parts,
            **learner.parts,
        }
        self._learns_scaling = not (setup.experts or setup.config.init_from)

    def update(
        self, rollout: Episodes, steps: range, progress: float, level: float
    ) -> dict[str, float]:
        """Learn from one round. `progress` and `level` are as in `Update`."""
        metrics: dict[str, float] = {}
        self._store.add(rollout.with_rows(self._reward.watch(rollout, self.policy(), steps)))
        for update in self._store.updates(steps, progress, self.policy):
            if self._experts:
                self._experts.follow(update)
            batch = self._store.draw(update)
            self._reward.learn(self._store, update)
            labels = self._reward.label(batch, update._replace(level=level))
            metrics |= self._learner.update(batch, labels, update) | self._reward.metrics()
        self._follow(
            self._learner.weights(), min(len(steps) / steps.stop / recipe.AVERAGED_SHARE, 1)
        )
        if self._learns_scaling:
            scaling = follow_states(self.policy(), rollout.states, len(steps) / steps.stop)
            self._scaling |= scaling._asdict()
        check_finite(metrics, self.parts, steps.start)
        return metrics

    def policy(self) -> PolicyData:
        """Return the policy that plays the next round."""
        return self._with(self._learner.weights())

    def average(self) -> PolicyData:
        """Return the policy to judge, and perhaps to hand over."""
        return self._with(dict(self._average))

    def _follow(self, weights: Columns, share: float) -> None:
        for name, old in self._average.items():
            self._average[name] = old + np.float32(share) * (weights[name] - old)

    def _with(self, weights: Columns) -> PolicyData:
        return dataclasses.replace(self._start, scaling=Scaling(**self._scaling), weights=weights)

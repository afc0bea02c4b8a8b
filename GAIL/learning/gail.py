"""GAIL: a reward is learned beside the policy, and a learner maximises it."""

from typing import Any, Protocol

from GAIL.arrays import Columns
from GAIL.data.memory import GAILMem
from GAIL.learning.averaging import Average
from GAIL.learning.handover import Handover
from GAIL.learning.learners.practice import Practice
from GAIL.learning.lessons import Batch, Lesson, Rewards
from GAIL.learning.rewards.source import RewardSource
from GAIL.learning.setup import Setup
from GAIL.learning.stores import Store
from GAIL.policy.file import PolicyData


class Learner(Protocol):
    def update(self, batch: Batch, rewards: Rewards, lesson: Lesson) -> dict[str, float]: ...

    def weights(self) -> Columns: ...


class Gail:
    def __init__(self, setup: Setup, store: Store, reward: RewardSource, learner: Learner) -> None:
        self._experts = setup.experts
        self._schedule = setup.schedule
        self._compiler = setup.compiler
        self._store = store
        self._reward = reward
        self._learner = learner
        self._average = Average(setup)
        self._handover = Handover(setup) if setup.experts else None
        self._practice = Practice.of(setup)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        self._compiler.expect(self._schedule.length(steps.start))
        metrics = (
            self._handover.watch(rollout, self._average.policy(), steps) if self._handover else {}
        )
        self._store.add(rollout)
        self._reward.watch(rollout, steps)
        for lesson in self._store.lessons(steps, self.policy):
            if self._experts:
                self._experts.follow(lesson)
            batch = self._store.draw(lesson)
            self._reward.learn(self._store, lesson)
            rewards = self._reward.label(batch, lesson)
            metrics |= self._learner.update(batch, rewards, lesson)
            metrics |= self._reward.metrics()
        if self._practice:
            metrics |= self._practice.learn(rollout, self.policy(), steps)
        self._average.follow(self._learner.weights(), rollout, steps)
        return metrics

    def policy(self) -> PolicyData:
        return self._average.policy(self._learner.weights())

    def result(self) -> PolicyData:
        latest = self._average.policy()
        return self._handover.result(latest, self._good_clone) if self._handover else latest

    def summary(self) -> dict[str, Any]:
        choice = self._handover.choice(self._good_clone) if self._handover else None
        return {"earlier_policy": choice}

    @property
    def _good_clone(self) -> bool:
        return bool(self._practice and not self._practice.is_needed())

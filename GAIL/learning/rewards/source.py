"""What a source of rewards does, and the sources that learn nothing themselves."""

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.learning.setup import Setup
from GAIL.learning.stores import Store
from GAIL.learning.updates import Batch, Rewards, Update
from GAIL.policy.file import PolicyData


class RewardSource:
    """A round calls `watch`, and then each of its updates calls the others in this order."""

    def watch(self, rollout: GAILMem, policy: PolicyData, steps: range) -> None:
        pass

    def learn(self, agent: Store, update: Update) -> None:
        pass

    def label(self, batch: Batch, update: Update) -> Rewards:
        raise NotImplementedError

    def metrics(self) -> dict[str, float]:
        return {}


Term = tuple[float, RewardSource] | None


class EnvReward(RewardSource):
    def label(self, batch: Batch, update: Update) -> Rewards:
        return Rewards(batch.env_rewards[batch.picks], 0.0)


def env_term(setup: Setup) -> Term:
    """At weight 0, the env's rewards are not even looked at."""
    return (setup.config.env_weight, EnvReward()) if setup.config.env_weight else None


class WeightedSum(RewardSource):
    def __init__(self, terms: list[tuple[float, RewardSource]]) -> None:
        self._terms = terms

    def watch(self, rollout: GAILMem, policy: PolicyData, steps: range) -> None:
        for _, source in self._terms:
            source.watch(rollout, policy, steps)

    def learn(self, agent: Store, update: Update) -> None:
        for _, source in self._terms:
            source.learn(agent, update)

    def label(self, batch: Batch, update: Update) -> Rewards:
        labels = [(weight, source.label(batch, update)) for weight, source in self._terms]
        rows = np.asarray(sum(weight * rewards.rows for weight, rewards in labels), np.float32)
        return Rewards(rows, sum(weight * rewards.absorbing for weight, rewards in labels))

    def metrics(self) -> dict[str, float]:
        return {k: value for _, source in self._terms for k, value in source.metrics().items()}

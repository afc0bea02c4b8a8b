"""What a source of rewards does, and the sources that learn nothing themselves."""

from typing import NamedTuple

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


class Term(NamedTuple):
    weight: float
    source: RewardSource
    imitates: bool = False


class EnvReward(RewardSource):
    def label(self, batch: Batch, update: Update) -> Rewards:
        return Rewards(batch.env_rewards[batch.picks], 0.0)


def env_term(setup: Setup) -> Term | None:
    """At weight 0, the env's rewards are not even looked at."""
    return Term(setup.config.env_share, EnvReward()) if setup.config.env_share else None

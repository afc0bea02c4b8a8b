"""The algorithms, each composed of a store, a reward and a learner."""

from typing import Any, Protocol

from GAIL.data.memory import GAILMem
from GAIL.learning.gail import Gail
from GAIL.learning.learners.cloning_term import CloningTerm
from GAIL.learning.learners.ppo import PPO
from GAIL.learning.learners.sac import SAC
from GAIL.learning.rewards import make_reward
from GAIL.learning.setup import Setup
from GAIL.learning.stores import LatestRound, Replay
from GAIL.policy.file import PolicyData


class Algorithm(Protocol):
    """What the training loop needs. Its state is kept in its setup's `parts`."""

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        """Learn from one round, which covers these steps of the run, and return its metrics."""

    def policy(self) -> PolicyData:
        """Return the policy that plays the next round."""

    def result(self) -> PolicyData:
        """Return the policy that is evaluated and saved."""

    def summary(self) -> dict[str, Any]:
        """Return its entries for the run's summary."""


def ppo(setup: Setup) -> Algorithm:
    """With only the env's reward, and no demonstrations, this is plain PPO."""
    learner = PPO(setup, CloningTerm(setup), settles=setup.experts is not None)
    return Gail(setup, LatestRound(setup), make_reward(setup), learner)


def dac(setup: Setup) -> Algorithm:
    return Gail(setup, Replay(setup), make_reward(setup), SAC(setup, CloningTerm(setup)))

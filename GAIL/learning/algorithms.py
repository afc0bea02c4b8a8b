"""The algorithms, each composed of a store and a learner."""

from typing import Protocol

from GAIL.data.memory import GAILMem
from GAIL.learning.gail import Gail
from GAIL.learning.ppo import PPO
from GAIL.learning.sac import SAC
from GAIL.learning.setup import Setup
from GAIL.learning.stores import LatestRound, Replay
from GAIL.policy.file import PolicyData


class Algorithm(Protocol):
    """What the training loop needs. Its state is kept in its setup's `parts`."""

    def update(self, rollout: GAILMem, steps: range, progress: float) -> dict[str, float]:
        """Learn from one round, which covers these steps of the run, and return its metrics."""

    def policy(self) -> PolicyData:
        """Return the policy that plays the next round."""

    def average(self) -> PolicyData:
        """Return the policy to judge, and perhaps to hand over."""


def ppo(setup: Setup) -> Algorithm:
    """With only the env's reward, and no demonstrations, this is plain PPO."""
    return Gail(setup, LatestRound(setup.config, setup.actor.encoder, setup.parts), PPO(setup))


def dac(setup: Setup) -> Algorithm:
    return Gail(setup, Replay(setup.config, setup.actor.encoder, setup.parts), SAC(setup))

"""What the learner maximises."""

from GAIL.learning.rewards.discriminator import discriminator_term
from GAIL.learning.rewards.mixture import Mixture
from GAIL.learning.rewards.source import RewardSource, env_term, extra_term
from GAIL.learning.setup import Setup

TERMS = [discriminator_term, env_term, extra_term]
"""Each returns its term, or None where the run has no use for it."""


def make_reward(setup: Setup) -> RewardSource:
    return Mixture([term for make in TERMS if (term := make(setup))], setup)

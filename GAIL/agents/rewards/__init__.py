"""What the learner maximises."""

from GAIL.agents.rewards.discriminator import discriminator_term
from GAIL.agents.rewards.mixture import Mixture
from GAIL.agents.rewards.outcomes import outcome_term
from GAIL.agents.rewards.source import env_term, extra_term
from GAIL.agents.setup import Setup

TERMS = [discriminator_term, outcome_term, env_term, extra_term]
"""Each returns its term, or None where the run has no use for it."""


def make_reward(setup: Setup) -> Mixture:
    return Mixture([term for make in TERMS if (term := make(setup))], setup.config)

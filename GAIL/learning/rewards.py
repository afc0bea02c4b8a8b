"""From the discriminator's logits and the env's rewards to what the learner maximises."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config


class Rewards(NamedTuple):
    """A reward for each row, and one for each step after a termination."""

    rows: Array
    absorbing: float


def imitation_reward(logits: Array, form: str) -> Array:
    """Return log D - log(1-D), or only its positive or its negative term."""
    if form == "positive":
        return np.asarray(np.logaddexp(0, logits))
    return np.asarray(-np.logaddexp(0, -logits) if form == "negative" else logits)


def imitation_rewards(logits: Array, margin: float, form: str) -> Rewards:
    absorbing = imitation_reward(logits + margin, form).mean()
    return Rewards(imitation_reward(logits, form), float(absorbing))


def weighted(config: Config, imitation: Rewards, env_rewards: Array) -> Rewards:
    """Mix the two kinds. At weight 0, the env's rewards are not even looked at."""
    rows = config.gail_weight * imitation.rows
    if config.env_weight:
        rows = rows + config.env_weight * env_rewards
    return Rewards(rows.astype(np.float32), config.gail_weight * imitation.absorbing)

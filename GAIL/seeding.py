"""Where a run's randomness comes from."""

from enum import IntEnum

import numpy as np

# A run resets with seeds from 2**29 up, where no user evaluates or records.
EVALUATION_SEEDS = (2**29, 2**30 - 2**20)
TRAINING_SEEDS = (2**30, 2**30 + 2**29)


class Stream(IntEnum):
    """Every random stream of a run follows from its seed, so a checkpoint need hold none."""

    DISCRIMINATOR = 1
    ACTOR = 2
    CRITIC = 3
    ROUND = 4
    VALIDATION = 5
    EVALUATION = 6
    ENDINGS = 7

    def of(self, *seed: int) -> np.random.Generator:
        """Start the stream of a run's seed, and for a round also of its first step."""
        return np.random.default_rng([seed[0], self, *seed[1:]])

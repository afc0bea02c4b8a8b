"""Every random stream of a run follows from its seed, so a checkpoint need hold none."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    DISCRIMINATOR = 1
    ACTOR = 2
    CRITIC = 3
    ROUND = 4
    STUDY = 5
    PRACTICE = 6

    def of(self, *seed: int) -> np.random.Generator:
        """Start the stream of a run's seed, and for a round also of its first step."""
        return np.random.default_rng([seed[0], self, *seed[1:]])

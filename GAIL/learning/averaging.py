"""The policy that a run gives: a moving average, which plays more steadily than the latest."""

import dataclasses

from GAIL.arrays import Columns
from GAIL.data.memory import GAILMem
from GAIL.learning.scaling import follow_states
from GAIL.learning.setup import Setup
from GAIL.policy.file import PolicyData, Scaling

SHARE = 0.05
"""The average covers about this share of the run."""


class Average:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._scaling = setup.parts.keep("scaling", setup.start.scaling._asdict())
        self._weights = setup.parts.keep("average", setup.start.weights)

    def follow(self, weights: Columns, rollout: GAILMem, steps: range) -> None:
        """Take in a round's weights and, where no demonstrations gave the units, its states."""
        config = self._setup.config
        share = min(
            len(steps) / min(SHARE * self._setup.schedule.length(steps.stop), steps.stop), 1
        )
        self._weights |= {k: old + share * (weights[k] - old) for k, old in self._weights.items()}
        if not (self._setup.experts or config.init_from):
            scaling = follow_states(self.policy(), rollout.states, len(steps) / steps.stop)
            self._scaling |= scaling._asdict()

    def policy(self, weights: Columns | None = None) -> PolicyData:
        """Return the average, or a policy of other weights in the same units."""
        scaling = Scaling(**self._scaling)
        weights = weights or dict(self._weights)
        return dataclasses.replace(self._setup.start, scaling=scaling, weights=weights)

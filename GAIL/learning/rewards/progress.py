"""Pays for each step along the expert's way, where that leads to a goal."""

import numpy as np

from GAIL.arrays import Array, take
from GAIL.data.memory import GAILMem
from GAIL.data.transitions import Seen, latest_frame
from GAIL.learning.lessons import Batch, Lesson, Rewards
from GAIL.learning.rewards.endings import LIMIT, Endings
from GAIL.learning.rewards.source import RewardSource, Term
from GAIL.learning.setup import Setup

WEIGHT = 3.0
"""The whole way is worth as much as this logit, held for ever."""


def progress_term(setup: Setup) -> Term:
    config = setup.config
    if not (setup.experts and config.gail_weight and setup.experts.goal.exists):
        return None
    return WEIGHT * config.gail_weight / (1 - config.gamma), Progress(setup)


class Progress(RewardSource):
    """A step earns what it takes off the remaining way, so going in circles earns nothing.

    It stops paying while the agent ends sooner than the expert, whose endings may be deaths.
    """

    def __init__(self, setup: Setup) -> None:
        assert setup.experts
        self._yardstick = setup.experts.yardstick
        self._goal = setup.experts.goal
        self._frames = setup.config.frames
        self._endings = Endings(setup, "progress")

    def watch(self, rollout: GAILMem, steps: range) -> None:
        self._endings.watch(rollout, steps)

    def label(self, batch: Batch, lesson: Lesson) -> Rewards:
        outcomes = batch.rows.outcomes
        assert outcomes
        wanted = min(1 + self._endings.margins()[0] / LIMIT, 1)
        _, distinct, again = np.unique(outcomes.slots[:, 0], return_index=True, return_inverse=True)
        before, after = (
            self._remaining(x, distinct) for x in (batch.rows.seen, outcomes.following)
        )
        gain = wanted * (before - after)[again]
        steps = (outcomes.valid > 0).sum(axis=1)
        return Rewards(np.repeat(gain / steps, steps), 0.0)

    def _remaining(self, seen: Seen, rows: Array) -> Array:
        latest = latest_frame(take(seen.observations, rows), self._frames)
        return self._goal.remaining(self._yardstick.place(latest))

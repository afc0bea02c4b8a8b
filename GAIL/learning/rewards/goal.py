"""Pays for being near where the expert's episodes stopped, if that is one kind of state."""

import numpy as np

from GAIL.arrays import Array
from GAIL.data.record import End
from GAIL.data.transitions import Seen, latest_frame
from GAIL.data.yardstick import Finals, Yardstick
from GAIL.learning.lessons import Batch, Lesson, Rewards
from GAIL.learning.rewards.source import RewardSource, Term
from GAIL.learning.setup import Setup

WEIGHT = 2.0


def goal_term(setup: Setup) -> Term:
    """An env that ends at its goal needs none: there, the ending is paid for."""
    if not (setup.experts and setup.config.gail_weight):
        return None
    yardstick = setup.experts.yardstick
    if (yardstick.ends == End.TERMINATED).any():
        return None
    finals = Finals(yardstick)
    if not finals.are_a_goal:
        return None
    return WEIGHT * setup.config.gail_weight, Goal(yardstick, finals, setup.config.frames)


class Goal(RewardSource):
    def __init__(self, yardstick: Yardstick, finals: Finals, frames: int) -> None:
        self._yardstick = yardstick
        self._finals = finals
        self._frames = frames

    def label(self, batch: Batch, lesson: Lesson) -> Rewards:
        """An episode that terminates stays where it is."""
        assert batch.rows.outcomes
        now = self._nearness(batch.steps.seen)[batch.picks]
        return Rewards(now, self._nearness(batch.rows.outcomes.following))

    def _nearness(self, seen: Seen) -> Array:
        latest = latest_frame(seen.observations, self._frames)
        gaps = self._finals.gaps(self._yardstick.place(latest))
        return np.asarray(1 / (1 + 2 * gaps / self._finals.way), np.float32)

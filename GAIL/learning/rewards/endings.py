"""Judges an episode's end: one like the expert's is good, and any other is not."""

import math

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.data.transitions import latest_frame
from GAIL.data.yardstick import ENOUGH_FINALS
from GAIL.learning.lessons import Batch
from GAIL.learning.setup import Setup

RARE = 0.001
"""Rates of ending well below this count as alike."""
GAIN = 15.0
LIMIT = 1.0
BEST = 3.0
"""A good ending's margin lies between minus the first and the second."""
SOONER = 1.1
"""Ending this much more often than the expert is still as good."""
ABLE = 1 / 3
"""Of the expert's rate of good endings. From there on, a bad one costs its whole penalty."""
MEMORY = 10_000
"""The steps over which the agent's endings are averaged."""
NEAREST_SHARE = 0.1


def good_margin(expert_rate: float, agent_rate: float) -> float:
    """Say by how much the logit after a good ending exceeds that of the agent's average row.

    That state is a single point, so its best logit needs no network: it is the log of how much
    more often the expert gets there. So where the expert's endings are deaths, hurrying to one
    does not pay. The gain lets a gap of a few percent tell.
    """
    ratio = (expert_rate + RARE) / (agent_rate + RARE)
    return min(max(GAIN * math.log(ratio), -LIMIT), BEST)


class Endings:
    """Keeps the agent's rate of good endings in `state`, and how near it gets under `name`."""

    def __init__(self, setup: Setup, name: str, state: Columns | None = None) -> None:
        assert setup.experts
        self._yardstick = yardstick = setup.experts.yardstick
        self._goal = setup.experts.goal
        self._frames = setup.config.frames
        self._penalty = setup.config.ending_penalty
        self._reach = setup.parts.keep_growing(name)
        self._state = self._reach if state is None else state
        self._rate = float(self._goal.share / yardstick.lengths.mean())
        # Where a clock ends every episode, a standing bonus would only drown the other rewards.
        if len(yardstick.lengths) < ENOUGH_FINALS or np.ptp(yardstick.lengths):
            self._rate *= SOONER

    def watch(self, rollout: GAILMem, steps: range) -> None:
        terminated = rollout.endings()["ends"] == End.TERMINATED
        weight = min(len(steps) / min(steps.stop, MEMORY), 1)
        good = 0.0
        if terminated.any() and self._goal.share:
            finals = self._yardstick.lasts(rollout, terminated)
            if self._goal.terminates:
                gaps = self._goal.gaps(self._yardstick.place(finals))
                nearest = np.quantile(gaps, NEAREST_SHARE)
                old = self._reach.get("nearest", nearest)
                self._reach["nearest"] = np.array(old + weight * (nearest - old))
            good = float(self.nearness(finals).sum())
        old = self._agent_rate
        self._state["termination_rate"] = np.array(old + weight * (good / len(rollout) - old))

    def margins(self) -> tuple[float, float]:
        """Return those of a good ending and of a bad one, which is never the higher."""
        if not self._goal.share:
            return 0.0, -self._penalty
        good = good_margin(self._rate, self._agent_rate)
        # Until it can end well, an agent that feared ending badly would learn never to end.
        able = min(self._agent_rate / (ABLE * self._rate), 1)
        return good, min(good, 0) - min(self._penalty, LIMIT + able * (self._penalty - LIMIT))

    def goodness(self, batch: Batch) -> Array:
        """Return from 0 to 1 for each row, and 0 where it leads to no termination."""
        outcomes = batch.rows.outcomes
        assert outcomes
        terminated = outcomes.discounts == 0
        goodness = np.zeros(len(terminated), np.float32)
        if terminated.any() and self._goal.share:
            finals = take(outcomes.following.observations, terminated)
            if not self._yardstick.sees_finals:
                lasts = np.cumsum((outcomes.valid > 0).sum(axis=1))[terminated] - 1
                finals = take(batch.steps.seen.observations, batch.picks[lasts])
            goodness[terminated] = self.nearness(latest_frame(finals, self._frames))
        return goodness

    def nearness(self, finals: Columns) -> Array:
        gaps = self._goal.gaps(self._yardstick.place(finals))
        return self._goal.nearness(gaps, float(self._reach.get("nearest", 0)))

    @property
    def _agent_rate(self) -> float:
        return float(self._state.get("termination_rate", 0))

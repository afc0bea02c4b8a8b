"""Judges an episode's end: one like the expert's is good, and any other is not."""

import math

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.data.transitions import latest_frame
from GAIL.data.yardstick import ENOUGH_FINALS, Finals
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
    """`state` holds the agent's rate of good endings."""

    def __init__(self, setup: Setup, state: Columns) -> None:
        assert setup.experts
        self._yardstick = yardstick = setup.experts.yardstick
        self._frames = setup.config.frames
        self._state = state
        self._reach = setup.parts.keep_growing("endings")
        self._finals = finals = Finals(yardstick, yardstick.ends == End.TERMINATED)
        self._terminates = bool(finals.count)
        if (
            not self._terminates
            and (cut := Finals(yardstick, yardstick.ends == End.CUT)).are_a_goal
        ):
            self._finals = finals = cut
        lengths = setup.experts.demos.episodes.episode_lengths()
        self._rate = float(finals.count / len(yardstick.ends) / lengths.mean())
        # Where a clock ends every episode, a standing bonus would only drown the other rewards.
        if len(lengths) < ENOUGH_FINALS or np.ptp(lengths):
            self._rate *= SOONER
        # A distance of 1 is how the expert's own endings differ, where enough of them show it.
        enough = finals.count >= ENOUGH_FINALS
        least = max(finals.way / 5, 1) if enough else max(finals.way / 2, 0.25)
        self._radius = max(least, finals.usual_gap)
        self._widest = finals.way * (0.5 if enough else 2)  # Or crashes alone would be paid for.

    def watch(self, rollout: GAILMem, steps: range) -> None:
        terminated = rollout.endings()["ends"] == End.TERMINATED
        weight = min(len(steps) / min(steps.stop, MEMORY), 1)
        good = 0.0
        if terminated.any() and self._finals.count:
            gaps = self._gaps(self._yardstick.lasts(rollout, terminated))
            if self._terminates:  # A few of the expert's endings do not show how widely they vary.
                nearest = np.quantile(gaps, NEAREST_SHARE)
                old = self._reach.get("nearest", nearest)
                self._reach["nearest"] = np.array(old + weight * (nearest - old))
            good = float(self._nearness(gaps).sum())
        old = self._state["termination_rate"]
        self._state["termination_rate"] = np.array(old + weight * (good / len(rollout) - old))

    def margins(self) -> tuple[float, float]:
        """Return those of a good ending and of a bad one, which is always the lower."""
        rate = float(self._state["termination_rate"])
        good = good_margin(self._rate, rate) if self._finals.count else 0.0
        return good, min(good, 0) - LIMIT

    def goodness(self, batch: Batch) -> Array:
        """Return from 0 to 1 for each row, and 0 where it leads to no termination."""
        outcomes = batch.rows.outcomes
        assert outcomes
        terminated = outcomes.discounts == 0
        goodness = np.zeros(len(terminated), np.float32)
        if terminated.any() and self._finals.count:
            finals = take(outcomes.following.observations, terminated)
            if not self._yardstick.sees_finals:
                lasts = np.cumsum((outcomes.valid > 0).sum(axis=1))[terminated] - 1
                finals = take(batch.steps.seen.observations, batch.picks[lasts])
            finals = latest_frame(finals, self._frames)
            goodness[terminated] = self._nearness(self._gaps(finals))
        return goodness

    def _gaps(self, finals: Columns) -> Array:
        return self._finals.gaps(self._yardstick.place(finals))

    def _nearness(self, gaps: Array) -> Array:
        radius = max(self._radius, min(2 * float(self._reach.get("nearest", 0)), self._widest))
        return np.asarray(1 / (1 + (gaps / radius) ** 4))

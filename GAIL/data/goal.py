"""Where the expert's episodes lead, and how near an episode's end is to that."""

import numpy as np

from GAIL.arrays import Array
from GAIL.data.record import End
from GAIL.data.yardstick import ENOUGH_FINALS, Finals, Yardstick, distances

DETOUR = 2.0
"""A distance off the expert's way counts as this many times the same along it."""
_AT_ONCE = 128
_LEGS = 10
"""The way's length is measured in this many straight legs, so that jitter adds nothing."""


class Goal:
    """The expert's terminations, or else the one kind of state in which they always stop."""

    def __init__(self, yardstick: Yardstick) -> None:
        self._yardstick = yardstick
        chosen = yardstick.ends == End.TERMINATED
        self.terminates = bool(chosen.any())
        if not self.terminates and Finals(yardstick).are_a_goal:
            chosen = ~chosen
        self._finals = finals = Finals(yardstick, chosen)
        self.exists = bool(chosen.any())
        self.share = float(np.mean(chosen & (yardstick.ends != End.TIMEOUT)))
        """Of the expert's episodes, those that end there. Where they stay on, it is no ending."""
        # A distance of 1 is how the expert's own endings differ, where enough of them show it.
        enough = finals.count >= ENOUGH_FINALS
        least = max(finals.way / 5, 1) if enough else max(finals.way / 2, 0.25)
        self._radius = max(least, finals.usual_gap)
        self._widest = finals.way * (0.5 if enough else 2)  # Or crashes alone would be paid for.
        self._places = np.concatenate([yardstick.states, yardstick.finals[chosen]])
        left = yardstick.steps_left / yardstick.lengths.mean()
        self._left = np.append(left, np.zeros(finals.count)).astype(np.float32)
        self._price = DETOUR / max(_way_length(yardstick), 1e-3)

    def gaps(self, finals: Array) -> Array:
        """Return the distance to the nearest such ending, for placed observations."""
        return self._finals.gaps(finals)

    def nearness(self, gaps: Array, usual_best: float = 0.0) -> Array:
        """Return from 0 to 1. A few endings do not show how widely good ones vary, so the gaps
        that the agent manages at its `usual_best` widen what counts as near."""
        radius = max(self._radius, min(2 * usual_best, self._widest))
        return np.asarray(1 / (1 + (gaps / radius) ** 4))

    def remaining(self, x: Array) -> Array:
        """Return what is left to do from placed observations, in episodes of the expert's.

        That is the least, over the expert's rows, of their time to go plus the detour to them.
        """
        parts = (x[i : i + _AT_ONCE] for i in range(0, len(x), _AT_ONCE))
        ways = (self._left + self._price * distances(part, self._places) for part in parts)
        return np.concatenate([way.min(axis=1) for way in ways])


def _way_length(yardstick: Yardstick) -> float:
    lengths = []
    for episode in np.unique(yardstick.episode_of):
        x = yardstick.states[yardstick.episode_of == episode]
        corners = x[np.linspace(0, len(x) - 1, _LEGS + 1).astype(int)]
        lengths.append(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())
    return float(np.mean(lengths))

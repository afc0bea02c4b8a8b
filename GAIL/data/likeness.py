"""Likeness: from 0 to 1, how like the demonstrations an episode is. It never sees a reward."""

import numpy as np

from GAIL.arrays import Array, take
from GAIL.data.memory import GAILMem
from GAIL.data.yardstick import Finals, Yardstick, distances, usual_gap

NEAR = 0.1
"""Distances well below this count as none."""
EVERY = 4
"""Rows between those that are measured."""


def combined(shares: Array) -> Array:
    return np.asarray(shares.prod(axis=-1) ** (1 / 3))


class Likeness:
    """The geometric mean of three shares: for the states on the way, the last state and the length.

    Each is 1 where the episode is as close to the demonstrations as they are to each other.
    """

    def __init__(self, yardstick: Yardstick) -> None:
        self._yardstick = yardstick
        self._finals = Finals(yardstick)
        self._usual = usual_gap(yardstick.states, yardstick.episode_of), self._finals.usual_gap

    def measure(self, play: GAILMem) -> tuple[Array, Array]:
        """Return, for each stretch of play, the mean distance of its states, and its last one's."""
        yardstick = self._yardstick
        rows = [np.arange(at.start, at.stop, EVERY) for at in play.episode_slices()]
        x = yardstick.place(yardstick.shrunk(take(play.observations(), np.concatenate(rows))))
        counts = np.array([len(part) for part in rows])
        sums = np.add.reduceat(
            distances(x, yardstick.states).min(axis=1), np.cumsum(counts) - counts
        )
        finals = yardstick.place(yardstick.lasts(play))
        return sums / counts, self._finals.gaps(finals)

    def shares(self, on_the_way: float, at_the_end: float, length: float) -> Array:
        gaps = zip(self._usual, (on_the_way, at_the_end), strict=True)
        shares = [(usual + NEAR) / (gap + NEAR) for usual, gap in gaps]
        shares.append(min(length / self._yardstick.shortest, self._yardstick.longest / length))
        return np.minimum(shares, 1)

    def score(self, on_the_way: float, at_the_end: float, length: float) -> float:
        return float(combined(self.shares(on_the_way, at_the_end, length)))

    def of(self, episodes: GAILMem) -> list[float]:
        """Return that of each whole episode."""
        figures = zip(*self.measure(episodes), episodes.episode_lengths(), strict=True)
        return [self.score(*episode) for episode in figures]

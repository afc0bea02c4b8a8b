"""Distances between observations, in units of the demonstrations. No network or reward enters."""

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

MOST_ROWS = 1024
SIDE = 12
"""Images are averaged down to about this many pixels a side."""
ENOUGH_FINALS = 3
SHARPEST = 10.0
FARTHEST = 6.0
"""In standard deviations, for one value. Without it, one that hardly varies would be all."""


class Yardstick:
    """A distance of 1 is one standard deviation in each value that varies."""

    def __init__(self, demos: Demonstrations, spaces: Spaces, encoding: Encoding) -> None:
        self._plan = spaces.observation.feature_plan()
        self._images = encoding.images(spaces)
        demos = demos.whole
        episodes = demos.episodes
        rows = np.unique(demos.kept[np.linspace(0, len(demos.kept) - 1, MOST_ROWS).astype(int)])
        parts = self._parts(self.shrunk(take(episodes.observations(), rows)))
        spreads = [part.std(axis=0) for part in parts]
        for spread in spreads[1:]:  # Pixels and categories share one unit.
            spread[:] = np.sqrt(np.mean(spread**2)) if spread.size else 0
        spread = np.concatenate(spreads)
        self._mean = np.hstack(parts).mean(axis=0)
        varies = spread > 1e-6 * np.maximum(1, np.abs(self._mean))
        self._unit = np.where(varies, spread, 1)
        self.deviation = float(max(varies.sum(), 1) ** -0.5)
        """The distance that one standard deviation in one value makes."""
        self.states = self._scaled(parts)
        self.episode_of = np.flatnonzero(episodes.dones).searchsorted(rows)
        self.lengths = episodes.episode_lengths()
        self.steps_left = np.flatnonzero(episodes.dones)[self.episode_of] + 1 - rows
        self.progress = 1 - self.steps_left / self.lengths[self.episode_of]
        """For each of `states`: its episode, what remains of that, and how far through it is."""
        self.shortest, self.longest = np.quantile(self.lengths, [0.1, 0.9]) * [0.8, 1.1]
        """An episode between these is as long as the expert's."""
        self.sees_finals = bool(episodes.endings()["final_known"].all())
        """Without the expert's last observations, both sides are judged by their last rows."""
        some = np.unique(np.linspace(0, episodes.dones.sum() - 1, MOST_ROWS).astype(int))
        self.finals = self.place(self.lasts(episodes, some))
        self.ends = episodes.endings()["ends"][some]

    def lasts(self, play: GAILMem, chosen: Array | slice = slice(None)) -> Columns:
        """Return the `shrunk` observations by which these episodes' endings are judged."""
        if self.sees_finals:
            return self.shrunk(take(under_prefix("final_", play.endings()), chosen))
        return self.shrunk(take(play.observations(), np.flatnonzero(play.dones)[chosen]))

    def shrunk(self, observations: Columns) -> Columns:
        return observations | {
            k: image.shrink(observations[k]) for k, image in self._images.items()
        }

    def place(self, observations: Columns) -> Array:
        """Return [N, values] for observations whose images are `shrunk`."""
        return self._scaled(self._parts(observations))

    def _scaled(self, parts: list[Array]) -> Array:
        z = ((np.hstack(parts) - self._mean) / self._unit).clip(-FARTHEST, FARTHEST)
        return np.asarray(z * self.deviation, np.float32)

    def _parts(self, observations: Columns) -> list[Array]:
        numeric, columns, categories = self._plan
        states = observations["states"]
        states = states[:, :0, 0, 0] if "states" in self._images else states
        parts = [states[:, numeric], states[:, columns] == categories]
        for name, image in self._images.items():
            height, width, channels = image.shape
            f = min(-(-max(height, width) // SIDE), height, width)
            cropped = observations[name][:, : height // f * f, : width // f * f]
            blocks = cropped.reshape(len(cropped), height // f, f, width // f, f, channels)
            parts.append(blocks.mean(axis=(2, 4), dtype=np.float32).reshape(len(cropped), -1))
        return [part.astype(np.float64) for part in parts]


class Finals:
    """Some of the expert's last states. What they all have in common counts for more."""

    def __init__(self, yardstick: Yardstick, chosen: Array | slice = slice(None)) -> None:
        finals = yardstick.finals[chosen]
        self.count = len(finals)
        self._sharpness = np.ones(finals.shape[1], np.float32)
        if self.count >= ENOUGH_FINALS:
            spread = np.quantile(np.abs(finals - np.median(finals, axis=0)), 2 / 3, axis=0)
            self._sharpness = 1 / (spread / yardstick.deviation).clip(1 / SHARPEST, 1)
        self._finals = finals * self._sharpness
        self.usual_gap = usual_gap(self._finals)
        gaps = self.gaps(yardstick.states) if self.count else np.zeros(len(yardstick.states))
        early = float(np.quantile(gaps[yardstick.progress < 1 / 3], 0.05))
        self.way = max(float(np.median(gaps)), early)
        """How far the expert's usual state is from them."""
        least = max(self.usual_gap, self.way / 2, 0.1)
        self.are_a_goal = self.count >= ENOUGH_FINALS and early > least
        """They are alike, and the expert is never there early on, as they would be in a gait."""

    def gaps(self, x: Array) -> Array:
        """Return the distance to the nearest, for observations that the yardstick has placed."""
        return np.asarray(distances(x * self._sharpness, self._finals).min(axis=1))


def distances(x: Array, others: Array) -> Array:
    squares = np.square(x).sum(axis=1)[:, None] - 2 * x @ others.T + np.square(others).sum(axis=1)
    return np.asarray(np.sqrt(squares.clip(0)))


def usual_gap(x: Array, groups: Array | None = None) -> float:
    """Return the median distance to the nearest row of another group, or else to any other row."""
    if groups is None or not np.ptp(groups):
        groups = np.arange(len(x))
    if len(x) < 2:
        return 0.0
    return float(
        np.median(np.where(groups[:, None] == groups, np.inf, distances(x, x)).min(axis=1))
    )

"""Likeness: 0 for random play, and 1 for play like the demonstrations. It never sees a reward."""

import numpy as np

from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.units import standard_units
from GAIL.measures.chance import Estimate
from GAIL.measures.episodes import Played, summarised
from GAIL.spaces import Spaces

EXPERT_EPISODES = 64
EXPERT_ROWS = 2048
HORIZON = 1.25
LONGEST = 3
"""In the expert's longest episodes. A shorter episode stays in its last state up to the first, and
none need be played beyond the second."""
FARTHEST = 10.0
"""In standard deviations, for one value. Without it, one that hardly varies would be all."""


def longest_needed(demos: Demonstrations) -> int:
    return LONGEST * int(demos.whole.episodes.episode_lengths().max())


class Likeness:
    """1 - d(play) / d(random play), where d is a distance from the demonstrations.

    It has two terms: the root of the energy distance between the states that the episodes visit
    (Székely and Rizzo, 2013), and how far their mean length lies towards that of random play.
    """

    def __init__(self, demos: Demonstrations, spaces: Spaces, random: list[Played]) -> None:
        self._longest = longest_needed(demos)
        demos = demos.whole
        lengths = demos.episodes.episode_lengths()
        rows = EXPERT_ROWS // min(len(lengths), EXPERT_EPISODES)
        shown = summarised(demos.episodes, spaces, rows, demos.kept)
        self._expert = shown[:: -(-len(shown) // EXPERT_EPISODES)]
        self._horizon = HORIZON * lengths.max()
        self._expert_length = lengths.mean()
        self._random_length = self._lengths(random).mean()
        self._mean, self._gain = _units(self._expert, spaces)
        self._among_experts = _between_episodes(self._distances(self._expert, self._expert))
        self._zero = max(self._distance(*self._terms(random)), 1e-6)

    def of(self, episodes: list[Played]) -> Estimate:
        """Return that of a set of episodes, with the jackknife's standard error."""
        across, among, lengths = self._terms(episodes)
        count = len(episodes)
        likeness = 1 - self._distance(across, among, lengths) / self._zero
        if count < 3:
            return Estimate(likeness, np.inf, count)
        others = ~np.eye(count, dtype=bool)
        without = [self._distance(across[at], among[at][:, at], lengths[at]) for at in others]
        return Estimate(likeness, float(np.std(without) * (count - 1) ** 0.5 / self._zero), count)

    def _terms(self, episodes: list[Played]) -> tuple[Array, Array, Array]:
        across = self._distances(episodes, self._expert).mean(axis=1)
        return across, self._distances(episodes, episodes), self._lengths(episodes)

    def _distance(self, across: Array, among: Array, lengths: Array) -> float:
        energy = 2 * across.mean() - _between_episodes(among) - self._among_experts
        towards = np.sign(self._random_length - self._expert_length)
        lag = towards * (lengths.mean() - self._expert_length)
        lag /= max(self._random_length, self._expert_length)
        return float(np.sqrt(max(energy, 0)) + max(lag, 0))

    def _lengths(self, episodes: list[Played]) -> Array:
        return np.minimum([episode.length for episode in episodes], self._longest)

    def _distances(self, ours: list[Played], theirs: list[Played]) -> Array:
        """Return the mean distance between the states of each of our episodes and each of theirs."""
        others = np.concatenate([self._standard(episode) for episode in theirs])
        weights = np.concatenate([self._weights(episode) for episode in theirs])
        firsts = np.cumsum([0, *(len(episode.values) for episode in theirs[:-1])])
        lengths = np.square(others).sum(axis=1)
        rows = []
        for episode in ours:
            x = self._standard(episode)
            squares = np.square(x).sum(axis=1)[:, None] + lengths - 2 * x @ others.T
            mean = self._weights(episode) @ np.sqrt(np.maximum(squares, 0))
            rows.append(np.add.reduceat(mean * weights, firsts))
        return np.array(rows)

    def _standard(self, episode: Played) -> Array:
        z = ((episode.values - self._mean) * self._gain).clip(-FARTHEST, FARTHEST)
        return np.asarray(z / max(np.count_nonzero(self._gain), 1) ** 0.5, np.float64)

    def _weights(self, episode: Played) -> Array:
        moving = min(episode.length / self._horizon, 1 / HORIZON)
        rows = len(episode.values) - 1
        return np.append(np.full(rows, moving / rows), 1 - moving)


def _between_episodes(distances: Array) -> float:
    """Leave out each episode's distance to itself, where there are others."""
    count = len(distances)
    return float(distances[~np.eye(count, dtype=bool)].mean() if count > 1 else distances[0, 0])


def _units(expert: list[Played], spaces: Spaces) -> tuple[Array, Array]:
    """Return each value's mean, and 1 over its scale. Categories share a scale, as do pixels."""
    values = np.concatenate([episode.values for episode in expert])
    mean, scale = standard_units(values)
    numeric, _, categories = spaces.observation.feature_plan()
    first = len(numeric)
    for shared in np.split(scale, [first, first + len(categories)])[1:]:
        shared[:] = np.sqrt(np.mean(shared**2)) if shared.size else 0
    return mean, np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)

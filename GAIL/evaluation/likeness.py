"""Likeness: 0 for random play, and 1 for play like the demonstrations. It never sees a reward."""

import math

import numpy as np

from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.normalisation import standard_units
from GAIL.data.record import End
from GAIL.evaluation.significance import Estimate
from GAIL.evaluation.summaries import EpisodeSummary, summarised
from GAIL.spaces import Spaces

EXPERT_EPISODES = 64
EXPERT_ROWS = 2048
HORIZON = 1.25
LONGEST = 3
"""In the expert's longest episodes. A shorter episode stays in its last state up to the first, and
none need be played beyond the second."""
OVERSHOOT = 1.1
"""Play beyond the demonstrations counts up to here."""
FARTHEST = 10.0
"""In standard deviations, for one value. Without it, one that hardly varies would be all."""
CLEAR_GAP = 0.1
"""A squared distance between the demonstrations and random play that counts, however noisy."""


def longest_needed(demos: Demonstrations) -> int:
    """What follows the point where the recording was stopped cannot be compared with it."""
    episodes = demos.whole.episodes
    lengths = episodes.episode_lengths()
    stopped = episodes.endings()["ends"][lengths.argmax()] == End.CUT
    return round((HORIZON if stopped else LONGEST) * int(lengths.max()))


class Likeness:
    """The mean of two measures, which both compare episodes' states and lengths.

    The first is 1 - d(play) / d(random play), for a distance d from the demonstrations. It notices
    any difference, but few demonstrations blur the last ones. The second is how far the play lies
    along the line from random play to the demonstrations. It passes 1 for play that fails less
    often than the player did. Both rest on the energy distance (Székely and Rizzo, 2013).
    """

    def __init__(self, demos: Demonstrations, spaces: Spaces, random: list[EpisodeSummary]) -> None:
        self._longest = longest_needed(demos)
        demos = demos.whole
        lengths = demos.episodes.episode_lengths()
        rows = EXPERT_ROWS // min(len(lengths), EXPERT_EPISODES)
        shown = summarised(demos.episodes, spaces, rows, demos.kept)
        self._expert = shown[:: -(-len(shown) // EXPERT_EPISODES)]
        self._random = random
        self._horizon = HORIZON * lengths.max()
        self._mean, self._gain = _units(self._expert, spaces)
        self._among_experts = _between_episodes(self._distances(self._expert, self._expert))
        among_random = self._distances(random, random)
        to_expert = self._distances(random, self._expert)
        self._among_random = _between_episodes(among_random)
        self._apart = float(to_expert.mean())
        self._energy = max(2 * self._apart - self._among_experts - self._among_random, 1e-6)
        self._random_length = float(self._lengths(random).mean())
        self._length_gap = float(lengths.mean()) - self._random_length
        self._length_weight = abs(self._length_gap) / max(
            float(lengths.mean()), self._random_length
        )
        others = (among_random.sum(axis=1) - among_random.diagonal()) / max(len(random) - 1, 1)
        error = Estimate.of(2 * (to_expert.mean(axis=1) - others)).error
        self.is_defined = self._energy + self._length_weight**2 > min(3 * error, CLEAR_GAP)
        """False where random play visits the player's states for as long, so there is no scale."""

    def of(self, episodes: list[EpisodeSummary]) -> Estimate:
        """Return that of a set of episodes, with the jackknife's standard error."""
        sides = (self._distances(episodes, x).mean(axis=1) for x in (self._expert, self._random))
        figures = np.column_stack([*sides, self._lengths(episodes)])
        among = self._distances(episodes, episodes)
        count = len(episodes)
        likeness = self._likeness(figures, among)
        if count < 3:
            return Estimate(likeness, np.inf, count)
        without = [
            self._likeness(figures[at], among[at][:, at]) for at in ~np.eye(count, dtype=bool)
        ]
        return Estimate(likeness, float(np.std(without) * (count - 1) ** 0.5), count)

    def _likeness(self, figures: Array, among: Array) -> float:
        to_expert, to_random, length = map(float, figures.mean(axis=0))
        weight = self._length_weight
        by_length = (length - self._random_length) / self._length_gap if weight else 1.0
        energy = max(2 * to_expert - _between_episodes(among) - self._among_experts, 0)
        distance = math.sqrt(energy) + weight * max(1 - by_length, 0)
        nearness = 1 - distance / (math.sqrt(self._energy) + weight)
        by_states = to_random - to_expert + self._apart - self._among_random
        along = (by_states + weight**2 * min(by_length, OVERSHOOT)) / (self._energy + weight**2)
        return float(nearness + min(along, OVERSHOOT)) / 2

    def _lengths(self, episodes: list[EpisodeSummary]) -> Array:
        return np.minimum([episode.length for episode in episodes], self._longest)

    def _distances(self, ours: list[EpisodeSummary], theirs: list[EpisodeSummary]) -> Array:
        """Return the mean distance between the states of each of `ours` and each of `theirs`."""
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

    def _standard(self, episode: EpisodeSummary) -> Array:
        z = ((episode.values - self._mean) * self._gain).clip(-FARTHEST, FARTHEST)
        return np.asarray(z / max(int(np.count_nonzero(self._gain)), 1) ** 0.5, np.float64)

    def _weights(self, episode: EpisodeSummary) -> Array:
        moving = min(episode.length / self._horizon, 1 / HORIZON)
        rows = len(episode.values) - 1
        return np.append(np.full(rows, moving / rows), 1 - moving)


def _between_episodes(distances: Array) -> float:
    """Leave out each episode's distance to itself, where there are others."""
    count = len(distances)
    return float(distances[~np.eye(count, dtype=bool)].mean() if count > 1 else distances[0, 0])


def _units(expert: list[EpisodeSummary], spaces: Spaces) -> tuple[Array, Array]:
    """Return each value's mean, and 1 over its scale. Categories share a scale, as do pixels."""
    values = np.concatenate([episode.values for episode in expert])
    mean, scale = standard_units(values)
    numeric, _, categories = spaces.observation.feature_plan()
    first = len(numeric)
    for shared in np.split(scale, [first, first + len(categories)])[1:]:
        shared[:] = np.sqrt(np.mean(shared**2)) if shared.size else 0
    return mean, np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)

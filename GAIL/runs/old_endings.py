"""Values endings for a checkpoint of format version 1, which holds no classifier of them."""

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.normalisation import standard_units
from GAIL.data.record import End
from GAIL.evaluation.summaries import feature_values
from GAIL.spaces import Spaces

_MOST_ROWS = 1024
_ENOUGH = 3
"""So many endings show which values they have in common."""
_FARTHEST = 6.0
"""In standard deviations, for one value."""


class NearestEnding:
    """An ending is as good as it is near to one of the demonstrations' terminations."""

    def __init__(self, demos: Episodes, spaces: Spaces) -> None:
        self._spaces = spaces
        rows = np.linspace(0, len(demos) - 1, min(len(demos), _MOST_ROWS)).astype(int)
        states = feature_values(take(demos.observations(), rows), spaces)
        self._mean, scale = standard_units(states)
        self._scale = np.where(scale > 0, scale, np.inf)
        self._weight = np.full(len(scale), max(int(np.count_nonzero(scale)), 1) ** -0.5)
        self._ends = np.zeros((0, len(scale)))
        if not (finals := _terminations(demos)):
            return
        ends = self._standard(feature_values(finals, spaces))
        enough = len(ends) >= _ENOUGH
        if enough:  # What the endings agree on, such as a goal's position, counts for more.
            spread = np.quantile(np.abs(ends - np.median(ends, axis=0)), 2 / 3, axis=0)
            self._weight /= spread.clip(0.1, 1)
        self._ends = ends
        usual = float(np.median([self._distance(x) for x in self._standard(states)]))
        self._radius = max(usual / 5, 1) if enough else max(usual / 2, 0.25)

    def nearness(self, observation: Columns) -> float:
        """Return from 0 to 1, for a batch of one. It is 0 if no demonstration terminates."""
        if not len(self._ends):
            return 0.0
        distance = self._distance(self._standard(feature_values(observation, self._spaces))[0])
        return 1 / (1 + (distance / self._radius) ** 4)

    def _standard(self, values: Array) -> Array:
        return np.asarray(((values - self._mean) / self._scale).clip(-_FARTHEST, _FARTHEST))

    def _distance(self, x: Array) -> float:
        return float(np.linalg.norm((self._ends - x) * self._weight, axis=1).min())


def _terminations(demos: Episodes) -> Columns | None:
    endings = demos.endings()
    chosen = np.flatnonzero(endings["ends"] == End.TERMINATED)[:_MOST_ROWS]
    if not len(chosen):
        return None
    if endings["final_known"][chosen].all():
        finals = under_prefix("final_", endings)
        return take({name: finals[name] for name in demos.observations()}, chosen)
    return take(demos.observations(), np.flatnonzero(demos.dones)[chosen])

"""Draws indices in proportion to their weights, in time logarithmic in their number."""

import numpy as np

from GAIL.arrays import Array

_FAN = 16


class SumTree:
    """Each node holds the sum of 16 below it. A wide tree needs few numpy calls."""

    def __init__(self, size: int) -> None:
        self._levels: list[Array] = []
        """Leaves first. Each level has one row for each node of the next."""
        while not self._levels or size > 1:
            size = -(-size // _FAN)
            self._levels.append(np.zeros((size, _FAN)))

    @property
    def total(self) -> float:
        return float(self._levels[-1].sum())

    def __getitem__(self, indices: Array | slice) -> Array:
        return self._levels[0].reshape(-1)[indices]

    def __setitem__(self, indices: Array, weights: Array | float) -> None:
        # Sums are made anew from their parts, so rounding errors never add up.
        for level in self._levels:
            level.reshape(-1)[indices] = weights
            indices = indices // _FAN
            weights = level[indices].sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` indices, with replacement. One of weight 0 is never among them."""
        nodes = np.zeros(count, np.int64)
        for level, chance in zip(
            self._levels[::-1], rng.random((len(self._levels), count, 1)), strict=True
        ):
            sums = level[nodes].cumsum(axis=1)
            nodes = nodes * _FAN + (sums > chance * sums[:, -1:]).argmax(axis=1)
        return nodes

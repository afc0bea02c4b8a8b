"""How far a mean, or a difference of means, may owe to the episodes that happened to be played."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from GAIL.arrays import Array

LEVEL = 0.05
_FEW = {1: 12.706, 2: 4.303, 3: 3.182}
_SHUFFLES = 10_000


@dataclass(frozen=True)
class Estimate:
    """A figure from `count` episodes, and its standard error."""

    mean: float
    error: float
    count: int

    @classmethod
    def of(cls, values: Sequence[float] | Array) -> "Estimate":
        count = len(values)
        error = np.std(values, ddof=1) / count**0.5 if count > 1 else np.inf
        return cls(float(np.mean(values)), float(error), count)

    @property
    def interval(self) -> tuple[float, float]:
        """Student's, with 95% confidence."""
        freedom = max(self.count - 1, 1)
        z = statistics.NormalDist().inv_cdf(1 - LEVEL / 2)
        # Cornish and Fisher's series, which is good to 0.01 from four degrees of freedom.
        terms = z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
        last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
        t = _FEW.get(freedom) or sum(term / freedom**i for i, term in enumerate([*terms, last]))
        return self.mean - t * self.error, self.mean + t * self.error


def interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Return the 95% interval for the mean. One value gives none."""
    return Estimate.of(values).interval if len(values) > 1 else None


def by_chance(differences: Sequence[float]) -> float:
    """Say how often a mean this far from 0 would come if each pair could as well be swapped."""
    rng = np.random.default_rng(0)
    values = np.asarray(differences, float)
    sums = np.array([abs(rng.choice([-1, 1], len(values)) @ values) for _ in range(_SHUFFLES)])
    return float((1 + np.sum(sums >= abs(values.sum()) * (1 - 1e-9))) / (1 + _SHUFFLES))


def for_all_tries(chances: Sequence[float]) -> list[float]:
    """Apply Holm's correction: among many comparisons, one is always lucky."""
    order = np.argsort(chances)
    raised = np.maximum.accumulate(np.take(chances, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(raised, 1)[np.argsort(order)].tolist())


def unpaired(a: Estimate, b: Estimate) -> float:
    """Say how often two means would differ this much by chance, by Welch's test."""
    variance = a.error**2 + b.error**2
    if not 0 < variance < np.inf:
        return float(variance > 0 or a.mean == b.mean)
    freedom = variance**2 / sum(x.error**4 / (x.count - 1) for x in (a, b))
    # With t = tan(angle) √freedom, Student's density is cos(angle)^(freedom - 1).
    angles = (np.arange(_SHUFFLES) + 0.5) * np.pi / 2 / _SHUFFLES
    beyond = angles >= np.arctan(abs(a.mean - b.mean) / (variance * freedom) ** 0.5)
    return float(np.average(beyond, weights=np.cos(angles) ** (freedom - 1)))

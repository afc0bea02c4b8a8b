"""Confidence intervals and significance tests for means over episodes or seeds."""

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


def permutation_test(differences: Sequence[float]) -> float:
    """Return the two-sided p-value of paired differences, by flipping their signs at random."""
    rng = np.random.default_rng(0)
    values = np.asarray(differences, float)
    sums = np.array([abs(rng.choice([-1, 1], len(values)) @ values) for _ in range(_SHUFFLES)])
    return float((1 + np.sum(sums >= abs(values.sum()) * (1 - 1e-9))) / (1 + _SHUFFLES))


def holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return the p-values, adjusted for multiple comparisons."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(raised, 1)[np.argsort(order)].tolist())


def welch_test(a: Estimate, b: Estimate) -> float:
    """Return the two-sided p-value for the difference of two independent means."""
    variance = a.error**2 + b.error**2
    if not 0 < variance < np.inf:
        return float(variance > 0 or a.mean == b.mean)
    freedom = variance**2 / sum(x.error**4 / (x.count - 1) for x in (a, b))
    # With t = tan(angle) √freedom, Student's density is cos(angle)^(freedom - 1).
    angles = (np.arange(_SHUFFLES) + 0.5) * np.pi / 2 / _SHUFFLES
    beyond = angles >= np.arctan(abs(a.mean - b.mean) / (variance * freedom) ** 0.5)
    return float(np.average(beyond, weights=np.cos(angles) ** (freedom - 1)))

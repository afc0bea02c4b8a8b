"""How far a mean, or a difference of means, may owe to the episodes that happened to be played."""

import statistics
from collections.abc import Sequence

import numpy as np

LEVEL = 0.05
_FEW = {1: 12.706, 2: 4.303, 3: 3.182}
_SHUFFLES = 10_000


def interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Return Student's 95% interval for the mean. One value gives none."""
    if (freedom := len(values) - 1) < 1:
        return None
    z = statistics.NormalDist().inv_cdf(1 - LEVEL / 2)
    # Cornish and Fisher's series, which is good to 0.01 from four degrees of freedom.
    terms = z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    t = _FEW.get(freedom) or sum(term / freedom**i for i, term in enumerate([*terms, last]))
    reach = t * float(np.std(values, ddof=1)) / len(values) ** 0.5
    return float(np.mean(values)) - reach, float(np.mean(values)) + reach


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

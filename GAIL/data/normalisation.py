"""Standardises observed values, so that their units never matter."""

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array


def standard_units(values: Array) -> tuple[Array, Array]:
    """Return each column's mean and scale.

    The scale is the standard deviation, or more where rare values would stand far out. For a
    column that never changes it is 0, which leaves the column out: nothing says what its units are.
    """
    low = values.min(axis=0).astype(np.float64)
    high = values.max(axis=0).astype(np.float64)
    mean = np.clip(values.mean(axis=0, dtype=np.float64), low, high)
    farthest = np.maximum(high - mean, mean - low)
    scale = np.maximum(values.std(axis=0, dtype=np.float64), farthest / recipe.OUTLIER)
    # Below the least normal float32, a scale has no reciprocal.
    return mean, np.where(high - low > 1e-30, scale, 0)

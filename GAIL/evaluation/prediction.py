"""How well actions are predicted, beside guesses that need no policy."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations


class Fit(NamedTuple):
    """How well some rows are predicted. None where there are no such actions."""

    choices: float | None
    """The share of the discrete choices that are right."""
    values: float | None
    """The share of the continuous actions' variance that is explained."""


def fit_of(predicted: Array, actual: Array, branches: int) -> Fit:
    right = predicted[:, :branches] == actual[:, :branches]
    errors = np.square(predicted - actual)[:, branches:].mean(axis=0)
    variances = actual[:, branches:].var(axis=0, dtype=np.float64)
    explained = 1 - errors.sum() / variances.sum() if variances.any() else None
    return Fit(float(right.mean()) if branches else None, explained and float(explained))


def baselines(demos: Demonstrations, samples: Array, rows: Array, branches: int) -> list[Fit]:
    """Return the fit of the usual action, and that of repeating the last one."""
    kept = samples[demos.kept]
    commonest = [np.bincount(column.astype(int)).argmax() for column in kept.T[:branches]]
    usual = np.tile([*commonest, *kept[:, branches:].mean(axis=0)], (len(rows), 1))
    before = demos.previous[rows]
    repeated = np.where((before != rows)[:, None], samples[before], usual)
    return [fit_of(guess, samples[rows], branches) for guess in (usual, repeated)]

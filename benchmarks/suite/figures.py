"""The suite's figure, its interval, and the difference between two variants."""

from dataclasses import dataclass

import numpy as np

from GAIL.arrays import Array

RESAMPLES = 10_000


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None
    """With 95% confidence. One seed a task gives none."""

    def __format__(self, spec: str) -> str:
        low_high = " to ".join(format(x, spec) for x in self.interval or ())
        return format(self.mean, spec) + (f" ({low_high})" if low_high else "")

    @property
    def beyond_chance(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def figure(scores: Array) -> Estimate:
    """Return the mean of scores [task, seed], each clipped to 0 and 1."""
    return _stratified(np.clip(scores, 0, 1))


def difference(scores: Array, baseline: Array) -> Estimate:
    """Return the gain in the figure, for scores [task, seed] from the same seeds."""
    gains = np.clip(scores, 0, 1) - np.clip(baseline, 0, 1)
    if gains.shape[1] > 1 or len(gains) == 1:
        return _stratified(gains)
    # One seed shows nothing of a task's own noise, so the tasks are resampled instead.
    return _stratified(gains.T)


def _stratified(values: Array) -> Estimate:
    """Resample within each row (Agarwal et al., 2021)."""
    rows, count = values.shape
    mean = float(values.mean())
    if count == 1:
        return Estimate(mean, None)
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, rows, count))
    means = np.take_along_axis(values[None], draws, axis=2).mean(axis=(1, 2))
    # Resampling n values gives (n - 1) / n of their variance, which matters at three seeds.
    widened = mean + (means - mean) * np.sqrt(count / (count - 1))
    low, high = np.percentile(widened, [2.5, 97.5])
    return Estimate(mean, (float(low), float(high)))

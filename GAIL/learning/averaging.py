"""A moving average of the actor's weights, which plays more steadily than the latest ones."""

from GAIL.arrays import Columns

SHARE = 0.05
"""The average covers about this share of the run."""


def averaged(average: Columns, weights: Columns, steps: range, total: int) -> Columns:
    """Return the average after the round of these steps, in a run of `total`."""
    share = min(len(steps) / min(SHARE * total, steps.stop), 1)
    return {name: old + share * (weights[name] - old) for name, old in average.items()}

"""The policy that a run gives: a moving average, which plays more steadily than the latest."""

import dataclasses

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.runs.policy_file import PolicyData, Scaling

SHARE = 0.05
"""The average covers about this share of the run."""


def averaged(average: PolicyData, weights: Columns, steps: range, total: int) -> PolicyData:
    """Return the average after the round of these steps, in a run of `total`."""
    share = min(len(steps) / min(SHARE * total, steps.stop), 1)
    mixed = {name: old + share * (weights[name] - old) for name, old in average.weights.items()}
    return dataclasses.replace(average, weights=mixed)


def state_of(average: PolicyData) -> Columns:
    return with_prefix("scaling/", average.scaling._asdict()) | with_prefix(
        "average/", average.weights
    )


def restored(average: PolicyData, state: Columns) -> PolicyData:
    scaling = Scaling(**under_prefix("scaling/", state))
    return dataclasses.replace(average, scaling=scaling, weights=under_prefix("average/", state))

"""Rows in which the expert stepped in on a policy's episode."""

import numpy as np

from GAIL.arrays import Array
from GAIL.data.memory import GAILMem

SHARE = 0.5
MOST_WEIGHT = 10.0
"""That share of the draws are corrections, unless each would count for more rows than this."""


def corrected_rows(memory: GAILMem) -> Array:
    marks = memory.columns().get("corrections")
    return np.zeros(len(memory), bool) if marks is None else marks.reshape(-1).astype(bool)


def taken_actions(memory: GAILMem) -> Array:
    """Return what the env received, which is the expert's choice unless a policy played."""
    return memory.columns().get("taken_actions", memory.actions)


def correction_weights(corrected: Array) -> Array:
    """Return how much each row counts for when rows are drawn."""
    balanced = SHARE / (1 - SHARE) * (~corrected).sum() / max(corrected.sum(), 1)
    return np.where(corrected, np.clip(balanced, 1, MOST_WEIGHT), 1.0)

"""What stores, rewards and learners hand each other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.data.transitions import Transitions
from GAIL.policy.file import PolicyData


class Lesson(NamedTuple):
    """One turn of learning, within the round that covers these `steps` of the run."""

    policy: PolicyData
    steps: range
    rng: np.random.Generator
    reward_rng: np.random.Generator
    progress: float
    """From 0 to 1, how far the run has come. Learning rates fall with it."""


class Batch(NamedTuple):
    """The agent's rows for one lesson."""

    rows: Transitions
    steps: Transitions
    env_rewards: Array
    """Each step that the rows' outcomes cover, once, and what the env paid for it."""
    picks: Array
    """For each valid outcome, its place among the `steps`."""
    ends: Array | None = None
    """Where rows come in the order of play, true for the last of each stretch."""
    weights: Array | None = None
    updates: int = 0
    on_errors: Callable[[Array], None] | None = None
    """For a draw: its importance weights, its number of minibatches, and who wants its errors."""


class Rewards(NamedTuple):
    """A reward for each valid outcome, and for each row, one for each step after it terminates."""

    rows: Array
    absorbing: Array | float

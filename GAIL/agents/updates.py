"""What stores, rewards and learners hand each other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.transitions import Transitions
from GAIL.policy.file import PolicyData


class Update(NamedTuple):
    """One update of all networks, within the round that covers these `steps` of the run."""

    policy: PolicyData
    steps: range
    rng: np.random.Generator
    reward_rng: np.random.Generator
    progress: float
    """From 0 to 1, how far the run has come. Learning rates fall with it."""
    level: float = 0.0
    """How well the policy played when it was last judged, where the player is 1."""


class RolloutBatch(NamedTuple):
    """A round's rows, in the order of play."""

    rows: Transitions
    steps: Transitions
    labels: Columns
    """Each step that the rows' outcomes cover, once, and what was stored with it for rewards."""
    picks: Array
    """For each valid outcome, its place among the `steps`."""
    ends: Array
    """True for the last row of each stretch of play."""


class ReplayBatch(NamedTuple):
    """Rows drawn from a replay buffer. The first four fields are as in a rollout's."""

    rows: Transitions
    steps: Transitions
    labels: Columns
    picks: Array
    weights: Array
    """Importance weights."""
    minibatches: int
    on_errors: Callable[[Array], None] | None
    """Takes each row's TD error, where rows are drawn by priority."""


Batch = RolloutBatch | ReplayBatch


class Rewards(NamedTuple):
    """One source's reward for each valid outcome, and what the end of each row's episode brings."""

    rows: Array
    endings: Array | float = 0.0
    """Where a row's episode has terminated, the value of that."""
    horizon: tuple[float, float] | None = None
    """Its own discount and lambda, or else the run's."""
    weight: float = 1.0


class Labels(NamedTuple):
    """Every source's rewards, each in units of its own."""

    streams: list[Rewards]
    imitation: float
    """The share of their weight that the demonstrations still have."""

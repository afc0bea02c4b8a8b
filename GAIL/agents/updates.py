"""What stores, rewards and learners hand each other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.episodes import Episodes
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


class RolloutBatch(NamedTuple):
    """A round's rows, in the order of play."""

    rows: Transitions
    steps: Transitions
    rewards: Columns
    """Each step that the rows' outcomes cover, once, and the rewards stored with it."""
    picks: Array
    """For each valid outcome, its place among the `steps`."""
    episodes: Episodes


class ReplayBatch(NamedTuple):
    """Rows drawn from a replay buffer. The first four fields are as in a rollout's."""

    rows: Transitions
    steps: Transitions
    rewards: Columns
    picks: Array
    weights: Array
    """Importance weights."""
    minibatches: int
    on_errors: Callable[[Array], None] | None
    """Takes each row's TD error, where rows are drawn by priority."""


Batch = RolloutBatch | ReplayBatch


class Rewards(NamedTuple):
    """A reward for each valid outcome, and for each row, that of the absorbing state after it."""

    rows: Array
    absorbing: Array | float
    imitation: float = 1.0
    """The share of their weight that the demonstrations still have."""
    expert_endings: Array | float = 0.0
    """The discriminator's part of `absorbing`: positive where a row ends as the expert's do."""

"""What stores, rewards and learners hand each other, and their random streams."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.memory import GAILMem
from GAIL.data.transitions import Transitions
from GAIL.policy.file import PolicyData


class Stream(IntEnum):
    """Every random stream of a run follows from its seed, so a checkpoint need hold none."""

    DISCRIMINATOR = 1
    ACTOR = 2
    CRITIC = 3
    ROUND = 4
    VALIDATION = 5
    EVALUATION = 6
    ENDINGS = 7

    def of(self, *seed: int) -> np.random.Generator:
        """Start the stream of a run's seed, and for a round also of its first step."""
        return np.random.default_rng([seed[0], self, *seed[1:]])


class Update(NamedTuple):
    """One update of all networks, within the round that covers these `steps` of the run."""

    policy: PolicyData
    steps: range
    rng: np.random.Generator
    reward_rng: np.random.Generator
    progress: float
    """From 0 to 1, how far the run has come. Learning rates fall with it."""


class Batch(NamedTuple):
    """The agent's rows for one update."""

    rows: Transitions
    steps: Transitions
    rewards: Columns
    """Each step that the rows' outcomes cover, once, and the rewards stored with it."""
    picks: Array
    """For each valid outcome, its place among the `steps`."""
    ends: Array | None = None
    """Where rows come in the order of play, true for the last of each stretch."""
    weights: Array | None = None
    minibatches: int = 0
    on_errors: Callable[[Array], None] | None = None
    """For a draw: its importance weights, its number of minibatches, and who wants its errors."""
    rollout: GAILMem | None = None
    """The round, where the rows are just that."""


class Rewards(NamedTuple):
    """A reward for each valid outcome, and for each row, that of the absorbing state after it."""

    rows: Array
    absorbing: Array | float
    imitation: float = 1.0
    """The share of their weight that the demonstrations still have."""
    expert_endings: Array | float = 0.0
    """The discriminator's part of `absorbing`: positive where a row ends as the expert's do."""

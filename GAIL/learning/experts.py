"""Draws the expert's rows, as the networks take them."""

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.learning.batches import network_inputs
from GAIL.learning.encoder import Encoder
from GAIL.learning.pictures import shifted, shrunk
from GAIL.runs.policy_file import PolicyData

POOL_ROWS = 8192
"""With memory, a round draws from whole episodes of about this many rows in all."""


class Experts:
    def __init__(self, demos: Demonstrations, encoder: Encoder, config: Config) -> None:
        self._demos, self._encoder, self._config = demos, encoder, config
        self.has_actions, self.termination_rate = demos.has_actions, demos.termination_rate
        self.rows, self.only_choices = len(demos.kept), not encoder.spaces.action.continuous
        self._observations = shrunk(encoder.pictures, demos.observations)
        self._choices = {k: v for k, v in demos.rows.columns().items() if k.startswith("action")}
        self._pool, self._memory = np.arange(len(demos.kept)), np.zeros(0)

    def follow(self, policy: PolicyData, rng: np.random.Generator) -> None:
        """Work out what this policy would remember at each of the expert's steps."""
        if not self._config.memory:
            return
        episodes = np.split(self._demos.kept, np.unique(self._demos.firsts)[1:])
        episodes = [episodes[i] for i in rng.permutation(len(episodes))]
        enough = np.searchsorted(np.cumsum([len(episode) for episode in episodes]), POOL_ROWS) + 1
        self._pool = pool = np.concatenate(episodes[:enough])
        follows = pool != self._demos.firsts[pool]
        blank = np.zeros((len(pool), self._config.memory), np.float32)
        rows = self._rows(pool) | {"memory": blank, "follows": follows}
        self._memory = np.roll(self._encoder.remember(policy, rows), 1, axis=0) * follows[:, None]

    def sample(self, count: int, rng: np.random.Generator, in_runs: bool = False) -> Columns:
        """Draw rows. `in_runs` gives consecutive ones, if there is a memory to train on them."""
        at, in_runs = rng.integers(len(self._pool), size=count), in_runs and self._memory.size > 0
        if in_runs:
            step = np.arange(count) % self._config.memory_window
            at = (at[np.arange(count) - step] + step) % len(self._pool)
        picked = self._pool[at]
        rows = self._rows(picked)
        if self._memory.size:
            rows["memory"] = self._memory[at]
        if in_runs:
            rows["follows"] = (step > 0) & (picked != self._demos.firsts[picked])
        return shifted(self._encoder.pictures, rows, self._config.image_shift, rng)

    def _rows(self, picked: Array) -> Columns:
        frames = self._demos.kept[picked]
        if (stack := self._config.frames) > 1:
            firsts = self._demos.firsts[picked, None]
            frames = np.maximum(frames[:, None] + np.arange(1 - stack, 1), firsts)
        rows = take(self._observations, frames) | take(self._choices, picked)
        return network_inputs(self._encoder.spaces, rows)

"""Draws the expert's transitions."""

import copy
from typing import NamedTuple

import numpy as np

from GAIL.agents.augmentation import shifted, shrunk
from GAIL.agents.networks.features import Features
from GAIL.agents.updates import Update
from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import corrected_rows
from GAIL.data.transitions import LinkedRows, Seen, Transitions
from GAIL.policy.file import PolicyData

POOL_ROWS = 8192
"""With memory, an update draws from whole episodes of about this many rows in all."""


class Described(NamedTuple):
    rows: Array
    follows: Array
    x: Array
    seen: Seen


class ExpertRows:
    def __init__(self, demos: Demonstrations, encoder: Features, config: Config) -> None:
        self.demos = demos
        self._encoder = encoder
        self._config = config
        self._linked = LinkedRows.of(shrunk(encoder.images, demos.episodes), with_last=False)
        self._follows = ~np.roll(demos.episodes.dones, 1)
        self._rows = self._pool = demos.kept
        self._corrected = corrected_rows(demos.episodes)

    def only(self, rows: Array) -> "ExpertRows":
        part = copy.copy(self)
        part._rows = part._pool = rows
        return part

    def follow(self, update: Update) -> None:
        """Work out what the update's policy would remember at each of the expert's steps."""
        if self._config.memory:
            self._pool = self._some_episodes(POOL_ROWS, update.rng)
            self._memory = self._encoder.memory_before(update.policy, self._read(self._pool).seen)

    def in_order(self, policy: PolicyData, rng: np.random.Generator) -> Described:
        """Return some whole episodes, as the policy's encoder sees them."""
        limit = POOL_ROWS // 4 if self._encoder.convolves else POOL_ROWS
        rows = self._some_episodes(limit, rng)[: 2 * limit]
        read = self._read(rows)
        assert read.seen.follows is not None
        x = self._encoder.describe(policy, read.seen)
        return Described(rows, read.seen.follows, x, read.seen)

    def sample(
        self, count: int, rng: np.random.Generator, for_cloning: bool = False, ahead: int = 0
    ) -> Transitions:
        """Draw rows. With a memory, those `for_cloning` are consecutive.

        `ahead` is the length of their `chunks`.
        """
        weights = self.demos.weights[self._pool]
        if not for_cloning:
            weights = weights * self.demos.occupancy[self._pool]
        at = rng.choice(len(self._pool), count, p=weights / weights.sum())
        follows = None
        if for_cloning and self._config.memory:
            step = np.arange(count) % self._config.memory_window
            at = (at[np.arange(count) - step] + step) % len(self._pool)
            follows = (step > 0) & self._follows[self._pool[at]]
        rows = self._encoder.reader.read(self._linked, self._pool[at], follows)
        if for_cloning:
            before = self.demos.previous[self._pool[at]]
            rows = rows._replace(previous=self.demos.episodes.actions[before])
        else:
            rows = rows._replace(corrected=self._corrected[self._pool[at]])
        if ahead:
            rows = rows._replace(chunks=self.demos.chunks(self._pool[at], ahead))
        seen = rows.seen._replace(memory=self._memory[at]) if self._config.memory else rows.seen
        return rows._replace(
            seen=shifted(self._encoder.images, seen, self._config.image_shift, rng)
        )

    def _some_episodes(self, count: int, rng: np.random.Generator) -> Array:
        episodes = np.split(self._rows, np.flatnonzero(~self._in_turn(self._rows))[1:])
        episodes = [episodes[i] for i in rng.permutation(len(episodes))]
        enough = np.searchsorted(np.cumsum([len(episode) for episode in episodes]), count) + 1
        return np.concatenate(episodes[:enough])

    def _in_turn(self, rows: Array) -> Array:
        return np.asarray(self._follows[rows] & (np.diff(rows, prepend=rows[0]) == 1))

    def _read(self, rows: Array) -> Transitions:
        """Read stretches of play, each from a blank memory."""
        read = self._encoder.reader.read(self._linked, rows, self._in_turn(rows))
        blank = np.zeros((len(rows), self._config.memory), np.float32)
        return read._replace(seen=read.seen._replace(memory=blank)) if blank.size else read

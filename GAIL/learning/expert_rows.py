"""Draws the expert's transitions."""

import numpy as np

from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.linked_rows import LinkedRows
from GAIL.data.transitions import Transitions
from GAIL.learning.images import shifted, shrunk
from GAIL.learning.lessons import Lesson
from GAIL.learning.networks.encoder import Encoder

POOL_ROWS = 8192
"""With memory, a lesson draws from whole episodes of about this many rows in all."""


class ExpertRows:
    def __init__(self, demos: Demonstrations, encoder: Encoder, config: Config) -> None:
        self.demos = demos
        self._encoder = encoder
        self._config = config
        self._linked = LinkedRows.of(shrunk(encoder.images, demos.episodes), with_last=False)
        self._follows = ~np.roll(demos.episodes.dones, 1)
        self._pool = demos.kept

    def follow(self, lesson: Lesson) -> None:
        """Work out what the lesson's policy would remember at each of the expert's steps."""
        if not self._config.memory:
            return
        episodes = np.split(self.demos.kept, np.flatnonzero(~self._follows)[1:])
        episodes = [episodes[i] for i in lesson.rng.permutation(len(episodes))]
        enough = np.searchsorted(np.cumsum([len(episode) for episode in episodes]), POOL_ROWS) + 1
        self._pool = pool = np.concatenate(episodes[:enough])
        seen = self._encoder.reader.read(self._linked, pool, self._follows[pool]).seen
        blank = np.zeros((len(pool), self._config.memory), np.float32)
        self._memory = self._encoder.memory_before(lesson.policy, seen._replace(memory=blank))

    def sample(self, count: int, rng: np.random.Generator, in_runs: bool = False) -> Transitions:
        """Draw rows. `in_runs` gives consecutive ones, if there is a memory to train on them."""
        at = rng.integers(len(self._pool), size=count)
        follows = None
        if in_runs and self._config.memory:
            step = np.arange(count) % self._config.memory_window
            at = (at[np.arange(count) - step] + step) % len(self._pool)
            follows = (step > 0) & self._follows[self._pool[at]]
        rows = self._encoder.reader.read(self._linked, self._pool[at], follows)
        seen = rows.seen._replace(memory=self._memory[at]) if self._config.memory else rows.seen
        return rows._replace(
            seen=shifted(self._encoder.images, seen, self._config.image_shift, rng)
        )

"""Hands a run's graphs to XLA, once the run is long enough to win back the seconds that takes."""

from collections.abc import Callable
from typing import Any

from GAIL.config import Config
from GAIL.learning.backend import compiled

WORTH_XLA = 5000
"""In updates, each of which it makes up to three times as fast."""


class Compiler:
    """The choice follows from the steps and never from a clock, as the two round differently."""

    def __init__(self, config: Config, convolves: bool) -> None:
        self._updates_per_step = (config.epochs or 1) / config.batch_size
        if config.needs.replay:
            self._updates_per_step = config.updates_per_step or 1
        self._convolves = convolves  # On a CPU, that is far faster without XLA.
        self._xla = False

    def expect(self, steps: int) -> None:
        """Before a round, say how long the run will be at least."""
        self._xla = not self._convolves and steps * self._updates_per_step >= WORTH_XLA

    def __call__(self, function: Callable[..., Any]) -> Any:
        plain = compiled(function)
        fused = compiled(lambda *arguments: plain(*arguments), xla=True)  # Traced only once.
        return lambda *arguments: (fused if self._xla else plain)(*arguments)

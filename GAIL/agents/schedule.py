"""How far through a run each round is, and where the run ends.

Learning rates and exploration fall as `progress` goes from 0 to 1. In a run whose end is not known,
it is a half after the algorithm's nominal steps, and never reaches 1.
"""

import math
import time
from collections import deque
from typing import NamedTuple

from GAIL.config import Config

LAST_STRETCH = 0.2
"""The share of a time budget in which progress is brought to 1."""


class Clock(NamedTuple):
    """A time budget, on `time.monotonic`."""

    began: float
    seconds: float = math.inf

    @classmethod
    def start(cls, minutes: float | None = None) -> "Clock":
        return cls(time.monotonic(), 60 * minutes if minutes else math.inf)

    @property
    def left(self) -> float:
        return self.began + self.seconds - time.monotonic()

    def until(self, share: float) -> "Clock":
        return self._replace(seconds=share * self.seconds)


class Schedule:
    def __init__(self, config: Config, clock: Clock) -> None:
        self._config = config
        self._clock = clock
        self._planned_end = config.steps
        self._recent: deque[tuple[int, float]] = deque(maxlen=10)
        self._hurry: range | None = None
        """The last stretch, once time is running out."""

    @property
    def end(self) -> int | None:
        """The step at which the run ends, once that is known."""
        return self._hurry.stop if self._hurry is not None else self._planned_end

    def round_at(self, step: int) -> range:
        """Return the steps of the round that starts here. At the end there are none."""
        stop = step + self._config.round_steps
        return range(step, stop if self.end is None else min(stop, self.end))

    def progress(self, step: int) -> float:
        if not self._hurry:
            return self._planned_progress(step)
        before = self._planned_progress(self._hurry.start)
        return before + (1 - before) * (step - self._hurry.start) / len(self._hurry)

    def keep_time(self, steps: range) -> None:
        """Before a round is learned from, move the end to where the time will run out."""
        self._recent.append((steps.stop, time.monotonic()))
        (before, then), (_, now) = self._recent[0], self._recent[-1]
        pace = (now - then) / max(steps.stop - before, 1)
        left = self._clock.left
        if left >= max(LAST_STRETCH * self._clock.seconds, 2 * pace * len(steps)):
            return
        rounds = int(left / (pace * self._config.round_steps)) - 1 if pace else int(left > 0)
        end = steps.stop + max(rounds, 0) * self._config.round_steps
        first = steps.start if self._hurry is None else self._hurry.start
        self._hurry = range(first, min(end, self._planned_end or end))

    def _planned_progress(self, step: int) -> float:
        return step / (
            self._planned_end or step + self._config.tuned.steps * max(self._config.period, 1)
        )

"""How far through a run each round is, and where the run ends.

Learning rates and exploration fall as `progress` goes from 0 to 1. A run whose end is not known
keeps short of 1, and covers the rest in a last stretch, in which it settles.
"""

import math
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from GAIL.config import Config
from GAIL.runs.checkpoints import Parts

HALFWAY = 0.8
"""Without a known end, progress is a half after this many times the algorithm's usual steps."""
MOST = 10
"""Such a run ends after this many times the usual steps, at the latest."""
SETTLING = 0.2
"""The last stretch, as a share of the steps before it, or of a time budget."""
FEWEST_SETTLING_ROUNDS = 6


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


class Schedule:
    def __init__(self, config: Config, parts: Parts, clock: Clock) -> None:
        self._config = config
        self._clock = clock
        self._state = parts.keep_growing("schedule")
        self._recent: deque[tuple[int, float]] = deque(maxlen=10)
        self._hurry: range | None = None
        """The last stretch, once time is running out."""

    @property
    def end(self) -> int | None:
        """The step at which the run ends, once that is known."""
        return self._hurry.stop if self._hurry is not None else self._planned_end

    @property
    def is_open(self) -> bool:
        """It has been given no steps, and has not begun to settle."""
        return self._planned_end is None

    @property
    def since(self) -> int:
        """The step at which it was last asked to go on."""
        return int(self._state.get("since", 0))

    def round_at(self, step: int) -> range:
        """Return the steps of the round that starts here. At the end there are none."""
        stop = step + self._config.round_steps
        return range(step, min(stop, self.end or stop))

    def length(self, step: int) -> int:
        """Return how long the run would be if it began to settle here."""
        return self.end or step + self._settling_steps(step)

    def progress(self, step: int) -> float:
        progress = self._planned_progress(step)
        if self._hurry:
            progress = max(progress, self._within(self._hurry, step))
        return progress

    def follow(self, step: int, learned: bool) -> None:
        """After a round of an open run, begin to settle if there is no more to learn."""
        if learned or self.length(step) - self.since >= MOST * self._config.steps:
            stretch = np.array([step, step + self._settling_steps(step)])
            self._state |= {"settling": stretch, "learned": np.array(learned)}

    def keep_time(self, steps: range) -> None:
        """Before a round is learned from, move the end to where the time will run out."""
        self._recent.append((steps.stop, time.monotonic()))
        (before, then), (_, now) = self._recent[0], self._recent[-1]
        pace = (now - then) / max(steps.stop - before, 1)
        left = self._clock.left
        if left >= max(SETTLING * self._clock.seconds, 2 * pace * len(steps)):
            return
        rounds = int(left / (pace * self._config.round_steps)) - 1 if pace else int(left > 0)
        end = steps.stop + max(rounds, 0) * self._config.round_steps
        first = steps.start if self._hurry is None else self._hurry.start
        self._hurry = range(first, min(end, self._planned_end or end))

    def go_on(self, step: int) -> None:
        """Let a run that has stopped by itself learn again."""
        self._state.clear()
        self._state["since"] = np.array(step)

    def why_stopped(self, step: int) -> str | None:
        """Return one of steps, minutes, learned and limit, or None while the run goes on."""
        if self.round_at(step):
            return None
        if step < (self._planned_end or math.inf):
            return "minutes"
        if not self._config.open_ended:
            return "steps"
        return "learned" if self._state["learned"] else "limit"

    @property
    def _planned_end(self) -> int | None:
        if not self._config.open_ended:
            return self._config.steps
        return int(self._state["settling"][1]) if "settling" in self._state else None

    def _planned_progress(self, step: int) -> float:
        if not self._config.open_ended:
            return step / self._config.steps
        first, end = self._state.get("settling", (step, step))
        if step > first:
            return self._within(range(first, end), step)
        return step / (step + HALFWAY * self._config.steps)

    def _within(self, stretch: range, step: int) -> float:
        before = self._planned_progress(stretch.start)
        return before + (1 - before) * (step - stretch.start) / len(stretch)

    def _settling_steps(self, step: int) -> int:
        size = self._config.round_steps
        return size * max(math.ceil(SETTLING * step / size), FEWEST_SETTLING_ROUNDS)

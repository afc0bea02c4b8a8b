"""Times a contestant from its launch. Each runs in its own environment, so this imports little."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

GROWTH = 1.15
"""The policy is scored whenever the time has grown by this factor."""


class Stopwatch:
    """Reads the race's terms from the first argument, and prints the result as it exits."""

    def __init__(self) -> None:
        self.terms: dict[str, Any] = json.loads(sys.argv[1])
        self._paused = 0.0
        self._checked = 0.0

    @property
    def seconds(self) -> float:
        return time.time() - self.terms["launched"] - self._paused

    def check(self, mean_return: Callable[[], float]) -> None:
        """Score the policy off the clock, and exit if it has reached the goal."""
        if (now := self.seconds) < GROWTH * self._checked:
            return
        self._checked = now
        reached = mean_return() >= self.terms["goal"]
        self._paused += self.seconds - now
        if reached:
            self.finish(reached=True)

    def finish(self, reached: bool) -> None:
        print(json.dumps({"seconds": self.seconds, "reached": reached}), flush=True)
        sys.exit(0)

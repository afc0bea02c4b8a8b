"""Tells when likeness has stopped improving."""

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.likeness import combined
from GAIL.runs.checkpoints import Parts

EPISODES = 24
"""A stretch holds at least so many, or two for each env."""
SHORTEST = 0.15
OF_THE_RUN = 0.25
"""A stretch covers these shares of the algorithm's usual steps, and of the run so far."""
ALIKE = 0.975
"""Above this, there is nothing left to gain."""
GAIN = 0.1
"""From one stretch to the next, a smaller relative gain is not worth the wait."""
GAIN_WHILE_FAILING = 0.02
FAILING = 0.9
"""With a lower share for their length, episodes do not yet last as the expert's do."""


class Plateau:
    """Compares the latest stretch of episodes with the one before it.

    The states on the way also count alone: a walker gets its gait right before it stops falling.
    """

    def __init__(self, config: Config, parts: Parts) -> None:
        self._usual_steps = config.steps
        self._episodes = min(EPISODES, 2 * config.envs)
        self._state = parts.keep_growing("plateau")

    def add(self, step: int, shares: Array) -> None:
        """Note the shares of likeness of the episodes that ended in a round."""
        if len(shares):
            way, _, length = shares.sum(axis=0)
            row = [step, len(shares), combined(shares).sum(), way, length]
            self._state["rounds"] = np.vstack([self._rounds, row])

    def reached(self, step: int, since: int) -> bool:
        """Judge by the episodes after step `since`."""
        rounds = self._rounds[self._rounds[:, 0] > since]
        if self._stretch(rounds, 0) and _means(rounds[-self._stretch(rounds, 0) :])[0] >= ALIKE:
            return True
        steps = max(SHORTEST * self._usual_steps, OF_THE_RUN * (step - since))
        later = self._stretch(rounds, steps)
        if not (later and (earlier := self._stretch(rounds[:-later], steps, since))):
            return False
        now, before = _means(rounds[-later:]), _means(rounds[-later - earlier : -later])
        # Where long episodes end all at once, stretches are longer than asked for.
        apart = rounds[-1, 0] - rounds[-later - 1, 0]
        gain = ((now[:2] / before[:2]).max() - 1) * steps / apart
        return bool(gain < (GAIN_WHILE_FAILING if now[2] < FAILING else GAIN))

    @property
    def _rounds(self) -> Array:
        """For each: its last step, its episodes, and their summed likeness, way and length."""
        return self._state.get("rounds", np.zeros((0, 5)))

    def _stretch(self, rounds: Array, steps: float, since: int = 0) -> int:
        """Return how many of the last rounds make a stretch, or 0 if they are too few."""
        if not len(rounds):
            return 0
        covered = rounds[-1, 0] - np.append(since, rounds[:-1, 0])[::-1]
        enough = (covered >= steps) & (np.cumsum(rounds[::-1, 1]) >= self._episodes)
        return int(enough.argmax()) + 1 if enough.any() else 0


def _means(rounds: Array) -> Array:
    return np.asarray(rounds[:, 2:].sum(axis=0) / rounds[:, 1].sum())
